"""Forward views: a step is updated towards a return that `returns.backup` folds up."""

from secondhand.returns import Return, backup
from secondhand.tabular.compiling import part
from secondhand.tabular.estimates import column, nudge, outlook, place, value
from secondhand.tabular.memory import Memory, View


@part
def look_forward(memory: Memory, terminated: bool, is_last: bool) -> None:
    """Update the step whose window has just filled, or at the episode's end all that wait."""
    method, now = memory.method, memory.now.time
    first = max(now - method.window, 0)
    end = now if is_last else now - method.window + 1
    while first < end:
        weight = _fold(memory, first, now, terminated)
        # An n-step return is worked out afresh for each step. λ-returns all come from one pass.
        until = end if method.timing == View.FORWARD else first + 1
        for time in range(first, until if method.summed else first):
            _to_error(memory, place(memory, time))
        for time in range(first, until):
            at = place(memory, time)
            if not method.summed:
                _to_error(memory, at)
            nudge(memory, at, memory.steps[at].rate * weight * memory.steps[at].target)
        memory.now.updates += until - first
        first = until


@part
def _fold(memory: Memory, first: int, end: int, terminated: bool) -> float:
    """Give each step from `first` its return, cut at `end`. Returns the first return's weight."""
    method = memory.method
    is_weighted = method.off_policy and method.kind <= Return.EXPECTED_SARSA
    is_plain_sum = method.kind == Return.SARSA and method.decay == 1 and not is_weighted
    samples_last_action = method.kind == Return.SARSA and not method.state_values
    later, weight = 0.0, 1.0
    for time in range(end - 1, first - 1, -1):
        step, is_cut = memory.steps[place(memory, time)], time == end - 1
        if terminated if is_cut else is_plain_sum:  # then v' and q' are nothing, or cancel
            later = step.reward + method.discount * later
        else:
            decay = 0.0 if is_cut else method.decay
            ahead, carry, taken, ratio = outlook(memory, place(memory, time + 1), decay)
            later = backup(step.reward, method.discount, ahead, carry, later, taken)
            if is_weighted and (samples_last_action or not is_cut):
                weight *= ratio
        step.target = later
    return weight


@part
def _to_error(memory: Memory, at: int) -> None:
    memory.steps[at].target -= value(memory, at, column(memory, at))
