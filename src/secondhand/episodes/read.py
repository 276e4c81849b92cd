"""The one way in: recognise a source of demonstrations, and read it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from secondhand.episodes.assemble import assemble
from secondhand.episodes.columns import decoding
from secondhand.episodes.demo_map import parse_demo_map
from secondhand.episodes.episode import Recording
from secondhand.episodes.formats import objects, paths


def read_episodes(source: Any, demo_map: Sequence[str] | Mapping[str, Any] = ()) -> Recording:
    """Read demonstrations from a file, a folder, a local Minari id, or objects in memory.

    The format is recognised from the content. `demo_map` holds entries such as
    `"observation=position,velocity[0:3]"`, which say what the source's columns are. Values come
    back as they were recorded: nothing is clipped, repaired or invented.
    """
    chosen = parse_demo_map(demo_map)
    is_path = isinstance(source, str | os.PathLike)
    name = str(os.fspath(source)) if is_path else objects.ORIGIN
    with decoding(name), ExitStack() as files:
        found = paths.read_path(name, files) if is_path else objects.read_object(source, files)
        return assemble(name, found, chosen)
