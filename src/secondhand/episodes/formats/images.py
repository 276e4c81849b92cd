"""Frames that were stored as compressed pictures."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG")


def decode_frames(frames: Sequence[Any]) -> np.ndarray:
    from PIL import Image

    def decode(frame: Any) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(bytes(frame)), formats=("JPEG", "PNG")))

    first = decode(frames[0])
    decoded = np.empty((len(frames), *first.shape), first.dtype)
    for row, frame in enumerate(frames):
        decoded[row] = decode(frame)
    return decoded
