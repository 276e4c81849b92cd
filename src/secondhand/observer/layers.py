"""The few operations that the observer's networks are made of, in NumPy and JAX alike."""

from typing import Any

import numpy as np

from secondhand.nets.mlp import Dense

Weights = dict[str, Dense]
State = dict[str, Any]


def dense(layer: Dense, *inputs: Any) -> Any:
    return join(*inputs) @ layer.weight + layer.bias


def join(*parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else parts[0].__array_namespace__().concat(parts, axis=-1)


def relu(x: Any) -> Any:
    return x * (x > 0)


def sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * x.__array_namespace__().tanh(0.5 * x)


def log_softmax(x: Any) -> Any:
    if not isinstance(x, np.ndarray):
        import jax

        return jax.nn.log_softmax(x)
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


class Tape:
    """Everything that passes from one row to the next goes through here, and only forwards.

    That is why no prediction can depend on a later row, and why a log gives the same result in
    one piece, in several, or a row at a time.
    """

    def __init__(self, before: State) -> None:
        self.before = before
        self.after: State = {}

    def previous(self, name: str, x: Any) -> Any:
        """Each row's predecessor."""
        xp = x.__array_namespace__()
        self.after[name] = x[-1:]
        first = self.before[name] if name in self.before else xp.zeros_like(x[:1])
        return xp.concat([first, x[:-1]]) if len(x) > 1 else first

    def running(self, name: str, keep: Any, add: Any) -> Any:
        """h[t] = keep[t] h[t-1] + add[t]."""
        if isinstance(add, np.ndarray):
            totals: Any = _recurrence(keep, add, self.before.get(name, 0))
        else:  # a training batch, which starts afresh
            from secondhand.observer.scan import recurrence

            totals = recurrence(keep, add)
        self.after[name] = totals[-1:]
        return totals

    def gated(self, name: str, drive: Any, goes_on: Any) -> Any:
        """A recurrent layer whose gates read only its input (Feng et al. 2024's minimal GRU).

        Its matrix products can therefore be taken for all rows at once.
        """
        width = drive.shape[-1] // 2
        gate = sigmoid(drive[:, :width])
        return self.running(name, goes_on * (1 - gate), gate * drive[:, width:])


def _recurrence(keep: np.ndarray, add: np.ndarray, start: Any) -> np.ndarray:
    """By doubling: after each pass, every row has taken in twice as many of its predecessors."""
    keep, totals = keep.copy(), add.copy()
    totals[:1] += keep[:1] * start
    reach = 1
    while reach < len(totals) and keep[reach:].any():
        totals[reach:] += keep[reach:] * totals[:-reach]
        keep[reach:] *= keep[:-reach].copy()
        reach *= 2
    return totals
