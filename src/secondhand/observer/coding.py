"""How one observer reads logs: which encoder each column goes to, fixed when it is fitted."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from secondhand.errors import InputError
from secondhand.observer.counts import HINTS
from secondhand.observer.design import Design
from secondhand.observer.features import FEW_LEVELS, Category, Numbers, Planes, is_grid
from secondhand.observer.log import Log, distinct, label, places_within
from secondhand.observer.network import Rows

LONGEST_CHAPTER = 256
MOST_NUMBERS = 5000


class Situations(NamedTuple):
    """Each row's categories taken together, which is what the count baselines count by."""

    names: list[str]
    of_row: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Coding:
    actions: list[str]
    names: list[str]
    """Of the features."""
    categories: list[Category]
    numbers: list[Numbers]
    planes: Planes | None
    reward: Numbers | None
    chapter: int
    """After this many steps, the episode so far is passed to the character net as a past one."""

    @classmethod
    def fit(cls, log: Log) -> "Coding":
        categories, numbers, planes = [], [], None
        for name, values in log.observations.items():
            if is_grid(values) and planes is None:
                planes = Planes.fit(name, values)
                continue
            is_text = values.dtype.kind not in "iuf"
            if values.ndim == 1 and (is_text or _are_codes(values, len(log.observations) == 1)):
                categories.append(Category.fit(name, values))
                if is_text or len(categories[-1].levels) <= FEW_LEVELS * (
                    len(log.observations) < 2
                ):
                    continue
            numbers.append(Numbers.fit(name, values))
        if (width := sum(one.width for one in numbers)) > MOST_NUMBERS:
            raise InputError(
                f"An observation has {width:,} numbers, and the limit is {MOST_NUMBERS:,}. "
                "Choose fewer with --features."
            )
        chapter = LONGEST_CHAPTER
        if np.median(np.bincount(log.agent[log.new_episode])) < 2:  # or no agent would have a past
            chapter = int(np.clip(np.median(np.bincount(log.agent)) // 4, 2, chapter))
        reward = None if log.reward is None else Numbers.fit("reward", log.reward)
        return cls(
            actions=log.actions,
            names=list(log.observations),
            categories=categories,
            numbers=numbers,
            planes=planes,
            reward=reward,
            chapter=chapter,
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Coding":
        return cls(
            actions=stored["actions"],
            names=stored["names"],
            categories=[Category(**one) for one in stored["categories"]],
            numbers=[Numbers(**one) for one in stored["numbers"]],
            planes=stored["planes"] and Planes(**stored["planes"]),
            reward=stored["reward"] and Numbers(**stored["reward"]),
            chapter=stored["chapter"],
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def features(self) -> dict[str, str]:
        """The kind of each."""
        kinds = {one.name: "category" for one in self.categories}
        kinds |= {one.name: "vector" if len(one.mean) > 1 else "number" for one in self.numbers}
        return {name: kinds.get(name, "grid") for name in self.names}

    def design(self, **sizes: int) -> Design:
        levels = sum(len(one.levels) for one in self.categories)
        return Design(
            actions=len(self.actions),
            levels=levels and (levels // 32 + 1) * 32,  # so that similar logs share compiled code
            numbers=sum(one.width for one in self.numbers),
            grid=self.planes.grid if self.planes else None,
            hints=HINTS,
            **sizes,  # type: ignore[arg-type]
        )

    def rows(self, log: Log) -> tuple[Rows, Situations]:
        inputs, situations = self.inputs(log.observations, len(log))
        rows = Rows(
            action=log.action,
            reward=self.rewards(log.reward, len(log)),
            new_agent=log.new_agent,
            new_episode=log.new_episode,
            new_chapter=places_within(log.new_episode) % self.chapter == 0,
            **inputs,
        )
        return rows, situations

    def rewards(self, values: np.ndarray | None, rows: int) -> np.ndarray:
        if self.reward is None or values is None:
            return np.zeros(rows, np.float32)
        return self.reward(values)[:, 0]

    def inputs(
        self, observations: Mapping[str, np.ndarray], rows: int
    ) -> tuple[dict[str, np.ndarray], Situations]:
        inputs, levels, offset = {}, [], 1
        situations = Situations([""], np.zeros(rows, np.int64))
        for category in self.categories:
            values = observations[category.name]
            if values.size != rows:
                raise InputError(f"{category.name!r} must be one value at each step.")
            names, places = distinct(values.reshape(rows))
            names = [label(name) for name in names]
            known = [category.places.get(name, -offset) + offset for name in names]
            levels.append(np.array(known, np.int32)[places])
            offset += len(category.levels)
            situations = _refined(situations, names, places)
        if levels:
            inputs["levels"] = np.column_stack(levels)
        if self.numbers:
            inputs["numbers"] = np.hstack([one(observations[one.name]) for one in self.numbers])
        if self.planes:
            inputs["planes"] = self.planes(observations[self.planes.name])
        return inputs, situations


def _are_codes(values: np.ndarray, is_alone: bool) -> bool:
    """Few whole numbers, or with nothing else to go by, any that keep coming back."""
    levels = np.unique(values[np.isfinite(values)])
    if (levels % 1).any():
        return False
    return len(levels) <= FEW_LEVELS or (is_alone and len(levels) <= len(values) / 2)


def _refined(situations: Situations, names: list[str], places: np.ndarray) -> Situations:
    pairs, of_row = np.unique(situations.of_row * len(names) + places, return_inverse=True)
    merged: dict[str, int] = {}  # spellings of one level make one situation
    numbers = [
        merged.setdefault(f"{situations.names[old]}\t{names[new]}", len(merged))
        for old, new in (divmod(pair, len(names)) for pair in pairs.tolist())
    ]
    return Situations(list(merged), np.array(numbers)[of_row])
