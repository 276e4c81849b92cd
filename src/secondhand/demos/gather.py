"""From the user's `demos` argument to episodes that are fit to learn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from secondhand.demos.examine import examine
from secondhand.demos.rewards import observed_steps
from secondhand.demos.rollout import demonstration_start, scripted_episode
from secondhand.episodes.episode import Episode, Recording
from secondhand.errors import InputError
from secondhand.tasks.task import Task

logger = logging.getLogger(__name__)

SCRIPTED = "scripted"
MOST_SCRIPTED = 100_000


@dataclass(frozen=True)
class Demonstrations:
    exemplary: list[Episode]
    """Those worth copying blindly: the successes, or all if none is known to be one."""
    others: list[Episode]

    @property
    def episodes(self) -> list[Episode]:
        return self.exemplary + self.others

    def without_states(self) -> "Demonstrations":
        return replace(self, exemplary=[replace(one, states=None) for one in self.exemplary])


def recordings(demos: Any, demo_map: Any, task: Task | None, seed: int) -> list[Recording]:
    """`demos` is one source or a list of them; a list of episodes is one source."""
    if isinstance(demos, list | tuple) and not demos:
        raise InputError("No demonstrations were given.")
    is_several = isinstance(demos, list | tuple) and any(
        isinstance(item, str | PathLike | list | Recording) for item in demos
    )
    sources = list(demos) if is_several else [demos]
    if demo_map and all(map(_is_scripted, sources)):
        raise InputError("--demo-map applies to files, and scripted demonstrations need none.")
    read: list[Recording] = []
    for source in sources:
        if _is_scripted(source):
            first = sum(len(other.episodes) for other in read if other.format == SCRIPTED)
            read.append(_scripted(source, task, seed, first))
        elif isinstance(source, Recording) and not demo_map:
            read.append(source)
        else:
            from secondhand.episodes.read import read_episodes

            read.append(read_episodes(source, demo_map or ()))
    return read


def accepted(
    read: Sequence[Recording], task: Task | None, need_rewards: bool, trust_rewards: bool = False
) -> Demonstrations:
    """Examine each recording, stop at anything fatal, and tell the user the rest."""
    episodes = []
    for recording in read:
        if recording.format == SCRIPTED:  # made by the task itself a moment ago
            episodes += recording.episodes
            continue
        found = examine(
            recording,
            task,
            for_training=True,
            need_rewards=need_rewards,
            trust_rewards=trust_rewards,
        )
        if fatal := [problem.message for problem in found.problems if problem.fatal]:
            raise InputError(f"{recording.name}: {fatal[0]}")
        for message in [*recording.notes, *(problem.message for problem in found.problems)]:
            logger.warning("%s: %s", recording.name, message)
        if found.reward_source:
            logger.info("%s: Rewards come from %s.", recording.name, found.reward_source)
        episodes += found.episodes
    if need_rewards:
        steps = sum(map(len, episodes))
        episodes = [_complete(episode, task) for episode in episodes]
        if lost := steps - sum(map(len, episodes)):
            logger.info("%s last steps are left out: no observation follows them.", f"{lost:,}")
    return _sorted_by_success(episodes, task)


def outcomes(episodes: Sequence[Episode], task: Task | None) -> list[bool | None]:
    """Whether each episode succeeded, where that is known."""
    solved = task.spec.solved if task else lambda flags: bool(flags[-1])
    return [None if episode.success is None else solved(episode.success) for episode in episodes]


def _sorted_by_success(episodes: list[Episode], task: Task | None) -> Demonstrations:
    known = outcomes(episodes, task)
    steps = sum(map(len, episodes))
    verdict = "" if set(known) == {None} else f", {known.count(True)} successful"
    logger.info("Demonstrations: %d episodes, %s steps%s.", len(episodes), f"{steps:,}", verdict)
    failed = [outcome is False for outcome in known]
    if all(failed):
        logger.warning("None of them succeeds, so cloning copies them all.")
        return Demonstrations(episodes, [])
    return Demonstrations(
        [episode for episode, fails in zip(episodes, failed, strict=True) if not fails],
        [episode for episode, fails in zip(episodes, failed, strict=True) if fails],
    )


def _complete(episode: Episode, task: Task | None) -> Episode:
    """Replay needs an observation after every action that it keeps."""
    has_goals = task and task.layout.goal_columns
    if episode.has_last_observation or has_goals or not episode.terminated:
        return observed_steps(episode)
    # Nothing is ever read from beyond an ending, and the last reward may be the only one.
    padded = {key: np.concatenate([rows, rows[-1:]]) for key, rows in episode.observations.items()}
    return replace(episode, observations=padded, states=None)


def _is_scripted(source: Any) -> bool:
    return isinstance(source, str) and source.lower().partition(":")[0] == SCRIPTED


def _scripted(source: str, task: Task | None, seed: int, first: int) -> Recording:
    count = source.partition(":")[2]
    if not (count.isdecimal() and 0 < int(count) <= MOST_SCRIPTED):
        raise InputError(f"Write scripted:N with N from 1 to {MOST_SCRIPTED:,}, not {source!r}.")
    if task is None:
        raise InputError("Scripted demonstrations need a task: add --task.")
    logger.info("Recording %s scripted demonstrations.", count)
    starts = (demonstration_start(seed, first + index) for index in range(int(count)))
    episodes = [scripted_episode(task, start) for start in starts]
    return Recording(source, SCRIPTED, episodes, task.name, task.control_period)
