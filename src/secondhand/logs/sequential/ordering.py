"""Finding the episodes in a log's rows: their order, their lengths, and how each one ended."""

import numpy as np
import polars as pl

from secondhand.episodes import names
from secondhand.episodes.boundaries import ENDINGS, Spans
from secondhand.episodes.gather import FLAG_WORDS
from secondhand.episodes.outcomes import Outcomes
from secondhand.errors import InputError
from secondhand.files.tables import as_floats
from secondhand.logs.actions import codes
from secondhand.logs.columns import ROW, Columns, locate, require
from secondhand.logs.source import Source
from secondhand.logs.splitting import times_in

_USUAL = {
    **{role: names.ROLES[role] for role in ("episode", *ENDINGS)},
    "step": [*names.ROLES["step"], *names.ROLES["time"]],
}
EVERY_ENDING = {"all": 1.0, "none": 0.0}


def is_episode_log(source: Source, columns: Columns) -> bool:
    if columns.episode or columns.step or columns.terminated:
        return True
    if {"episode", "step"} & {name.casefold() for name in columns.ignore}:
        return False
    found = {role for role in _USUAL if _usual_column(source, columns, role)}
    return source.has("episode", "step") or ("episode" in found and bool(found & set(ENDINGS)))


def _usual_column(source: Source, columns: Columns, role: str) -> str | None:
    spelt = {names.folded(name): name for name in source.columns if name not in columns.ignore}
    return next((spelt[name] for name in _USUAL[role] if name in spelt), None)


class Ordering:
    """A log's rows, episode by episode and step by step. Episodes keep the file's order."""

    def __init__(self, source: Source, columns: Columns, action: str, user: str | None) -> None:
        usual = {role: _usual_column(source, columns, role) for role in _USUAL}
        self.episode = require(source.columns, columns.episode or usual["episode"], "episode")
        self.step = locate(source.columns, columns.step or usual["step"])
        self.notes: list[str] = []
        self.frame = source.sample(source.height)
        self.is_last = self._sort(user)
        self.spans = self._spans(self.frame[action])
        self.endings = self._ending_columns(source, columns, usual)
        flags = {role: self._flags(self.frame[name]) for role, name in self.endings.items()}
        if "terminated" not in flags and columns.terminated:
            flags["terminated"] = self.is_last * EVERY_ENDING[columns.terminated.lower()]
        elif list(flags) == ["truncated"]:
            flags["terminated"] = self.is_last * (flags["truncated"] != 1)
        at_ends = {role: self._at_ends(raised) for role, raised in flags.items()}
        outcomes = Outcomes(at_ends, self.endings, self.spans)
        self.terminated = outcomes.terminated
        self.notes += outcomes.notes

    @property
    def columns(self) -> list[str]:
        return [self.episode, *filter(None, [self.step]), *self.endings.values()]

    def where(self, row: int) -> str:
        """A row of the file, in words that name its episode and step."""
        found = self.frame.filter(pl.col(ROW) == row)
        step = f", step {found[self.step][0]}" if self.step else ""
        return f"Row {row} (episode {found[self.episode][0]}{step})"

    def is_on_arrival(self, reward: str) -> bool:
        """Whether a step's reward is written on the row after it, beside the state it led to."""
        values = {"reward": as_floats(self.frame[reward]).to_numpy()}
        return Outcomes(values, {}, self.spans).on_arrival["reward"]

    def _sort(self, user: str | None) -> np.ndarray:
        frame, rows = self.frame, self.frame[ROW].to_numpy()
        if frame[self.episode].has_nulls():
            row = rows[frame[self.episode].is_null().arg_true()[0]]
            raise InputError(f"Row {row}, column {self.episode!r}: the episode is missing.")
        step = times_in(frame[self.step], rows) if self.step else rows
        key = [self.episode]
        if user and user != self.episode:  # each user's episodes may be numbered afresh
            repeats = not self.step or frame.select(self.episode, self.step).is_duplicated().any()
            key += [user] * repeats
        episode = frame.select(pl.col(ROW).first().over(key)).to_series().to_numpy()
        order = np.lexsort([step, episode])
        self.frame = frame if (np.diff(order) == 1).all() else frame[order]
        is_last = np.append(episode[order][1:] != episode[order][:-1], True)
        if self.step:
            self._check_steps(self.step, step[order], is_last)
        return is_last

    def _check_steps(self, name: str, step: np.ndarray, is_last: np.ndarray) -> None:
        """A repeated or missing row would join two moments that never followed each other."""
        strides, inside = np.diff(step), ~is_last[:-1]
        self._refuse(inside & (strides == 0), 1, "this episode already has that step")
        is_clock = names.folded(name) in ("time", "timestamp") or (step % 1 != 0).any()
        if is_clock or not self.frame[name].dtype.is_numeric() or not inside.any():
            return
        problem = "the step before it is missing. If none is, number the steps 0, 1, 2"
        self._refuse(inside & (strides != strides[inside].min()), 1, problem)
        opening = step[np.append(True, is_last[:-1])]
        if 0 < (late := int((opening > opening.min()).sum())) < len(opening) - 1:
            self.notes.append(
                f"{late:,} episodes begin after step {opening.min():g}. Each is counted from its "
                "first row."
            )

    def _spans(self, action: pl.Series) -> Spans:
        stops = np.flatnonzero(self.is_last) + 1
        starts = np.append(0, stops[:-1])
        return Spans(starts, stops, action.is_null().to_numpy()[stops - 1] & (stops - starts > 1))

    def _ending_columns(
        self, source: Source, columns: Columns, usual: dict[str, str | None]
    ) -> dict[str, str]:
        found = {role: name for role in ENDINGS if (name := usual[role])}
        if not columns.terminated:
            if not found:
                raise InputError(
                    "The log has no 'terminated' column, which tells an episode that ended from "
                    "one that was cut off. Name it with --terminated, or pass --terminated all "
                    "if every episode ran to its end."
                )
            return found
        if columns.terminated.lower() in EVERY_ENDING and not source.has(columns.terminated):
            if "terminated" in found:
                columns.refuse(["terminated"], f"the log has the column {found['terminated']!r}")
            return found
        return found | {"terminated": str(locate(source.columns, columns.terminated))}

    def _flags(self, column: pl.Series) -> np.ndarray:
        meanings = {word: 1 if meaning == 1 else 0 for word, meaning in FLAG_WORDS.items()}
        raised = codes(column, lambda word: meanings.get(word.strip().lower(), 2))
        self._refuse(raised == 2, 0, f"{column.name!r} must be true or false")
        return 1.0 * (raised == 1)

    def _at_ends(self, raised: np.ndarray) -> np.ndarray:
        """Each episode's flag. It is raised on the last step, or else on every row."""
        starts, last = self.spans.starts, self.spans.stops - 1
        is_whole = np.minimum.reduceat(raised, starts).repeat(last + 1 - starts) == 1
        is_early = (raised == 1) & ~is_whole & ~self.is_last
        is_early[last - self.spans.closed] = False
        self._refuse(is_early, 0, "the episode ends here, yet it has later steps")
        return np.maximum.reduceat(raised, starts)

    def _refuse(self, is_bad: np.ndarray, offset: int, problem: str) -> None:
        if is_bad.any():
            row = self.frame[ROW][int(is_bad.argmax()) + offset]
            raise InputError(f"{self.where(row)}: {problem}.")
