"""A policy that learns from pictures to do what an actor that sees the state would do.

The critics then never wait on a convolution, and each picture is labelled by an actor that is
far easier to train. It is DAgger (Ross et al. 2011), with a teacher that is still learning.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from secondhand.agents import kernels, losses
from secondhand.agents.jitter import jittered
from secondhand.agents.settings import NetworkSettings, PupilSettings
from secondhand.agents.values import Progress, starting_moments, typed_key, unused
from secondhand.agents.views import Frames, View
from secondhand.nets.compiling import compiled
from secondhand.nets.inputs import Moments
from secondhand.nets.network import Network
from secondhand.policies.policy import Policy
from secondhand.spaces import Layout

WEIGHT_DECAY = 0.1
AVERAGING = 0.004  # how far the policy that acts moves toward the one that learns


class Weights(NamedTuple):
    live: Network
    average: Network
    optimiser: Any


class PupilState(NamedTuple):
    weights: Weights
    moments: Moments
    progress: Progress


@dataclass(frozen=True)
class Lesson:
    networks: NetworkSettings
    settings: PupilSettings
    state_weight: float
    pupil: View
    teacher: View

    @property
    def adam(self) -> optax.GradientTransformation:
        return optax.adamw(self.settings.pupil_rate, weight_decay=WEIGHT_DECAY)


class Pupil:
    def __init__(
        self,
        networks: NetworkSettings,
        settings: PupilSettings,
        state_weight: float,
        first: Policy,
        teacher: Policy,
        layout: Layout,
    ) -> None:
        views = (View.of(policy.encoding, layout) for policy in (first, teacher))
        self._lesson, self._first = Lesson(networks, settings, state_weight, *views), first

    def init(self, rng: np.random.Generator) -> PupilState:
        lesson, network = self._lesson, self._first.network
        if lesson.state_weight:
            width = len(lesson.teacher.encoding.example().vector)
            network = kernels.with_state_head(network, width, rng)
        weights = Weights(network, network, unused(lesson.adam, network))
        statistics = {"pupil_error": np.array(np.nan, np.float32)}
        progress = Progress(network, np.zeros((0, 0), np.float32), statistics)
        return PupilState(weights, starting_moments(self._first.normaliser), progress)

    def update(
        self, state: PupilState, rows: np.ndarray, frames: Frames, teacher: Policy, key: np.ndarray
    ) -> PupilState:
        """Start a burst of updates and return at once. `state.weights` is used up."""
        lesson, moments = self._lesson, state.moments
        if lesson.networks.normalise_inputs:
            moments = lesson.pupil.including(moments, rows, frames)
        normalisers = lesson.pupil.encoding.normaliser(moments), teacher.normaliser
        weights, progress = _burst(
            lesson, state.weights, (rows, frames), teacher.network, normalisers, key
        )
        return PupilState(weights, moments, progress)

    def policy(self, state: PupilState) -> Policy:
        """Waits for the state's burst to finish."""
        policy = replace(self._first, normaliser=self._first.encoding.normaliser(state.moments))
        return policy.with_network(jax.tree.map(np.array, state.progress.actor))


@compiled
def _burst(
    lesson: Lesson, weights: Weights, batches: Any, teacher: Network, normalisers: Any, key: Any
) -> tuple[Weights, Progress]:
    networks = lesson.networks
    see, know = lesson.pupil.encoder(normalisers[0]), lesson.teacher.encoder(normalisers[1])

    def update(weights: Weights, batch: Any) -> tuple[Weights, Array]:
        observed, key = batch
        seen, known = jittered(see(*observed), networks, key), know(*observed)
        wanted = jnp.tanh(kernels.forward(networks, teacher, known))

        def loss(live: Network) -> tuple[Array, Array]:
            raw, predicted = kernels.forward_with_state(networks, live, seen)
            error = jnp.tanh(raw) - wanted
            guessing = losses.state_prediction(predicted, known.vector)
            return losses.imitation(error, raw) + lesson.state_weight * guessing, abs(error).mean()

        gradient, error = jax.grad(loss, has_aux=True)(weights.live)
        change, optimiser = lesson.adam.update(gradient, weights.optimiser, weights.live)
        live = optax.apply_updates(weights.live, change)
        average = optax.incremental_update(live, weights.average, AVERAGING)
        return Weights(live, average, optimiser), error

    keys = jax.random.split(typed_key(key), len(batches[0]))
    weights, errors = jax.lax.scan(update, weights, (batches, keys))
    return weights, Progress(weights.average, jnp.zeros((0, 0)), {"pupil_error": errors.mean()})
