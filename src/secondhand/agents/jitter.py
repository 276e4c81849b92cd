"""Disturbing images while learning, so that a network cannot learn them by heart."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from secondhand.agents.settings import NetworkSettings
from secondhand.nets.conv import Pixels
from secondhand.nets.encoding import Inputs

RUN = 16


def jittered(inputs: Inputs, settings: NetworkSettings, key: Array) -> Inputs:
    """A row's images all change alike, as they would under one camera."""
    images, (moving, mixing) = inputs.images, jax.random.split(key)
    if settings.shift:
        images = tuple(_shifted(image, settings.shift, moving) for image in images)
    if settings.colour_jitter:
        images = tuple(_recoloured(image, settings.colour_jitter, mixing) for image in images)
    return inputs._replace(images=images)


def _shifted(image: Pixels, reach: int, key: Array) -> Pixels:
    """The edges are repeated to fill the gap (Kostrikov et al. 2020)."""

    def crop(padded: Array, shift: Array) -> Array:
        return jax.lax.dynamic_slice(padded, (0, shift[0], shift[1], 0), image.raw.shape[1:])

    shifts = jax.random.randint(key, (len(image.raw), 2), 0, 2 * reach + 1)
    margins = (0, 0), (0, 0), (reach, reach), (reach, reach), (0, 0)
    return image._replace(raw=jax.vmap(crop)(jnp.pad(image.raw, margins, "edge"), shifts))


def _recoloured(image: Pixels, spread: float, key: Array) -> Pixels:
    """Red, green and blue are mixed and offset. A fourth channel is depth, and is left alone."""
    rows, channels = len(image.raw), image.raw.shape[-1]
    if channels not in (3, 4):
        return image
    is_colour = np.arange(channels) < 3
    noise = spread * jax.random.normal(key, (rows, channels + 1, channels)) * is_colour
    noise = jax.lax.optimization_barrier(noise)  # or it is drawn again for every pixel
    mixing = noise[:, 1:] * is_colour[:, None]
    offset = image.mean[..., :3].mean() * (noise[:, 0] / 2 - mixing.sum(axis=1))
    # As one product over runs of pixels: XLA cannot vectorise across three channels.
    run = math.gcd(image.raw[0].size // channels, RUN)
    blocks = jax.vmap(jnp.kron, (None, 0))(jnp.eye(run), jnp.eye(channels) + mixing)
    runs = image.raw.reshape(rows, -1, run * channels).astype(jnp.float32)
    mixed = runs @ blocks + jnp.tile(offset, run)[:, None]
    return image._replace(raw=mixed.reshape(image.raw.shape))
