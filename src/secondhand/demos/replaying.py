"""Taking a demonstration's actions again in the task, and comparing what happens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from secondhand.demos.contents import columns
from secondhand.demos.problems import Problem, found
from secondhand.demos.rollout import as_episode, replay
from secondhand.episodes.episode import Episode, Start
from secondhand.errors import InputError
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.task import Task

DRIFT = 1e-3  # relative to a value's size, or absolute below 1
OPENING_STEPS = 50
OPENINGS = 20
_OTHER_FUNCTION = "The recording seems to come from another reward function."


class Drift(NamedTuple):
    step: int
    key: str
    dimension: int
    size: float

    def problem(self, episode: int, drifting: int, replayed: int) -> Problem:
        what = (
            f"is {self.size:.2g} away from the recording when the actions are replayed. "
            f"{drifting} of {replayed} replayed episodes drift."
        )
        return found("drift", what, episode, self.step, self.key, self.dimension)


def first_drift(recorded: Episode, replayed: Episode) -> Drift | None:
    drifts = []
    again = columns(replayed)
    for key, values in columns(recorded).items():
        rows = min(len(values), len(again[key]))
        gap = np.abs(values[:rows].astype(np.float64) - again[key][:rows])
        beyond = np.argwhere(gap > DRIFT * np.maximum(np.abs(values[:rows]), 1))
        if key != "action" and len(beyond):
            step, dimension = map(int, beyond[0])
            drifts.append(Drift(step, key, dimension, float(gap[step, dimension])))
    return min(drifts, default=None)


def from_recorded_start(episode: Episode, task: Task) -> Episode | None:
    """The replayed episode, or None if its start is unknown or the task does not honour it."""
    if episode.start is None or episode.start == Start():
        return None
    try:
        task.reset(episode.start.seed, episode.start.options)
    except InputError:  # options that were meant for another task
        return None
    replayed = as_episode(
        replay(task, clipped_actions(episode, task), episode.start), episode.start
    )
    drift = first_drift(episode, replayed)
    return None if drift and drift.step == 0 else replayed


def rewards_resemble(episodes: Sequence[Episode], task: Task) -> Problem | None:
    """For episodes that cannot be replayed: are their rewards those of similar steps of the task?

    Each episode's opening actions are played from a fresh start. The recorded steps nearest to
    those should differ from them in reward little more than they differ among themselves. This
    finds another scale, sign, offset or kind of reward, and not a subtle change.
    """
    chosen = [index % len(episodes) for index in range(OPENINGS)]
    played = []
    for count, index in enumerate(chosen):
        start = Start(episode_seed(0, Stream.PROBES, count))
        actions = clipped_actions(episodes[index], task)[:OPENING_STEPS]
        played.append(as_episode(replay(task, actions, start), start))
    known, known_reward, known_episode = _openings(played, task)
    asked, asked_reward, asked_episode = _openings(episodes[:OPENINGS], task)

    scale = np.concatenate([known, asked]).std(axis=0) + 1e-3
    among = _distances(known / scale, known / scale)
    among[known_episode[:, None] == known_episode] = np.inf
    usual_gap = np.abs(known_reward - known_reward[among.argmin(axis=1)]).mean()

    between = _distances(asked / scale, known / scale)
    closest = np.argsort(between.min(axis=1))[: len(asked) // 3 + 1]
    expected = known_reward[between.argmin(axis=1)[closest]]
    gap = np.abs(asked_reward[closest] - expected)
    is_near = np.median(gap) <= 2 * usual_gap + 1e-4 * np.abs(expected).mean() + 1e-9
    are_costs = np.abs(asked_reward[closest] + expected).mean() < gap.mean() / 2
    if is_near and not are_costs:
        return _other_levels(episodes, played, task)
    typical = np.argsort(gap)[len(gap) // 2]
    episode = int(asked_episode[closest[typical]])
    step = closest[typical] - np.searchsorted(asked_episode, episode)
    what = (
        f"is {asked_reward[closest[typical]]:.3g}, where {task.name} gives about "
        f"{expected[typical]:.3g} for a similar step. {_OTHER_FUNCTION}"
    )
    return found("rewards", what, episode, step, "reward", fatal=True)


def _other_levels(
    recorded: Sequence[Episode], played: Sequence[Episode], task: Task
) -> Problem | None:
    """A sparse reward shows its scale only on its few paid steps, which a median passes over."""
    theirs, ours = (
        np.unique(np.concatenate([np.asarray(episode.rewards, np.float32) for episode in episodes]))
        for episodes in (recorded, played)
    )
    if len(theirs) == len(ours) == 2 and not np.allclose(theirs, ours, rtol=1e-3):
        levels = [" and ".join(f"{level:g}" for level in both) for both in (theirs, ours)]
        message = f"The recorded rewards are {levels[0]}, where {task.name} gives {levels[1]}."
        return Problem("rewards", f"{message} {_OTHER_FUNCTION}", fatal=True)
    return None


def clipped_actions(episode: Episode, task: Task) -> np.ndarray:
    return episode.actions.clip(task.action_space.low, task.action_space.high)


def _openings(episodes: Sequence[Episode], task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first steps of each episode as points, with their rewards and episode numbers."""
    points, rewards, numbers = [], [], []
    for number, episode in enumerate(episodes):
        assert episode.rewards is not None
        rows = task.layout.without(task.layout.frames).flatten(
            episode.observations, (len(episode) + episode.has_last_observation,)
        )
        steps = min(len(rows) - 1, OPENING_STEPS)
        actions = clipped_actions(episode, task).reshape(len(episode), -1)
        points.append(np.hstack([rows[:steps], actions[:steps], rows[1 : steps + 1]]))
        rewards.append(episode.rewards[:steps])
        numbers.append(np.full(steps, number))
    return (
        np.concatenate(points, dtype=np.float64),
        np.concatenate(rewards),
        np.concatenate(numbers),
    )


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Squared, between every pair of rows."""
    return (left**2).sum(axis=1)[:, None] - 2 * left @ right.T + (right**2).sum(axis=1)
