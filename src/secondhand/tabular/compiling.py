"""How the learners are compiled: once for each version of their source, and kept on disk."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

from secondhand import returns

# Compiled code allocates nothing, so it can do without reference counts, which are most of the
# cost of handing arrays from function to function.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_SOURCES = [Path(returns.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

part: Callable[..., Any] = register_jitable(forceinline=True, **_OPTIONS)
"""For a function that compiled code calls."""

part(returns.backup)
part(returns.coefficients)


def entry(function: Callable[..., Any]) -> Any:
    """For a function that Python calls."""
    # numba names its cache after the function, and watches only that function's own file.
    function.__qualname__ += f"_{_VERSION:08x}"
    return numba.njit(cache=True, **_OPTIONS)(function)
