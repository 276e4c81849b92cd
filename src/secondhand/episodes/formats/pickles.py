"""Reading the pickled arrays of an npz without running anything that the file names.

Even NumPy's own constructors are kept from it, since a forged type description can make them
treat bytes as pointers. The stand-ins below build plain arrays from bytes, and nothing else.
"""

import pickle
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from secondhand.errors import InputError


def unpickle(stream: IO[bytes]) -> Any:
    """Nested lists and dicts of numbers, text and plain arrays. Object arrays become lists."""
    return _unwrap(_Unpickler(stream, encoding="latin1").load())


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.value = np.dtype(str(code))
        if self.value.kind not in "biufOSU":
            raise InputError(f"it holds an array of {self.value}, not of numbers")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array:
    __slots__ = ("value",)

    def __init__(self, *_: Any) -> None:
        self.value: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, content = state[-4:]
        if dtype.value.kind == "O":
            self.value = np.fromiter(content, object, len(content)).reshape(shape).tolist()
        else:
            self.value = _from_bytes(content, dtype, shape, "F" if fortran else "C")


def _from_bytes(content: Any, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    raw = _latin1(content) if isinstance(content, str) else content
    return np.frombuffer(raw, dtype.value).reshape(shape, order=order)


def _scalar(dtype: _Dtype, content: Any) -> Any:
    return _from_bytes(content, dtype, (), "C")[()]


def _latin1(text: str, *_: Any) -> bytes:
    return text.encode("latin1")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_bytes,
    "collections.OrderedDict": dict,
    "_codecs.encode": _latin1,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module}.{name}".replace("numpy._core", "numpy.core"))
        if stand_in is None:
            raise InputError(
                f"it is pickled and asks for {module}.{name}, which could run code. Only NumPy "
                "arrays, numbers, text, lists and dicts are read"
            )
        # A new function each time, so that a file cannot set attributes on the stand-in itself.
        return lambda *arguments: stand_in(*arguments)


def _unwrap(value: Any) -> Any:
    if isinstance(value, _Array):
        value = value.value
    if isinstance(value, dict):
        for key, entry in value.items():
            value[key] = _unwrap(entry)
    elif isinstance(value, list | tuple):
        return [_unwrap(entry) for entry in value]
    return value
