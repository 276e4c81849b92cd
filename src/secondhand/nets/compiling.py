"""Compiling an update, with the result cached between runs."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import platformdirs


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function(config, state, ...)` for each config, reusing the state's memory."""

    @functools.cache
    def jitted() -> Callable[..., Any]:
        if jax.config.values["jax_compilation_cache_dir"] is None:  # the user's own choice stands
            folder = platformdirs.user_cache_path("secondhand") / "compiled"
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
        return jax.jit(function, static_argnums=0, donate_argnums=1)

    return functools.wraps(function)(lambda *arguments: jitted()(*arguments))
