"""The steps that follow each sampled row, and the n-step returns that they make."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from secondhand.replay.store import Ending, Store
from secondhand.returns import backup


class Window(NamedTuple):
    """Up to n steps from each row. Past an episode's last step, that step is repeated."""

    steps_left: Int[np.ndarray, " rows"]
    next_slots: Int[np.ndarray, "n rows"]
    reward: Float[np.ndarray, "n rows"]
    ending: Int[np.ndarray, "n rows"]


class Target(NamedTuple):
    """`reward + discount * V(the observation in slot)`."""

    reward: Float[np.ndarray, " rows"]
    discount: Float[np.ndarray, " rows"]
    slot: Int[np.ndarray, " rows"]


def window(store: Store, lanes: np.ndarray, ids: np.ndarray, n: int) -> Window:
    steps_left = store.steps_left(lanes, ids)
    ahead = np.minimum(np.arange(n + 1)[:, None], steps_left)
    slots = store.slots(lanes, ids + ahead)
    return Window(steps_left, slots[1:], store.reward[slots[:-1]], store.ending[slots[:-1]])


def target(steps: Window, n: int, discount: float) -> Target:
    """The return over the first n steps, cut where the task ends or the episode runs out."""
    kept = _discounts(steps.ending[:n], discount)
    reward, weight, slot = steps.reward[n - 1], kept[n - 1], steps.next_slots[n - 1]
    for k in reversed(range(n - 1)):
        follows: Bool[np.ndarray, " rows"] = steps.steps_left > k + 1
        # A return is linear in the final value, so back up its two coefficients.
        reward = backup(steps.reward[k], kept[k], 0, follows, reward, 0)
        weight = backup(0, kept[k], ~follows, follows, weight, 0)
    return Target(reward, weight, slot)


def single_steps(steps: Window, discount: float) -> Target:
    """Each of the n steps as a target of its own."""
    return Target(steps.reward, _discounts(steps.ending, discount), steps.next_slots)


def next_actions(store: Store, steps: Window) -> Float[np.ndarray, "n rows act"]:
    """What was done after each step; zeros at the window's last."""
    n = len(steps.reward)
    follows = np.minimum(steps.steps_left, n) > np.arange(1, n + 1)[:, None]
    return np.where(follows[..., None], store.action[steps.next_slots], 0)


def _discounts(ending: np.ndarray, discount: float) -> np.ndarray:
    return np.where(ending == Ending.NONE, np.float32(discount), np.float32(0))
