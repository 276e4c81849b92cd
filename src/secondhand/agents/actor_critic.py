"""One actor-critic. DDPG, TD3, DDPGfD and the Q-filter are choices of its terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from secondhand.agents import losses
from secondhand.agents.settings import ActorCriticSettings, NetworkSettings
from secondhand.agents.values import Progress, next_unit, unused
from secondhand.batch import AnyArray, Batch
from secondhand.nets import mlp
from secondhand.nets.encoding import Inputs
from secondhand.nets.mlp import Mlp
from secondhand.nets.products import PRODUCTS
from secondhand.policies.policy import Policy


class State(NamedTuple):
    actor: Mlp
    critics: tuple[Mlp, ...]
    target_actor: Mlp
    target_critics: tuple[Mlp, ...]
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

    def start(self, rng: np.random.Generator, first: Policy, _: bool) -> tuple[State, Mlp]:
        """The state, and the first policy's weights as `Progress` would hold them."""
        return self.init(rng, first.layers), first.layers

    def with_weights(self, policy: Policy, weights: Mlp) -> Policy:
        return replace(policy, layers=weights)

    def values(self, state: State, policy: Policy, rows: np.ndarray) -> np.ndarray:
        """By the first critic, in NumPy."""
        critic = jax.tree.map(np.array, state.critics[0])
        inputs = np.concatenate([policy.inputs(rows).vector, policy.unit_action(rows)], axis=-1)
        return float(state.value_unit) * mlp.forward(critic, inputs, policy.layer_norm)[:, 0]

    def learn(
        self, state: State, batch: Batch, encode: Callable[[Array], Inputs], *arguments: Any
    ) -> tuple[State, Progress]:
        batch = batch._replace(
            observation=encode(batch.observation).vector,
            next_observation=encode(batch.next_observation).vector,
        )
        return self.update(state, batch, *arguments)

    def init(self, rng: np.random.Generator, actor: Mlp) -> State:
        inputs, actions = actor[0].weight.shape[0], actor[-1].weight.shape[1]
        outputs = 1 + inputs * bool(self.settings.dynamics_weight)  # the value comes first
        sizes = [inputs + actions, *self.networks.hidden, outputs]
        output_scale = 0.1 if self.settings.scale_values else 1.0
        critics = tuple(mlp.init(rng, sizes, output_scale) for _ in range(self.settings.critics))

        optimisers = unused(self._actor_adam, actor), unused(self._critic_adam, critics)
        return State(actor, critics, actor, critics, *optimisers, np.zeros((), np.float32))

    def act(self, actor: Mlp, inputs: Float[Array, "batch width"]) -> Float[Array, "batch act"]:
        return jnp.tanh(self._forward(actor, inputs))

    def value(
        self, critic: Mlp, inputs: Float[Array, "batch width"], action: Float[Array, "batch act"]
    ) -> Float[Array, " batch"]:
        """In units of the state's `value_unit`."""
        layers = (*critic[:-1], jax.tree.map(lambda leaf: leaf[..., :1], critic[-1]))
        return self._forward(layers, jnp.concatenate([inputs, action], axis=-1))[:, 0]

    def update(
        self,
        state: State,
        batch: Batch,
        reward_range: Float[Array, "2"],
        key: Array,
        hold_actor: bool = False,
    ) -> tuple[State, Progress]:
        """Make every update in `batch`, whose observations are already the networks' inputs."""
        delay = self.settings.actor_delay
        state, unit = self._rescaled(state, reward_range)
        value_range = reward_range / (unit * (1 - self.discount))
        batch = batch._replace(reward=batch.reward / unit)
        noise = jax.random.normal(key, (*batch.reward.shape, batch.action.shape[-1]))

        def cycle(state: State, rows: tuple[Batch, Array]) -> tuple[State, Any]:
            errors = []
            for index in range(delay):
                one, its_noise = jax.tree.map(lambda array: array[index], rows)  # noqa: B023
                before = state
                state, q, error, priority = self._update_critics(state, one, its_noise, value_range)
                errors.append(priority)
            # The actor climbs the critic as it was one update ago. So the two can be computed
            # side by side, and the Q-filter gets the demonstrated actions' values for nothing.
            margin = self.settings.q_filter_margin * error
            moved, passed = self._update_actor(state, before.critics[0], one, q + margin)
            state = self._update_targets(state if hold_actor else moved)
            return state, (jnp.stack(errors), q.mean() * unit, error * unit, passed)

        cycles = jax.tree.map(
            lambda array: array.reshape(-1, delay, *array.shape[1:]), (batch, noise)
        )
        state, (errors, *series) = jax.lax.scan(cycle, state, cycles)
        statistics = dict(zip(self.statistics, map(jnp.mean, series), strict=False))
        acting = state.target_actor if self.settings.average_policy else state.actor
        return state, Progress(acting, errors.reshape(batch.is_demo.shape), statistics)

    def _update_critics(
        self, state: State, batch: Batch, noise: Array, value_range: Float[Array, "2"]
    ) -> tuple[State, Float[Array, " batch"], Float[Array, ""], Float[Array, " batch"]]:
        """Also gives the first critic's values, the mean error, and each row's priority."""
        target = batch.reward + batch.discount * self._next_value(state, batch, noise, value_range)

        def loss(critics: tuple[Mlp, ...]) -> tuple[Array, tuple[Array, Array]]:
            inputs = jnp.concatenate([batch.observation, batch.action], axis=-1)
            outputs = jnp.stack([self._forward(critic, inputs) for critic in critics])
            total, error = losses.temporal_difference(outputs[..., 0], target, batch.weight)
            if weight := self.settings.dynamics_weight:
                later = batch.next_observation[0]
                total += weight * losses.dynamics(outputs[..., 1:], batch.observation, later)
            return total + losses.l2(critics, self.settings.critic_l2), (outputs[0, :, 0], error)

        gradient, (q, error) = jax.grad(loss, has_aux=True)(state.critics)
        change, optimiser = self._critic_adam.update(
            gradient, state.critic_optimiser, state.critics
        )
        critics = optax.apply_updates(state.critics, change)
        priority = self._priority(state.critics[0], batch, error)
        state = state._replace(critics=critics, critic_optimiser=optimiser)
        return state, q, jnp.abs(error).mean(), priority

    def _next_value(
        self, state: State, batch: Batch, noise: Array, value_range: Float[Array, "2"]
    ) -> Float[Array, "targets batch"]:
        inputs = batch.next_observation.reshape(-1, batch.next_observation.shape[-1])
        action = self.act(state.target_actor, inputs)
        if self.settings.smoothing:
            action = losses.smoothed(action, noise.reshape(action.shape), self.settings.smoothing)
        values = jnp.stack([self.value(critic, inputs, action) for critic in state.target_critics])
        value = values.min(0) if self.settings.combine_critics == "min" else values.mean(0)
        if self.settings.clip_targets:
            value = jnp.clip(value, value_range[0], value_range[1])
        return value.reshape(batch.reward.shape)

    def _priority(
        self, critic: Mlp, batch: Batch, error: Float[Array, "critics targets batch"]
    ) -> Float[Array, " batch"]:
        priority = (error**2 if self.settings.squared_priority else abs(error)).mean(0).sum(0)
        if self.settings.action_gradient_priority:
            slope = jax.grad(lambda a: self.value(critic, batch.observation, a).sum())(batch.action)
            priority += self.settings.action_gradient_priority * jnp.sum(slope**2, axis=-1)
        return priority

    def _update_actor(
        self, state: State, critic: Mlp, batch: Batch, q_demo: Float[Array, " batch"]
    ) -> tuple[State, Float[Array, ""]]:
        """Also gives the share of demonstration rows that were copied."""
        settings = self.settings

        def loss(actor: Mlp) -> tuple[Array, Array]:
            raw = self._forward(actor, batch.observation)
            action = jnp.tanh(raw)
            q = self.value(critic, batch.observation, action)
            copied = batch.is_exemplary
            if settings.q_filter:
                copied = losses.q_filter(q, q_demo, batch.is_demo)
            terms = (
                settings.action_penalty * jnp.mean(action**2),
                settings.saturation_penalty * jnp.mean(raw**2),
                settings.cloning_weight
                * losses.cloning(action, batch.action, copied, batch.is_demo),
                settings.inertia * losses.inertia(action, batch.action, ~batch.is_demo),
                losses.l2(actor, settings.actor_l2),
            )
            return -q.mean() + sum(terms, 0.0), copied.sum() / jnp.maximum(batch.is_demo.sum(), 1)

        gradient, passed = jax.grad(loss, has_aux=True)(state.actor)
        change, optimiser = self._actor_adam.update(gradient, state.actor_optimiser, state.actor)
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

        def rescale(critics: tuple[Mlp, ...]) -> tuple[Mlp, ...]:
            return tuple(
                (*layers, jax.tree.map(lambda leaf: leaf.at[..., 0].multiply(ratio), last))
                for *layers, last in critics
            )

        state = state._replace(
            critics=rescale(state.critics),
            target_critics=rescale(state.target_critics),
            value_unit=unit,
        )
        return state, jnp.where(unit > 0, unit, 1)

    def _forward(self, layers: Mlp, inputs: Array) -> Array:
        product = PRODUCTS[self.networks.precision]
        return mlp.forward(layers, inputs, self.networks.layer_norm, product)

    @property
    def _actor_adam(self) -> optax.GradientTransformation:
        return optax.adamw(self.settings.actor_rate, weight_decay=self.settings.weight_decay)

    @property
    def _critic_adam(self) -> optax.GradientTransformation:
        return optax.adamw(self.settings.critic_rate, weight_decay=self.settings.weight_decay)
