"""Steps in flat arrays, each observation once."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from secondhand.files.stored import Arrays, nested, within
from secondhand.replay.frames import Frames

# The first lane is exactly full, so nothing in it is evicted. From the second on there is one for
# each game that is played at once.
DEMOS, OWN = 0, 1

OPEN = -1
Lanes = int | np.ndarray
"""One lane, or one for each row."""


class Ending(IntEnum):
    """Whether a step ended the task. A time-out is not an ending: value goes on after it."""

    NONE = 0
    TASK = 1
    GOAL = 2  # would not have happened under another goal


class Store:
    """Slots divided into lanes. Each lane is a ring that one stream of episodes writes in order.

    A row is an observation with the action, reward and ending that followed it, so the next
    observation is one row ahead, and an episode's last row is no transition. A row's id counts
    the rows written to its lane before it, and so never recurs.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        width: int,
        action_size: int,
        dtype: type = np.float32,
        frames: Frames | None = None,
    ) -> None:
        self.sizes, self.frames = np.array(sizes), frames
        self.offsets = np.cumsum(sizes) - self.sizes
        self.written = np.zeros(len(sizes), np.int64)
        slots = int(self.sizes.sum())
        # Zeros take no memory until they are written.
        self.observation: np.ndarray = np.zeros((slots, width), dtype)
        self.action = np.zeros((slots, action_size), np.float32)
        self.reward = np.zeros(slots, np.float32)
        self.ending = np.zeros(slots, np.int8)
        self.step = np.zeros(slots, np.int32)  # within its episode
        self._steps_left = np.zeros(slots, np.int32)

    @staticmethod
    def other_bytes(action_size: int) -> int:
        """What a row takes besides its observation."""
        return 4 * action_size + 13

    def begin(self, lane: int, observation: np.ndarray) -> int:
        """Start an episode, closing the lane's last one. Returns the slot written."""
        if self.written[lane]:
            length = min(self.step[self.head(lane)] + 1, self.sizes[lane])
            steps_left = np.arange(length)
            self._steps_left[self.slots(lane, self.written[lane] - 1 - steps_left)] = steps_left
        return self._append(lane, observation, 0)

    def add(
        self, lane: int, action: np.ndarray, reward: float, ending: Ending, observation: np.ndarray
    ) -> int:
        """Complete the lane's newest row, and append what was observed next."""
        slot = self.head(lane)
        self.action[slot], self.reward[slot], self.ending[slot] = action, reward, ending
        return self._append(lane, observation, self.step[slot] + 1)

    def head(self, lane: int) -> int:
        return self.offsets.item(lane) + (self.written.item(lane) - 1) % self.sizes.item(lane)

    def slots(self, lane: Lanes, ids: np.ndarray) -> np.ndarray:
        return self.offsets[lane] + ids % self.sizes[lane]

    def oldest(self, lane: Lanes) -> Any:
        """The id of the lane's oldest row."""
        return np.maximum(self.written - self.sizes, 0)[lane]

    def locate(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lanes and ids of the rows now in `slots`."""
        lanes = np.searchsorted(self.offsets, slots, side="right") - 1
        oldest = self.oldest(lanes)
        return lanes, oldest + (slots - self.offsets[lanes] - oldest) % self.sizes[lanes]

    def steps_left(self, lanes: Lanes, ids: np.ndarray) -> np.ndarray:
        """Transitions from each row to its episode's end, or to the write head if it is open."""
        left = self._steps_left[self.slots(lanes, ids)]
        return np.where(left == OPEN, self.written[lanes] - 1 - ids, left)

    def windows(self, slots: np.ndarray, history: int) -> np.ndarray:
        """Each slot, after those before it. An episode's first is repeated."""
        if history == 1:
            return slots[..., None]
        lanes, ids = (each[..., None] for each in self.locate(slots))
        reach = np.minimum(self.step[slots][..., None], ids - self.oldest(lanes))
        return self.slots(lanes, ids - np.minimum(np.arange(history)[::-1], reach))

    def rows(self, lane: int, first: int) -> Arrays:
        """The lane's rows from id `first` on, as `extend` takes them."""
        slots = self.slots(lane, np.arange(first, self.written[lane]))
        rows = {name: getattr(self, name)[slots] for name in _SAVED}
        if frames := self.frames:
            rows |= nested("frames", {key: frames.read(key, slots) for key in frames.sizes})
        return rows

    def extend(self, lane: int, first: int, rows: Arrays) -> None:
        """Write whole rows in bulk, from id `first` on. Call `mark_episodes` after the last."""
        ids = first + np.arange(len(rows["step"]))
        kept = slice(-self.sizes[lane], None)
        slots, rows = self.slots(lane, ids[kept]), {name: rows[name][kept] for name in rows}
        for name in _SAVED:
            getattr(self, name)[slots] = rows[name]
        if self.frames:
            self.frames.write(slots, within("frames", rows))
        self.written[lane] = first + len(ids)

    def mark_episodes(self, lane: int) -> None:
        ids = np.arange(self.oldest(lane), self.written[lane])
        slots = self.slots(lane, ids)
        starts = ids[self.step[slots] == 0]
        next_start = np.append(starts, 0)[np.searchsorted(starts, ids, side="right")]
        self._steps_left[slots] = np.where(next_start > ids, next_start - 1 - ids, OPEN)

    def _append(self, lane: int, observation: np.ndarray, step: int) -> int:
        self.written[lane] += 1
        slot = self.head(lane)
        self.observation[slot], self.step[slot], self._steps_left[slot] = observation, step, OPEN
        return slot


_SAVED = ("observation", "action", "reward", "ending", "step")
