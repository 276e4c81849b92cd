"""Either learner as the training loop uses it: raw rows in, policies out."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from secondhand.agents.actor_critic import ActorCritic
from secondhand.agents.dqn import Dqn
from secondhand.agents.settings import CONVOLUTIONS, DqnSettings, NetworkSettings, ValueSettings
from secondhand.agents.values import Progress
from secondhand.batch import Batch
from secondhand.nets import conv, mlp
from secondhand.nets.compiling import compiled
from secondhand.nets.encoding import Encoding
from secondhand.nets.inputs import Moments, Normaliser
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.spaces import Choices

# How many rows a trained first policy's input statistics count for. Many, because they are those
# of the states that matter, and early flailing would stretch them until centimetres vanish.
STARTER_ROWS = 5_000_000
PROBES = 128

Agent = ActorCritic | Dqn


def agent_for(networks: NetworkSettings, settings: ValueSettings, discount: float) -> Agent:
    kind: Any = Dqn if isinstance(settings, DqnSettings) else ActorCritic
    return kind(networks, settings, discount)


def untrained_policy(
    networks: NetworkSettings, interface: Interface, rng: np.random.Generator
) -> Policy:
    encoding = Encoding.of(interface.layout, interface.history, networks.goal_offset)
    normaliser = encoding.normaliser()
    inputs = encoding(np.zeros(encoding.history * encoding.width, np.float32), normaliser)
    stack = CONVOLUTIONS[networks.convolutions]
    encoders = [conv.init(rng, image.raw.shape, stack) for image in inputs.images]
    width = len(inputs.vector) + sum(outputs for _, outputs in encoders)
    actions = interface.bounds
    outputs = actions.count if isinstance(actions, Choices) else actions.size
    output_scale = 0.1 if networks.layer_norm else 1.0  # normalised layers are not small at first
    return Policy(
        interface,
        normaliser,
        mlp.init(rng, [width, *networks.hidden, outputs], output_scale),
        networks.layer_norm,
        networks.goal_offset,
        tuple(encoder for encoder, _ in encoders),
    )


class LearnerState(NamedTuple):
    networks: Any
    moments: Moments
    progress: Progress
    """Of the latest burst, which may still be running."""
    probes: np.ndarray | None
    """For DQN, rows of the first burst: their mean value is a smoother sign than the score."""


@dataclass(frozen=True)
class Learner:
    agent: Any
    first: Policy
    seed: int

    def init(self, rng: np.random.Generator, first_is_trained: bool) -> LearnerState:
        mean, scale, _ = self.first.normaliser
        rows = STARTER_ROWS if self.first.normaliser.is_fitted else 0
        moments = Moments(*(np.asarray(part, np.float64) for part in (rows, mean, scale**2)))
        statistics = dict.fromkeys(self.agent.statistics, np.array(np.nan, np.float32))
        networks, acting = self.agent.start(rng, self.first, first_is_trained)
        progress = Progress(acting, np.zeros((0, 0), np.float32), statistics)
        probes = np.zeros(0) if isinstance(self.agent, Dqn) else None
        return LearnerState(networks, moments, progress, probes)

    def update(
        self,
        state: LearnerState,
        batch: Batch,
        reward_range: np.ndarray,
        counter: int,
        hold_actor: bool = False,
    ) -> LearnerState:
        """Start a burst of updates and return at once. `state.networks` is used up."""
        moments, probes, encoding = state.moments, state.probes, self.first.encoding
        if self.agent.networks.normalise_inputs and not hold_actor:
            # From sampled rows, so that the statistics see relabelled goals too.
            moments = moments.including(encoding.latest(batch.observation[0]))
        if probes is not None and not probes.size:
            probes = np.concatenate(batch.observation[:PROBES])[:PROBES].copy()
        key = np.array([self.seed % 2**32, counter], np.uint32)
        networks, progress = _burst(
            (self.agent, encoding, hold_actor),
            state.networks,
            batch,
            encoding.normaliser(moments),
            reward_range,
            key,
        )
        return LearnerState(networks, moments, progress, probes)

    def policy(self, state: LearnerState) -> Policy:
        """Waits for the state's burst to finish."""
        policy = replace(self.first, normaliser=self.first.encoding.normaliser(state.moments))
        return self.agent.with_weights(policy, jax.tree.map(np.array, state.progress.actor))

    def values(self, state: LearnerState, rows: np.ndarray) -> np.ndarray:
        """The return that the learner expects of its policy, in the rewards that it learns from."""
        return self.agent.values(state.networks, self.policy(state), rows)

    def statistics(self, state: LearnerState) -> dict[str, float]:
        statistics = {name: float(value) for name, value in state.progress.statistics.items()}
        if state.probes is not None:
            statistics["mean_max_q"] = float(self.values(state, state.probes).mean())
        return statistics


@compiled
def _burst(
    config: Any, state: Any, batch: Batch, normaliser: Normaliser, reward_range: Any, key: Any
) -> tuple[Any, Progress]:
    agent, encoding, hold_actor = config
    key = jax.random.wrap_key_data(key, impl="threefry2x32")
    return agent.learn(
        state, batch, lambda rows: encoding(rows, normaliser), reward_range, key, hold_actor
    )
