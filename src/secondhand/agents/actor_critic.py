"""One actor-critic. DDPG, TD3, DDPGfD, the Q-filter and the asymmetric critic are its choices."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from secondhand.agents import kernels, losses
from secondhand.agents.jitter import jittered
from secondhand.agents.settings import ActorCriticSettings, NetworkSettings
from secondhand.agents.values import Progress, next_unit, unused
from secondhand.agents.views import Eyes
from secondhand.batch import AnyArray, Batch
from secondhand.nets import network
from secondhand.nets.encoding import Inputs
from secondhand.nets.network import Network
from secondhand.policies.policy import Policy

SETTLED = 0.2  # the least share of a step size that is left


class Shown(NamedTuple):
    """Observations as the actor sees them, and as the critics do."""

    actor: Inputs
    critic: Inputs


class State(NamedTuple):
    actor: Network
    critics: tuple[Network, ...]
    target_actor: Network
    target_critics: tuple[Network, ...]
    actor_optimiser: Any
    critic_optimiser: Any
    value_unit: Float[AnyArray, ""]  # what a critic's output of 1 stands for; 0 if unknown


@dataclass(frozen=True)
class ActorCritic:
    networks: NetworkSettings
    settings: ActorCriticSettings
    discount: float

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("mean_q", "td_error") + ("q_filter_pass_rate",) * self.settings.q_filter

    @property
    def cycle(self) -> int:
        """Updates come in multiples of this."""
        return self.settings.actor_delay

    def start(
        self, rng: np.random.Generator, first: Policy, _: bool, known: Inputs
    ) -> tuple[State, Network]:
        """The state, and the first policy's weights. `known` is an example of a critic's inputs."""
        settings, actor, width = self.settings, first.network, len(known.vector)
        inputs = _with_action(known, np.zeros_like(actor.layers[-1].bias))
        outputs = 1 + width * bool(settings.dynamics_weight)  # the value comes first
        scale = 0.1 if settings.scale_values else 1.0
        critics = tuple(
            kernels.untrained(self.networks, inputs, outputs, scale, rng)
            for _ in range(settings.critics)
        )
        if settings.state_weight:
            actor = kernels.with_state_head(actor, width, rng)
        optimisers = unused(self._adam(0), actor), unused(self._adam(0), critics)
        return State(actor, critics, actor, critics, *optimisers, np.zeros((), np.float32)), actor

    def values(self, state: State, policy: Policy, rows: np.ndarray, known: Inputs) -> np.ndarray:
        """By the first critic, in NumPy."""
        critic = jax.tree.map(np.array, state.critics[0])
        inputs = _with_action(known, policy.unit_action(rows))
        return float(state.value_unit) * network.forward(critic, inputs, policy.layer_norm)[:, 0]

    def value(
        self, critic: Network, inputs: Inputs, action: Float[Array, "batch act"]
    ) -> Float[Array, " batch"]:
        """In units of the state's `value_unit`."""
        critic = critic.with_last_layer(lambda leaf: leaf[..., :1])
        return kernels.forward(self.networks, critic, _with_action(inputs, action))[:, 0]

    def learn(
        self,
        state: State,
        batch: Batch,
        eyes: Eyes,
        reward_range: Float[Array, "2"],
        key: Array,
        hold_actor: bool = False,
    ) -> tuple[State, Progress]:
        """Make every update in `batch`."""
        delay = self.settings.actor_delay
        state, unit = self._rescaled(state, reward_range)
        value_range = reward_range / (unit * (1 - self.discount))
        batch = batch._replace(reward=batch.reward / unit)
        noise = jax.random.normal(key, (*batch.reward.shape, batch.action.shape[-1]))
        keys = jax.random.split(jax.random.fold_in(key, 1), (len(noise), 2))

        def show(observed: Any, key: Array) -> Shown:
            return Shown(*(jittered(eye(*observed), self.networks, key) for eye in eyes))

        def cycle(state: State, rows: tuple[Batch, Array, Array]) -> tuple[State, Any]:
            errors = []
            for index in range(delay):
                one, its_noise, its_keys = jax.tree.map(lambda array: array[index], rows)  # noqa: B023
                ahead = jax.tree.map(_flat, (one.next_observation, one.next_frames))
                now = show((one.observation, one.frames), its_keys[0])
                later = show(ahead, its_keys[1])
                value = self._next_value(state, later, its_noise, value_range)
                target = one.reward + one.discount * value.reshape(one.reward.shape)
                before = state
                state, q, error, priority = self._update_critics(state, one, now, later, target)
                errors.append(priority)
            # The actor climbs the critic as it was one update ago. So the two can be computed
            # side by side, and the Q-filter gets the demonstrated actions' values for nothing.
            margin = self.settings.q_filter_margin * error
            moved, passed = self._update_actor(state, before.critics[0], one, now, q + margin)
            state = self._update_targets(state if hold_actor else moved)
            return state, (jnp.stack(errors), q.mean() * unit, error * unit, passed)

        cycles = jax.tree.map(
            lambda array: array.reshape(-1, delay, *array.shape[1:]), (batch, noise, keys)
        )
        state, (errors, *series) = jax.lax.scan(cycle, state, cycles)
        statistics = dict(zip(self.statistics, map(jnp.mean, series), strict=False))
        acting = state.target_actor if self.settings.average_policy else state.actor
        return state, Progress(acting, errors.reshape(batch.is_demo.shape), statistics)

    def _update_critics(
        self, state: State, batch: Batch, now: Shown, later: Shown, target: Array
    ) -> tuple[State, Float[Array, " batch"], Float[Array, ""], Float[Array, " batch"]]:
        """Also gives the first critic's values, the mean error, and each row's priority."""
        known, inputs = now.critic.vector, _with_action(now.critic, batch.action)

        def loss(critics: tuple[Network, ...]) -> tuple[Array, tuple[Array, Array]]:
            outputs = jnp.stack([kernels.forward(self.networks, one, inputs) for one in critics])
            total, error = losses.temporal_difference(outputs[..., 0], target, batch.weight)
            if weight := self.settings.dynamics_weight:
                after = later.critic.vector[: len(known)]
                total += weight * losses.dynamics(outputs[..., 1:], known, after)
            return total + losses.l2(critics, self.settings.critic_l2), (outputs[0, :, 0], error)

        gradient, (q, error) = jax.grad(loss, has_aux=True)(state.critics)
        adam = self._adam(self.settings.critic_rate, state)
        change, optimiser = adam.update(gradient, state.critic_optimiser, state.critics)
        critics = optax.apply_updates(state.critics, change)
        priority = self._priority(state.critics[0], now.critic, batch.action, error)
        state = state._replace(critics=critics, critic_optimiser=optimiser)
        return state, q, jnp.abs(error).mean(), priority

    def _next_value(
        self, state: State, later: Shown, noise: Array, value_range: Float[Array, "2"]
    ) -> Float[Array, " rows"]:
        action = jnp.tanh(kernels.forward(self.networks, state.target_actor, later.actor))
        if self.settings.smoothing:
            action = losses.smoothed(action, noise.reshape(action.shape), self.settings.smoothing)
        values = jnp.stack([self.value(one, later.critic, action) for one in state.target_critics])
        value = values.min(0) if self.settings.combine_critics == "min" else values.mean(0)
        if self.settings.clip_targets:
            value = jnp.clip(value, value_range[0], value_range[1])
        return value

    def _priority(
        self,
        critic: Network,
        inputs: Inputs,
        action: Array,
        error: Float[Array, "critics targets batch"],
    ) -> Float[Array, " batch"]:
        priority = (error**2 if self.settings.squared_priority else abs(error)).mean(0).sum(0)
        if self.settings.action_gradient_priority:
            slope = jax.grad(lambda a: self.value(critic, inputs, a).sum())(action)
            priority += self.settings.action_gradient_priority * jnp.sum(slope**2, axis=-1)
        return priority

    def _update_actor(
        self,
        state: State,
        critic: Network,
        batch: Batch,
        now: Shown,
        q_demo: Float[Array, " batch"],
    ) -> tuple[State, Float[Array, ""]]:
        """Also gives the share of demonstration rows that were copied."""
        settings = self.settings

        def loss(actor: Network) -> tuple[Array, Array]:
            raw, predicted = kernels.forward_with_state(self.networks, actor, now.actor)
            action = jnp.tanh(raw)
            q = self.value(critic, now.critic, action)
            copied = batch.is_exemplary
            if settings.q_filter:
                copied = losses.q_filter(q, q_demo, batch.is_demo)
            terms = (
                settings.action_penalty * jnp.mean(action**2),
                settings.saturation_penalty * jnp.mean(raw**2),
                settings.cloning_weight
                * losses.cloning(action, batch.action, copied, batch.is_demo),
                settings.inertia * losses.inertia(action, batch.action, ~batch.is_demo),
                settings.state_weight * losses.state_prediction(predicted, now.critic.vector),
                losses.l2(actor, settings.actor_l2),
            )
            return -q.mean() + sum(terms, 0.0), copied.sum() / jnp.maximum(batch.is_demo.sum(), 1)

        gradient, passed = jax.grad(loss, has_aux=True)(state.actor)
        adam = self._adam(settings.actor_rate, state)
        change, optimiser = adam.update(gradient, state.actor_optimiser, state.actor)
        actor = optax.apply_updates(state.actor, change)
        return state._replace(actor=actor, actor_optimiser=optimiser), passed

    def _update_targets(self, state: State) -> State:
        actor, critics = optax.incremental_update(
            (state.actor, state.critics),
            (state.target_actor, state.target_critics),
            self.settings.tau,
        )
        return state._replace(target_actor=actor, target_critics=critics)

    def _rescaled(self, state: State, reward_range: Float[Array, "2"]) -> tuple[State, Array]:
        if not self.settings.scale_values:
            return state._replace(value_unit=jnp.ones(())), jnp.ones(())
        unit, ratio = next_unit(state.value_unit, reward_range, self.discount)

        def rescale(critics: tuple[Network, ...]) -> tuple[Network, ...]:
            return tuple(
                critic.with_last_layer(lambda leaf: leaf.at[..., 0].multiply(ratio))
                for critic in critics
            )

        state = state._replace(
            critics=rescale(state.critics),
            target_critics=rescale(state.target_critics),
            value_unit=unit,
        )
        return state, jnp.where(unit > 0, unit, 1)

    def _adam(self, rate: float, state: State | None = None) -> optax.GradientTransformation:
        """Past `settle_after`, steps shrink, and weights are let last as much longer again."""
        share: Any = 1.0
        if state and self.settings.settle_after:
            updates = state.critic_optimiser[0].count
            share = jnp.clip(self.settings.settle_after / updates, SETTLED, 1)
        return optax.adamw(rate * share, weight_decay=self.settings.weight_decay * share)


def _with_action(inputs: Inputs, action: Any) -> Inputs:
    join = action.__array_namespace__().concat
    return inputs._replace(vector=join([inputs.vector, action], axis=-1))


def _flat(by_target: Array) -> Array:
    return jax.lax.collapse(by_target, 0, 2)
