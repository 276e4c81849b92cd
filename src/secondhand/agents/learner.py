"""The actor-critic as the training loop uses it: raw rows in, policies out."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from secondhand.agents.actor_critic import ActorCritic, Progress, State
from secondhand.agents.compiling import compiled
from secondhand.agents.settings import NetworkSettings
from secondhand.batch import Batch
from secondhand.nets import mlp
from secondhand.nets.inputs import Moments, Normaliser, features
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy

# How many rows a trained first policy's input statistics count for. Many, because they are those
# of the states that matter, and early flailing would stretch them until centimetres vanish.
STARTER_ROWS = 5_000_000


def untrained_policy(
    networks: NetworkSettings, interface: Interface, rng: np.random.Generator
) -> Policy:
    goal = interface.layout.goal_columns if networks.goal_offset else None
    width = len(features(np.zeros(interface.layout.width), goal))
    output_scale = 0.1 if networks.layer_norm else 1.0  # normalised layers are not small at first
    layers = mlp.init(rng, [width, *networks.hidden, interface.bounds.size], output_scale)
    normaliser = Moments.empty(width).normaliser()
    return Policy(interface, normaliser, layers, networks.layer_norm, networks.goal_offset)


class LearnerState(NamedTuple):
    networks: State
    moments: Moments
    progress: Progress
    """Of the latest burst, which may still be running."""


@dataclass(frozen=True)
class Learner:
    agent: ActorCritic
    first: Policy
    seed: int

    def init(self, rng: np.random.Generator) -> LearnerState:
        mean, scale, _ = self.first.normaliser
        rows = STARTER_ROWS if self.first.normaliser.is_fitted else 0
        moments = Moments(*(np.asarray(part, np.float64) for part in (rows, mean, scale**2)))
        statistics = dict.fromkeys(self.agent.statistics, np.array(np.nan, np.float32))
        progress = Progress(self.first.layers, np.zeros((0, 0), np.float32), statistics)
        return LearnerState(self.agent.init(rng, self.first.layers), moments, progress)

    def update(
        self,
        state: LearnerState,
        batch: Batch,
        reward_range: np.ndarray,
        counter: int,
        hold_actor: bool = False,
    ) -> LearnerState:
        """Start a burst of updates and return at once. `state.networks` is used up."""
        moments, goal = state.moments, self.first.goal_columns
        if self.agent.networks.normalise_inputs and not hold_actor:
            # From sampled rows, so that the statistics see relabelled goals too.
            moments = moments.including(features(batch.observation[0], goal))
        config = (self.agent, goal and tuple((s.start, s.stop) for s in goal), hold_actor)
        key = np.array([self.seed % 2**32, counter], np.uint32)
        networks, progress = _burst(
            config, state.networks, batch, moments.normaliser(), reward_range, key
        )
        return LearnerState(networks, moments, progress)

    def policy(self, state: LearnerState) -> Policy:
        """Waits for the state's burst to finish."""
        layers = jax.tree.map(np.array, state.progress.actor)
        return replace(self.first, layers=layers, normaliser=state.moments.normaliser())

    def values(self, state: LearnerState, rows: np.ndarray) -> np.ndarray:
        """The return that the first critic expects of the policy, in the task's rewards."""
        policy = self.policy(state)
        critic = jax.tree.map(np.array, state.networks.critics[0])
        inputs = np.concatenate([policy.inputs(rows), policy.unit_action(rows)], axis=-1)
        unit = float(state.networks.value_unit)
        return unit * mlp.forward(critic, inputs, policy.layer_norm)[:, 0]


@compiled
def _burst(
    config: Any, state: State, batch: Batch, normaliser: Normaliser, reward_range: Any, key: Any
) -> tuple[State, Progress]:
    agent, goal, hold_actor = config  # slices cannot be hashed before Python 3.12
    goal = goal and tuple(slice(*ends) for ends in goal)
    batch = batch._replace(
        observation=normaliser(features(batch.observation, goal)),
        next_observation=normaliser(features(batch.next_observation, goal)),
    )
    key = jax.random.wrap_key_data(key, impl="threefry2x32")
    return agent.update(state, batch, reward_range, key, hold_actor)
