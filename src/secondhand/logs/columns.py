"""What each column of a log is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from secondhand.errors import InputError, listed, unknown
from secondhand.files.headers import find_column

ROW = "#row"  # each row's number in the file, which travels with it so that messages can name it
IMPRESSION = "#impression"  # in a click log, equal for the rows of one showing of a query


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read the log."""

    action: str | None = None
    """The column of logged actions, if it is not called action."""
    reward: Sequence[str] = ()
    """The column of rewards, if it is not called reward (or click); or several, as a,b."""
    propensity: str | None = None
    """The column with the logged action's probability, if it is not called propensity."""
    estimate_propensities: bool = False
    """Fit the logging policy from the context, for a log that did not record it."""
    context: Sequence[str] = ()
    """The columns known before each decision, as a,b or 'x*'. They are used unchecked."""
    ignore: Sequence[str] = ()
    """Columns that no model may see."""
    user: str | None = None
    """The column that tells which rows belong together. Default: user_id or the like."""
    weight: str | None = None
    """The column that says how many decisions each row stands for."""
    actions: Sequence[str] = ()
    """Every action, if some never occur in the log."""
    allowed: str | None = None
    """The column that lists each row's available actions, if it is not called allowed."""
    episode: str | None = None
    """For episodes, the column that tells them apart, if it has another name."""
    step: str | None = None
    """For episodes, the column that orders an episode's rows, if it has another name."""
    terminated: str | None = None
    """For episodes, the column that is true where the task itself ended one, if it has another
    name. Without such a column: all, if every episode ran to its end, or none."""
    position_bias: Sequence[str] = ()
    """For clicks, the chance that each position is looked at: an exponent E for
    (1/position)^E, a list such as 1,0.6,0.4, or a column."""
    metric: str | None = None
    """For clicks, what a ranking earns: dcg (default), clicks, or rank (minus the summed rank)."""
    query: str | None = None
    """For clicks, the query column, if it has another name."""
    item: str | None = None
    """For clicks, the item column, if it has another name."""
    position: str | None = None
    """For clicks, the position column, if it has another name."""
    impression: str | None = None
    """For clicks, the column that tells one showing of a query from the next."""

    def __post_init__(self) -> None:
        for name in ("reward", "context", "ignore", "actions", "position_bias"):
            object.__setattr__(self, name, names(getattr(self, name)))

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Columns":
        known = [field.name for field in fields(cls)]
        for name in keywords.keys() - known:
            raise unknown("argument", name, known)
        return cls(**keywords)

    def refuse(self, settings: Iterable[str], reason: str) -> None:
        for name in settings:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply: {reason}.")


def names(given: Any) -> tuple[str, ...]:
    """A list from "a,b", from ["a", "b"], or from a flag that was repeated."""
    if given is None:
        return ()
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(part.strip() for item in items for part in str(item).split(",") if part.strip())


def locate(columns: Iterable[str], given: str | None, *usual: str) -> str | None:
    """The column that the user named, which must exist, or else the first of the usual ones."""
    columns = [column for column in columns if column != ROW]
    if given is None:
        return next(filter(None, (find_column(columns, name) for name in usual)), None)
    if found := find_column(columns, given):
        return found
    raise unknown("column", given, columns)


def require(columns: Iterable[str], given: str | None, flag: str, *usual: str) -> str:
    columns = [column for column in columns if column != ROW]
    if found := locate(columns, given, *usual, flag):
        return found
    raise InputError(
        f"The log has no {flag!r} column: name it with --{flag}. It has {listed(columns)}."
    )


def prefixed(columns: Iterable[str], prefix: str) -> dict[str, str]:
    """The columns called `prefix_<something>`, by that something."""
    start = f"{prefix.casefold()}_"
    return {name[len(start) :]: name for name in columns if name.casefold().startswith(start)}
