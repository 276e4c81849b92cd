"""Matching rewards, successes and endings to the steps and episodes that they describe."""

from collections.abc import Mapping

import numpy as np

from secondhand.episodes.boundaries import ENDINGS, Spans, check_rows


class Outcomes:
    """`values` holds a part's arrays by role, and `names` what the source calls them."""

    def __init__(
        self, values: Mapping[str, np.ndarray], names: Mapping[str, str], spans: Spans
    ) -> None:
        self.values = values
        self.names = names
        self.spans = spans
        self.notes: list[str] = []
        self.terminated = self._terminations()
        self.on_arrival = {role: self._is_on_arrival(role) for role in ("reward", "success")}

    def rewards(self, number: int) -> np.ndarray | None:
        return self._by_step("reward", number) if "reward" in self.values else None

    def success(self, number: int) -> np.ndarray | None:
        if "success" not in self.values:
            return None
        steps = self.spans.steps(number)
        if len(self.values["success"]) == len(self.spans):  # one verdict for each episode
            return (np.arange(steps) == steps - 1) & (self.values["success"][number] == 1)
        raised = self._by_step("success", number) == 1
        return raised[1:] if len(raised) == steps + 1 else raised

    def _by_step(self, role: str, number: int) -> np.ndarray:
        values = self.spans.cut(self.values[role], number, role)
        if not self.spans.closed[number]:
            return values
        return values[1:] if self.on_arrival[role] else values[:-1]

    def _is_on_arrival(self, role: str) -> bool:
        """Whether a step's outcome is written on the row after it, beside what it led to."""
        values, closed = self.values.get(role), self.spans.closed
        if values is None or len(values) != self.spans.rows or not closed.any():
            return False
        opening, closing = values[self.spans.starts[closed]], values[self.spans.stops[closed] - 1]
        if np.isnan(closing).all():
            return False
        if np.isnan(opening).all():
            return True
        on_opening, on_closing = np.nan_to_num(opening).any(), np.nan_to_num(closing).any()
        if on_opening and on_closing:
            self.notes.append(f"Left out: the {role} on last rows, which have no action.")
        return bool(on_closing and not on_opening)

    def _terminations(self) -> np.ndarray:
        ended = {role: self._at_ends(role) for role in ENDINGS if role in self.values}
        if "terminated" in ended:
            return ended["terminated"]
        if "done" not in ended:
            return np.zeros(len(self.spans), bool)
        if "truncated" not in ended:
            self.notes.append(
                f"{self.names['done']!r} does not tell a time-out from the task's own ending, "
                "and is read as the task's."
            )
            return ended["done"]
        # Beside a time-out flag, `done` means "either" unless some time-out comes without it.
        means_terminated = (ended["truncated"] & ~ended["done"]).any()
        return ended["done"] if means_terminated else ended["done"] & ~ended["truncated"]

    def _at_ends(self, role: str) -> np.ndarray:
        """Each episode's flag, from one that is given by step, by observation or by episode."""
        raised, spans = self.values[role] == 1, self.spans
        if len(raised) == spans.rows + len(spans):
            return raised[spans.stops + np.arange(len(spans))]
        if len(raised) == len(spans):
            return raised
        check_rows(raised, spans.rows, role)
        last_row, last_action = spans.stops - 1, spans.stops - 1 - spans.closed
        if np.delete(raised, np.append(last_row, last_action)).any():
            self.notes.append(
                f"{self.names[role]!r} is also set before the end of some episodes. They are kept "
                "whole, and only their last step's flag counts."
            )
        return raised[last_row] | raised[last_action]
