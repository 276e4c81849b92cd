"""Giving demonstrations the rewards that the task would have given, or saying why we cannot."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from secondhand.demos import replaying
from secondhand.demos.problems import Problem, found
from secondhand.episodes.episode import Episode, Recording
from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.goals import Goals
from secondhand.tasks.task import Task

SAMPLE_STEPS = 10_000  # replayed to judge a recording; all of it is replayed only to rebuild it
WAYS_OUT = (
    "Give --reward module:function, or record each episode's reset seed so that it can be replayed."
)


class Rewarded(NamedTuple):
    episodes: list[Episode]
    source: str
    """Where the rewards come from, in words."""
    problems: list[Problem]


def cut(episode: Episode, steps: int, terminated: bool = False) -> Episode:
    return Episode(
        {key: array[: steps + 1] for key, array in episode.observations.items()},
        episode.actions[:steps],
        None if episode.rewards is None else episode.rewards[:steps],
        terminated,
        None if episode.success is None else episode.success[:steps],
        episode.start,
        None if episode.states is None else episode.states[: steps + 1],
        None if episode.probabilities is None else episode.probabilities[:steps],
    )


def observed_steps(episode: Episode) -> Episode:
    """Without the last action, if its outcome was not recorded."""
    return episode if episode.has_last_observation else cut(episode, len(episode) - 1)


def by_user_function(episodes: Sequence[Episode], task: Task) -> Rewarded:
    def rewarded(episode: Episode) -> Episode:
        seen = [
            {key: array[step] for key, array in episode.observations.items()}
            for step in range(len(episode) + 1)
        ]
        steps = zip(seen, episode.actions, seen[1:], strict=False)
        return replace(episode, rewards=np.array([task.custom_reward(*step) for step in steps]))

    return _rebuilt(episodes, [rewarded(observed_steps(e)) for e in episodes], "your function")


def by_goal_function(episodes: Sequence[Episode], goals: Goals) -> Rewarded:
    def rewarded(episode: Episode) -> Episode:
        achieved, desired = (
            episode.observations[key][1:].reshape(len(episode), -1) for key in (ACHIEVED, DESIRED)
        )
        rewards, reached = goals.reward(achieved, desired), goals.reached(achieved, desired)
        is_sparse = len(np.unique(rewards[~reached])) <= 1
        success = reached if is_sparse and episode.success is None else episode.success
        episode = replace(episode, rewards=rewards, success=success)
        if goals.terminated and (ends := np.flatnonzero(goals.terminated(achieved, desired))).size:
            return cut(episode, ends[0] + 1, terminated=True)
        return episode

    rebuilt = [rewarded(observed_steps(episode)) for episode in episodes]
    return _rebuilt(episodes, rebuilt, "the task's goal function")


def replay_sample(episodes: Sequence[Episode], task: Task) -> list[Episode] | None:
    """The first episodes replayed from their recorded starts, or None if that cannot be done."""
    count = 1 + sum(steps < SAMPLE_STEPS for steps in accumulate(map(len, episodes)))
    return _replayed(episodes[:count], task)


def drift(episodes: Sequence[Episode], replayed: Sequence[Episode]) -> list[Problem]:
    drifts = [replaying.first_drift(*pair) for pair in zip(episodes, replayed, strict=False)]
    drifting = [(index, drift) for index, drift in enumerate(drifts) if drift]
    return [first.problem(index, len(drifting), len(drifts)) for index, first in drifting[:1]]


def by_replay(recording: Recording, task: Task, sample: list[Episode], whole: bool) -> Rewarded:
    """Keep the recording if the task agrees with it; otherwise take the replays in its place."""
    episodes = recording.episodes
    compared = sample
    if recording.task_id == task.name:  # then drift explains a later difference
        drifts = [replaying.first_drift(*pair) for pair in zip(episodes, sample, strict=False)]
        compared = [
            cut(again, max(drift.step - 1, 1)) if drift else again
            for again, drift in zip(sample, drifts, strict=True)
        ]
    source = "replaying the actions from the recorded starts"
    problems = _rebuilt(episodes, compared, source).problems
    if not problems and all(episode.rewards is not None for episode in episodes):
        return Rewarded(episodes, "the recording, confirmed by replaying it", [])
    rest = episodes[len(sample) :]
    if (replayed := _replayed(rest, task) if whole else rest) is None:
        message = f"Some episodes have no recorded start, so not all can be replayed. {WAYS_OUT}"
        return Rewarded(episodes, "nowhere", [*problems, Problem("rewards", message, fatal=True)])
    return Rewarded(sample + replayed, source, problems)


def as_recorded(episodes: list[Episode], task: Task, trusted: bool) -> Rewarded:
    for index, episode in enumerate(episodes):
        if episode.rewards is None:
            what = f"has no rewards, and they cannot be rebuilt. {WAYS_OUT} `clone` needs none."
            return Rewarded(episodes, "nowhere", [found("rewards", what, index, fatal=True)])
    if trusted:
        return Rewarded(episodes, "the recording, unchecked", [])
    if problem := replaying.rewards_resemble(episodes, task):
        trust = "If they are right, --set trust_demo_rewards=true."
        problem = replace(problem, message=f"{problem.message} {WAYS_OUT} {trust}")
        return Rewarded(episodes, "nowhere", [problem])
    return Rewarded(episodes, "the recording, which resembles the task but cannot be replayed", [])


def _replayed(episodes: Sequence[Episode], task: Task) -> list[Episode] | None:
    replayed = []
    for episode in episodes:
        if (again := replaying.from_recorded_start(episode, task)) is None:
            return None
        replayed.append(again)
    return replayed


def _rebuilt(recorded: Sequence[Episode], rebuilt: list[Episode], source: str) -> Rewarded:
    """Also reports where the recorded rewards, if there are any, disagree."""
    first, differing, total = None, 0, 0
    for index, (old, new) in enumerate(zip(recorded, rebuilt, strict=False)):
        if old.rewards is not None and new.rewards is not None:
            steps = np.flatnonzero(~np.isclose(old.rewards[: len(new)], new.rewards, 1e-3, 1e-5))
            differing, total = differing + len(steps), total + len(new)
            if len(steps) and first is None:
                first = index, steps[0], old.rewards[steps[0]], new.rewards[steps[0]]
    if first is None:
        return Rewarded(rebuilt, source, [])
    index, step, old_reward, new_reward = first
    what = (
        f"is {old_reward:.3g} in the recording and {new_reward:.3g} in the task. {differing} of "
        f"{total} rewards compared disagree, so they are rebuilt by {source}."
    )
    return Rewarded(rebuilt, source, [found("rewards", what, index, step, "reward")])
