"""Either learner as the training loop uses it: raw rows in, policies out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from secondhand.agents import kernels
from secondhand.agents.actor_critic import ActorCritic
from secondhand.agents.dqn import Dqn
from secondhand.agents.settings import DqnSettings, NetworkSettings, ValueSettings
from secondhand.agents.values import Progress, starting_moments, typed_key
from secondhand.agents.views import Eyes, View
from secondhand.batch import Batch
from secondhand.nets.compiling import compiled
from secondhand.nets.encoding import Encoding
from secondhand.nets.inputs import Moments, Normaliser
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.spaces import Choices, Layout

PROBES = 128

Agent = ActorCritic | Dqn


def agent_for(networks: NetworkSettings, settings: ValueSettings, discount: float) -> Agent:
    kind: Any = Dqn if isinstance(settings, DqnSettings) else ActorCritic
    return kind(networks, settings, discount)


def untrained_policy(
    networks: NetworkSettings, interface: Interface, rng: np.random.Generator
) -> Policy:
    encoding = Encoding.of(interface.layout, interface.history, networks.goal_offset)
    actions = interface.bounds
    outputs = actions.count if isinstance(actions, Choices) else actions.size
    scale = 0.1 if networks.layer_norm else 1.0  # normalised layers are not small at first
    encoders, layers, _ = kernels.untrained(networks, encoding.example(), outputs, scale, rng)
    shape = networks.layer_norm, networks.goal_offset
    return Policy(interface, encoding.normaliser(), layers, *shape, encoders)


class LearnerState(NamedTuple):
    networks: Any
    moments: Moments
    progress: Progress
    """Of the latest burst, which may still be running."""
    probes: np.ndarray | None
    """For DQN, rows of the first burst: their mean value is a smoother sign than the score."""
    critic_moments: Moments | None
    """If the critics see other keys than the actor."""


@dataclass(frozen=True)
class Learner:
    agent: Any
    """An `Agent`. Each takes its own kind of state, which is never looked into here."""
    first: Policy
    observed: Layout
    """All that the task shows."""
    known: Layout
    """What the critics see of that."""

    def init(self, rng: np.random.Generator, first_is_trained: bool) -> LearnerState:
        actor, critic = self._views
        statistics = dict.fromkeys(self.agent.statistics, np.array(np.nan, np.float32))
        example = critic.encoding.example()
        networks, acting = self.agent.start(rng, self.first, first_is_trained, example)
        return LearnerState(
            networks,
            starting_moments(self.first.normaliser),
            Progress(acting, np.zeros((0, 0), np.float32), statistics),
            np.zeros(0) if isinstance(self.agent, Dqn) else None,
            None if critic == actor else starting_moments(critic.encoding.normaliser()),
        )

    def update(
        self,
        state: LearnerState,
        batch: Batch,
        reward_range: np.ndarray,
        key: np.ndarray,
        hold_actor: bool = False,
    ) -> LearnerState:
        """Start a burst of updates and return at once. `state.networks` is used up."""
        (actor, critic), observed = self._views, (batch.observation, batch.frames)
        if self.agent.networks.normalise_inputs and not hold_actor:
            state = state._replace(moments=actor.including(state.moments, *observed))
        if self.agent.networks.normalise_inputs and state.critic_moments:
            state = state._replace(critic_moments=critic.including(state.critic_moments, *observed))
        if state.probes is not None and not state.probes.size:
            opening = jax.tree.map(lambda each: np.concatenate(each[:PROBES])[:PROBES], observed)
            state = state._replace(probes=actor.rows(*opening).copy())
        config, normalisers = (self.agent, self._views, hold_actor), self._normalisers(state)
        networks, progress = _burst(config, state.networks, batch, normalisers, reward_range, key)
        return state._replace(networks=networks, progress=progress)

    def policy(self, state: LearnerState) -> Policy:
        """Waits for the state's burst to finish."""
        policy = replace(self.first, normaliser=self.first.encoding.normaliser(state.moments))
        return policy.with_network(jax.tree.map(np.array, state.progress.actor))

    def values(self, state: LearnerState, rows: np.ndarray) -> np.ndarray:
        """The return that the learner expects of its policy, in the rewards that it learns from."""
        narrowed, critic = self.observed.narrowed, self._views[1]
        known = critic.encoding(narrowed(rows, self.known), self._normalisers(state)[1])
        seen = narrowed(rows, self.first.interface.layout)
        return self.agent.values(state.networks, self.policy(state), seen, known)

    def statistics(self, state: LearnerState) -> dict[str, float]:
        statistics = {name: float(value) for name, value in state.progress.statistics.items()}
        if state.probes is not None:
            statistics["mean_max_q"] = float(self.policy(state).outputs(state.probes).max(1).mean())
        return statistics

    @cached_property
    def _views(self) -> tuple[View, View]:
        """The actor's, and the critics'."""
        known = Encoding.of(self.known, self.first.interface.history, self.first.goal_offset)
        return View.of(self.first.encoding, self.observed), View.of(known, self.observed)

    def _normalisers(self, state: LearnerState) -> tuple[Normaliser, Normaliser]:
        seen = self.first.encoding.normaliser(state.moments)
        if state.critic_moments is None:
            return seen, seen
        return seen, self._views[1].encoding.normaliser(state.critic_moments)


@compiled
def _burst(
    config: Any, state: Any, batch: Batch, normalisers: Any, reward_range: Any, key: Any
) -> tuple[Any, Progress]:
    agent, (actor, critic), hold_actor = config
    see = actor.encoder(normalisers[0])
    eyes = Eyes(see, see if critic == actor else critic.encoder(normalisers[1]))
    return agent.learn(state, batch, eyes, reward_range, typed_key(key), hold_actor)
