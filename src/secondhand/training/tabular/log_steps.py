"""From a log or a recording to the steps, states and policy that a tabular learner takes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from secondhand.episodes.episode import Episode
from secondhand.errors import InputError, listed
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers
from secondhand.logs.columns import ROW
from secondhand.logs.joining import opened
from secondhand.logs.sequential.log import EpisodeLog
from secondhand.logs.sequential.runs import is_run
from secondhand.logs.sequential.targets import chances_of
from secondhand.policies.coding import Coding
from secondhand.tabular import features
from secondhand.tabular.recorded import Steps
from secondhand.tabular.settings import TileSettings
from secondhand.training.tabular.prediction import OPTIMAL, Question

REVISITS = 10  # steps for each distinct state, below which fractional states are tiled


def as_log(episodes: Sequence[Episode]) -> pl.DataFrame:
    """Recorded episodes as a tidy log. A row with no action closes each one that has its end."""
    if any(episode.rewards is None for episode in episodes):
        raise InputError("Values need rewards, and these episodes were recorded without them.")
    if any(episode.actions.size != len(episode) for episode in episodes):
        raise InputError("Values need discrete actions, and these episodes' are vectors.")
    sizes = np.array([len(episode) + episode.has_last_observation for episode in episodes])
    lengths = np.array([*map(len, episodes)])
    step = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    is_step = step < np.repeat(lengths, sizes)
    is_end = np.repeat([one.terminated for one in episodes], sizes) & (
        step == np.repeat(sizes - 1, sizes)
    )
    columns = {"episode": np.repeat(range(len(sizes)), sizes), "step": step, "terminated": is_end}
    for name, field in (
        ("action", "actions"),
        ("reward", "rewards"),
        ("propensity", "probabilities"),
    ):
        if all(getattr(episode, field) is not None for episode in episodes):
            columns[name] = np.full(len(step), np.nan)
            columns[name][is_step] = np.concatenate(
                [getattr(one, field).ravel() for one in episodes]
            )
    seen = [
        np.concatenate([one.observations[key] for one in episodes]).reshape(len(step), -1)
        for key in sorted(episodes[0].observations)
    ]
    features.refuse_too_many(sum(part.shape[1] for part in seen))
    states = [column for part in seen for column in part.T]
    columns |= {"state" + f"_{at}" * (len(states) > 1): one for at, one in enumerate(states)}
    return pl.DataFrame(columns, nan_to_null=True)


def steps_of(log: EpisodeLog) -> Steps:
    if not log.context.used:
        raise InputError("The log has no column of states. Name one with --context.")
    if len(log.rewards) > 1:
        raise InputError(f"Name one reward, not {listed(log.rewards)}.")
    timeline = log.timeline
    decisions = log.decisions(log.frame)
    return Steps(
        log.state_numbers[:, None],
        decisions.action,
        numbers(log.frame[log.rewards[0]], decisions.rows),
        log.logging(decisions)[0] if log.has_propensities else None,
        timeline.lengths,
        timeline.terminated,
        timeline.following[timeline.last],
    )


def target_of(log: EpisodeLog, question: Question) -> np.ndarray | None:
    """By row of `log.visited`. None for the policy that acted, and for the best."""
    if question.policy is None or question.asks_for("logged") or question.asks_for(OPTIMAL):
        return None
    given = question.policy if is_run(question.policy) else opened(question.policy)
    key: tuple[str, ...] = ()
    if isinstance(given, pl.DataFrame):
        key = tuple(name for name in log.context.used if find_column(given.columns, name))
    chances = chances_of({"policy": given}, log, key)["policy"]
    if chances.ndim == 1:
        raise InputError("Values need the policy's probability of every action, not of one.")
    return np.nan_to_num(chances, nan=1 / chances.shape[1])


def categories_of(log: EpisodeLog) -> np.ndarray:
    """For each state column. Numbers are tiled if some are fractions and states seldom recur."""
    states = log.states
    has_fractions = any(one.dtype.is_float() and (one % 1 != 0).any() for one in states)
    if not has_fractions or REVISITS * len(states) <= max(len(log.frame), 500):
        return np.ones(states.width, bool)
    return np.array([not one.dtype.is_numeric() or one.n_unique() <= 2 for one in states])


def coded(
    log: EpisodeLog, is_category: np.ndarray, tiling: TileSettings
) -> tuple[Coding, np.ndarray]:
    """The coding, and the features of each distinct state."""
    if is_category.all():
        return Coding.table(len(log.states)), np.arange(len(log.states))[:, None]
    for name in np.array(log.context.used)[~is_category]:
        numbers(log.visited[str(name)], log.visited[ROW].to_numpy())
    columns = (
        one.rank("dense").fill_null(0) if is_ranked else one
        for one, is_ranked in zip(log.states, is_category, strict=True)
    )
    rows = np.column_stack([one.cast(pl.Float64).to_numpy() for one in columns])
    coding = features.for_rows(rows, is_category, len(log.actions), tiling)
    return coding, np.concatenate([*map(coding, np.array_split(rows, len(rows) // 10_000 + 1))])
