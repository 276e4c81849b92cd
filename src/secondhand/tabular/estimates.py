"""What the weights say of a remembered step. `at` is that step's place in the rings."""

import math

from secondhand.returns import Return, coefficients
from secondhand.tabular.compiling import part
from secondhand.tabular.memory import UNKNOWN, Memory


@part
def place(memory: Memory, time: int) -> int:
    return time & (len(memory.steps) - 1)


@part
def column(memory: Memory, at: int) -> int:
    return 0 if memory.method.state_values else memory.steps[at].action


@part
def value(memory: Memory, at: int, action: int) -> float:
    total = 0.0
    for tiling in range(memory.features.shape[1]):
        total += memory.weights[memory.features[at, tiling], action]
    return total


@part
def nudge(memory: Memory, at: int, change: float) -> None:
    """Add `change` to each weight behind this step's estimate."""
    for tiling in range(memory.features.shape[1]):
        memory.weights[memory.features[at, tiling], column(memory, at)] += change


@part
def survey(memory: Memory, at: int) -> tuple[float, int, float, float]:
    """Over the actions: the best value, how many tie for it, the mean, and the given policy's."""
    actions = memory.weights.shape[1]
    best, ties, total, expected = -math.inf, 0, 0.0, 0.0
    for action in range(actions):
        each = value(memory, at, action)
        ties = 1 if each > best else ties + (each == best)
        best = each if each > best else best
        total += each
        expected += memory.policy[at, action] * each
    return best, ties, total / actions, expected


@part
def appraise(memory: Memory, at: int) -> tuple[float, float, float, float]:
    """The taken, expected and best value, and the target policy's probability of the action."""
    method, step = memory.method, memory.steps[at]
    is_known = step.action != UNKNOWN
    target = memory.policy[at, step.action] if is_known else 1.0
    taken = value(memory, at, column(memory, at)) if is_known or method.state_values else 0.0
    if method.state_values or (is_known and method.kind == Return.SARSA and not method.off_policy):
        return taken, taken, taken, target
    best, ties, mean, expected = survey(memory, at)
    if not method.has_policy:
        epsilon = 0.0 if method.off_policy else step.epsilon
        expected = best + epsilon * (mean - best)
        target = (1 - epsilon) * (taken == best) / ties + epsilon / memory.weights.shape[1]
    return (taken, expected, best, target) if is_known else (expected, expected, best, 1.0)


@part
def outlook(memory: Memory, at: int, decay: float) -> tuple[float, float, float, float]:
    """(v', c', q') for the step that led here, and the importance ratio of the action here."""
    method, behaviour = memory.method, memory.steps[at].behaviour
    taken, expected, best, target = appraise(memory, at)
    ahead, carry, action_value = coefficients(
        method.kind, decay, method.sigma, taken, expected, best, target, behaviour
    )
    return ahead, carry, action_value, target / behaviour
