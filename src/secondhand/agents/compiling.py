"""How learners are compiled: tuned for the processor, and cached between runs."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import platformdirs

from secondhand.agents.settings import NetworkSettings
from secondhand.nets import network
from secondhand.nets.conv import Kernels
from secondhand.nets.encoding import Inputs
from secondhand.nets.products import bfloat16_product, sum_taps

PRODUCTS: dict[str, Callable[..., Any]] = {"float32": operator.matmul, "bfloat16": bfloat16_product}


def forward(settings: NetworkSettings, weights: network.Network, inputs: Inputs) -> jax.Array:
    kernels = Kernels(PRODUCTS[settings.precision], sum_taps, jax.lax.optimization_barrier)
    return network.forward(weights, inputs, settings.layer_norm, kernels)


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
