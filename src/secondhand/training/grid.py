"""The runs that a sweep stands for: every seed, at every point of a grid."""

import itertools
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from secondhand.errors import InputError
from secondhand.settings import Assignments, assignments, literal, pairs, whole_number

MOST_RUNS = 10_000
ARGUMENTS = ("recipe", "demos", "steps")
"""Those of `train` that a grid may vary. Any other key is a setting, or starts with TASK_ARG."""
TASK_ARG = "task_arg."

Seeds = str | int | Iterable[int]
Point = dict[str, Any]


def seed_list(given: Seeds) -> list[int]:
    """From numbers, or from text such as 0,1,2 or 0-4."""
    items = _items(given) if isinstance(given, str) else given
    seeds: list[int] = []
    for item in items if isinstance(items, Iterable) else [items]:
        span = re.fullmatch(r"(\d+)\s*(?:-|\.\.)\s*(\d+)", str(item))
        first, last = map(int, span.groups()) if span else [whole_number("a seed", item, 0)] * 2
        seeds += range(first, last + 1)[: MOST_RUNS + 1]
    if not seeds:
        raise InputError("Give at least one seed, as in --seeds 0,1,2.")
    return [*dict.fromkeys(seeds)]


def points(grid: Assignments, seeds: int) -> list[Point]:
    axes: dict[str, list[Any]] = {}
    for key, given in grid.items() if isinstance(grid, Mapping) else pairs(grid or (), "key=a,b"):
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        values = [*given] if is_list else _items(given) if isinstance(given, str) else [given]
        if not values:
            raise InputError(f"--grid gives {key} no values.")
        axes.setdefault(key.replace("task-arg.", TASK_ARG), []).extend(values)
    distinct = [{repr(value): value for value in values}.values() for values in axes.values()]
    if seeds * math.prod(map(len, distinct)) > MOST_RUNS:
        raise InputError(f"A sweep has at most {MOST_RUNS:,} runs.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*distinct)]


def at(point: Point, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """`train`'s arguments, with the point's values among them."""
    placed = {**arguments, **{name: assignments(arguments[name]) for name in ("set", "task_arg")}}
    for key, value in point.items():
        name = key.removeprefix(TASK_ARG)
        holder = placed if key in ARGUMENTS else placed["set" if name == key else "task_arg"]
        if holder.get(name) is not None or (holder is not placed and name in holder):
            raise InputError(f"{name} is given both in --grid and outside it.")
        holder[name] = value
    return {name: value for name, value in placed.items() if value is not None}


def folder_name(point: Point) -> str:
    """Readable, safe on any file system, and another for every point."""
    text = ",".join(f"{key}={value}" for key, value in sorted(point.items()))
    safe = re.sub(r"[^a-z0-9_.,=+-]+", "", text.lower())[:100]
    return safe if safe == text else f"{safe}-{zlib.crc32(text.encode()):08x}"


def _items(text: str) -> list[Any]:
    """Split at commas that no bracket encloses."""
    parts = re.findall(r"(?:[(\[][^)\]]*[)\]]|[^,])+", text)
    return [literal(part.strip()) for part in parts if part.strip()]
