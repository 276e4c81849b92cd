"""sweep."""

from typing import Annotated, Any

from tyro.conf import arg

import secondhand
from secondhand.cli import flags
from secondhand.cli.reply import Reply
from secondhand.cli.tables import table
from secondhand.reporting.wording import over_seeds


def sweep(
    task: flags.Task,
    out: Annotated[str, arg(metavar="FOLDER", help="For the runs; give it again to go on")],
    seeds: Annotated[str, arg(metavar="0,1,2|0-9", help="Run at every point")] = "0,1,2",
    grid: Annotated[
        flags.Repeated,
        arg(metavar="KEY=A,B", help="Values of a setting, recipe, demos, steps or task_arg.NAME"),
    ] = (),
    ray: flags.Ray = None,
    workers: flags.Workers = None,
    demos: flags.DemosFlag = (),
    recipe: str | None = None,
    set: flags.Set = (),
    steps: int | None = None,
    init: str | None = None,
    demo_map: flags.DemoMap = (),
    task_arg: flags.TaskArg = (),
    success: flags.Success = None,
    success_at: flags.SuccessAt = "last",
    reward: flags.Reward = None,
    camera: flags.Camera = None,
    depth: flags.Depth = None,
    pixels: flags.Pixels = None,
    randomise: flags.Randomise = None,
    actor_keys: flags.ActorKeys = None,
    collectors: flags.Collectors = None,
) -> Reply:
    """Train every seed at every point of a grid, and write a report. Other flags are train's."""
    arguments: dict[str, Any] = locals() | {"demos": demos or None}
    result = secondhand.sweep(**arguments)
    rows = [
        [
            " ".join(f"{key}={value}" for key, value in group.point.items()),
            str(len(group.runs)),
            over_seeds(group.success_rate, is_rate=True),
            over_seeds(group.mean_return),
        ]
        for group in result.groups
    ]
    has_intervals = any(one.mean_return.low is not None for one in result.groups if one.mean_return)
    title = "Interquartile means" + ", with 95% bootstrap intervals" * has_intervals
    summary = table(title, ["", "seeds", "success", "return"], rows)
    return Reply(result, [summary, f"Wrote {result.report}."])
