"""A behaviour log: a table with a row for each step of each agent."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from secondhand.episodes import names
from secondhand.episodes.columns import naming
from secondhand.episodes.formats.table import frame_columns
from secondhand.errors import InputError
from secondhand.files.headers import find_column
from secondhand.files.tables import MISSING, as_floats, numbers
from secondhand.observer.columns import Columns
from secondhand.observer.log import Log, read_actions
from secondhand.observer.ordering import time_order
from secondhand.spaces import PLAIN_KEY

_USUAL_NAMES = {
    "agent_id": ("agent_id", "agentid", "agent"),
    "episode": ("episode", "episode_id", "episode_index"),
    "step": ("step", "step_id", "step_index", "timestep"),
    "action": ("action",),
    "reward": ("reward", "rewards"),
    "time": ("timestamp", "datetime"),
}
_REQUIRED = ("agent_id", "episode", "step", "action")
# Known only once the action is taken, so they would give it away.
_OUTCOMES = {
    *(one for role in ("terminated", "truncated", "done", "success") for one in names.ROLES[role]),
    *("propensity", "outcome", "payoff", "return", "correct", "rt", "reaction_time"),
    "response_time",
}
_OUTCOME_PREFIXES = ("action_", "reward_", "unnamed:")


def read_behaviour(
    frame: pl.DataFrame,
    columns: Columns,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    usual: Columns | None = None,
) -> Log:
    frame = frame.drop(_named(frame, name) for name in ignore)
    roles = _roles(frame, columns, usual or Columns())
    if frame.is_empty():
        raise InputError("The log has no rows.")
    chosen, notes = _features(frame, roles, features)
    agent_id = frame[roles["agent_id"]]
    if re.fullmatch(r"(grand )?(totals?|sum):?", str(agent_id[-1]), re.IGNORECASE):
        raise InputError(f"Row {len(frame)} is a total, not a step. Remove it.")
    time = frame[roles["time"]] if "time" in roles else None
    order, agent, new_episode = time_order(
        agent_id, frame[roles["episode"]], frame[roles["step"]], time
    )
    actions, action = read_actions(_values(frame[roles["action"]]), f"Column {roles['action']!r}")
    return Log(
        agents=agent_id.gather(order[np.unique(agent, return_index=True)[1]]).to_list(),
        agent=agent,
        new_episode=new_episode,
        observations={name: _values(frame[column])[order] for name, column in chosen.items()},
        actions=actions,
        action=action[order],
        reward=_numbers_or_gaps(frame[roles["reward"]])[order] if "reward" in roles else None,
        source_row=order,
        keys=frame.select(roles[role] for role in _REQUIRED),
        notes=notes,
    )


def _find(frame: pl.DataFrame, name: str) -> str | None:
    spaced = (column for column in frame.columns if names.folded(column) == names.folded(name))
    return find_column(frame.columns, name) or next(spaced, None)


def _named(frame: pl.DataFrame, name: str) -> str:
    if found := _find(frame, name):
        return found
    raise InputError(f"The log has no column {name!r}; it has {names.listing(frame.columns)}.")


def _roles(frame: pl.DataFrame, columns: Columns, usual: Columns) -> dict[str, str]:
    given = {role: _named(frame, name) for role, name in vars(columns).items() if name}
    roles = dict(given)
    for role, common in _USUAL_NAMES.items():
        found = (_find(frame, name) for name in (getattr(usual, role), *common) if name)
        if column := next((one for one in found if one and one not in given.values()), None):
            roles.setdefault(role, column)
    if missing := [role for role in _REQUIRED if role not in roles]:
        flags = " and ".join(f"--{role.replace('_', '-')}" for role in missing)
        raise InputError(
            f"The log has no column {names.listing(missing)}; it has "
            f"{names.listing(frame.columns)}. Name yours with {flags}."
            + " For the demonstrations of one agent, add --recording."
            * ("agent_id" in missing)
        )
    if roles["action"] in [column for role, column in roles.items() if role != "action"]:
        raise InputError(f"Column {roles['action']!r} cannot be the action and something else too.")
    return roles


def _features(
    frame: pl.DataFrame, roles: dict[str, str], given: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The column of each feature, and a note of any that are left out."""
    if given:
        chosen = {name: _named(frame, name) for name in given}
        for role in ("action", "reward"):
            if roles.get(role) in chosen.values():
                raise InputError(f"{roles[role]!r} is the {role}, so it cannot be a feature.")
        return chosen, []
    others = [column for column in frame.columns if column not in roles.values()]
    if plain := find_column(others, PLAIN_KEY):
        chosen = {PLAIN_KEY: plain}
    else:
        chosen = {column: column for column in others if not _is_outcome(column)}
    if not chosen:
        raise InputError(
            f"The log has no column {PLAIN_KEY!r}, nor any other that describes the situation. "
            "If the agents saw nothing, add one that is constant."
        )
    left_out = names.listing(column for column in others if column not in chosen.values())
    return chosen, [f"Columns left out: {left_out}. See --features."] * bool(left_out)


def _is_outcome(column: str) -> bool:
    name = names.folded(column)
    return name in _OUTCOMES or name.startswith(_OUTCOME_PREFIXES) or names.is_next(name)


def _values(column: pl.Series) -> np.ndarray:
    if column.dtype == pl.String and column.n_unique() > 32:
        is_number = as_floats(column).is_not_null()
        if is_number.sum() > 0.9 * column.count() and not is_number.all():
            _numbers_or_gaps(column)  # a slip in a column of numbers must not make it a category
    loaded = frame_columns(column.to_frame())
    with naming(f"Column {column.name!r}"):
        if column.name not in loaded:
            raise InputError("it holds records. Give each of their fields a column")
        return loaded[column.name].load()


def _numbers_or_gaps(column: pl.Series) -> np.ndarray:
    """Floats, with NaN for an empty cell."""
    values = as_floats(column).to_numpy()
    is_gap = column.cast(pl.String).str.to_lowercase().is_in(MISSING).fill_null(True).to_numpy()
    numbers(column.filter(~is_gap), np.flatnonzero(~is_gap) + 1)  # refuses any other cell
    return values
