"""A policy learned from a log: it scores each action, or each item, and takes the best."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, listed
from secondhand.files.stored import Arrays, Format
from secondhand.files.tables import read_table
from secondhand.logs.actions import Actions
from secondhand.logs.columns import ROW, Columns
from secondhand.logs.encoding import Encoder, Inputs
from secondhand.logs.probabilities import Availability

FORMAT = Format("log-policy", 1)
_BATCH_CELLS = 2_000_000


def score(weights: Mapping[str, Any], inputs: Inputs) -> Any:
    """Rows by actions, in NumPy or JAX. A linear policy is one with no hidden units.

    The context gives a score per action, and a taste for each of the actions' own features.
    """
    hidden = (inputs.context @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    outputs = inputs.context @ weights["direct"] + hidden @ weights["output"] + weights["bias"]
    actions = inputs.items.shape[1]
    return outputs[:, :actions] + (inputs.items * outputs[:, None, actions:]).sum(-1)


@dataclass(frozen=True, kw_only=True)
class LogPolicy:
    encoder: Encoder
    weights: Arrays
    is_ranker: bool = False
    roles: dict[str, Any]
    """The names that the log gave to its reward, allowed actions, query and so on."""
    fingerprint: int
    """Of the log that it was learned from."""

    @cached_property
    def actions(self) -> Actions:
        return Actions(self.encoder.actions)

    @property
    def columns(self) -> list[str]:
        """What the policy reads, in the order in which a plain array must give it."""
        return list(self.encoder.features)

    def __call__(self, observation: Any) -> Any:
        """The action for one row (a dict or a vector), or the actions for a frame or a matrix.

        A ranker gives scores instead: show the highest first.
        """
        frame, is_single = self._as_frame(observation)
        if self.is_ranker:
            answers = self.scores(frame)[:, 0]
        else:
            answers = self.actions.values[self.choose(frame, self.allowed(frame))]
        return answers[0].item() if is_single else answers

    def scores(self, frame: pl.DataFrame) -> np.ndarray:
        return np.concatenate([scores for _, scores in self._in_batches(frame)])

    def choose(self, frame: pl.DataFrame, allowed: np.ndarray | None) -> np.ndarray:
        best = [
            (scores if allowed is None else np.where(allowed[rows], scores, -np.inf)).argmax(1)
            for rows, scores in self._in_batches(frame)
        ]
        return np.concatenate(best)

    def allowed(self, frame: pl.DataFrame, column: str | None = None) -> np.ndarray | None:
        columns = Columns(allowed=column or self.roles.get("allowed"))
        allowed = Availability(frame.schema, columns, self.actions)(frame, self.actions)
        if allowed is None and self.roles.get("restricted"):
            raise InputError(
                "In this policy's log the allowed actions varied by row, and these rows do not say "
                "which are allowed. Add `allowed`, such as a|b, or allowed_<action> columns."
            )
        return allowed

    def save(self, path: Path) -> None:
        described = {name: getattr(self, name) for name in ("is_ranker", "roles", "fingerprint")}
        FORMAT.save(path, {"encoder": asdict(self.encoder), **described}, self.weights)

    @classmethod
    def load(cls, path: Path) -> "LogPolicy":
        return cls.from_stored(*FORMAT.load(path.expanduser()))

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "LogPolicy":
        FORMAT.check(header, Path("The policy"))
        described = {name: header[name] for name in ("is_ranker", "roles", "fingerprint")}
        return cls(encoder=Encoder.from_json(header["encoder"]), weights=arrays, **described)

    def export(self, path: Path) -> float:
        """Write ONNX, and return the largest gap found between the graph and the policy."""
        from secondhand.logs.to_onnx import write

        metadata = {"columns": json.dumps(self.columns), "actions": json.dumps(self.actions.labels)}
        return write(self, path, metadata)

    def _in_batches(self, frame: pl.DataFrame) -> Iterator[tuple[slice, np.ndarray]]:
        size = max(_BATCH_CELLS // (self.encoder.cells_per_row + len(self.actions)), 1)
        for start in range(0, max(len(frame), 1), size):
            inputs = self.encoder(frame.slice(start, size))
            yield slice(start, start + size), score(self.weights, inputs)

    def _as_frame(self, observation: Any) -> tuple[pl.DataFrame, bool]:
        if isinstance(observation, Mapping):
            frame, is_single = pl.DataFrame([{**observation, ROW: 1}]), True
        elif hasattr(observation, "columns"):
            frame, is_single = read_table(observation), False
        else:
            rows = np.asarray(observation)
            if rows.ndim not in (1, 2) or rows.shape[-1] != len(self.columns):
                raise InputError(
                    f"The policy reads {listed(self.columns)}; got shape {rows.shape}."
                )
            by_name = zip(self.columns, np.atleast_2d(rows).T.tolist(), strict=True)
            numbered = {**dict(by_name), ROW: np.arange(1, len(np.atleast_2d(rows)) + 1)}
            frame, is_single = pl.DataFrame(numbered, strict=False), rows.ndim == 1
        return frame if ROW in frame else frame.with_row_index(ROW, offset=1), is_single
