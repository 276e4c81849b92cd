"""Cutting the rows of one part into episodes, which are views of its arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secondhand.episodes import boundaries, gather
from secondhand.episodes.boundaries import Boundaries
from secondhand.episodes.columns import Part
from secondhand.episodes.selection import Pick, Selection
from secondhand.errors import InputError

_ENDINGS = ("terminated", "truncated", "done")


class Rows:
    """The arrays of a part, in order, and where its episodes start and stop."""

    def __init__(self, part: Part, selection: Selection) -> None:
        self.part = part
        self.roles = selection.roles
        self.notes: list[str] = []
        self.actions = self._vectors(selection.roles["action"])
        if len(self.actions) == 0:
            raise InputError("it has no actions")
        self.observations = {k: self._vectors(p) for k, p in selection.observations.items()}
        self.following = {k: self._vectors(p) for k, p in selection.next_observations.items()}
        self._drop_needless_following()
        self.values = self._load_values()

        found = self._find_boundaries()
        if found.order is not None:
            self._rearrange(found.order)
        self.stops = np.flatnonzero(found.last) + 1
        self.starts = np.append(0, self.stops[:-1])
        # A closing row holds an episode's last observation, and no action.
        self.closed = self._actionless(self.stops - 1) & (self.stops - self.starts > 1)
        self._append_last_observations()
        self.terminated = self._terminations()
        self.on_arrival = {role: self._is_on_arrival(role) for role in ("reward", "success")}

    def episodes(self) -> Iterator[dict[str, Any]]:
        """The fields of each episode, for the caller to build so that it can name a bad one."""
        for number, (start, stop) in enumerate(zip(self.starts, self.stops, strict=True)):
            states = self.values.get("simulator_state")
            yield {
                "observations": {k: self._cut(a, number) for k, a in self.observations.items()},
                "actions": self.actions[start : stop - self.closed[number]],
                "rewards": self._outcomes("reward", number),
                "terminated": self.terminated[number],
                "success": self._success(number),
                "start": self.part.start,
                "states": None if states is None else self._cut(states, number),
            }

    def _vectors(self, picks: list[Pick]) -> np.ndarray:
        array = gather.numbers(self.part.columns, picks)
        is_lone_number = array.ndim == 1 and array.dtype.kind == "f" and not self.part.one_episode
        return array[:, None] if is_lone_number else array

    def _load_values(self) -> dict[str, np.ndarray]:
        loaders = {
            **dict.fromkeys((*_ENDINGS, "first", "success"), gather.flags),
            "reward": gather.series,
            "simulator_state": gather.numbers,
        }
        return {
            role: loader(self.part.columns, self.roles[role])
            for role, loader in loaders.items()
            if role in self.roles
        }

    def _drop_needless_following(self) -> None:
        for key, following in list(self.following.items()):
            if len(self.observations[key]) != len(self.actions):
                self.following = {}
            elif following.shape != self.observations[key].shape:
                raise InputError(
                    f"{key!r} has shape {self.observations[key].shape}, and its next observations "
                    f"have shape {following.shape}"
                )

    def _labels(self, role: str) -> list[np.ndarray]:
        labels = gather.labels(self.part.columns, self.roles.get(role, []))
        if role == "episode":  # a file of one episode may give its number just once
            labels = [label for label in labels if len(label) > 1]
        for label in labels:
            if len(label) != len(self.actions):
                return [] if len(label) == len(self.actions) + 1 else self._refuse(role, label)
        return labels

    def _find_boundaries(self) -> Boundaries:
        rows = len(self.actions)
        if self.part.one_episode:
            return Boundaries(np.arange(rows) == rows - 1)
        for role, to_stops in (("episode_ends", np.asarray), ("episode_lengths", np.cumsum)):
            if (picks := self.roles.get(role)) and "episode" not in self.roles:
                stops = to_stops(gather.series(self.part.columns, picks))
                return boundaries.by_stops(stops, rows, picks[0].name)
        counts = "step" in self.roles
        step = next(iter(self._labels("step" if counts else "time")), None)
        if episode := self._labels("episode"):
            return boundaries.by_labels(episode, step, counts)
        found = Boundaries(np.zeros(rows, bool))
        if step is not None:
            found = boundaries.by_restarts(step, counts)
        if found.last[:-1].any():
            return found
        if found.order is not None:
            self._rearrange(found.order)
        return Boundaries(self._last_rows_by_content())

    def _last_rows_by_content(self) -> np.ndarray:
        rows = len(self.actions)
        flags = {
            role: self.values[role]
            for role in (*_ENDINGS, "first")
            if len(self.values.get(role, ())) == rows
        }
        last = boundaries.by_flags(flags, self._actionless(slice(None)))
        if self.following and "truncated" not in flags:
            last |= boundaries.by_jumps(self.observations, self.following)
        if not flags and not last[:-1].any():
            self.notes.append("No column marks episodes, so a file's rows are read as one episode.")
        return last

    def _actionless(self, rows: np.ndarray | slice) -> np.ndarray:
        actions = self.actions[rows]
        has_extra_rows = any(len(a) != len(self.actions) for a in self.observations.values())
        if self.part.one_episode or has_extra_rows:
            return np.zeros(len(actions), bool)
        return np.isnan(actions).reshape(len(actions), -1).all(axis=1)

    def _rearrange(self, order: np.ndarray) -> None:
        self.actions = self.actions[order]
        for arrays in (self.observations, self.following, self.values):
            for name, array in arrays.items():
                if len(array) != len(order):
                    self._refuse(name, array)
                arrays[name] = array[order]

    def _append_last_observations(self) -> None:
        """Of the next observations, only each episode's last is news."""
        if self.closed.any():
            self.following = {}
        for key in list(self.following):
            last = self.following.pop(key)[self.stops - 1]
            self.observations[key] = np.insert(self.observations[key], self.stops, last, axis=0)

    def _terminations(self) -> np.ndarray:
        ended = {role: self._at_ends(role) for role in _ENDINGS if role in self.values}
        if "terminated" in ended:
            return ended["terminated"]
        if "done" not in ended:
            return np.zeros(len(self.stops), bool)
        if "truncated" not in ended:
            self.notes.append(
                f"{self.roles['done'][0].name!r} does not tell a time-out from the task's own "
                "ending, and is read as the task's."
            )
            return ended["done"]
        # Beside a time-out flag, `done` means "either" unless some time-out comes without it.
        means_terminated = (ended["truncated"] & ~ended["done"]).any()
        return ended["done"] if means_terminated else ended["done"] & ~ended["truncated"]

    def _at_ends(self, role: str) -> np.ndarray:
        raised = self.values[role] == 1
        if len(raised) == len(self.actions):
            self._note_early_endings(role, raised)
            return raised[self.stops - 1] | raised[self.stops - 1 - self.closed]
        if len(raised) == len(self.actions) + len(self.stops):
            return raised[self.stops + np.arange(len(self.stops))]
        return raised if len(raised) == len(self.stops) else self._refuse(role, raised)

    def _note_early_endings(self, role: str, raised: np.ndarray) -> None:
        early = raised.copy()
        early[self.stops - 1] = early[self.stops - 1 - self.closed] = False
        if early.any():
            self.notes.append(
                f"{self.roles[role][0].name!r} is also set before the end of some episodes. "
                "They are kept whole, and only their last step's flag counts."
            )

    def _is_on_arrival(self, role: str) -> bool:
        """Whether a step's outcome is written on the row after it, beside what it led to."""
        values = self.values.get(role)
        if values is None or len(values) != len(self.actions) or not self.closed.any():
            return False
        first, closing = values[self.starts[self.closed]], values[self.stops[self.closed] - 1]
        if np.isnan(closing).all():
            return False
        if np.isnan(first).all():
            return True
        if np.nan_to_num(closing).any() and np.nan_to_num(first).any():
            self.notes.append(f"Left out: the {role} on last rows, which have no action.")
        return bool(np.nan_to_num(closing).any() and not np.nan_to_num(first).any())

    def _outcomes(self, role: str, number: int) -> np.ndarray | None:
        if role not in self.values:
            return None
        values = self._cut(self.values[role], number)
        if not self.closed[number]:
            return values
        return values[1:] if self.on_arrival[role] else values[:-1]

    def _success(self, number: int) -> np.ndarray | None:
        if "success" not in self.values:
            return None
        steps = self.stops[number] - self.starts[number] - self.closed[number]
        if len(self.values["success"]) == len(self.stops):  # one verdict for each episode
            return (np.arange(steps) == steps - 1) & (self.values["success"][number] == 1)
        raised = np.equal(self._outcomes("success", number), 1)
        return raised[1:] if len(raised) == steps + 1 else raised

    def _cut(self, array: np.ndarray, number: int) -> np.ndarray:
        """An episode's share of an array that has a row per step, or one more per episode."""
        start, stop = self.starts[number], self.stops[number]
        if len(self.stops) == 1:
            return array  # Episode explains a wrong length
        if len(array) == len(self.actions):
            return array[start:stop]
        if len(array) == len(self.actions) + len(self.stops):
            return array[start + number : stop + number + 1]
        name = next(n for n, a in (self.observations | self.values).items() if a is array)
        return self._refuse(name, array)

    def _refuse(self, name: str, array: np.ndarray) -> Any:
        raise InputError(f"it has {len(self.actions)} actions, but {len(array)} rows of {name}")
