"""Writing frames to a video as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from secondhand.errors import require
from secondhand.files.atomic import replacing

SUFFIXES = (".mp4", ".gif")
# The container is named, because the scratch file's suffix does not say.
_ENCODINGS = {
    ".mp4": {"output_params": ["-f", "mp4"], "macro_block_size": 2},
    ".gif": {
        "output_params": ["-f", "gif"],
        "macro_block_size": 1,
        "codec": "gif",
        "pix_fmt_out": "rgb8",
    },
}


@contextmanager
def video_writer(path: Path, frames_per_second: float) -> Iterator[Callable[[np.ndarray], None]]:
    ffmpeg = require("imageio_ffmpeg", "video")
    with replacing(path) as scratch:
        encoder = None

        def add(frame: np.ndarray) -> None:
            nonlocal encoder
            if encoder is None:
                size, encoding = frame.shape[1::-1], _ENCODINGS[path.suffix.lower()]
                encoder = ffmpeg.write_frames(str(scratch), size, fps=frames_per_second, **encoding)
                encoder.send(None)
            encoder.send(np.ascontiguousarray(frame))

        try:
            yield add
        finally:
            if encoder:
                encoder.close()
