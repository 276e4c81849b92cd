"""Departing from the policy on purpose. What is drawn depends only on the seed and the step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import erf

from secondhand.seeds import Stream, generator
from secondhand.settings import Settings, setting
from secondhand.spaces import ActionBounds, Actions, Choices

NOISE_LEVELS = (0.08, 0.45, 1.0)  # a delicate skill survives the first; the last finds new ones
BLOCK = 256  # steps whose random numbers are drawn at once


@dataclass(frozen=True, kw_only=True)
class NoiseSettings(Settings):
    noise: float = setting(0.1, "Its standard deviation, on actions in [-1, 1]")
    vary_noise: bool = setting(False, "Take turns at faint, mild and full noise, by episode")
    noise_memory: float = setting(0.0, "Its correlation from step to step", high=0.999)
    random_actions: float = setting(0.0, "Share of actions drawn uniformly instead", high=1)


@dataclass(frozen=True, kw_only=True)
class EpsilonSettings(Settings):
    first_epsilon: float = setting(1.0, "Share of random actions at the start", high=1)
    final_epsilon: float = setting(0.1, "The share that it falls to", high=1)
    epsilon_steps: int = setting(1_000_000, "The step at which it gets there", low=1)
    test_epsilon: float = setting(0.0, "The share when a policy is scored", high=1)


class Noise:
    def __init__(self, settings: NoiseSettings, bounds: ActionBounds, seed: int) -> None:
        self._settings, self._bounds, self._seed = settings, bounds, seed
        self.noise = np.zeros(bounds.size)  # unit variance
        self._block: tuple[int, np.ndarray, np.ndarray] | None = None

    def __call__(self, intended: np.ndarray | None, step: int, episode: int) -> np.ndarray:
        """The action as replay keeps it; wholly random if none is `intended`."""
        block, within = divmod(step, BLOCK)
        if self._block is None or self._block[0] != block:
            rng = generator(self._seed, Stream.EXPLORATION, block)
            normal = rng.standard_normal((BLOCK, self._bounds.size))
            self._block = block, normal, rng.random(BLOCK) < self._settings.random_actions
        _, normal, at_random = self._block
        memory = self._settings.noise_memory
        self.noise = memory * self.noise + (1 - memory**2) ** 0.5 * normal[within]
        if intended is None or at_random[within]:
            action = erf(self.noise / 2**0.5)  # uniform, and as correlated as the noise
        else:
            level = NOISE_LEVELS[episode % 3] if self._settings.vary_noise else 1
            action = (intended + level * self._settings.noise * self.noise).clip(-1, 1)
        return action.astype(np.float32)

    def to_task(self, action: np.ndarray) -> np.ndarray:
        return self._bounds.to_task(action)


class EpsilonGreedy:
    def __init__(self, settings: EpsilonSettings, choices: Choices, seed: int) -> None:
        self._settings, self._choices, self._seed = settings, choices, seed
        self.noise = np.zeros(0)
        self._block: tuple[int, list[list[float]]] = -1, []

    def __call__(self, intended: Any, step: int, episode: int = 0) -> tuple[int, float]:
        """The choice, and the probability that it had."""
        settings, count = self._settings, self._choices.count
        block, within = divmod(step, BLOCK)
        if self._block[0] != block:
            rng = generator(self._seed, Stream.EXPLORATION, block)
            self._block = block, rng.random((BLOCK, 2)).tolist()
        whether, which = self._block[1][within]
        if intended is None:
            return int(which * count), 1 / count
        left = max(1 - step / settings.epsilon_steps, 0)
        epsilon = left * settings.first_epsilon + (1 - left) * settings.final_epsilon
        choice = int(which * count if whether < epsilon else intended)
        return choice, epsilon / count + (1 - epsilon) * (choice == int(intended))

    def to_task(self, action: Any) -> int:
        return self._choices.to_task(int(action[0]))


def explorer_for(settings: Any, actions: Actions, seed: int) -> Noise | EpsilonGreedy:
    if isinstance(actions, Choices):
        return EpsilonGreedy(settings, actions, seed)
    return Noise(settings, actions, seed)
