"""Fitted Q evaluation with small networks, for states that do not repeat.

Layer normalisation keeps the values of actions that were not logged from running away. The
estimate is the mean of several networks, each of which leaves out a fold of the episodes.
"""

import logging
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from secondhand.logs.sequential.problem import Fitted, Problem
from secondhand.nets import mlp
from secondhand.nets.compiling import compiled
from secondhand.returns import backup
from secondhand.seeds import Stream, generator

logger = logging.getLogger(__name__)

FOLDS = 4
DEALS = 2  # of the episodes into folds
HIDDEN = (64, 64)
BATCH = 256
RATE = 3e-3
FOLLOWING = 0.1  # how far the network that gives the backups moves towards the learner, per update
UPDATES_PER_STEP_AHEAD = 80
MOST_UPDATES = 40_000
_BURST = 100
_ADAM = optax.scale_by_adam()


class Query(NamedTuple):
    """A value is a mixture of the network's outputs, of which there is one for each choice."""

    inputs: Any
    mixture: Any

    def put_to(self, layers: mlp.Mlp) -> Any:
        return (mlp.forward(layers, self.inputs, layer_norm=True) * self.mixture).sum(-1)


class Transitions(NamedTuple):
    now: Query
    later: Query
    reward: Any
    discount: Any
    trust: Any
    rate: Any


def fit_network(problem: Problem, features: np.ndarray) -> Fitted:
    """`features` are by state."""
    timeline, fitting = problem.earning.timeline, _Fitting(problem, features)
    deals = [problem.folds(FOLDS, deal) for deal in range(DEALS if problem.replicated else 1)]
    folds = int(deals[0].max()) + 1
    left_out = [(deal == fold)[timeline.owner] for deal in deals for fold in range(folds)]
    if problem.replicated:
        logger.info("Fitting %d networks to %s steps.", len(left_out), f"{timeline.steps:,}")

    def fit(number: int) -> mlp.Mlp:
        is_kept = ~left_out[number][: timeline.steps] | (folds == 1)
        random = generator(problem.seed, Stream.FITTED_Q, DEALS + number)
        return fitting.train(np.flatnonzero(is_kept), random)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        networks = [fit(0), *threads.map(fit, range(1, len(left_out)))]  # the first compiles
    value, taken = np.zeros(len(features)), np.zeros(timeline.steps)
    for layers, is_left_out in zip(networks, left_out, strict=True):
        states, steps = np.flatnonzero(is_left_out), np.flatnonzero(is_left_out[: timeline.steps])
        value[states] += fitting.values(layers, states, logged=False) / len(deals)
        taken[steps] += fitting.values(layers, steps, logged=True) / len(deals)
    starts = np.array([fitting.values(layers, timeline.first, logged=False) for layers in networks])
    value[~problem.known] = np.nan
    return Fitted(value=value, taken=taken, start=starts.mean(0), replicates=starts, folds=folds)


class _Fitting:
    """A network learns how far a value is from that of earning the mean reward at every step."""

    def __init__(self, problem: Problem, features: np.ndarray) -> None:
        self.problem, self.features, earning = problem, features, problem.earning
        self.trust = earning.trust(problem.known)
        self.discount = earning.discount * ~earning.ends
        lasting = min(self.discount.mean(), 1 - 1e-9)
        ahead = np.cumsum(lasting ** np.arange(earning.horizon or 0))
        ahead = ahead if earning.horizon else np.array([1 / (1 - lasting)])
        self.usual = problem.reward.mean() * np.append(0, ahead)
        """By the number of steps left."""
        surprise = backup(problem.reward, self.discount, self.usual[-1], 0, 0, 0)
        self.scale = 2 * math.sqrt(ahead[-1]) * (surprise.std() or 1e-6)
        # The target may well outlast the logged episodes.
        span = min(earning.most_steps, 2 * max(earning.timeline.longest, ahead[-1]))
        for_the_data = np.interp(earning.timeline.steps, [500, 1500, 128_000], [500, 1500, 16_000])
        updates = max(UPDATES_PER_STEP_AHEAD * span, for_the_data)
        self.bursts = math.ceil(min(updates, MOST_UPDATES) / _BURST)
        if problem.is_continuous:
            both = problem.action, problem.target[problem.known]
            spread = np.sqrt(
                sum(one.var(0) for one in both) + (both[0] - both[1][: len(both[0])]).mean(0) ** 2
            )
            self.action_centre = problem.action.mean(0)
            self.action_scale = 1.5 * np.where(spread > 0, spread, 1)

    def train(self, steps: np.ndarray, random: np.random.Generator) -> mlp.Mlp:
        example = self._query(steps[:1], self.problem.steps_left[:1], logged=True)
        layers = mlp.init(random, [example.inputs.shape[1], *HIDDEN, example.mixture.shape[1]], 0.1)
        state = layers, layers, _ADAM.init(layers)
        progress = np.linspace(0, np.pi, self.bursts * _BURST).reshape(self.bursts, _BURST)
        for rates in RATE * (0.51 + 0.49 * np.cos(progress)):
            drawn = steps[random.integers(len(steps), size=(_BURST, BATCH))]
            transitions = self._transitions(drawn, rates, random)
            jax.block_until_ready(state)  # so that only one burst is ever waiting
            state = _learn(FOLLOWING, state, transitions)
        return jax.tree.map(np.asarray, state[1])

    def values(self, layers: mlp.Mlp, places: np.ndarray, logged: bool) -> np.ndarray:
        left = self.problem.steps_left
        batches = np.array_split(places, len(places) // 2048 + 1)
        outputs = [self._query(some, left[some], logged).put_to(layers) for some in batches]
        return self.usual[left[places]] + self.scale * np.concatenate(outputs)

    def _transitions(
        self, steps: np.ndarray, rates: np.ndarray, random: np.random.Generator
    ) -> Transitions:
        problem, horizon = self.problem, self.problem.earning.horizon
        left, discount, trust = problem.steps_left[steps], self.discount[steps], self.trust[steps]
        if horizon:  # a step teaches as much about any other distance from the horizon
            left[:, ::2] = random.integers(1, horizon + 1, left[:, ::2].shape)
            discount, trust = discount * (left > 1), np.where(left > 1, trust, 1)
        then = (left - 1).clip(min=1)
        reward = backup(problem.reward[steps], discount, self.usual[then], 0, 0, 0)
        numbers = (reward - self.usual[left]) / self.scale, discount, trust, rates
        return Transitions(
            self._query(steps, left, logged=True),
            self._query(problem.earning.timeline.following[steps], then, logged=False),
            *(one.astype(np.float32) for one in numbers),
        )

    def _query(self, places: np.ndarray, left: np.ndarray, logged: bool) -> Query:
        """The value at these states of the logged action, or else of the target's."""
        problem, horizon = self.problem, self.problem.earning.horizon
        inputs = [self.features.take(places, 0)]
        if horizon:
            nearness = np.log(left) / math.log(horizon + 1)
            inputs.append(3 * np.stack([left / horizon - 0.5, nearness - 0.75], -1))
        wanted = problem.target.take(places, 0)
        wanted[~problem.known[places]] = 0
        if not problem.is_continuous:
            choices = np.arange(wanted.shape[-1])
            mixture = problem.action[places][..., None] == choices if logged else wanted
        else:
            action = problem.action.take(places, 0) if logged else wanted
            inputs += [(action - one) / self.action_scale for one in (self.action_centre, wanted)]
            mixture = np.ones((*places.shape, 1))
        return Query(np.concatenate(inputs, -1, dtype=np.float32), mixture.astype(np.float32))


@compiled
def _learn(following: float, state: Any, burst: Transitions) -> Any:
    def update(state: Any, batch: Transitions) -> tuple[Any, None]:
        layers, slow, moments = state
        wanted = backup(batch.reward, batch.discount, batch.later.put_to(slow), 0, 0, 0)
        slopes = jax.grad(lambda one: (batch.trust * (batch.now.put_to(one) - wanted) ** 2).mean())
        steps, moments = _ADAM.update(slopes(layers), moments)
        layers = jax.tree.map(lambda weight, step: weight - batch.rate * step, layers, steps)
        return (layers, optax.incremental_update(layers, slow, following), moments), None

    return jax.lax.scan(update, state, burst)[0]
