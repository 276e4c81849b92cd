"""A fitted observer. It runs in NumPy alone."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Format
from secondhand.nets.mlp import Dense
from secondhand.observer import counts
from secondhand.observer.coding import Coding, Situations
from secondhand.observer.columns import Columns
from secondhand.observer.counts import Pool, Tallies
from secondhand.observer.design import SIZES, Design
from secondhand.observer.layers import State, Weights, log_softmax
from secondhand.observer.log import Log
from secondhand.observer.network import Rows, forward

if TYPE_CHECKING:
    from secondhand.observer.watching import Watch

FORMAT = Format("observer", 1)
MOST_CELLS = 100_000_000
_CHUNK_ROWS, _CHUNK_CELLS = 512, 2**15  # so that activations stay in the processor's cache


class Opinions(NamedTuple):
    """Rows × actions, as log-probabilities; and the embedding after each row."""

    personal: np.ndarray
    pooled: np.ndarray
    blend: np.ndarray
    embedding: np.ndarray

    def trusting(self, trust: float) -> np.ndarray:
        return log_softmax(self.personal + trust * self.blend)


class Predictions(NamedTuple):
    probabilities: np.ndarray
    losses: dict[str, np.ndarray]
    """Of the observer and each baseline, by row. NaN where the action is not known."""
    embeddings: np.ndarray
    """Of each agent, after its last row."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Observer:
    coding: Coding
    design: Design
    weights: Weights
    situations: list[str] | None
    """The rows of the pool's counts; None if the counts do better by ignoring observations."""
    pool: Pool
    trust: float
    """From 0, which is the per-person baseline, to 1: how much the network is listened to."""
    columns: Columns = field(default_factory=Columns)
    """What they were called in the log that it was fitted to."""

    def __repr__(self) -> str:
        return f"Observer(actions={self.actions}, features={self.coding.features})"

    @property
    def actions(self) -> list[str]:
        return self.coding.actions

    def watch(self) -> "Watch":
        """Start on a stranger, to be fed one step at a time."""
        from secondhand.observer.watching import Watch

        return Watch(self)

    def predict(self, log: Log) -> Predictions:
        log = log.with_actions(self.actions, "List every action with --actions when fitting.")
        check_size(log)
        rows, situations = self.coding.rows(log)
        situations = self.counted(situations)
        tallies = Tallies.of(rows, situations.of_row, len(self.actions))
        pooled = self.pooled(situations.names)
        pieces = consult(
            self.design, self.precise, rows, tallies, pooled, situations.of_row, self.pool.strength
        )
        return predictions(rows, pieces, self.trust)

    def counted(self, situations: Situations) -> Situations:
        return Situations([""], 0 * situations.of_row) if self.situations is None else situations

    def pooled(self, situations: list[str]) -> np.ndarray:
        places, table = self._table
        return table[[places.get(name, -1) for name in situations]]

    @cached_property
    def precise(self) -> Weights:
        """In float64, so that rounding does not tie a row's result to its place in the log."""
        return {
            name: Dense(*(part.astype(np.float64) for part in layer))
            for name, layer in self.weights.items()
        }

    @cached_property
    def _table(self) -> tuple[dict[str, int], np.ndarray]:
        places = {name: place for place, name in enumerate(self.situations or [""])}
        return places, counts.smoothed(np.pad(self.pool.counts, ((0, 1), (0, 0))))

    def save(self, path: str | PathLike) -> None:
        header = {
            "coding": self.coding.to_json(),
            "sizes": {name: getattr(self.design, name) for name in SIZES},
            "situations": self.situations,
            "strength": self.pool.strength,
            "trust": self.trust,
            "columns": asdict(self.columns),
        }
        arrays = {
            f"{name}/{part}": array
            for name, layer in self.weights.items()
            for part, array in layer._asdict().items()
        }
        FORMAT.save(Path(path).expanduser(), header, {"counts": self.pool.counts, **arrays})

    @classmethod
    def load(cls, path: Path) -> "Observer":
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name the one that `observe fit` wrote.")
        header, arrays = FORMAT.load(path)
        coding = Coding.from_json(header["coding"])
        layers = [name.removesuffix("/bias") for name in arrays if name.endswith("/bias")]
        return cls(
            coding=coding,
            design=coding.design(**header["sizes"]),
            weights={one: Dense(arrays[f"{one}/weight"], arrays[f"{one}/bias"]) for one in layers},
            situations=header["situations"],
            pool=Pool(arrays["counts"], header["strength"]),
            trust=header["trust"],
            columns=Columns(**header["columns"]),
        )


def check_size(log: Log) -> None:
    if len(log) * len(log.actions) > MOST_CELLS:
        raise InputError(
            f"{len(log):,} rows of {len(log.actions):,} actions are too many: the limit on their "
            f"product is {MOST_CELLS:,}. Divide the log by agent."
        )


def opinions(design: Design, weights: Weights, rows: Rows, state: State) -> tuple[Opinions, State]:
    kind = weights["event"].bias.dtype
    cast = rows._replace(hints=rows.hints.astype(kind), evidence=rows.evidence.astype(kind))
    found, state = forward(design, weights, cast, state)
    return Opinions(rows.hints[:, 0], rows.hints[:, 1], found["blend"], found["embedding"]), state


def consult(
    design: Design,
    weights: Weights,
    rows: Rows,
    tallies: Tallies,
    pooled: np.ndarray,
    situation: np.ndarray,
    strength: float,
) -> Iterator[tuple[slice, Opinions]]:
    state: State = {}
    for piece in counts.pieces(len(situation), min(_CHUNK_ROWS, _CHUNK_CELLS // design.actions)):
        hints, evidence = counts.hints(tallies.take(piece), pooled[situation[piece]], strength)
        hinted = rows.take(piece)._replace(hints=hints, evidence=evidence)
        found, state = opinions(design, weights, hinted, state)
        yield piece, found


def predictions(rows: Rows, pieces: Iterator[tuple[slice, Opinions]], trust: float) -> Predictions:
    is_last = np.append(rows.new_agent[1:], True)
    probabilities, losses, embeddings = [], [], []
    for piece, found in pieces:
        logs = found.trusting(trust)
        probabilities.append(np.exp(logs))
        losses.append([loss(one, rows.action[piece]) for one in (logs, *found[:2])])
        embeddings.append(found.embedding[is_last[piece]])
    named = dict(zip(("observer", "per_person", "pooled"), np.hstack(losses), strict=True))
    return Predictions(np.vstack(probabilities), named, np.vstack(embeddings))


def loss(logs: np.ndarray, action: np.ndarray) -> np.ndarray:
    return np.where(action < 0, np.nan, -logs[np.arange(len(action)), action])
