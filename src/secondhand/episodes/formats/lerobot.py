"""LeRobot datasets. Version 2 has a Parquet file to each episode; version 3 packs many in one."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from secondhand.episodes import names
from secondhand.episodes.columns import Column, Part, Source, decoding, unreadable_column
from secondhand.episodes.formats import table
from secondhand.episodes.formats.signatures import refuse_impostor
from secondhand.errors import InputError


def read_lerobot(folder: Path) -> Source:
    with decoding(str(folder / "meta" / "info.json")):
        info = json.loads((folder / "meta" / "info.json").read_bytes())
        version = info["codebase_version"]
        declared = [k for k, kind in info.get("features", {}).items() if kind["dtype"] == "video"]
    if not version.startswith(("v2", "v3")):
        raise InputError(f"{folder} is a LeRobot {version} dataset. Convert it to v2 or v3.")
    paths = sorted((folder / "data").rglob("[!.]*.parquet"), key=lambda p: names.natural(str(p)))
    present = [key for key in declared if _has_video(folder, key)]
    notes = [
        f"The video {key!r} is declared, but its files are absent, so it is left out."
        for key in declared
        if key not in present
    ]
    videos = {key: unreadable_column("video") for key in present}

    def parts() -> Iterator[Part]:
        steps = 0
        for path in paths:
            rows, columns = _read_file(path)
            steps += rows
            yield Part(str(path), columns | videos)
        if steps != info.get("total_frames", steps):
            notes.append(f"It declares {info['total_frames']} steps, and its files hold {steps}.")

    period = 1 / info["fps"] if info.get("fps") else None
    return Source(f"LeRobot {version}", parts(), control_period=period, notes=notes)


def _has_video(folder: Path, key: str) -> bool:
    """Version 2 keeps `videos/chunk/KEY/file`, and version 3 `videos/KEY/chunk/file`."""
    return any(key in path.parts and path.is_file() for path in (folder / "videos").rglob("*"))


def _read_file(path: Path) -> tuple[int, dict[str, Column]]:
    """Its number of rows, and its columns. Pictures stay on disk until they are asked for."""
    refuse_impostor(path)
    with decoding(str(path)):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        cameras = [n for n, dtype in scan.collect_schema().items() if table.holds_pictures(dtype)]
        frame = scan.drop(cameras).collect()
    pictures = {name: Column(partial(_camera, scan, name), image=True) for name in cameras}
    return frame.height, table.frame_columns(frame) | pictures


def _camera(scan: pl.LazyFrame, name: str) -> np.ndarray:
    return table.pictures(scan.select(name).collect().to_series())
