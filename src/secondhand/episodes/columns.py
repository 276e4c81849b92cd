"""What every format is reduced to: named columns, loaded only if they are asked for."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from secondhand.episodes.episode import Start
from secondhand.errors import InputError

LARGEST_ARRAY = 32 * 2**30
"""Bytes. A few bytes of header can declare any size, so this is checked before reading."""


@dataclass(frozen=True)
class Column:
    """One array of a source, with time first."""

    load: Callable[[], np.ndarray]
    scalar: bool = False
    """One number to a row, so that numbered neighbours make a vector."""
    image: bool = False
    unreadable: str | None = None
    """What it holds, if that cannot become numbers: "video" or "text"."""


@dataclass(frozen=True)
class Part:
    """Columns that belong together: one episode, or the rows of several."""

    origin: str
    columns: dict[str, Column]
    one_episode: bool = False
    start: Start | None = None


@dataclass(frozen=True)
class Source:
    """What a format's reader hands over. Each part is used before the next is asked for,
    and `notes` is read only after the last."""

    format: str
    parts: Iterable[Part]
    task_id: str | None = None
    control_period: float | None = None
    notes: list[str] = field(default_factory=list)


def array_column(load: Callable[[], np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> Column:
    """A column whose shape and type are known before it is loaded."""

    def load_within_limit() -> np.ndarray:
        size = math.prod(shape) * dtype.itemsize
        if size > LARGEST_ARRAY:
            raise InputError(
                f"it holds {size / 2**30:.0f} GiB, and the limit for one array is "
                f"{LARGEST_ARRAY // 2**30} GiB"
            )
        return load()

    return Column(load_within_limit, scalar=len(shape) == 1, image=looks_like_images(shape, dtype))


def loaded_column(array: np.ndarray) -> Column:
    return array_column(lambda: array, array.shape, array.dtype)


def unreadable_column(content: str) -> Column:
    def refuse() -> np.ndarray:
        raise InputError(f"it is {content}, which cannot be read")

    return Column(refuse, unreadable=content)


def looks_like_images(shape: tuple[int, ...], dtype: np.dtype) -> bool:
    """Whether a column must keep its shape, and so have an observation key of its own.

    This is not `spaces.is_image`. A grid of bytes counts however small it is, and three axes of
    floats never do, since they may be episodes, steps and entries.
    """
    if dtype == np.uint8:
        return len(shape) >= 3
    return len(shape) >= 4 and sum(side >= 16 for side in shape[-3:]) >= 2


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Say where a refusal raised inside this block applies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {str(error).rstrip('.')}.") from error


@contextmanager
def decoding(subject: str) -> Iterator[None]:
    """Turn a decoder's failure into a refusal. Damaged bytes can make one raise anything."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{subject} does not fit in memory.") from error
    except PermissionError as error:
        raise InputError(f"{subject} cannot be opened: permission denied.") from error
    except BaseException as error:
        # A panic in polars is no Exception, and is matched by name to keep its import lazy.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{subject} is damaged or cut short ({reason}).") from error
