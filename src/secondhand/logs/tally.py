"""Running sums from which any mean, ratio or difference gets its standard error.

A log is read once, batch by batch. Sums and cross-products of the per-row values are enough for
the delta method, so memory does not grow with the rows, only with the users.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

HEAVIEST = 20
_USERS_BEFORE_MERGING = 500_000


@dataclass(frozen=True)
class Figure:
    """A function of the sums, with its gradient in them."""

    value: float
    gradient: np.ndarray

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.value - other.value, self.gradient - other.gradient)

    def times(self, factor: float, plus: float = 0.0) -> "Figure":
        return Figure(self.value * factor + plus, self.gradient * factor)


class Tally:
    """Rows are independent, unless they come with users: then users are."""

    def __init__(self) -> None:
        self.rows = 0
        self.extremes: dict[Hashable, tuple[float, float]] = {}
        self._index: dict[Hashable, int] = {}
        self._sums = self._row_products = np.zeros(())
        self._by_user: list[pl.DataFrame] = []
        self._heaviest: dict[Hashable, np.ndarray] = {}

    def add(self, columns: Mapping[Hashable, np.ndarray], users: np.ndarray | None) -> None:
        self._index = {key: position for position, key in enumerate(columns)}
        values = np.stack(list(columns.values()))
        self.rows += values.shape[1]
        self._sums = self._sums + values.sum(1)
        self._row_products = self._row_products + values @ values.T
        if users is not None:
            named = {str(position): column for position, column in enumerate(values)}
            self._by_user.append(pl.DataFrame({"user": users, **named}).group_by("user").sum())
            self._merge_users_if_many()

    def absorb(self, other: "Tally") -> None:
        """Take in the sums of other rows, which may share users with these."""
        self._index, self.rows = other._index, self.rows + other.rows
        self._sums = self._sums + other._sums
        self._row_products = self._row_products + other._row_products
        self._by_user += other._by_user
        self._merge_users_if_many()
        for key, values in other._heaviest.items():
            self.keep_heaviest(key, values)
        for key, ends in other.extremes.items():
            self.keep_extremes(key, np.array(ends))

    def keep_heaviest(self, key: Hashable, values: np.ndarray) -> None:
        so_far = self._heaviest.get(key, np.zeros(HEAVIEST))
        contenders = np.concatenate([so_far, values[values > so_far[-1]]])
        self._heaviest[key] = np.sort(np.partition(contenders, -HEAVIEST)[-HEAVIEST:])[::-1]

    def heaviest(self, key: Hashable) -> np.ndarray:
        return self._heaviest[key]

    def keep_extremes(self, key: Hashable, values: np.ndarray) -> None:
        lowest, highest = self.extremes.get(key, (np.inf, -np.inf))
        self.extremes[key] = min(lowest, float(values.min())), max(highest, float(values.max()))

    def __contains__(self, key: Hashable) -> bool:
        return key in self._index

    def sum(self, key: Hashable) -> float:
        return float(self._sums[self._index[key]])

    def sum_of_squares(self, key: Hashable) -> float:
        return float(self._row_products[self._index[key], self._index[key]])

    def ratio(self, above: Hashable, below: Hashable) -> Figure:
        value = self.sum(above) / self.sum(below)
        gradient = np.zeros(len(self._index))
        gradient[self._index[above]] += 1
        gradient[self._index[below]] -= value
        return Figure(value, gradient / self.sum(below))

    @property
    def units(self) -> int:
        return self._independent[0]

    def covariance(self, one: Figure, other: Figure) -> float:
        units, products = self._independent
        if units < 2:
            return np.inf
        return float(one.gradient @ products @ other.gradient) * units / (units - 1)

    def error(self, figure: Figure) -> float:
        return max(self.covariance(figure, figure), 0) ** 0.5

    @cached_property
    def _independent(self) -> tuple[int, np.ndarray]:
        """How many independent units there are, and the cross-products of their sums."""
        if not self._by_user:
            return self.rows, self._row_products
        self._merge_users()
        totals = self._by_user.pop().drop("user")
        blocks = (block.to_numpy() for block in totals.iter_slices(100_000))
        return len(totals), np.sum([block.T @ block for block in blocks], axis=0)

    def _merge_users_if_many(self) -> None:
        merged, *recent = [*map(len, self._by_user), 0]
        if sum(recent) > max(merged, _USERS_BEFORE_MERGING):
            self._merge_users()

    def _merge_users(self) -> None:
        self._by_user = [pl.concat(self._by_user).group_by("user").sum()]
