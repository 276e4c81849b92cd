"""Choosing an action, and the learner's one step."""

import numpy as np

from secondhand.tabular.backward import look_backward
from secondhand.tabular.compiling import part
from secondhand.tabular.estimates import column, place, survey, value
from secondhand.tabular.forward import look_forward
from secondhand.tabular.memory import BETWEEN_EPISODES, Memory, View


@part
def uniform(memory: Memory) -> float:
    """SplitMix64: the next number in [0, 1) is a hash of a counter, so a resumed run repeats."""
    memory.now.random += 1
    bits = np.uint64(memory.now.random) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@part
def upcoming(memory: Memory) -> int:
    """Where in the rings to describe the next state, before `advance`."""
    return place(memory, memory.now.time + 1)


@part
def choose(memory: Memory, at: int) -> None:
    """Follow the given or the greedy policy, except for a share ε. Ties are broken at random."""
    method, step, actions = memory.method, memory.steps[at], memory.policy.shape[1]
    epsilon = method.epsilon
    if method.explore_visits < np.inf:
        epsilon /= 1 + _visits(memory, at, 0, memory.visits.shape[1]) / method.explore_visits
    best, ties = 0.0, 1
    if not method.has_policy:
        best, ties, _, _ = survey(memory, at)
    left = uniform(memory)
    step.action, step.behaviour, step.epsilon = 0, 1.0, epsilon
    for action in range(actions):
        if method.has_policy:
            chance = memory.policy[at, action]
        else:
            chance = (value(memory, at, action) == best) / ties
        chance += epsilon * (1 / actions - chance)
        if chance > 0 and left >= 0:
            step.action, step.behaviour = action, chance
        left -= chance


@part
def advance(memory: Memory, reward: float, terminated: bool, truncated: bool) -> None:
    """Arrive in the `upcoming` state, whose action is settled, and learn from the step there."""
    now = memory.now
    now.time += 1
    if now.time == 0:
        now.episodes += 1
        return
    now.steps += 1
    now.largest_reward = max(now.largest_reward, abs(reward))
    at, is_last = place(memory, now.time - 1), terminated or truncated
    memory.steps[at].reward = reward
    _count_visit(memory, at)
    if memory.method.timing == View.BACKWARD:
        look_backward(memory, terminated, is_last)
    else:
        look_forward(memory, terminated, is_last)
    if is_last:
        now.time = BETWEEN_EPISODES


@part
def _count_visit(memory: Memory, at: int) -> None:
    """And settle the step size that this visit's update will have."""
    method, step, own = memory.method, memory.steps[at], column(memory, at)
    tilings = memory.features.shape[1]
    step.rate = method.step_size / tilings
    if method.settle_visits < np.inf:
        step.rate /= 1 + _visits(memory, at, own, own + 1) / method.settle_visits
    if method.state_values and method.off_policy:  # unlike Q, V depends on the first action too
        step.rate *= memory.policy[at, step.action] / step.behaviour
    for tiling in range(tilings):
        memory.visits[memory.features[at, tiling], own] += 1


@part
def _visits(memory: Memory, at: int, first: int, end: int) -> float:
    """To these actions in this state, averaged over its tiles."""
    total, tilings = 0, memory.features.shape[1]
    for tiling in range(tilings):
        for action in range(first, end):
            total += memory.visits[memory.features[at, tiling], action]
    return total / tilings
