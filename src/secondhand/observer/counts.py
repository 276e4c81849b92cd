"""The count baselines, and the hints that the network is given to improve on them.

pooled:    p0(a|o) = (n(o,a) + 1) / (n(o) + A), over the training agents
personal:  p(a|o) = (m(o,a) + k p0(a|o)) / (m(o) + k), over this agent's earlier rows
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secondhand.observer.log import places_within, starts
from secondhand.observer.network import Rows

STRENGTHS = (0.5, 1, 2, 4, 8, 16, 32, 64)
HINTS = 7
_CACHED_CELLS = 8192  # rows × actions, worked on at a time so that they stay in the cache


class Tallies(NamedTuple):
    """Rows × actions: how often the row's agent has taken each action before."""

    here: np.ndarray
    """In the row's situation."""
    lately: np.ndarray
    """In that situation, in this episode."""
    anywhere: np.ndarray
    last: np.ndarray
    """At this episode's previous step."""

    @classmethod
    def of(cls, rows: Rows, situation: np.ndarray, actions: int) -> "Tallies":
        chosen = rows.action[:, None] == np.arange(actions)
        agent, episode = np.cumsum(rows.new_agent), np.cumsum(rows.new_episode)
        last = np.roll(chosen, 1, axis=0) & ~rows.new_episode[:, None]
        groups = pairs(agent, situation), pairs(episode, situation), agent
        here, lately, anywhere = (_earlier(chosen, group) for group in groups)
        return cls(here, lately, anywhere, last)

    def take(self, rows: np.ndarray | slice) -> "Tallies":
        return Tallies(*(part[rows] for part in self))


@dataclass(frozen=True)
class Pool:
    counts: np.ndarray
    """Situations × actions."""
    strength: float
    """k: how many of an agent's own rows the pooled prediction is worth."""

    @classmethod
    def fit(
        cls, situation: np.ndarray, action: np.ndarray, here: np.ndarray, used: np.ndarray
    ) -> "Pool":
        """From the rows that are `used`, with the k that predicts them best."""
        rows = np.flatnonzero(used & (action >= 0))
        counts = totals(situation[rows], action[rows], situation.max() + 1, here.shape[1])
        pooled = smoothed(counts)[situation[rows], action[rows]]
        same, seen = here[rows, action[rows]], here.sum(axis=1)[rows]
        scores = [np.log((same + k * pooled) / (seen + k)).sum() for k in STRENGTHS]
        return cls(counts, STRENGTHS[int(np.argmax(scores))])


def hints(
    tallies: Tallies, pooled: np.ndarray, strength: float, kind: Any = np.float64
) -> tuple[np.ndarray, np.ndarray]:
    """The `hints` and `evidence` of `Rows`. The first two hints are the baselines."""
    rows, actions = pooled.shape
    logs, evidence = np.empty((rows, HINTS, actions), kind), np.empty((rows, HINTS), kind)
    for piece in pieces(rows, _CACHED_CELLS // actions):
        logs[piece], evidence[piece] = _hints(tallies.take(piece), pooled[piece], strength)
    return logs, evidence


def pieces(rows: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, rows, size))


def _hints(tallies: Tallies, pooled: np.ndarray, strength: float) -> tuple[np.ndarray, np.ndarray]:
    here, lately, anywhere = (part.astype(np.float64) for part in tallies[:3])
    sizes = [part.sum(axis=1, keepdims=True) for part in (here, lately, anywhere)]
    personal = (here + strength * pooled) / (sizes[0] + strength)
    opinions = [
        personal,
        pooled,
        (here + strength / 4 * pooled) / (sizes[0] + strength / 4),
        (here + strength * 4 * pooled) / (sizes[0] + strength * 4),
        (lately + 2 * personal) / (sizes[1] + 2),
        (anywhere + pooled) / (sizes[2] + 1),
        personal * np.where(tallies.last, np.e, 1),
    ]
    logs = np.log(np.stack(opinions, axis=1))
    doubt = -(personal * logs[:, 0]).sum(axis=1, keepdims=True)
    seen = np.hstack(sizes)
    return logs, np.hstack([np.log1p(seen) / 4, 1 / (1 + seen), doubt])


def smoothed(counts: np.ndarray) -> np.ndarray:
    return (counts + 1.0) / (counts.sum(axis=-1, keepdims=True) + counts.shape[-1])


def totals(group: np.ndarray, action: np.ndarray, groups: int, actions: int) -> np.ndarray:
    """Groups × actions."""
    cells = (group * actions + action)[action >= 0]
    return np.bincount(cells, minlength=groups * actions).reshape(groups, actions)


def pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * (second.max() + 1) + second


def _earlier(chosen: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each row, the sum of `chosen` over the earlier rows of its group."""
    order = np.argsort(group, kind="stable")
    chosen = chosen[order]
    sums = np.cumsum(chosen, axis=0, dtype=np.int32)
    sums -= chosen
    sums -= sums[np.arange(len(order)) - places_within(starts(group[order]))]
    counts = np.empty_like(sums)
    counts[order] = sums
    return counts
