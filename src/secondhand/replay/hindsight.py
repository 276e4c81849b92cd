"""Swapping goals while sampling (Andrychowicz et al. 2017)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from secondhand.replay.store import Ending, Store
from secondhand.replay.windows import Window
from secondhand.tasks.goals import GoalRows, Goals

MOST_REPEATS = 30


@dataclass
class Hindsight:
    goals: Goals
    achieved: slice
    desired: slice
    ending_reward: float = np.inf
    """For a task that ends on success but has no `compute_terminated` to say so: the least
    reward on which it has been seen to."""

    def classify(self, observation: np.ndarray, reward: float, success: bool | None) -> Ending:
        """Whether the goal ended the task at this observation. Also learns `ending_reward`."""
        achieved, desired = observation[None, self.achieved], observation[None, self.desired]
        if self.goals.terminated:
            return Ending.GOAL if self.goals.terminated(achieved, desired).item() else Ending.TASK
        if success is None:
            success = self.goals.reached(achieved, desired).item()
        if success:
            self.ending_reward = min(self.ending_reward, reward)
        return Ending.GOAL if success else Ending.TASK

    def achieved_at(self, store: Store, slots: np.ndarray) -> GoalRows:
        return store.observation[:, self.achieved][slots]

    def favour_movement(
        self, store: Store, slots: np.ndarray, share: float, rng: np.random.Generator
    ) -> None:
        """Swap some of `slots` for repeats of those whose episode goes on to reach another goal.

        Until an arm finds the block, nearly every relabelled row says that the block is already
        where it should be, and teaches only to keep away from it.
        """
        lanes, ids = store.locate(slots)
        achieved = store.observation[:, self.achieved]
        final = achieved[store.slots(lanes, ids + store.steps_left(lanes, ids))]
        moves = ~self.goals.reached(achieved[slots], final)
        lacking = min(int(share * len(slots)) - moves.sum(), MOST_REPEATS * moves.sum())
        if lacking > 0:
            idle = rng.choice(np.flatnonzero(~moves), lacking, replace=False)
            slots[idle] = rng.choice(slots[moves], lacking)

    def relabel(self, store: Store, steps: Window, rows: np.ndarray, goal: GoalRows) -> None:
        """Rewrite the rewards and endings of the windows `rows` as they would be under `goal`."""
        n = len(steps.reward)
        achieved = self.achieved_at(store, steps.next_slots[:, rows].ravel())
        desired = np.tile(goal, (n, 1))
        reward = self.goals.reward(achieved, desired)
        if self.goals.terminated:
            ends = self.goals.terminated(achieved, desired) > 0
        else:
            ends = reward >= self.ending_reward - 1e-6
        # An ending that the old goal caused is now a time-out.
        by_task = steps.ending[:, rows] == Ending.TASK
        steps.ending[:, rows] = np.where(by_task, Ending.TASK, ends.reshape(n, -1) * Ending.GOAL)
        steps.reward[:, rows] = reward.reshape(n, -1)


def goal_rows(
    strategy: str,
    store: Store,
    lanes: np.ndarray,
    ids: np.ndarray,
    rng: np.random.Generator,
    draw_transitions: Callable[[int], np.ndarray],
) -> np.ndarray:
    """The slots whose achieved goals replace the goals of the rows given."""
    if strategy == "random":
        lanes, ids = store.locate(draw_transitions(len(ids)))
        return store.slots(lanes, ids + 1)
    last = ids + store.steps_left(lanes, ids)
    if strategy == "final":
        return store.slots(lanes, last)
    first = ids + 1  # the row's own outcome counts, or it could never earn its own success
    if strategy == "episode":
        first = np.maximum(first - store.step[store.slots(lanes, ids)], store.oldest(lanes))
    return store.slots(lanes, rng.integers(first, last, endpoint=True))
