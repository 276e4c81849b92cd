"""The grammar of `--demo-map`: `TARGET=NAME,NAME[START:STOP],...`."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from secondhand.episodes import names
from secondhand.errors import InputError, unknown
from secondhand.spaces import PLAIN_KEY

_TARGETS = (PLAIN_KEY, *names.GOALS, "action", *names.ROLES)
_SPELLINGS = {
    **{target: target for target in _TARGETS},
    **dict.fromkeys(names.OBSERVATION, PLAIN_KEY),
    **dict.fromkeys(names.ACTION, "action"),
    **{name: role for role in ("reward", "terminated", "truncated") for name in names.ROLES[role]},
    "dones": "done",
    "is_success": "success",
}
_KEY_PREFIX = f"{PLAIN_KEY}/"
_SLICED = re.compile(r"(.+?)\s*\[\s*(?:(-?\d+)|(-?\d+)?\s*:\s*(-?\d+)?)\s*\]")


@dataclass(frozen=True)
class DemoMap:
    """The names that the user chose for each observation key and each other role."""

    observations: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, list[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.observations or self.roles)


def parse_demo_map(entries: Sequence[str] | Mapping[str, Any] | None) -> DemoMap:
    parsed = DemoMap()
    for entry in as_entries(entries):
        target, equals, right = (piece.strip() for piece in entry.partition("="))
        if not (target and equals) or "=" in right:
            raise InputError(
                f"Write --demo-map as TARGET=NAME,NAME, one target to a flag, not {entry!r}."
            )
        chosen = [name.strip() for name in right.split(",") if name.strip()]
        is_role, target = _recognise(target)
        side = parsed.roles if is_role else parsed.observations
        if target in side:
            raise InputError(f"--demo-map names {target!r} twice. Join its columns with commas.")
        if not chosen and (target == "action" or not is_role):
            raise InputError(f"--demo-map {entry!r} names no column.")
        side[target] = chosen
    return parsed


def split_slice(text: str) -> tuple[str, slice | None]:
    """`goal[0:3]` as its name and its slice."""
    match = _SLICED.fullmatch(text)
    if match is None:
        return text, None
    index, start, stop = (None if number is None else int(number) for number in match.groups()[1:])
    return match[1], slice(start, stop) if index is None else slice(index, index + 1 or None)


def as_entries(entries: Any) -> list[str]:
    if isinstance(entries, Mapping):
        return [
            f"{target}={','.join(map(str, chosen)) if isinstance(chosen, list | tuple) else chosen}"
            for target, chosen in entries.items()
        ]
    if isinstance(entries, list | tuple):
        return [str(entry) for entry in entries]
    return [] if entries is None else [str(entries)]


def _recognise(target: str) -> tuple[bool, str]:
    """Whether a target is a role, and its name. Anything else is an observation key."""
    if target.startswith(_KEY_PREFIX):
        return False, target.removeprefix(_KEY_PREFIX)
    if known := _SPELLINGS.get(target.lower()):
        return known not in (PLAIN_KEY, *names.GOALS), known
    if difflib.get_close_matches(target.lower(), _TARGETS, cutoff=0.85):
        raise InputError(
            f"{unknown('--demo-map target', target, _TARGETS)} "
            f"For an observation key of that name, write {_KEY_PREFIX}{target}."
        )
    return False, target
