"""Deciding which columns play which role, from their names and the user's `--demo-map`."""

import fnmatch
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from secondhand.episodes import names
from secondhand.episodes.columns import Column
from secondhand.episodes.demo_map import DemoMap, split_slice
from secondhand.errors import InputError, unknown
from secondhand.spaces import PLAIN_KEY

# `action_prob` and `obs_time` describe a vector; they are not entries of it.
_REMARKS = {"prob", "probs", "logprob", "log_prob", "logp", "time", "timestamp", "mask", "id"}

# Columns that would be preferred to the user's choice, if they were recognised by name.
_OVERRULES = {
    "done": ("terminated",),
    "time": ("step",),
    "step": ("episode_ends", "episode_lengths"),
    "episode": ("episode_ends", "episode_lengths"),
    "episode_ends": ("episode",),
    "episode_lengths": ("episode", "episode_ends"),
    "first": ("episode", "episode_ends", "episode_lengths"),
}


@dataclass(frozen=True)
class Pick:
    """Columns side by side, under the name that stands for them, and the slice wanted."""

    name: str
    columns: tuple[str, ...]
    entries: slice | None = None


@dataclass(frozen=True)
class Selection:
    observations: dict[str, list[Pick]]
    next_observations: dict[str, list[Pick]]
    """The same keys after each step, or nothing if the source lacks any of them."""
    roles: dict[str, list[Pick]]
    notes: list[str]


def select_columns(columns: Mapping[str, Column], demo_map: DemoMap) -> Selection:
    return _Chooser(columns, demo_map).selection()


class _Chooser:
    def __init__(self, columns: Mapping[str, Column], demo_map: DemoMap) -> None:
        self.columns = columns
        self.demo_map = demo_map
        self.families = names.families(columns)
        self.notes: list[str] = []

    def selection(self) -> Selection:
        roles = self._resolve_all(self.demo_map.roles)
        observations = self._resolve_all(self.demo_map.observations)
        if "action" not in roles:
            roles["action"] = self._vector(names.ACTION, "action", "_.-/ ")
        if not roles["action"]:
            raise self._missing("actions", "action")
        if set(observations) <= set(names.GOALS):
            observations = self._usual_observations(_used(roles)) | observations
        if not observations:
            raise self._missing("observations", PLAIN_KEY)
        self._refuse_unreadable(observations)
        roles = self._usual_roles(_used(roles) | _used(observations)) | roles
        following = self._next_observations(observations)
        self._note_left_out(_used(roles) | _used(observations) | _used(following))
        roles = {role: picks for role, picks in roles.items() if picks}
        return Selection(observations, following, roles, self.notes)

    def _pick(self, family: str) -> Pick:
        return Pick(family, tuple(self.families[family]))

    def _resolve_all(self, wanted: Mapping[str, list[str]]) -> dict[str, list[Pick]]:
        return {target: [*map(self._resolve, chosen)] for target, chosen in wanted.items()}

    def _resolve(self, text: str) -> Pick:
        if found := self._find(text):
            return Pick(text, found)
        name, entries = split_slice(text)
        if found := self._find(name):
            return Pick(text, found, entries)
        short = [rest[1] for known in self.families if (rest := _observation_key(known))]
        raise unknown("key or column", name, filter(None, [*short, *self.families, *self.columns]))

    def _find(self, name: str) -> tuple[str, ...]:
        """The columns that a name stands for: as written, in any case, or without its prefix."""
        known = {column: [column] for column in self.columns} | self.families
        if name in known:
            return tuple(known[name])
        wanted = names.folded(name)
        if "*" in name:
            matches = (c for c in self.columns if fnmatch.fnmatchcase(names.folded(c), wanted))
            return tuple(sorted(matches, key=names.natural))
        synonyms = next((s for s in (names.OBSERVATION, names.ACTION) if wanted in s), ())
        for fits in (
            lambda option: names.folded(option) == wanted,
            lambda option: names.folded((_observation_key(option) or ("", ""))[1]) == wanted,
            lambda option: names.folded(option) in synonyms,
            lambda option: wanted == PLAIN_KEY and option == "observation.state",
        ):
            if found := next(filter(fits, known), None):
                return tuple(known[found])
        return ()

    def _vector(self, heads: tuple[str, ...], target: str, separators: str) -> list[Pick]:
        """The column called `action`, or those called `action_0...` or `action_x...`."""
        whole, pieces = [], []
        for family in self.families:
            found = names.after(heads, family)
            if family == "observation.state" and heads == names.OBSERVATION:
                found = ("", "")  # LeRobot's name for the plain observation
            if (
                found is None
                or names.is_next(family)
                or self.columns[self.families[family][0]].image
            ):
                continue
            separator, rest = found
            if not rest:
                whole.append(family)
            elif separator in separators and names.folded(rest) not in (*_REMARKS, *names.GOALS):
                pieces.append(family)
        if len(whole) == 1 and (whole[0] in self.columns or not pieces):
            return [self._pick(whole[0])]
        if whole or any(names.numbered(piece) for piece in pieces):
            raise InputError(
                f"it is not clear which of {names.listing(whole + pieces)} make the {target}, or "
                f"in what order. Say so, as in {_flag(target, whole + pieces)}"
            )
        if len(pieces) > 1:
            self.notes.append(f"The {target} is {names.listing(pieces)}, in that order.")
        return [self._pick(piece) for piece in pieces]

    def _usual_observations(self, taken: set[str]) -> dict[str, list[Pick]]:
        keys = {}
        for family, members in self.families.items():
            if not taken.intersection(members) and (key := self._usual_key(family)):
                keys[key] = [self._pick(family)]
        plain = self._vector(names.OBSERVATION, PLAIN_KEY, "_- ")
        if not plain and not any(map(_observation_key, self.families)):
            plain = self._vector(names.STATE, PLAIN_KEY, "_.-/ ")
        plain = [pick for pick in plain if not taken.intersection(pick.columns)]
        return ({PLAIN_KEY: plain} if plain else {}) | keys

    def _usual_key(self, family: str) -> str | None:
        """The observation key of a column that stands alone: a dict's entry, a goal or an image."""
        column = self.columns[self.families[family][0]]
        separator, rest = _observation_key(family) or (None, family)
        if separator in ("/", "."):
            return None if family == "observation.state" else rest
        if names.folded(rest) in names.GOALS:
            return names.folded(rest)
        if column.image and not names.is_next(family) and "infos/" not in names.folded(family):
            return rest or PLAIN_KEY
        return None

    def _usual_roles(self, taken: set[str]) -> dict[str, list[Pick]]:
        free = {
            names.folded(family): family
            for family, members in self.families.items()
            if not taken.intersection(members) and not self.columns[members[0]].image
        }
        named = [role for role, chosen in self.demo_map.roles.items() if chosen]
        overruled = {rival for role in named for rival in _OVERRULES.get(role, ())}
        roles = {}
        for role, spellings in names.ROLES.items():
            if role in overruled or role in self.demo_map.roles:
                continue
            if family := next((free[name] for name in spellings if name in free), None):
                roles[role] = [self._pick(family)]
        return roles

    def _next_observations(self, observations: dict[str, list[Pick]]) -> dict[str, list[Pick]]:
        successor = names.successors(self.columns)
        if not _used(observations) <= set(successor):
            return {}
        return {
            key: [Pick(p.name, tuple(successor[c] for c in p.columns), p.entries) for p in picks]
            for key, picks in observations.items()
        }

    def _refuse_unreadable(self, observations: dict[str, list[Pick]]) -> None:
        used = _used(observations)
        refused = {n: c.unreadable for n, c in self.columns.items() if n in used and c.unreadable}
        if not refused:
            return
        flags = [
            _flag(key, [pick.name for pick in picks])
            for key, picks in observations.items()
            if not refused.keys() & _used({key: picks})
        ]
        causes = " and ".join(f"{name!r} is {content}" for name, content in refused.items())
        advice = f". To go on without, add {' '.join(flags)}" if flags else ""
        raise InputError(f"{causes}, which cannot be read{advice}")

    def _note_left_out(self, used: set[str]) -> None:
        left_out = []
        for family, members in self.families.items():
            unused = [name for name in members if name not in used]
            left_out += [family] if unused == members else unused
        if left_out:
            self.notes.append(f"Left out: {names.listing(left_out, most=len(left_out))}.")

    def _missing(self, what: str, target: str) -> InputError:
        return InputError(
            f"found no {what} among {names.listing(self.families) or 'its columns: it has none'}. "
            f"Name them with --demo-map {target}=NAME,NAME"
        )


def _observation_key(name: str) -> tuple[str, str] | None:
    return None if names.is_next(name) else names.after(names.OBSERVATION, name)


def _used(picked: Mapping[str, list[Pick]]) -> set[str]:
    return {column for picks in picked.values() for pick in picks for column in pick.columns}


def _flag(target: str, chosen: Iterable[str]) -> str:
    return "--demo-map " + shlex.quote(f"{target}={','.join(chosen)}")
