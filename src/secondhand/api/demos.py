from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

import numpy as np

from secondhand.api.load import policy_file
from secondhand.demos import gather
from secondhand.demos.examine import examine
from secondhand.demos.keyboard import keyboard
from secondhand.demos.problems import Problem
from secondhand.demos.recording import record
from secondhand.demos.rollout import policy_actor, scripted_actor
from secondhand.episodes.episode import Episode, Start
from secondhand.files.outputs import output_path
from secondhand.policies.loading import load_policy
from secondhand.settings import Assignments, whole_number
from secondhand.tasks.scripted import Actor
from secondhand.tasks.spec import Function, Names, TaskSource, TaskSpec, optional_spec
from secondhand.tasks.task import Task


@dataclass(frozen=True)
class Tally:
    episodes: int
    steps: int
    successful: int | None
    """None if no episode says."""


@dataclass(frozen=True)
class Recorded(Tally):
    folder: str

    def __fspath__(self) -> str:
        return self.folder


@dataclass(frozen=True)
class Checked(Tally):
    ever_successful: int | None
    """Episodes that were solved at some step, whether or not they stayed so."""
    problems: list[Problem]
    notes: list[str]
    shapes: dict[str, tuple[int, ...]]
    plot: str | None
    lengths: list[int] = field(repr=False)


def record_demos(
    task: TaskSource,
    *,
    from_: str | PathLike = "scripted",
    episodes: int = 20,
    out: str | PathLike,
    seed: int = 0,
    task_arg: Assignments = None,
    success: Function | None = None,
    success_at: Literal["last", "any"] = "last",
    reward: Function | None = None,
    camera: str | None = None,
    depth: float | None = None,
    pixels: int | None = None,
    randomise: Names = None,
) -> Recorded:
    """Record episodes from "scripted", "keyboard" or a run, as a Minari dataset in `out`."""
    from secondhand.episodes.minari import write_minari

    count, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    spec = TaskSpec.among(locals())
    source, folder = fspath(from_), Path(out).expanduser()
    lengths, known = [], []
    with Task(spec, render=source == "keyboard") as built, ExitStack() as stack:
        actor_for = _demonstrator(source, built, stack)

        def tallied() -> Iterator[Episode]:
            for episode in record(built, actor_for, count, seed):
                lengths.append(len(episode))
                known.extend(gather.outcomes([episode], built))
                yield episode

        write_minari(
            folder,
            tallied(),
            built.env.observation_space,
            built.env.action_space,
            env_spec=built.env.spec,
            description=f"Demonstrations of {built.name} from: {Path(source).name}.",
            control_period=built.control_period,
        )
    return Recorded(len(lengths), sum(lengths), _count(known), str(folder))


def check_demos(
    demos: Any,
    *,
    task: TaskSource | None = None,
    plot: str | PathLike | None = None,
    demo_map: Any = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    success_at: Literal["last", "any"] = "last",
    reward: Function | None = None,
    camera: str | None = None,
    depth: float | None = None,
    pixels: int | None = None,
    randomise: Names = None,
) -> Checked:
    """Look for what would go wrong in training. Bounds, units and rewards need a task."""
    picture = None if plot is None else output_path(plot, ".png", ".svg", ".pdf")
    spec = optional_spec(locals())
    recorded, examined, problems, notes = [], [], [], []
    with Task(spec) if spec else nullcontext() as built:
        read = gather.recordings(demos, demo_map, built, seed=0)
        for recording in read:
            found = examine(recording, built)
            prefix = f"{recording.name}: " * (len(read) > 1)
            recorded += recording.episodes
            examined += found.episodes
            problems += [replace(one, message=prefix + one.message) for one in found.problems]
            notes += [f"{recording.name}: {recording.format}.", *recording.notes]
            notes += [f"Rewards would come from {found.reward_source}."] * bool(found.reward_source)
        known = gather.outcomes(examined, built)

    if picture:
        from secondhand.reporting.demonstrations import save_overview

        widths = {episode.actions[0].size for episode in examined}
        actions = [e.actions.reshape(len(e), -1)[:, : min(widths)] for e in examined]
        save_overview(picture, actions, [episode.rewards for episode in examined], known)
    first, lengths = recorded[0], [len(episode) for episode in recorded]
    return Checked(
        episodes=len(recorded),
        steps=sum(lengths),
        successful=_count(known),
        ever_successful=_count(
            [None if e.success is None else bool(np.any(e.success)) for e in examined]
        ),
        problems=problems,
        notes=notes,
        shapes={
            key: rows.shape[1:]
            for key, rows in {**first.observations, "action": first.actions}.items()
        },
        plot=str(picture) if picture else None,
        lengths=lengths,
    )


def _demonstrator(source: str, task: Task, stack: ExitStack) -> Callable[[Start], Actor]:
    if source == "scripted":
        return lambda start: scripted_actor(task, start)
    if source == "keyboard":
        person = stack.enter_context(keyboard(task))
        return lambda _: person
    policy = load_policy(policy_file(source))
    policy.interface.refuse_unless_fits(task.name, task.layout, task.action_shape)
    return lambda start: policy_actor(task, policy, start)


def _count(known: list[bool | None]) -> int | None:
    return None if set(known) <= {None} else known.count(True)
