"""What each network is shown of replay's rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from secondhand.nets.encoding import Encoding, Inputs, Span
from secondhand.nets.inputs import Moments, Normaliser
from secondhand.spaces import Layout

Frames = Mapping[str, Any] | None
Encode = Callable[[Any, Frames], Inputs]


class Eyes(NamedTuple):
    """From a batch's rows and frames to each network's inputs."""

    actor: Encode = lambda rows, _: Inputs(rows)
    critic: Encode = lambda rows, _: Inputs(rows)


@dataclass(frozen=True)
class View:
    encoding: Encoding
    stored: tuple[tuple[str, Span], ...]
    """Where each key lies in replay's rows."""

    @classmethod
    def of(cls, encoding: Encoding, layout: Layout) -> "View":
        """`layout` is the task's."""
        return cls(encoding, layout.without(layout.frames).spans)

    def encoder(self, normaliser: Normaliser) -> Encode:
        def encode(rows: Any, frames: Frames) -> Inputs:
            if self.stored == self.encoding.keys:
                return self.encoding(rows, normaliser)
            return self.encoding.by_key(self._by_key(rows, frames), normaliser)

        return encode

    def rows(self, rows: np.ndarray, frames: Frames) -> np.ndarray:
        """As the network's own layout has them."""
        if self.stored == self.encoding.keys:
            return rows
        arrays = self._by_key(rows, frames)
        windows = np.concatenate([arrays[key] for key, _ in self.encoding.keys], axis=-1)
        return windows.reshape(*rows.shape[:-1], -1)

    def including(self, moments: Moments, rows: np.ndarray, frames: Frames) -> Moments:
        """With a burst's first batch. Sampled rows let the statistics see swapped goals too."""
        first = jax.tree.map(lambda batches: batches[0], (rows, frames))
        return moments.including(self.encoding.latest(self.rows(*first)))

    def _by_key(self, rows: Any, frames: Frames) -> dict[str, Any]:
        history = self.encoding.history
        windows = rows.reshape(*rows.shape[:-1], history, rows.shape[-1] // history)
        return {key: windows[..., slice(*span)] for key, span in self.stored} | dict(frames or {})
