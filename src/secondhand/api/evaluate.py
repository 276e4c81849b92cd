from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from typing import Literal

from secondhand.api.load import policy_file
from secondhand.episodes.episode import Start
from secondhand.files.outputs import output_path
from secondhand.policies.loading import load_policy
from secondhand.reporting.video import SUFFIXES, video_writer
from secondhand.seeds import Stream, episode_seed
from secondhand.settings import Assignments, assignments, whole_number
from secondhand.tasks import viewing
from secondhand.tasks.spec import Function, Names, TaskSource, spec_parts
from secondhand.tasks.task import Task
from secondhand.training.description import task_spec
from secondhand.training.evaluation import Evaluation, outcome
from secondhand.training.folder import RunFolder

FILMED_EPISODES = 3


@dataclass(frozen=True)
class Evaluated(Evaluation):
    video: str | None


def evaluate(
    run: str | PathLike,
    *,
    episodes: int = 100,
    seed: int = 0,
    video: str | PathLike | None = None,
    task: TaskSource | None = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    success_at: Literal["last", "any"] | None = None,
    reward: Function | None = None,
    camera: str | None = None,
    depth: float | None = None,
    pixels: int | None = None,
    randomise: Names = None,
    unseen: bool = False,
) -> Evaluated:
    """Score a run's best policy, or a policy file in its folder, on fresh episodes.

    The task is the run's own, except for what is given here. With `unseen`, whatever is randomised
    lies beyond the range used in training. A video shows the first episodes.
    """
    given = spec_parts(locals()) | {"task_arg": assignments(task_arg)}
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    film = None if video is None else output_path(video, *SUFFIXES)
    path = policy_file(run)
    policy = load_policy(path)
    stands_alone = task is not None and not (path.parent / "run.json").exists()
    spec = task_spec(None if stands_alone else RunFolder.existing(path.parent), **given)
    with Task(spec, render=film is not None) as built, ExitStack() as stack:
        policy.interface.refuse_unless_fits(built.name, built.layout, built.action_shape)
        add_frame = film and stack.enter_context(
            video_writer(film, viewing.frames_per_second(built))
        )

        watch = (lambda: add_frame(viewing.frame(built))) if add_frame else None
        starts = (Start(episode_seed(seed, Stream.EVALUATE_EPISODES, n)) for n in range(episodes))
        played = [
            outcome(policy, built, start, watch if index < FILMED_EPISODES else None)
            for index, start in enumerate(starts)
        ]
    return Evaluated(**vars(Evaluation.of(played)), video=str(film) if film else None)
