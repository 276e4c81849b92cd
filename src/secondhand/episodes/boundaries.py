"""Putting rows in order, and finding where each episode ends."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from secondhand.episodes import names
from secondhand.errors import InputError

Arrays = Mapping[str, np.ndarray]

ENDINGS = ("terminated", "truncated", "done")


@dataclass(frozen=True)
class Boundaries:
    last: np.ndarray
    """For each row, once in order, whether it is the last of its episode."""
    order: np.ndarray | None = None
    """How to rearrange the rows, unless they are in order already."""


@dataclass(frozen=True)
class Spans:
    """The rows of each episode, among rows that are in order."""

    starts: np.ndarray
    stops: np.ndarray
    closed: np.ndarray
    """Whether an episode has a closing row, with its last observation and no action."""

    def __len__(self) -> int:
        return len(self.stops)

    @property
    def rows(self) -> int:
        return int(self.stops[-1])

    def steps(self, number: int) -> int:
        return int(self.stops[number] - self.starts[number] - self.closed[number])

    def cut(self, array: np.ndarray, number: int, name: str) -> np.ndarray:
        """An episode's share of an array that has a row per step, or one more per episode."""
        if len(self) == 1:
            return array  # Episode explains a wrong length
        start, stop = self.starts[number], self.stops[number]
        if len(array) == self.rows + len(self):
            return array[start + number : stop + number + 1]
        check_rows(array, self.rows, name)
        return array[start:stop]


def check_rows(array: np.ndarray, rows: int, name: str) -> None:
    if len(array) != rows:
        raise InputError(f"it has {rows} actions, but {len(array)} rows of {name}")


def by_labels(episode: list[np.ndarray], step: np.ndarray | None, counts: bool) -> Boundaries:
    """Group rows by episode and sort them by step. `counts` is False for clock times."""
    keys = [_ranks(label) for label in episode] + ([] if step is None else [_ranks(step)])
    order = np.lexsort(keys[::-1])
    last = np.zeros(len(order), bool)
    last[-1] = True
    for key in keys[: len(episode)]:
        last[:-1] |= key[order[1:]] != key[order[:-1]]
    if step is not None and counts:
        _check_steps(step[order], last, episode[0][order] if episode else None)
    return Boundaries(last, None if (np.diff(order) == 1).all() else order)


def by_restarts(step: np.ndarray, counts: bool) -> Boundaries:
    """Without episode labels, an episode ends where the step counter or the clock goes back."""
    ranks = _ranks(step)
    if not counts:
        return Boundaries(np.append(ranks[1:] < ranks[:-1], True))
    if len(np.unique(ranks)) == len(ranks):
        return by_labels([], step, counts)
    last = np.append(ranks[1:] <= ranks[:-1], True)
    _check_steps(step, last, None)
    return Boundaries(last)


def by_stops(stops: np.ndarray, rows: int, name: str) -> Boundaries:
    """Episodes that stop before the given rows. The last stop may go without saying."""
    fits = (
        (stops % 1 == 0).all() and (np.diff(stops, prepend=0) > 0).all() and (stops <= rows).all()
    )
    if not fits:
        raise InputError(f"{name!r} does not divide its {rows} actions into episodes")
    last = np.zeros(rows, bool)
    last[np.append(stops, rows).astype(int) - 1] = True
    return Boundaries(last)


def by_lengths(lengths: np.ndarray, rows: int, name: str) -> Boundaries:
    if lengths.sum() != rows:
        raise InputError(f"{name!r} adds up to {lengths.sum()} steps, but there are {rows} actions")
    return by_stops(np.cumsum(lengths), rows, name)


def by_flags(flags: Arrays, actionless: np.ndarray) -> np.ndarray:
    """The last rows according to flags. A row with no action may follow the flagged one."""
    last = np.zeros(len(actionless), bool)
    for role, raised in flags.items():
        if role == "first":
            last[:-1] |= raised[1:] == 1
        else:
            last |= raised == 1
    if actionless[-1] and flags.keys() <= {"terminated"}:
        last |= actionless
    early = np.flatnonzero(last[:-1] & actionless[1:])
    last[early], last[early + 1] = False, True
    last[-1] = True
    return last


def by_jumps(observations: Arrays, following: Arrays) -> np.ndarray:
    """The rows whose next observation is not what the next row starts from."""
    rows = len(next(iter(observations.values())))
    last = np.zeros(rows, bool)
    block = 4096  # keeps the comparison's temporary arrays small
    for key, array in observations.items():
        for start in range(0, rows - 1, block):
            stop = min(start + block, rows - 1)
            same = np.isclose(
                following[key][start:stop], array[start + 1 : stop + 1], equal_nan=True
            )
            last[start:stop] |= ~same.reshape(stop - start, -1).all(axis=1)
    return last


def _ranks(labels: np.ndarray) -> np.ndarray:
    """Numbers that sort as the labels do, with `demo_2` before `demo_10`."""
    if labels.dtype.kind not in "US":
        return labels
    distinct, places = np.unique(labels.astype(str), return_inverse=True)
    order = sorted(range(len(distinct)), key=lambda place: names.natural(distinct[place]))
    return np.argsort(order)[places]


def _check_steps(step: np.ndarray, last: np.ndarray, episode: np.ndarray | None) -> None:
    """A repeated or missing row would join two moments that never followed each other."""
    if step.dtype.kind not in "iuf" or last[:-1].all():
        return
    strides = np.diff(step.astype(np.float64))
    inside = ~last[:-1]
    faults = inside & (strides == 0)
    if not faults.any() and (step % 1 == 0).all():
        faults = inside & (strides != strides[inside].min())
    if not faults.any():
        return
    row = int(faults.argmax())
    name = last[:row].sum() if episode is None else episode[row]
    if strides[row] == 0:
        raise InputError(
            f"episode {name} has step {step[row]} twice. Remove the repeat or, if several columns "
            "tell episodes apart, name them with --demo-map episode=NAME,NAME"
        )
    raise InputError(
        f"episode {name} goes from step {step[row]} to step {step[row + 1]}, so rows are missing "
        "or out of order. To take the rows as they stand, add --demo-map step="
    )
