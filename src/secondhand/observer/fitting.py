"""Fitting an observer to a log, and finding out on held-back agents how far to trust it.

Several networks learn side by side, each kept from a share of the agents. Their losses on those
agents say when to stop and how much to listen to the network. One more then learns from everyone.
"""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from secondhand.errors import InputError
from secondhand.observer.coding import Coding, Situations
from secondhand.observer.design import SIZES, Design
from secondhand.observer.folds import Fold, Material
from secondhand.observer.layers import Weights
from secondhand.observer.learning import Pace
from secondhand.observer.log import Log, places_within
from secondhand.observer.network import Rows
from secondhand.observer.observer import Observer, Predictions, check_size, loss, predictions
from secondhand.seeds import Stream, generator
from secondhand.settings import Settings, setting

logger = logging.getLogger(__name__)

FOLDS = 5
ENOUGH_ROWS = 20_000  # held back by one fold; if it has that many, two folds will do
ROUNDS, PATIENCE = 40, 5
TRUSTS = np.arange(11) / 10
LUCK = np.log(ROUNDS * len(TRUSTS))  # nats that the best of so many choices could gain by chance
MOST_SITUATIONS = 100_000


@dataclass(frozen=True, kw_only=True)
class FitSettings(Settings):
    hidden: int = setting(64, "Width of the encoder and the prediction net", 4, 1024)
    memory: int = setting(32, "Width of the character and mental nets", 2, 512)
    embedding: int = setting(8, "Width of an agent's embedding", 1, 256)
    rate: float = setting(5e-3, "Adam's learning rate", 1e-6, 1)
    decay: float = setting(1.0, "Weight decay", 0, 100)
    steps: int | None = setting(None, "The most gradient steps; by default 1,000 or two passes", 1)


class Fit(NamedTuple):
    observer: Observer
    held_back: Rows
    """The rows that were predicted by a network that never saw their agent."""
    predicted: Predictions
    steps: int


def fit(log: Log, settings: FitSettings, seed: int) -> Fit:
    check_size(log)
    if len(log.actions) < 2 or (log.action >= 0).sum() < 2:
        raise InputError(
            "The log has fewer than two actions to tell apart. List all with --actions."
        )
    coding = Coding.fit(log)
    sizes = {name: getattr(settings, name) for name in SIZES}
    rows, situations = coding.rows(log)
    if len(log.agents) == 1:
        rows = _as_several(rows)
    material, names = _counted(coding, coding.design(**sizes), rows, situations)

    batch = 512 if coding.planes or len(log) < 30_000 else 2048
    most = settings.steps or max(1000, 2 * len(log) // batch)
    stride, pace = -(-most // ROUNDS), Pace(settings.rate, settings.decay)
    folds = [
        Fold(material, is_held, batch, generator(seed, Stream.OBSERVER, place + 2))
        for place, is_held in enumerate(_shares(rows, generator(seed, Stream.OBSERVER)))
    ]
    history, scores = _race(folds, stride, most // stride, pace)

    parts = []
    for place, fold in enumerate(folds):  # not even the choices are made on the agents scored
        turn, trust = _choose([own for other, own in enumerate(scores) if other != place])
        pieces = fold.consult(history[turn][place], fold.held)
        parts.append(predictions(rows.take(fold.held), pieces, trust))
    predicted = Predictions(
        np.vstack([part.probabilities for part in parts]),
        {name: np.hstack([part.losses[name] for part in parts]) for name in parts[0].losses},
        np.empty((0, 0)),  # each fold has a space of its own
    )

    turn, trust = _choose(scores)
    steps = stride * (turn + 1)
    logger.info("Learning from every agent, for %d steps", steps)
    final = Fold(material, np.zeros(len(log), bool), batch, generator(seed, Stream.OBSERVER, 1))
    observer = Observer(
        coding=coding,
        design=material.design,
        weights=final.learn(steps, pace),
        situations=names,
        pool=final.pool,
        trust=trust,
    )
    held_back = Rows(*rows[:5]).take(np.hstack([fold.held for fold in folds]))
    return Fit(observer, held_back, predicted, steps)


def _as_several(rows: Rows) -> Rows:
    """A lone agent's history as consecutive stretches, each to be taken for a stranger."""
    is_start = rows.new_episode if rows.new_episode.sum() >= FOLDS else rows.new_chapter
    starts = np.flatnonzero(is_start) if is_start.sum() > 1 else np.arange(len(is_start))
    opens = np.zeros(len(is_start), bool)
    opens[starts[:: max(1, len(starts) // (2 * FOLDS))]] = True
    return rows.as_strangers(opens)


def _counted(
    coding: Coding, design: Design, rows: Rows, situations: Situations
) -> tuple[Material, list[str] | None]:
    """Counts go by situation, unless several features make so many that none recurs."""
    if len(situations.names) <= MOST_SITUATIONS:
        by_situation = Material.of(design, rows, situations.of_row)
        if len(coding.names) == 1 or len(situations.names) == 1:
            return by_situation, situations.names
    regardless = Material.of(design, rows, 0 * situations.of_row)

    def score(material: Material) -> float:
        sample = np.arange(0, len(rows.action), -(-len(rows.action) // ENOUGH_ROWS))
        hints = material.hints(material.pool(np.ones(len(rows.action), bool)), sample)[0]
        return float(np.nansum(loss(hints[:, 0], rows.action[sample])))

    if len(situations.names) <= MOST_SITUATIONS and score(by_situation) < score(regardless):
        return by_situation, situations.names
    return regardless, None


def _shares(rows: Rows, random: np.random.Generator) -> list[np.ndarray]:
    """For each fold, the rows of the agents that it holds back."""
    agent = np.cumsum(rows.new_agent) - 1
    count = min(agent[-1] + 1, max(FOLDS, len(agent) // (2 * ENOUGH_ROWS)))
    share = (random.permutation(agent[-1] + 1) % count)[agent]
    is_plenty = (share < 2).sum() >= 2 * ENOUGH_ROWS
    return [share == place for place in range(2 if is_plenty else min(count, FOLDS))]


def _race(
    folds: list[Fold], stride: int, rounds: int, pace: Pace
) -> tuple[list[list[Weights]], list[np.ndarray]]:
    """The weights by round and fold, and for each fold the losses by round, trust and agent."""
    history: list[list[Weights]] = []
    scores: list[list[np.ndarray]] = [[] for _ in folds]
    curve: list[float] = []
    rows = sum(min(len(fold.held), 2 * ENOUGH_ROWS) for fold in folds)
    while len(curve) < rounds and (not curve or len(curve) - np.argmin(curve) <= PATIENCE):
        history.append([fold.learn(stride, pace) for fold in folds])
        for fold, weights, own in zip(folds, history[-1], scores, strict=True):
            own.append(_losses(fold, weights))
        curve.append(np.hstack([own[-1] for own in scores]).sum(axis=1).min() / rows)
        logger.info("Step %d: held-back log-loss %.4f", stride * len(curve), curve[-1])
    return history, [np.array(own) for own in scores]


def _losses(fold: Fold, weights: Weights) -> np.ndarray:
    """Trusts × groups of rows. A group is an agent, or if they are few, a third of one."""
    held = fold.held[: 2 * ENOUGH_ROWS]
    action, opens = fold.material.rows.action[held], fold.material.rows.new_agent[held]
    if opens.sum() == 1:
        opens = places_within(opens) % -(-len(held) // 3) == 0
    losses = np.hstack(
        [
            [loss(found.trusting(trust), action[piece]) for trust in TRUSTS]
            for piece, found in fold.consult(weights, held)
        ]
    )
    return np.add.reduceat(np.where(action < 0, 0, losses), np.flatnonzero(opens), axis=1)


def _choose(scores: list[np.ndarray]) -> tuple[int, float]:
    """The round and trust whose gain over the baseline is surest: less its error, and luck."""
    losses = np.concatenate(scores, axis=-1)
    gains = np.nan_to_num(losses[:, :1] - losses, nan=-1e9)
    groups = gains.shape[-1]
    if groups < 3:
        return 0, 0.0
    error = gains.std(axis=-1, ddof=1) / groups**0.5
    surest = gains.mean(axis=-1) - error * groups / (groups - 2) - (TRUSTS > 0) * LUCK / groups
    turn, trust = np.unravel_index(surest.argmax(), surest.shape)
    return int(turn), float(TRUSTS[trust])
