"""Groups of settings composed into one flat namespace, and changed by name."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, fields, replace
from typing import Any, Self

from secondhand.errors import InputError, unknown

Conditions = dict[str, tuple[bool, str]]
"""For a word in a setting's `needs`: whether it holds, and what it means."""


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Every field after `name` is a `Settings`. Their settings' names are unique across them."""

    name: str

    def but(self, name: str | None = None, /, **changes: Any) -> Self:
        """A copy with settings changed."""
        owners = {field.name: part for part, field in self.declared()}
        by_part: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            if key not in owners:
                raise unknown("setting", key, owners)
            by_part.setdefault(owners[key], {})[key] = value
        parts = {part: replace(getattr(self, part), **values) for part, values in by_part.items()}
        return replace(self, name=name or self.name, **parts)

    def customised(self, changes: Mapping[str, Any], situation: Any) -> Self:
        """With the user's own changes. One that would do nothing is refused."""
        changed = self.but(**changes)
        values, conditions = changed.values(), changed.conditions(situation)
        for _, field in changed.declared():
            for need in field.metadata["needs"] * (field.name in changes):
                holds, what = conditions.get(need) or (values[need], f"{need} being set")
                if not holds and (values[field.name] or field.default):  # switching off is fine
                    raise InputError(f"{field.name} does nothing without {what}.")
        return changed

    def conditions(self, situation: Any) -> Conditions:
        """A word that is not among these names a setting that must be set."""
        return {}

    def declared(self) -> Iterator[tuple[str, Field]]:
        """Every setting's field, with the name of its part."""
        for part in fields(self)[1:]:
            yield from ((part.name, field) for field in fields(getattr(self, part.name)))

    def values(self) -> dict[str, Any]:
        return {f.name: getattr(getattr(self, part), f.name) for part, f in self.declared()}
