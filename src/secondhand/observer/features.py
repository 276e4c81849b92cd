"""From observations as users have them to an encoder's inputs: categories, numbers or a grid."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondhand.errors import InputError
from secondhand.nets.inputs import SQUEEZE, Normaliser
from secondhand.observer.grids import Grid
from secondhand.observer.log import distinct, label

FEW_LEVELS = 32
MOST_LEVELS = 2000
LONGEST_SIDE = 21
_MUTED = 1e30  # the scale of what never varied: nothing was learned about its other values
_SAMPLE = 5000


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Category":
        names, places = distinct(values)
        counts = Counter[str]()
        for one, count in zip(names, np.bincount(places).tolist(), strict=True):
            counts[label(one)] += count
        return cls(name, sorted(level for level, _ in counts.most_common(MOST_LEVELS)))

    @cached_property
    def places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}


@dataclass(frozen=True)
class Numbers:
    """Standardised. A gap counts as the mean, and is flagged if there were gaps to learn from."""

    name: str
    mean: list[float]
    scale: list[float]
    has_gaps: bool

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Numbers":
        known = np.ma.masked_invalid(values.reshape(len(values), -1).astype(np.float64))
        mean, scale = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scale = np.where(scale > 1e-9 * abs(mean), scale, _MUTED)
        return cls(name, mean.tolist(), scale.tolist(), bool(np.ma.is_masked(known)))

    @property
    def width(self) -> int:
        return len(self.mean) + self.has_gaps

    @cached_property
    def _normaliser(self) -> Normaliser:
        return Normaliser(np.array(self.mean), np.array(self.scale), SQUEEZE)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = _as_floats(self.name, values, len(self.mean)).astype(np.float64, copy=False)
        is_gap = ~(abs(values) < 1e100)
        coded = self._normaliser(np.where(is_gap, self._normaliser.mean, values)).clip(-8, 8)
        if self.has_gaps:
            coded = np.column_stack([coded, is_gap.any(axis=1)])
        return coded.astype(np.float32)


@dataclass(frozen=True)
class Planes:
    """A grid of planes, of tile codes, or of pixels. Large ones are averaged down."""

    name: str
    shape: list[int]
    tiles: list[list[float]] | None
    """The channel and code of each plane, if the cells hold codes."""
    scale: float
    agent_plane: int | None = None

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Planes":
        shape = list(values.shape[1:])
        plain = cls(name, shape, None, float(np.nanmax(abs(values))) or 1.0)
        sample = values[:: -(-len(values) // _SAMPLE)]
        channels = plain._channels(sample)
        codes = [np.unique(channels[:, place]) for place in range(channels.shape[1])]
        are_few = sum(map(len, codes)) <= FEW_LEVELS
        if (are_few and max(map(len, codes)) > 2) or channels.min() < 0:
            tiles = [[place, float(code)] for place, own in enumerate(codes) for code in own]
            plain = cls(name, shape, tiles[:FEW_LEVELS], 1.0)
        # The agent is the lone mark that moves most often between one step and the next.
        planes = plain(values[:_SAMPLE])
        is_lone = ((planes > 0).sum(axis=-1) == 1).mean(axis=0) > 0.95
        moves = (np.diff(planes.argmax(axis=-1), axis=0) != 0).sum(axis=0) * is_lone
        agent_plane = int(moves.argmax()) if moves.any() else None
        return cls(name, shape, plain.tiles, plain.scale, agent_plane)

    @cached_property
    def grid(self) -> Grid:
        channels, height, width = self._channels(np.zeros((1, *self.shape))).shape[1:]
        block = self._block(height, width)
        planes = len(self.tiles) if self.tiles else channels
        return Grid(-(-height // block), -(-width // block), planes, self.agent_plane)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = _as_floats(self.name, values, math.prod(self.shape))
        pieces = [self._planes(values[at : at + 512]) for at in range(0, len(values), 512)]
        return np.concatenate(pieces)

    def _planes(self, values: np.ndarray) -> np.ndarray:
        planes = self._channels(np.nan_to_num(values).reshape(-1, *self.shape))
        if self.tiles:
            planes = np.stack([planes[:, int(place)] == code for place, code in self.tiles], axis=1)
        planes = (planes / np.float32(self.scale)).clip(0, 1)
        if (block := self._block(*planes.shape[2:])) > 1:
            for axis in (2, 3):
                edges = np.arange(0, planes.shape[axis], block)
                planes = np.add.reduceat(planes, edges, axis=axis) / block
        return planes.reshape(*planes.shape[:2], -1).astype(np.float16)

    def _channels(self, values: np.ndarray) -> np.ndarray:
        """Rows × channels × height × width, whichever way round they were."""
        if len(self.shape) == 2:
            return values[:, None]
        first, middle, last = self.shape
        return values if first != middle == last else np.moveaxis(values, -1, 1)

    @staticmethod
    def _block(height: int, width: int) -> int:
        return -(-max(height, width) // LONGEST_SIDE)


def is_grid(values: np.ndarray) -> bool:
    if values.ndim not in (3, 4) or sorted(values.shape[1:])[-2] < 3:
        return False
    is_signed = np.nanmin(values) < 0
    return not is_signed or len(np.unique(values[:_SAMPLE])) <= 8


def _as_floats(name: str, values: np.ndarray, width: int) -> np.ndarray:
    if values.size != len(values) * width:
        found = values.size // len(values)
        raise InputError(f"{name!r} has {found} values at each step; the observer knows {width}.")
    if values.dtype.kind not in "biuf":
        try:
            values = np.where(values == "", "nan", values).astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name!r} must hold numbers: {error}.") from error
    return values.reshape(len(values), width)
