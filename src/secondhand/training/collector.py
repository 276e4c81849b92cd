"""Stepping the task with exploration, and picking up mid-episode after a restart."""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from secondhand.files.stored import Arrays
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.replay.replay import Replay
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.goals import GoalError, Goals
from secondhand.tasks.task import Step, Task
from secondhand.training.demo_starts import DemoStarts
from secondhand.training.exploration import EpsilonGreedy, Noise


@dataclass
class Trace:
    """Enough to play an episode again, and to tell whether it went the same way."""

    actions: list[np.ndarray] = field(default_factory=list)
    checksum: int = 0

    def observe(self, step: Step) -> None:
        outcome = np.array([step.reward, step.terminated, step.truncated])
        self.checksum = zlib.crc32(step.row.tobytes() + outcome.tobytes(), self.checksum)


class Lane(NamedTuple):
    """One collector's place among several."""

    number: int = 0
    among: int = 1

    def overall(self, count: int) -> int:
        """For its own count of steps or episodes, a number that no other collector has."""
        return count * self.among + self.number


class Collector:
    def __init__(
        self,
        task: Task,
        explorer: Noise | EpsilonGreedy,
        replay: Replay,
        goals: Goals | None,
        seed: int,
        demo_starts: DemoStarts | None = None,
        look_each_step: bool = False,
        lane: Lane = Lane(),  # noqa: B008 (a tuple)
    ) -> None:
        self._look_each_step, self._lane = look_each_step, lane
        self._task, self._explorer, self._replay = task, explorer, replay
        self._goals, self._seed, self._demo_starts = goals, seed, demo_starts
        self.steps = 0
        self.episodes = 0  # begun
        self._now: Step | None = None  # None between episodes
        self._traces: list[Trace] = []  # of the latest two episodes

    @property
    def episode(self) -> int:
        """The number of the one to which the next step belongs."""
        return self._lane.overall(self.episodes - (self._now is not None))

    def wind_down(self) -> bool:
        """Whether the task is free for a test."""
        return self._now is None

    def settle(self) -> None:
        """Its steps are in replay as soon as they are taken."""

    def step(self, policy: Policy | None, explore: bool = True) -> None:
        """Take one step, at random if there is no policy yet."""
        before = self._now or self._begin()
        action = None
        if policy:
            action = policy.unit_action(self._seen(before, policy.interface))
        if explore or action is None:
            action = self._explorer(action, *map(self._lane.overall, (self.steps, self.episodes)))
        after = self._take(action, self._traces[-1])
        if self._goals:
            self._confirm_goal_reward(self._goals, before, after)
        outcome = after.reward, after.row, after.terminated, after.success
        self._replay.add(action, *outcome, self._lane.number)
        self._now = None if after.terminated or after.truncated else after
        self.steps += 1

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        header = {
            "steps": self.steps,
            "episodes": self.episodes,
            "open": self._now is not None,
            "checksums": [trace.checksum for trace in self._traces],
        }
        actions = {f"actions/{i}": np.array(trace.actions) for i, trace in enumerate(self._traces)}
        return header, {"noise": self._explorer.noise, **actions}

    def restore(self, header: dict[str, Any], arrays: Arrays) -> bool:
        """Play the latest episodes again, and say whether they went exactly as before.

        If not, an open episode is left as a time-out, and the next step begins a new one.
        """
        self.steps, self.episodes = header["steps"], header["episodes"]
        self._explorer.noise = arrays["noise"]
        first = self.episodes - len(header["checksums"])
        played = [arrays[f"actions/{index}"] for index in range(len(header["checksums"]))]
        for index, actions in enumerate(played):
            self._traces.append(trace := Trace())
            self._now = self._reset(
                first + index, self.steps - sum(map(len, played[index:])), trace
            )
            for action in actions:
                if not (self._now.terminated or self._now.truncated):
                    self._now = self._take(action, trace)
        exact = [trace.checksum for trace in self._traces] == header["checksums"]
        self._now = self._now if exact and header["open"] else None
        return exact

    def _begin(self) -> Step:
        self._traces = [*self._traces[-1:], Trace()]
        step = self._reset(self.episodes, self.steps, self._traces[-1])
        self._replay.begin(step.row, self._lane.number)
        self.episodes += 1
        return step

    def _seen(self, step: Step, interface: Interface) -> np.ndarray:
        if interface.history > 1:
            return self._replay.latest(interface.layout)[self._lane.number]
        return self._task.layout.narrowed(step.row, interface.layout)

    def _reset(self, episode: int, steps_before: int, trace: Trace) -> Step:
        episode, steps_before = map(self._lane.overall, (episode, steps_before))
        seed = episode_seed(self._seed, Stream.TRAINING_EPISODES, episode)
        step = self._task.reset(seed)
        if self._demo_starts and (inside := self._demo_starts(episode, steps_before)):
            step = self._task.reset(seed) if inside.terminated or inside.truncated else inside
        trace.observe(step)
        return step

    def _take(self, action: Any, trace: Trace) -> Step:
        step = self._task.step(self._explorer.to_task(action), self._look_each_step)
        trace.actions.append(action)
        trace.observe(step)
        return step

    @staticmethod
    def _confirm_goal_reward(goals: Goals, before: Step, after: Step) -> None:
        try:
            goals.confirm(before, after)
        except GoalError as error:
            raise GoalError(f"{error} Train without hindsight: --set relabel=none.") from None
