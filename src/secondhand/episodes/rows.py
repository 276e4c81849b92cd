"""Cutting the rows of one part into episodes, which are views of its arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secondhand.episodes import boundaries, gather
from secondhand.episodes.boundaries import ENDINGS, Boundaries, Spans, check_rows
from secondhand.episodes.columns import Part
from secondhand.episodes.outcomes import Outcomes
from secondhand.episodes.selection import Pick, Selection
from secondhand.errors import InputError

_EXTENTS = {"episode_ends": boundaries.by_stops, "episode_lengths": boundaries.by_lengths}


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
        self.spans = self._spans(found.last)
        self._append_last_observations()
        named = {role: picks[0].name for role, picks in self.roles.items()}
        self.outcomes = Outcomes(self.values, named, self.spans)
        self.notes += self.outcomes.notes

    def episodes(self) -> Iterator[dict[str, Any]]:
        """The fields of each episode, for the caller to build so that it can name a bad one."""
        cut, states = self.spans.cut, self.values.get("simulator_state")
        chances = self.values.get("probability")
        for number, start in enumerate(self.spans.starts):
            steps = slice(start, start + self.spans.steps(number))
            yield {
                "observations": {key: cut(a, number, key) for key, a in self.observations.items()},
                "actions": self.actions[steps],
                "rewards": self.outcomes.rewards(number),
                "terminated": self.outcomes.terminated[number],
                "success": self.outcomes.success(number),
                "start": self.part.start,
                "states": None if states is None else cut(states, number, "simulator states"),
                "probabilities": None if chances is None else chances[steps],
            }

    def _vectors(self, picks: list[Pick]) -> np.ndarray:
        array = gather.numbers(self.part.columns, picks)
        is_lone_number = array.ndim == 1 and array.dtype.kind == "f" and not self.part.one_episode
        return array[:, None] if is_lone_number else array

    def _load_values(self) -> dict[str, np.ndarray]:
        loaders = {
            **dict.fromkeys((*ENDINGS, "first", "success"), gather.flags),
            "reward": gather.series,
            "simulator_state": gather.numbers,
        }
        values = {
            role: loader(self.part.columns, self.roles[role])
            for role, loader in loaders.items()
            if role in self.roles
        }
        if picks := self.roles.get("probability"):
            chances = gather.load(self.part.columns, picks[0].columns[0])
            is_one_each = len(picks[0].columns) == 1 and chances.size == len(self.actions)
            if is_one_each and chances.dtype.kind in "iuf":
                values["probability"] = chances.ravel()
            else:
                self.notes.append(f"Left out: {picks[0].name!r}, which is not one number a step.")
        return values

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
        rows = len(self.actions)
        # A file of one episode may give its number just once, or count its observations.
        labels = [label for label in labels if len(label) not in (1, rows + 1)]
        for label in labels:
            check_rows(label, rows, role)
        return labels

    def _find_boundaries(self) -> Boundaries:
        rows = len(self.actions)
        if self.part.one_episode:
            return Boundaries(np.arange(rows) == rows - 1)
        for role, cut_by in _EXTENTS.items():
            if (picks := self.roles.get(role)) and "episode" not in self.roles:
                return cut_by(gather.series(self.part.columns, picks), rows, picks[0].name)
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
            for role in (*ENDINGS, "first")
            if len(self.values.get(role, ())) == rows
        }
        last = boundaries.by_flags(flags, self._actionless(slice(None)))
        if self.following and "truncated" not in flags:
            last |= boundaries.by_jumps(self.observations, self.following)
        if not flags and not last[:-1].any():
            self.notes.append("No column marks episodes, so a file's rows are read as one episode.")
        elif list(flags) == ["terminated"] and not self.following:
            self.notes.append("No column marks time-outs, so an episode cut off joins the next.")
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
                check_rows(array, len(order), name)
                arrays[name] = array[order]

    def _spans(self, last: np.ndarray) -> Spans:
        stops = np.flatnonzero(last) + 1
        starts = np.append(0, stops[:-1])
        return Spans(starts, stops, closed=self._actionless(stops - 1) & (stops - starts > 1))

    def _append_last_observations(self) -> None:
        """Of the next observations, only each episode's last is news."""
        if self.spans.closed.any():
            self.following = {}
        for key in list(self.following):
            last = self.following.pop(key)[self.spans.stops - 1]
            self.observations[key] = np.insert(
                self.observations[key], self.spans.stops, last, axis=0
            )
