"""Backward views: each step's error goes at once to every weight with a live trace.

A trace here includes the step size of the visit that left it, so step sizes may differ from
visit to visit and true online methods still equal the online λ-return (van Seijen et al. 2016).
"""

from secondhand.tabular.compiling import part
from secondhand.tabular.estimates import column, nudge, outlook, place, value
from secondhand.tabular.memory import Memory, Trace

FADED = 1e-13  # a weaker trace is dropped


@part
def look_backward(memory: Memory, terminated: bool, is_last: bool) -> None:
    method, now = memory.method, memory.now
    at = place(memory, now.time - 1)
    step, estimate = memory.steps[at], value(memory, at, column(memory, at))
    ahead, carry = 0.0, 0.0
    if not terminated:
        ahead, carry, _, _ = outlook(memory, place(memory, now.time), method.decay)
    error = step.reward + method.discount * ahead - estimate
    _mark(memory, at)
    if method.trace == Trace.TRUE_ONLINE:
        drift = estimate - now.old_value
        nudge(memory, at, -step.rate * drift)
        error += drift
        now.old_value = 0.0 if is_last else ahead
    _spread(memory, error, 0.0 if is_last else method.discount * carry)
    now.updates += 1


@part
def _mark(memory: Memory, at: int) -> None:
    kind, traces, listed_at = memory.method.trace, memory.traces, memory.listed_at
    tilings, actions = memory.features.shape[1], memory.weights.shape[1]
    own, overlap = column(memory, at), 0.0
    for tiling in range(tilings):
        start = memory.features[at, tiling] * actions
        if kind == Trace.CLEARING:
            for weight in range(start, start + actions):
                if listed_at[weight]:
                    traces[listed_at[weight] - 1].strength = 0.0
        if not listed_at[start + own]:
            traces[memory.now.live].place = start + own
            traces[memory.now.live].strength = 0.0
            memory.now.live += 1
            listed_at[start + own] = memory.now.live
        overlap += traces[listed_at[start + own] - 1].strength
    added = memory.steps[at].rate * (1 - overlap if kind >= Trace.DUTCH else 1.0)
    for tiling in range(tilings):
        trace = traces[listed_at[memory.features[at, tiling] * actions + own] - 1]
        trace.strength = added + (0.0 if kind == Trace.REPLACING else trace.strength)


@part
def _spread(memory: Memory, error: float, fading: float) -> None:
    """Move each traced weight by the error, and fade its trace."""
    traces, weights, live = memory.traces, memory.weights.flat, memory.now.live
    for index in range(live - 1, -1, -1):
        trace = traces[index]
        weights[trace.place] += error * trace.strength
        trace.strength *= fading
        if not abs(trace.strength) > FADED:  # the last takes its place in the list
            live -= 1
            memory.listed_at[traces[live].place] = index + 1
            memory.listed_at[trace.place] = 0
            trace.place, trace.strength = traces[live].place, traces[live].strength
    memory.now.live = live
