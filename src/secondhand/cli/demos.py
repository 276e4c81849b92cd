"""The commands that record and check demonstrations, and the states in them."""

from typing import Annotated, Any

from tyro.conf import arg

import secondhand
from secondhand.cli import flags
from secondhand.cli.charts import episode_lengths
from secondhand.cli.reply import Reply


def demos_record(
    task: flags.Task,
    out: Annotated[str, arg(metavar="FOLDER", help="A new folder for the Minari dataset")],
    from_: Annotated[
        str, arg(name="from", metavar="scripted|keyboard|RUN", help="Who demonstrates")
    ] = "scripted",
    episodes: int = 20,
    seed: flags.Seed = 0,
    task_arg: flags.TaskArg = (),
    success: flags.Success = None,
    success_at: flags.SuccessAt = "last",
    reward: flags.Reward = None,
    camera: flags.Camera = None,
    depth: flags.Depth = None,
    pixels: flags.Pixels = None,
    randomise: flags.Randomise = None,
) -> Reply:
    """Record demonstrations, with simulator states, as a Minari dataset.

    Args:
        episodes: How many to record; failed ones are kept too
    """
    result = secondhand.record_demos(**locals())
    return Reply(result, [f"Recorded {result.folder}: {_tally(result)}."])


def demos_check(
    demos: flags.Demos,
    task: flags.OptionalTask = None,
    plot: str | None = None,
    demo_map: flags.DemoMap = (),
    task_arg: flags.TaskArg = (),
    success: flags.Success = None,
    success_at: flags.SuccessAt = "last",
    reward: flags.Reward = None,
    camera: flags.Camera = None,
    depth: flags.Depth = None,
    pixels: flags.Pixels = None,
    randomise: flags.Randomise = None,
) -> Reply:
    """Summarise demonstrations, and name what would go wrong in training.

    With a task, their bounds, units and rewards are checked too, and their actions replayed.

    Args:
        plot: A .png, .svg or .pdf file for a picture of lengths, rewards and actions
    """
    result = secondhand.check_demos(**locals())
    lines = [*result.notes, f"{_tally(result)}."]
    if result.ever_successful != result.successful:
        lines.append(f"{result.ever_successful} succeed at some step.")
    lines.append(", ".join(f"{key} {shape}" for key, shape in result.shapes.items()))
    lines += episode_lengths(result.lengths)
    lines += [f"{'Must fix' if one.fatal else 'Note'}: {one.message}" for one in result.problems]
    lines += [] if result.problems else ["No problems found."]
    return Reply(result, lines + [f"Plot: {result.plot}"] * bool(plot))


def check_state(
    task: flags.Task,
    demos: flags.DemosFlag = (),
    demo_map: flags.DemoMap = (),
    task_arg: flags.TaskArg = (),
) -> Reply:
    """Test that a task goes on from a restored state exactly as it did from the saved one.

    It plays random actions, and then any demonstrations, which are likelier to make contact.
    """
    result = secondhand.check_state(task, demos or None, demo_map=demo_map, task_arg=task_arg)
    return Reply(result, [result.problem or f"Its {result.state_size:,} numbers restore exactly."])


def _tally(result: Any) -> str:
    success = "success unknown" if result.successful is None else f"{result.successful} successful"
    return f"{result.episodes:,} episodes, {result.steps:,} steps, {success}"
