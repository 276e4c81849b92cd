"""Demonstrations and the agent's own steps in, batches out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from secondhand.batch import Batch
from secondhand.episodes.episode import Episode
from secondhand.files.stored import Arrays, nested
from secondhand.replay import windows
from secondhand.replay.frames import Frames
from secondhand.replay.hindsight import Hindsight, goal_rows
from secondhand.replay.selection import Selection
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import DEMOS, OWN, Ending, Store
from secondhand.spaces import Actions, Choices, Layout
from secondhand.tasks.goals import Goals


class Drawn(NamedTuple):
    """Names the rows of a batch, for when their errors come back."""

    lanes: Int[np.ndarray, "updates batch"]
    ids: Int[np.ndarray, "updates batch"]


class Swap(NamedTuple):
    rows: Int[np.ndarray, " swapped"]
    sources: Int[np.ndarray, " swapped"]
    """The slots whose achieved goals those rows are given."""


class Reading(NamedTuple):
    """How the learner wants its rows, and in how many streams they arrive."""

    history: int = 1
    single_steps: bool = False
    games: int = 1
    keys: tuple[str, ...] = ()
    """Those that the policy sees. Other frames are not kept."""


def action_width(actions: Actions) -> int:
    return 2 if isinstance(actions, Choices) else actions.size


class Replay:
    def __init__(
        self,
        settings: ReplaySettings,
        layout: Layout,
        bounds: Actions,
        goals: Goals | None = None,
        exemplary: Sequence[Episode] = (),
        other_demos: Sequence[Episode] = (),
        reading: Reading = Reading(),  # noqa: B008 (a tuple)
    ) -> None:
        """Demonstrations need their rewards and their last observations."""
        self.settings, self._reading = settings, reading
        self._exemplary_slots = sum(len(episode) + 1 for episode in exemplary)
        self._demo_slots = self._exemplary_slots + sum(len(episode) + 1 for episode in other_demos)
        sizes = [self._demo_slots] + [settings.capacity // reading.games] * reading.games
        self._layout, self._stored = layout, layout.without(layout.frames)
        frames = Frames(layout, reading.keys, sum(sizes)) if layout.frames else None
        self.store = Store(sizes, self._stored.width, action_width(bounds), layout.dtype, frames)
        self.reward_range = np.zeros(2, np.float32)
        """Steady rewards whose values bound those of all that was stored or relabelled so far."""
        self._hindsight = None
        if settings.relabel:
            assert goals and self._stored.goal_columns
            self._hindsight = Hindsight(goals, *self._stored.goal_columns)
        self._priorities = None
        if settings.priorities:
            from secondhand.replay.priorities import Priorities  # numba is slow to import

            self._priorities = Priorities(settings, len(self.store.reward), self._demo_slots)
        self._select = Selection(
            settings, self.store, self._demo_slots, self._priorities, self._hindsight
        )
        self._admitted = np.zeros_like(self.store.written)
        for episode in [*exemplary, *other_demos]:
            self._add_demonstration(episode, bounds)
        self.store.mark_episodes(DEMOS)

    def begin(self, observation: np.ndarray, game: int = 0) -> None:
        slot = self.store.begin(OWN + game, self._layout.narrowed(observation, self._stored))
        self._keep_frames(slot, observation)

    def add(
        self,
        action: Any,
        reward: float,
        observation: np.ndarray,
        terminated: bool,
        success: bool | None = None,
        game: int = 0,
        lost_life: bool = False,
    ) -> None:
        row = self._layout.narrowed(observation, self._stored)
        ending = self._ending(row, reward, success) if terminated else Ending.NONE
        if lost_life and self.settings.life_ends_value:
            ending = Ending.TASK
        self._keep_frames(self.store.add(OWN + game, action, reward, ending, row), observation)

    def latest(self, layout: Layout) -> np.ndarray:
        """The window that ends at each game's newest observation, with the keys of `layout`."""
        heads = np.array([self.store.head(OWN + game) for game in range(self._reading.games)])
        rows, frames = self._observed(heads, None, with_frames=True)
        if layout.spans != self._stored.spans:
            rows = layout.flatten(self._stored.split(rows) | (frames or {}), rows.shape[:-1])
        return rows.reshape(len(heads), -1)

    def sample(
        self, rng: np.random.Generator, updates: int, step: int = 0, with_frames: bool = True
    ) -> tuple[Batch, Drawn]:
        settings, store = self.settings, self.store
        self._admit_new_rows()
        slots, importance = self._select.batches(rng, updates, step)
        lanes, ids = store.locate(slots.ravel())
        steps = windows.window(store, lanes, ids, settings.n_step)

        swap = self._swap(rng, lanes, ids, settings.relabel_share)
        if self._hindsight and swap and len(swap.rows):
            goal = self._hindsight.achieved_at(store, swap.sources)
            self._hindsight.relabel(store, steps, swap.rows, goal)
            self._widen_reward_range(steps.reward[0], steps.ending[0])

        steps = steps._replace(reward=self.clipped(steps.reward))
        lengths = {1: settings.one_step_weight, settings.n_step: 1.0}
        lengths = {n: weight for n, weight in lengths.items() if weight}
        history, single_steps, *_ = self._reading
        if single_steps:
            reward, discount, next_slots = windows.single_steps(steps, settings.discount)
        else:
            targets = [windows.target(steps, n, settings.discount) for n in lengths]
            reward, discount, next_slots = map(np.stack, zip(*targets, strict=True))
        observation, frames = self._observed(slots.ravel(), swap, with_frames)
        next_observation, next_frames = self._observed(next_slots, swap, with_frames)

        def by_update(array: np.ndarray, *entry: int) -> np.ndarray:
            return array.reshape(len(array), *slots.shape, *entry).swapaxes(0, 1)

        batch = Batch(
            observation=observation.reshape(*slots.shape, -1),
            action=store.action.take(slots, axis=0),
            next_observation=by_update(next_observation, -1),
            reward=by_update(reward),
            discount=by_update(discount),
            weight=importance[:, None] * np.array([*lengths.values()], np.float32)[:, None],
            is_demo=slots < self._demo_slots,
            is_exemplary=slots < self._exemplary_slots,
            next_action=by_update(windows.next_actions(store, steps), -1) if single_steps else None,
            frames=_each(frames, partial(_in_batches, updates)),
            next_frames=_each(next_frames, lambda array: by_update(array, history, -1)),
        )
        return batch, Drawn(lanes.reshape(slots.shape), ids.reshape(slots.shape))

    def observations(
        self, rng: np.random.Generator, updates: int, size: int
    ) -> tuple[np.ndarray, Arrays | None]:
        """Batches of rows and frames alone, drawn without regard to priority.

        Goals are swapped half as often, since a real goal's picture is posed, and looks different.
        """
        slots = self._select.unprioritised(rng, updates * size)
        swap = self._swap(rng, *self.store.locate(slots), self.settings.relabel_share / 2)
        rows, frames = self._observed(slots, swap, with_frames=True)
        return rows.reshape(updates, size, -1), _each(frames, partial(_in_batches, updates))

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

    def _add_demonstration(self, episode: Episode, bounds: Actions) -> None:
        assert episode.rewards is not None
        observation = self._stored.flatten(episode.observations, (len(episode) + 1,))
        ending = np.zeros(len(episode) + 1, np.int8)
        if episode.terminated:
            success = None if episode.success is None else bool(episode.success[-1])
            ending[-2] = self._ending(observation[-1], episode.rewards[-1], success)
        action = bounds.to_unit(episode.actions)
        if isinstance(bounds, Choices):
            chances = 1 if episode.probabilities is None else episode.probabilities
            action = np.stack(np.broadcast_arrays(action, chances), axis=-1)
        rows = {
            "observation": observation,
            "action": np.pad(action, ((0, 1), (0, 0))),
            "reward": np.append(episode.rewards, 0),
            "ending": ending,
            "step": np.arange(len(episode) + 1),
        }
        rows |= nested("frames", {key: episode.observations[key] for key in self._layout.frames})
        self.store.extend(DEMOS, self.store.written[DEMOS], rows)

    def _keep_frames(self, slot: int, observation: np.ndarray) -> None:
        if self.store.frames:
            self.store.frames.write([slot], self._layout.split(observation))

    def _swap(
        self, rng: np.random.Generator, lanes: np.ndarray, ids: np.ndarray, share: float
    ) -> Swap | None:
        if not self.settings.relabel:
            return None
        rows = np.flatnonzero(rng.random(len(ids)) < share)
        anywhere = partial(self._select.uniform, rng)
        strategy = self.settings.relabel
        return Swap(rows, goal_rows(strategy, self.store, lanes[rows], ids[rows], rng, anywhere))

    def _observed(
        self, slots: np.ndarray, swap: Swap | None, with_frames: bool
    ) -> tuple[np.ndarray, Arrays | None]:
        """The windows that end at `slots`. A goal and its picture are swapped from one step."""
        store, frames = self.store, self.store.frames
        slots = store.windows(slots, self._reading.history)
        rows = store.observation.take(slots, axis=0)
        if swap and self._hindsight:
            goal = self._hindsight.achieved_at(store, swap.sources)
            rows[..., swap.rows, :, self._hindsight.desired] = goal[:, None]
        if not (frames and with_frames):
            return rows, None
        pictures = {key: frames.read(key, slots) for key in frames.sizes}
        if swap and len(swap.rows):
            for key, achieved in frames.goals.items():
                pictures[key][..., swap.rows, :, :] = frames.read(achieved, swap.sources)[:, None]
        return rows, pictures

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
        rewards = self.clipped(rewards)
        # A reward that ends the task is paid once, so it is worth a far smaller steady one.
        once = np.float32(1 - self.settings.discount)
        rewards = np.where(endings == Ending.NONE, rewards, once * rewards)
        low, high = self.reward_range
        self.reward_range = np.array([rewards.min(initial=low), rewards.max(initial=high)])

    def clipped(self, rewards: np.ndarray) -> np.ndarray:
        return rewards.clip(-1, 1) if self.settings.clip_rewards else rewards


def _each(frames: Arrays | None, change: Callable[[np.ndarray], np.ndarray]) -> Arrays | None:
    return frames and {key: change(array) for key, array in frames.items()}


def _in_batches(updates: int, array: np.ndarray) -> np.ndarray:
    return array.reshape(updates, -1, *array.shape[1:])
