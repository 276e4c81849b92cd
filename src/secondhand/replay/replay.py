"""Demonstrations and the agent's own steps in, batches out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from secondhand.batch import Batch
from secondhand.episodes.episode import Episode
from secondhand.files.stored import Arrays
from secondhand.replay import windows
from secondhand.replay.hindsight import Hindsight, goal_rows
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import Ending, Store
from secondhand.spaces import ActionBounds, Layout
from secondhand.tasks.goals import Goals

DEMOS, OWN = 0, 1  # the store's lanes; the first is exactly full, so nothing in it is evicted


class Drawn(NamedTuple):
    """Names the rows of a batch, for when their errors come back."""

    lanes: Int[np.ndarray, "updates batch"]
    ids: Int[np.ndarray, "updates batch"]


class Replay:
    def __init__(
        self,
        settings: ReplaySettings,
        layout: Layout,
        bounds: ActionBounds,
        goals: Goals | None = None,
        exemplary: Sequence[Episode] = (),
        other_demos: Sequence[Episode] = (),
    ) -> None:
        """Demonstrations need their rewards and their last observations."""
        self.settings = settings
        self._exemplary_slots = sum(len(episode) + 1 for episode in exemplary)
        self._demo_slots = self._exemplary_slots + sum(len(episode) + 1 for episode in other_demos)
        self.store = Store([self._demo_slots, settings.capacity], layout.width, bounds.size)
        self.reward_range = np.zeros(2, np.float32)
        """Steady rewards whose values bound those of all that was stored or relabelled so far."""
        self._hindsight = None
        if settings.relabel:
            assert goals and layout.goal_columns
            self._hindsight = Hindsight(goals, *layout.goal_columns)
        self._priorities = None
        if settings.priorities:
            from secondhand.replay.priorities import Priorities  # numba is slow to import

            self._priorities = Priorities(settings, len(self.store.reward), self._demo_slots)
        self._admitted = np.zeros_like(self.store.written)
        for episode in [*exemplary, *other_demos]:
            self._add_demonstration(episode, layout, bounds)
        self.store.mark_episodes(DEMOS)

    def begin(self, observation: np.ndarray) -> None:
        self.store.begin(OWN, observation)

    def add(
        self,
        action: np.ndarray,
        reward: float,
        observation: np.ndarray,
        terminated: bool,
        success: bool | None = None,
    ) -> None:
        ending = self._ending(observation, reward, success) if terminated else Ending.NONE
        self.store.add(OWN, action, reward, ending, observation)

    def sample(self, rng: np.random.Generator, updates: int, step: int = 0) -> tuple[Batch, Drawn]:
        settings, store = self.settings, self.store
        self._admit_new_rows()
        slots, importance = self._select(rng, updates, step)
        lanes, ids = store.locate(slots.ravel())
        steps = windows.window(store, lanes, ids, settings.n_step)

        if self._hindsight and settings.relabel:
            swapped = np.flatnonzero(rng.random(len(ids)) < settings.relabel_share)
            sources = goal_rows(
                settings.relabel,
                store,
                lanes[swapped],
                ids[swapped],
                rng,
                lambda count: self._uniform(rng, count, demos=True, own=True),
            )
            goal = store.observation[:, self._hindsight.achieved][sources]
            if len(swapped):
                self._hindsight.relabel(store, steps, swapped, goal)
                self._widen_reward_range(steps.reward[0], steps.ending[0])

        lengths = {1: settings.one_step_weight, settings.n_step: 1.0}
        lengths = {n: weight for n, weight in lengths.items() if weight}
        targets = [windows.target(steps, n, settings.discount) for n in lengths]
        reward, discount, next_slots = map(np.stack, zip(*targets, strict=True))
        observation = store.observation.take(slots.ravel(), axis=0)
        next_observation = store.observation.take(next_slots, axis=0)
        if self._hindsight:
            observation[swapped, self._hindsight.desired] = goal
            next_observation[:, swapped, self._hindsight.desired] = goal

        def by_update(array: np.ndarray) -> np.ndarray:
            return array.reshape(len(lengths), *slots.shape, *array.shape[2:]).swapaxes(0, 1)

        batch = Batch(
            observation=observation.reshape(*slots.shape, -1),
            action=store.action.take(slots, axis=0),
            next_observation=by_update(next_observation),
            reward=by_update(reward),
            discount=by_update(discount),
            weight=importance[:, None] * np.array([*lengths.values()], np.float32)[:, None],
            is_demo=slots < self._demo_slots,
            is_exemplary=slots < self._exemplary_slots,
        )
        return batch, Drawn(lanes.reshape(slots.shape), ids.reshape(slots.shape))

    def report_errors(self, drawn: Drawn, errors: Float[np.ndarray, "updates batch"]) -> None:
        """A row's priority is its latest error under any goal. Overwritten rows are skipped."""
        if self._priorities:
            still_stored = drawn.ids >= self.store.oldest(drawn.lanes)
            self._priorities.update(self.store.slots(*drawn), errors, still_stored)

    def snapshot(self) -> Arrays:
        """Everything but the stored rows, which checkpoints save piece by piece."""
        saved: Arrays = {"reward_range": self.reward_range, "admitted": self._admitted}
        if self._hindsight:
            saved["ending_reward"] = np.array(self._hindsight.ending_reward)
        return saved | (self._priorities.snapshot() if self._priorities else {})

    def restore(self, saved: Arrays) -> None:
        self.reward_range, self._admitted = saved["reward_range"], saved["admitted"]
        if self._hindsight:
            self._hindsight.ending_reward = float(saved["ending_reward"])
        if self._priorities:
            self._priorities.restore(saved)

    def _add_demonstration(self, episode: Episode, layout: Layout, bounds: ActionBounds) -> None:
        assert episode.rewards is not None
        observation = layout.flatten(episode.observations, (len(episode) + 1,))
        ending = np.zeros(len(episode) + 1, np.int8)
        if episode.terminated:
            success = None if episode.success is None else bool(episode.success[-1])
            ending[-2] = self._ending(observation[-1], episode.rewards[-1], success)
        rows = {
            "observation": observation,
            "action": np.pad(bounds.to_unit(episode.actions), ((0, 1), (0, 0))),
            "reward": np.append(episode.rewards, 0),
            "ending": ending,
            "step": np.arange(len(episode) + 1),
        }
        self.store.extend(DEMOS, self.store.written[DEMOS], rows)

    def _ending(self, observation: np.ndarray, reward: float, success: bool | None) -> Ending:
        if self._hindsight:
            return self._hindsight.classify(observation, reward, success)
        return Ending.TASK

    def _admit_new_rows(self) -> None:
        store = self.store
        for lane in np.flatnonzero(store.written > self._admitted).tolist():
            # From the previous head on, since that row has been completed since.
            ids = np.arange(max(self._admitted[lane] - 1, store.oldest(lane)), store.written[lane])
            slots, is_transition = store.slots(lane, ids), store.steps_left(lane, ids) > 0
            added = slots[is_transition]
            self._widen_reward_range(store.reward[added], store.ending[added])
            if self._priorities:
                self._priorities.admit(slots, is_transition)
        self._admitted = store.written.copy()

    def _widen_reward_range(self, rewards: np.ndarray, endings: np.ndarray) -> None:
        # A reward that ends the task is paid once, so it is worth a far smaller steady one.
        once = np.float32(1 - self.settings.discount)
        rewards = np.where(endings == Ending.NONE, rewards, once * rewards)
        low, high = self.reward_range
        self.reward_range = np.array([rewards.min(initial=low), rewards.max(initial=high)])

    def _select(
        self, rng: np.random.Generator, updates: int, step: int
    ) -> tuple[Int[np.ndarray, "updates batch"], Float[np.ndarray, "updates batch"]]:
        """Slots, and their importance weights."""
        size, share = self.settings.batch_size, self.settings.demo_share
        parts = [(size, True, True)]
        if share is not None and self._demo_slots and self.store.written[OWN] > 1:
            demo_rows = round(share * size)
            parts = [(demo_rows, True, False), (size - demo_rows, False, True)]
        drawn = [self._draw(rng, (updates, n), demos, own, step) for n, demos, own in parts if n]
        slots, weights = (np.concatenate(arrays, axis=1) for arrays in zip(*drawn, strict=True))
        return slots, weights

    def _draw(
        self, rng: np.random.Generator, shape: tuple[int, int], demos: bool, own: bool, step: int
    ) -> tuple[Int[np.ndarray, "updates rows"], Float[np.ndarray, "updates rows"]]:
        if self._priorities:
            return self._priorities.draw(rng, shape, demos, own, step)
        slots = self._uniform(rng, shape[0] * shape[1], demos, own)
        if self._hindsight and self.settings.moving_share:
            self._hindsight.favour_movement(self.store, slots, self.settings.moving_share, rng)
        return slots.reshape(shape), np.ones(shape, np.float32)

    def _uniform(self, rng: np.random.Generator, count: int, demos: bool, own: bool) -> np.ndarray:
        """Slots that hold transitions, all equally likely."""
        filled = self._demo_slots + min(self.store.written[OWN], self.settings.capacity)
        low, high = 0 if demos else self._demo_slots, filled if own else self._demo_slots
        slots, missing = np.empty(count, np.int64), np.arange(count)
        while len(missing):
            slots[missing] = rng.integers(low, high, len(missing))
            missing = missing[self.store.steps_left(*self.store.locate(slots[missing])) == 0]
        return slots
