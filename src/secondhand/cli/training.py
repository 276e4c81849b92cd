"""The commands that make, score and ship a policy. Their arguments are the API's."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

import secondhand
from secondhand.cli import flags
from secondhand.cli.charts import learning_curve
from secondhand.cli.reply import Reply
from secondhand.reporting.numbers import shown
from secondhand.reporting.wording import score


def train(
    task: flags.Task,
    demos: flags.DemosFlag = (),
    recipe: str = "default",
    set: flags.Set = (),
    steps: int | None = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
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
    ray: flags.Ray = None,
) -> Reply:
    """Learn a policy from a task and any demonstrations.

    Args:
        recipe: default, clone, ddpg, td3, ddpgfd, her, q-filter, asymmetric, cloth, dqn, dqn-2013,
            dqn-2015, tabular, or a tabular method such as sarsa-lambda or tree-backup
        steps: Steps to take in the task; 100,000 if not given, or 2,000,000 from its table
        init: An earlier run whose policy to start from
    """
    arguments: dict[str, Any] = locals() | {"demos": demos or None}
    run = secondhand.train(**arguments)
    return _cloned(run) if recipe.lower() == "clone" else _trained(run)


def resume(
    run: flags.Run,
    steps: int | None = None,
    task: flags.OptionalTask = None,
    task_arg: flags.TaskArg = (),
    success: flags.Success = None,
    reward: flags.Reward = None,
    ray: flags.Ray = None,
) -> Reply:
    """Continue a run from its last checkpoint.

    The task's flags are only for a run that was given Python objects, which are not stored.

    Args:
        steps: The total to reach; by default, the number last asked for
    """
    return _trained(secondhand.resume(**locals()))


def clone(
    demos: flags.Demos,
    task: flags.OptionalTask = None,
    out: flags.Out = None,
    set: flags.Set = (),
    seed: flags.Seed = 0,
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
) -> Reply:
    """Copy demonstrations. It needs no rewards, and no task unless to be scored."""
    return _cloned(secondhand.clone(**locals()))


def evaluate(
    run: flags.Run,
    episodes: int = 100,
    seed: flags.Seed = 0,
    video: str | None = None,
    task: flags.OptionalTask = None,
    task_arg: flags.TaskArg = (),
    success: flags.Success = None,
    success_at: flags.OptionalSuccessAt = None,
    reward: flags.Reward = None,
    camera: flags.Camera = None,
    depth: flags.Depth = None,
    pixels: flags.Pixels = None,
    randomise: flags.Randomise = None,
    unseen: bool = False,
) -> Reply:
    """Score a run's best policy on fresh episodes, of its own task unless told otherwise.

    Args:
        episodes: How many to play
        video: An .mp4 or .gif file for the first three
        unseen: Randomise beyond the range used in training
    """
    result = secondhand.evaluate(**locals())
    lines = [f"Over {result.episodes} fresh episodes, with 95% intervals: {score(asdict(result))}"]
    lines += _protocol(result)
    return Reply(result, lines + [f"Video: {result.video}"] * bool(video))


def export(
    run: flags.Run,
    file: Annotated[Positional[str], arg(metavar="FILE.onnx", help="Where to write")],
) -> Reply:
    """Write a policy as one ONNX file: raw observations in, the task's units out."""
    result = secondhand.export(run, file)
    return Reply(result, [f"Wrote {result.file}, within {result.largest_gap:.1g} of the policy."])


def report(
    runs: Annotated[Positional[tuple[str, ...]], arg(metavar="RUN...", help="Runs' folders")],
    out: Annotated[str, arg(metavar="FILE.html", help="Where to write")],
) -> Reply:
    """Write one self-contained page about runs. Those that differ only in seed share a curve."""
    result = secondhand.report(runs, out=out)
    return Reply(result, [f"Wrote {result.file}."])


def _protocol(evaluation: Any) -> list[str]:
    return [f"Scored over {evaluation.protocol}."] if evaluation.protocol else []


def _trained(run: Any) -> Reply:
    from secondhand.training.folder import RunFolder

    lines = [
        *learning_curve(RunFolder(Path(run.run)).metrics()),
        f"{run.steps:,} steps and {run.updates:,} updates in {run.seconds:.0f} s. Over "
        f"{run.episodes} fresh episodes, with 95% intervals:",
        f"  best policy    {score(asdict(run))}, from step {run.best_step:,}",
    ]
    lines += [f"  cloned policy  {score(asdict(run.clone))}"] if run.clone else []
    lines += _protocol(run)
    lines += [] if run.exact else ["This resumed run may differ from an unbroken one."]
    return Reply(run, [*lines, f"Saved in {run.run}, with the learning curve as curve.png."])


def _cloned(run: Any) -> Reply:
    lines = [f"Cloned {run.episodes} episodes."]
    if run.action_error is None:
        lines.append("One episode leaves none to hold back, so there is no action error.")
    else:
        lines.append(
            f"Action error on {run.held_back} held-back episodes: {shown(run.action_error)}, "
            f"against {shown(run.baseline_error)} for one constant action."
        )
    if run.clone:
        lines.append(f"Over {run.clone.episodes} fresh episodes: {score(asdict(run.clone))}")
    return Reply(run, [*lines, f"Saved in {run.run}."])
