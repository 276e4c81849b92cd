"""The three ways in which steps reach a learner: one by one, recorded, or drawn from a table."""

from typing import TYPE_CHECKING

import numpy as np

from secondhand.tabular.acting import advance, choose, uniform, upcoming
from secondhand.tabular.compiling import entry, part
from secondhand.tabular.estimates import place
from secondhand.tabular.memory import BETWEEN_EPISODES, Memory

if TYPE_CHECKING:
    from secondhand.tabular.model import Model
    from secondhand.tabular.recorded import Recorded


@entry
def respond(
    memory: Memory,
    axes: np.ndarray,
    row: np.ndarray,
    reward: float,
    terminated: bool,
    truncated: bool,
) -> int:
    """Learn from the step that led to `row`, if there was one, and choose the next action."""
    at = upcoming(memory)
    _encode(memory, at, axes, row)
    choose(memory, at)
    advance(memory, reward, terminated, truncated)
    return memory.steps[at].action


@entry
def follow(memory: Memory, data: "Recorded", order: np.ndarray) -> None:
    for index in range(len(order)):
        episode = order[index]
        first, last = data.starts[episode], data.starts[episode + 1] - 1
        for row in range(first, last + 1):
            at = upcoming(memory)
            for tiling in range(data.features.shape[1]):
                memory.features[at, tiling] = data.features[row, tiling]
            _copy_policy(memory, at, data.policy, row)
            step = memory.steps[at]
            step.action, step.behaviour, step.epsilon = data.actions[row], data.behaviour[row], 0.0
            is_last = row == last
            advance(memory, data.rewards[row], is_last and data.terminated[episode], is_last)


@entry
def simulate(memory: Memory, model: "Model", policy: np.ndarray, until: int, pause: int) -> None:
    """Go on to step `until`, or to the first end of an episode from step `pause` on."""
    now = memory.now
    while now.steps < until and (now.steps < pause or now.time != BETWEEN_EPISODES):
        if now.time == BETWEEN_EPISODES:
            state, reward, terminated = _start(memory, model), 0.0, False
        else:
            here = place(memory, now.time)
            outcome = _outcome(memory, model, memory.features[here, 0], memory.steps[here].action)
            state, reward = model.next_states[outcome], model.rewards[outcome]
            terminated = model.terminal[outcome]
        at = upcoming(memory)
        memory.features[at, 0] = state
        _copy_policy(memory, at, policy, state)
        choose(memory, at)
        advance(memory, reward, terminated, now.time + 1 == model.time_limit)


@entry
def rehearse(memory: Memory, model: "Model", actions: np.ndarray, episodes: int) -> float:
    """The mean return of taking `actions[state]`. Nothing is learned."""
    total = 0.0
    for _ in range(episodes):
        state = _start(memory, model)
        for _ in range(model.time_limit):
            outcome = _outcome(memory, model, state, actions[state])
            total += model.rewards[outcome]
            if model.terminal[outcome]:
                break
            state = model.next_states[outcome]
    return total / episodes


@part
def _encode(memory: Memory, at: int, axes: np.ndarray, row: np.ndarray) -> None:
    """`Coding.__call__` for one row, which in NumPy would take longer than the rest of a step."""
    tilings = memory.features.shape[1]
    block = len(memory.weights) // tilings
    for tiling in range(tilings):
        index = 0
        for axis in range(len(row)):
            fine = int(min(max((row[axis] - axes[0, axis]) * axes[1, axis], 0.0), axes[2, axis]))
            width = int(axes[3, axis])
            index += (fine + tiling * (2 * axis + 1) % width) // width * int(axes[4, axis])
        memory.features[at, tiling] = tiling * block + index % block


@part
def _copy_policy(memory: Memory, at: int, policy: np.ndarray, row: int) -> None:
    for action in range(policy.shape[1]):
        memory.policy[at, action] = policy[row, action]


@part
def _start(memory: Memory, model: "Model") -> int:
    low, high, drawn = 0, len(model.starts) - 1, uniform(memory)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if drawn < model.starts[middle] else (middle + 1, high)
    return low


@part
def _outcome(memory: Memory, model: "Model", state: int, action: int) -> int:
    pair = state * model.actions + action
    outcome, left = model.firsts[pair], uniform(memory)
    while left >= model.chances[outcome] and outcome + 1 < model.firsts[pair + 1]:
        left -= model.chances[outcome]
        outcome += 1
    return outcome
