"""Deep Q-learning (Mnih et al. 2013 and 2015), and what has been added to it since."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from secondhand.agents import q_targets
from secondhand.agents.kernels import forward
from secondhand.agents.losses import large_margin
from secondhand.agents.settings import DqnSettings, NetworkSettings
from secondhand.agents.values import Progress, next_unit, unused
from secondhand.agents.views import Encode, Eyes
from secondhand.batch import AnyArray, Batch
from secondhand.nets.encoding import Inputs
from secondhand.nets.network import Network
from secondhand.policies.policy import Policy

MARGIN = 0.1  # in the unit of value


class State(NamedTuple):
    online: Network
    target: Network
    optimiser: Any
    updates: AnyArray
    value_unit: Float[AnyArray, ""]  # what an output of 1 stands for; 0 if unknown


@dataclass(frozen=True)
class Dqn:
    networks: NetworkSettings
    settings: DqnSettings
    discount: float
    cycle = 1

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("mean_q", "td_error") + ("q_filter_pass_rate",) * self.settings.q_filter

    def start(
        self, _: np.random.Generator, first: Policy, is_trained: bool, __: Inputs
    ) -> tuple[State, Any]:
        """The state, and the first policy's weights as `Progress` would hold them."""

        def with_state_value(leaf: np.ndarray) -> np.ndarray:
            return np.concatenate([leaf.mean(axis=-1, keepdims=True), leaf], axis=-1)

        online = first.network
        if self.settings.dueling:
            online = online.with_last_layer(with_state_value)
        optimiser = unused(self._optimiser, online)
        unit = np.array(is_trained, np.float32)
        return State(online, online, optimiser, np.zeros((), np.int32), unit), first.network

    def values(self, _: State, policy: Policy, rows: np.ndarray, __: Inputs) -> np.ndarray:
        return policy.outputs(rows).max(axis=-1)

    def learn(
        self,
        state: State,
        batch: Batch,
        eyes: Eyes,
        reward_range: Float[Array, "2"],
        _: Array,
        hold_actor: bool,
    ) -> tuple[State, Progress]:
        """Make every update in `batch`. Each encodes its own rows, since images swell fourfold."""
        state, unit = self._rescaled(state, reward_range)
        value_range = reward_range / (unit * (1 - self.discount))

        def one(state: State, rows: Batch) -> tuple[State, Any]:
            state, q, error, passed = self._update(state, rows, eyes.actor, value_range)
            priority = (error**2 if self.settings.squared_priority else abs(error)).sum(0)
            return state, (priority, q.mean() * unit, abs(error).mean() * unit, passed)

        batch = batch._replace(reward=batch.reward / unit)
        state, (errors, *series) = jax.lax.scan(one, state, batch)
        statistics = dict(zip(self.statistics, map(jnp.mean, series), strict=False))
        acting = state.target if self.settings.average_policy else state.online
        acting = self._folded(acting).with_last_layer(lambda leaf: leaf * unit)
        return state, Progress(acting, errors, statistics)

    def q(self, network: Network, inputs: Inputs) -> Float[Array, "batch choices"]:
        return forward(self.networks, self._folded(network), inputs)

    def _update(
        self, state: State, batch: Batch, encode: Encode, value_range: Float[Array, "2"]
    ) -> tuple[State, Float[Array, " batch"], Float[Array, "targets batch"], Float[Array, ""]]:
        settings = self.settings
        later = encode(*jax.tree.map(jnp.concatenate, (batch.next_observation, batch.next_frames)))
        next_q = self.q(state.target if settings.has_target else state.online, later)
        preferred = _greedy(self.q(state.online, later) if settings.double else next_q)
        if settings.clip_targets:
            next_q = jnp.clip(next_q, value_range[0], value_range[1])
        ahead = batch.reward.shape
        target = q_targets.targets(
            settings, batch, next_q.reshape(*ahead, -1), preferred.reshape(ahead)
        )
        inputs = encode(batch.observation, batch.frames)

        def loss(online: Network) -> tuple[Array, tuple[Array, Array, Array]]:
            q = self.q(online, inputs)
            is_taken = jnp.arange(q.shape[-1]) == batch.action[:, :1]
            taken = jnp.where(is_taken, q, 0).sum(axis=-1)
            shortfall = jax.lax.stop_gradient(q.max(axis=-1) - taken)
            error = target - settings.action_gap * shortfall - taken
            each = optax.huber_loss(error) if settings.huber else optax.l2_loss(error)
            total = jnp.sum(batch.weight * each) / len(q)
            copied = batch.is_exemplary
            if settings.q_filter:
                # No action's value exceeds the greedy one's, so it is judged by what followed it.
                rival = jnp.where(is_taken, -jnp.inf, q).max(axis=-1)
                doubt = settings.q_filter_margin * abs(error).mean()
                copied = batch.is_demo & (target[-1] + doubt > rival)
            demos = jnp.maximum(batch.is_demo.sum(), 1)
            if settings.cloning_weight:
                lacking = jnp.where(copied, large_margin(q, is_taken, MARGIN), 0)
                total += settings.cloning_weight * lacking.sum() / demos
            return total, (taken, error, copied.sum() / demos)

        gradient, (q, error, passed) = jax.grad(loss, has_aux=True)(state.online)
        change, optimiser = self._optimiser.update(gradient, state.optimiser, state.online)
        online = optax.apply_updates(state.online, change)
        state = state._replace(online=online, optimiser=optimiser, updates=state.updates + 1)
        return self._update_target(state), q, error, passed

    def _update_target(self, state: State) -> State:
        if not self.settings.has_target:
            return state
        moved = jax.lax.cond(
            state.updates % self.settings.target_period == 0,
            lambda: optax.incremental_update(state.online, state.target, self.settings.tau),
            lambda: state.target,
        )
        return state._replace(target=moved)

    def _folded(self, network: Network) -> Network:
        """A dueling head (Wang et al. 2016) as the plain one that it equals: V + A − mean A."""

        def fold(leaf: Array) -> Array:
            return leaf[..., :1] + leaf[..., 1:] - leaf[..., 1:].mean(axis=-1, keepdims=True)

        return network.with_last_layer(fold) if self.settings.dueling else network

    def _rescaled(self, state: State, reward_range: Float[Array, "2"]) -> tuple[State, Array]:
        if not self.settings.scale_values:
            return state, jnp.ones(())
        unit, ratio = next_unit(state.value_unit, reward_range, self.discount)
        online, target = (net.with_last_layer(lambda leaf: leaf * ratio) for net in state[:2])
        state = state._replace(online=online, target=target, value_unit=unit)
        return state, jnp.where(unit > 0, unit, 1)

    @property
    def _optimiser(self) -> optax.GradientTransformation:
        settings = self.settings
        if settings.optimiser == "adam":
            direction = optax.scale_by_adam(eps=settings.optimiser_epsilon)
        else:
            scaled = (
                optax.scale_by_rms if settings.optimiser == "rmsprop" else optax.scale_by_stddev
            )
            direction = scaled(decay=0.95, eps=settings.optimiser_epsilon)
        return optax.chain(
            direction,
            optax.add_decayed_weights(settings.weight_decay),
            optax.scale_by_learning_rate(self._rate),
        )

    def _rate(self, updates: Any) -> Any:
        halved = self.settings.rate_halves_at or np.inf
        return self.settings.learning_rate * (1 + 3 * (updates / halved)) ** -0.5


def _greedy(q: Float[Array, "batch choices"]) -> Array:
    """argmax, which XLA does not vectorise."""
    choices = q.shape[-1]
    return jnp.where(q == q.max(axis=-1, keepdims=True), jnp.arange(choices), choices).min(axis=-1)
