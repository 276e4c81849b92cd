"""Bit flipping (Andrychowicz et al. 2017): a goal that random play never meets."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from secondhand.settings import whole_number
from secondhand.spaces import ACHIEVED, DESIRED


def bit_flip(bits: int = 15) -> gymnasium.Env:
    """An episode has as many steps as there are bits."""
    bits = whole_number("bits", bits, 1)
    return TimeLimit(BitFlip(bits), bits)


class BitFlip(gymnasium.Env):
    """Action i flips bit i. A step costs 1 unless it makes the bits match, which ends the task."""

    def __init__(self, bits: int) -> None:
        self.action_space = spaces.Discrete(bits)
        self.observation_space = spaces.Dict(
            {key: spaces.MultiBinary(bits) for key in (ACHIEVED, DESIRED)}
        )
        self._bits, self._goal = np.zeros((2, bits), np.int8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        shape = 2, len(self._bits)
        while True:
            self._bits, self._goal = self.np_random.integers(2, size=shape, dtype=np.int8)
            if (self._bits != self._goal).any():
                return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        self._bits[action] ^= 1
        solved = bool(self.compute_terminated(self._bits, self._goal, {}))
        return self._observation(), solved - 1.0, solved, False, {"is_success": solved}

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> Any:
        return self.compute_terminated(achieved, desired, info) - 1.0

    def compute_terminated(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> Any:
        return (achieved == desired).all(axis=-1)

    def _observation(self) -> dict[str, np.ndarray]:
        return {ACHIEVED: self._bits.copy(), DESIRED: self._goal.copy()}
