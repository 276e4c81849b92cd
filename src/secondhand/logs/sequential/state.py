"""Choosing the columns of an episode log that make the state."""

import re
from typing import TYPE_CHECKING

from secondhand.episodes import names
from secondhand.files.tables import numbers
from secondhand.logs.columns import ROW
from secondhand.logs.context import Balance, Context, choose_context

if TYPE_CHECKING:
    from secondhand.logs.sequential.log import EpisodeLog

_STATE = re.compile(r"(observations?|obs|states?)([\W_].*|\d+)?")
_HINDSIGHT = re.compile(
    r"(ep_|episode_|total_|discounted_|is_)*(returns?(_to_go)?|success)|(ep|episode)_len(gth)?"
    r"|(final|future)_.*"
)


def choose_state(log: "EpisodeLog") -> Context:
    """A state may well determine the reward, so that is no sign of a leak here."""
    if log.columns.context:
        return choose_context(log.training, log.columns, log.taken, [])
    free = [name for name in log.source.columns if name not in log.taken]
    later = [name for name in free if _is_hindsight(name)]
    named = [name for name in free if is_named_as_state(name) and name not in later]
    state = choose_context(log.training, log.columns, log.taken, [], named)
    balance = None
    if log.has_propensities and not log.columns.estimate_propensities:
        known = log.decisions(log.training)
        balance = Balance(known.action, 1 / log.logging(known)[0])
    taken = {*log.taken, *named, *later, log.ordering.step}
    rewards = []
    if log.ordering.spans.rows == len(log.ordering.spans):  # no step follows another
        rewards = [numbers(log.training[one], log.training[ROW].to_numpy()) for one in log.rewards]
    others = choose_context(log.training, log.columns, taken, rewards, None, balance)
    left_out = dict.fromkeys(later, "named like an outcome") | others.left_out
    return Context(
        [name for name in free if name in (*state.used, *others.used)], left_out, state.ids
    )


def is_named_as_state(name: str) -> bool:
    return bool(_STATE.fullmatch(name.lower()))


def _is_hindsight(name: str) -> bool:
    return names.is_next(name) or bool(_HINDSIGHT.fullmatch(names.folded(name)))
