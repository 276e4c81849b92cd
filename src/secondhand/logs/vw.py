"""Vowpal Wabbit's bandit logs: --cb and --cb_adf text, and DSJSON.

Actions are numbered from 1, by their place in the event. A feature of the third action becomes
the column `name@3`.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import read_lines
from secondhand.logs.actions import MOST_ACTIONS

SHARED_FEATURES = 200
ACTION_FEATURES = 50
_ACTION_COLUMNS = 2000
_LABEL_LINE = re.compile(rb"^\s*(shared\s*|(\d+:[-+.\deE]+(:[-+.\w]+)?\s+|\d+\s+)*('\S*\s*)?)\|")
_COSTED = re.compile(rb"^[^|,\n]*\d:[-+.\deE]+:[-+.\w]+[^|,\n]*\|", re.MULTILINE)
_SEPARATORS = re.compile(r"[\s:|]")

Lines = Iterable[tuple[int, str]]


class Label(NamedTuple):
    action: int
    cost: float
    probability: float


class Event(NamedTuple):
    label: Label | None
    available: Iterable[int] | None
    """None when every action is."""
    features: list[tuple[int, str]]
    """Feature text by action, with 0 for the features that all actions share."""
    logging: dict[int, float] | None = None
    weight: float = 1.0
    target: int | None = None


@dataclass
class Events:
    kept: list[Event] = field(default_factory=list)
    unlabelled: int = 0

    @cached_property
    def actions(self) -> list[str]:
        most = max((event.label.action for event in self.kept if event.label), default=0)
        for event in self.kept:
            most = max(most, *(event.available or [0]), event.target or 0)
        if most > MOST_ACTIONS:
            raise InputError(f"The log has action {most:,}; the limit is {MOST_ACTIONS:,}.")
        return [str(action) for action in range(1, most + 1)]

    def outcomes(self) -> pl.DataFrame:
        """The events as the columns of a tidy log."""
        labels = [event.label or (None, None, None) for event in self.kept]
        schema = {"action": pl.Int64, "reward": pl.Float64, "propensity": pl.Float64}
        frame = pl.DataFrame(labels, schema, orient="row").with_columns(
            reward=0 - pl.col("reward"), weight=np.array([event.weight for event in self.kept])
        )
        every = range(1, len(self.actions) + 1)
        if any(event.available for event in self.kept):
            allowed = ["|".join(map(str, event.available or every)) for event in self.kept]
            frame = frame.with_columns(allowed=pl.Series(allowed))
        if all(event.target for event in self.kept):
            frame = frame.with_columns(target_action=pl.Series([e.target for e in self.kept]))
        known = [event.logging for event in self.kept if event.logging]
        if len(known) == len(frame):
            frame = frame.with_columns(
                pl.Series(f"logging_{one}", [row.get(one, 0.0) for row in known]) for one in every
            )
        return frame

    def commonest_features(self) -> tuple[list[str], list[str]]:
        """The columns offered as context, and a note if rarer features were left out."""
        counts = self._features.group_by("name", is_shared=pl.col("action") == 0).len()
        counts = counts.sort(["len", "name"], descending=[True, False])
        room = min(ACTION_FEATURES, _ACTION_COLUMNS // max(len(self.actions), 1))
        shared = counts.filter("is_shared")["name"].head(SHARED_FEATURES).to_list()
        own = counts.filter(~pl.col("is_shared"))["name"].head(room).to_list()
        used = len(shared) + len(own)
        note = f"Models see the {used} commonest of the log's {len(counts):,} features."
        columns = shared + [f"{name}@{action}" for name in own for action in self.actions]
        return columns, [note] * (used < len(counts))

    def columns(self, names: Iterable[str]) -> list[pl.Series]:
        dense = {name: np.zeros(len(self.kept), np.float32) for name in names}
        suffixed = pl.format("{}@{}", "name", "action")
        column = pl.when(pl.col("action") == 0).then("name").otherwise(suffixed)
        wanted = self._features.with_columns(name=column).filter(pl.col("name").is_in(list(dense)))
        for (name,), cells in wanted.group_by("name"):
            np.add.at(dense[name], cells["row"].to_numpy(), cells["value"].to_numpy())
        return [pl.Series(name, values) for name, values in dense.items()]

    @cached_property
    def _features(self) -> pl.DataFrame:
        """One row per feature of an event. Names are `namespace^feature`, as VW prints them."""
        lines = [(row, *line) for row, event in enumerate(self.kept) for line in event.features]
        schema = {"row": pl.UInt32, "action": pl.UInt16, "text": pl.String}
        space = pl.col("text").str.extract(r"^([^\s:]*)")
        space_scale = pl.col("text").str.extract(r"^[^\s:]*:(\S+)").cast(pl.Float32, strict=False)
        tokens = pl.col("text").str.replace(r"^\S*", "").str.extract_all(r"\S+")
        number = pl.col("text").str.extract(r":([^:]*)$").cast(pl.Float32, strict=False)
        name = (
            pl.when(number.is_null())
            .then("text")
            .otherwise(pl.col("text").str.replace(r":[^:]*$", ""))
        )
        return (
            pl.LazyFrame(lines, schema, orient="row")
            .with_columns(pl.col("text").str.split("|"))
            .explode("text")
            .with_columns(space=space, scale=space_scale.fill_null(1), text=tokens)
            .explode("text")
            .drop_nulls("text")
            .select(
                "row",
                "action",
                name=pl.format("{}^{}", "space", name.str.replace_all("[@$]", "_")),
                value=number.fill_null(1) * pl.col("scale"),
            )
            .collect()
        )


def recognises(start: bytes) -> bool:
    if start.lstrip().startswith(b"{"):
        return b'"_multi"' in start or b'"_label_cost"' in start.lower()
    lines = start.strip().splitlines()[:5]
    return bool(
        _COSTED.search(start) or (lines and all(map(_LABEL_LINE.match, filter(None, lines))))
    )


def read(path: Path, start: bytes, labelled_only: bool) -> Events:
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), 1))
    if start.lstrip().startswith(b"{"):
        parse = _dsjson
    else:
        parse = _blocks if _has_action_lines(start) else _single_lines
    events = Events()
    for event in parse(lines):
        if event.label or not labelled_only:
            events.kept.append(event)
        else:
            events.unlabelled += 1
    return events


def _has_action_lines(start: bytes) -> bool:
    """--cb_adf has shared lines, or blocks of several lines with at most one label in each."""
    text = b"\n".join(line.strip() for line in start.splitlines())
    if re.search(rb"^shared\s*\||^0:", text, re.MULTILINE):
        return True
    blocks = [block for block in text.split(b"\n\n") if block.strip()]
    several = 1 < len(blocks) < 2 * sum(b"\n" in block.strip() for block in blocks)
    return several and all(len(_COSTED.findall(block)) <= 1 for block in blocks)


@contextmanager
def _at_line(number: int) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"Line {number}: the event has no {error}.") from error
    except (ValueError, OverflowError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"Line {number}: {str(error).removesuffix('.')}.") from error


def _label(action: int, cost: Any, probability: Any) -> Label:
    label = Label(action, float(cost), float(probability))
    if not 0 < label.probability <= 1 + 1e-6:
        raise ValueError(f"the probability is {probability}; it must be above 0 and at most 1")
    if not math.isfinite(label.cost):
        raise ValueError(f"the cost is {cost}")
    return label


def _split(line: str) -> tuple[list[list[str]], str]:
    """The label tokens, each cut at its colons, and the feature text."""
    front, bar, features = line.partition("|")
    if not bar:
        raise ValueError("expected a label, then | and features")
    tokens = front.split()
    if tokens and not front[-1].isspace() and ":" not in tokens[-1] and tokens != ["shared"]:
        tokens.pop()  # a word that touches the bar is the event's tag
    return [token.split(":") for token in tokens if token[0] != "'"], features


def _single_lines(lines: Lines) -> Iterator[Event]:
    for number, line in lines:
        if not line:
            continue
        with _at_line(number):
            tokens, features = _split(line)
            # --eval puts the target's action before the one label.
            is_eval = [len(token) for token in tokens] == [1, 3]
            target = int(tokens.pop(0)[0]) if is_eval else None
            listed = [int(token[0]) for token in tokens]
            if min(listed, default=1) < 1:
                raise ValueError("actions of --cb are numbered from 1")
            full = [token for token in tokens if len(token) == 3]
            seen = next((token for token in full if float(token[2]) > 0), full[0] if full else None)
            label = _label(int(seen[0]), seen[1], seen[2]) if seen else None
        yield Event(label, listed if len(listed) > 1 else None, [(0, features)], target=target)


def _blocks(lines: Lines) -> Iterator[Event]:
    for is_block, block in groupby(lines, key=lambda numbered: bool(numbered[1])):
        if not is_block:
            continue
        label, features, actions = None, list[tuple[int, str]](), 0
        for number, line in block:
            with _at_line(number):
                tokens, text = _split(line)
                is_shared = tokens == [["shared"]]
                if is_shared and features:
                    raise ValueError("a shared line must open its event: add a blank line above")
                actions += not is_shared
                features.append((0 if is_shared else actions, text))
                if tokens and len(tokens[0]) == 3:
                    if label:
                        raise ValueError("a second label in one event")
                    label = _label(actions, tokens[0][1], tokens[0][2])
        yield Event(label, range(1, actions + 1), features)


def _dsjson(lines: Lines) -> Iterator[Event]:
    for number, line in lines:
        if line:
            with _at_line(number):
                event = _decision({key.lower(): value for key, value in json.loads(line).items()})
            yield event


def _decision(record: dict[str, Any]) -> Event:
    if "_outcomes" in record:
        raise ValueError("multi-slot events (_outcomes) are not supported")
    context = record.get("c", record)
    candidates = context["_multi"]
    features = [(place, _as_text(one)) for place, one in enumerate([context, *candidates])]
    order = [int(action) for action in record.get("a", [])]
    first = 0 if 0 in order else 1  # some files number `a` from 0
    logging = None
    if len(order) == len(record.get("p", [])) == len(candidates):
        logging = {a + 1 - first: float(p) for a, p in zip(order, record["p"], strict=True)}
    dropped = float(record.get("pdrop", 0))
    if not 0 <= dropped < 1:
        raise ValueError(f"pdrop is {dropped}; it must be at least 0 and below 1")
    label = None
    if "_label_cost" in record and not record.get("_skiplearn"):
        place = record.get("_labelindex")
        taken = int(record["_label_action"]) if place is None else int(place) + 1
        if not 1 <= taken <= len(candidates):
            raise ValueError(f"action {taken} is not among the event's {len(candidates)}")
        label = _label(taken, record["_label_cost"], record["_label_probability"])
    return Event(label, range(1, len(candidates) + 1), features, logging, 1 / (1 - dropped))


def _as_text(features: dict[str, Any], namespace: str = "") -> str:
    """JSON features in VW's text form, so that one parser serves both."""
    own, nested = [namespace], []
    for key, value in features.items():
        if key.startswith("_") or value is None:
            continue
        name = _SEPARATORS.sub("_", key)
        if isinstance(value, str):
            own.append(f"{name}={_SEPARATORS.sub('_', value)}")
        elif isinstance(value, dict):
            nested.append(_as_text(value, name))
        elif isinstance(value, list):
            parts = (x if isinstance(x, dict) else {str(at): x} for at, x in enumerate(value))
            nested += [_as_text(part, name) for part in parts]
        else:
            own.append(f"{name}:{float(value)}")
    return "|".join([" ".join(own), *nested])
