"""LeRobot datasets. Version 2 has a Parquet file to each episode; version 3 packs many in one."""

import json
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
    frames = sum(map(_count_rows, paths))
    if frames != info.get("total_frames", frames):
        notes.append(f"It declares {info['total_frames']} steps, and its files hold {frames}.")
    videos = {key: unreadable_column("video") for key in present}
    return Source(
        f"LeRobot {version}",
        (Part(str(path), _columns(path) | videos) for path in paths),
        control_period=1 / info["fps"] if info.get("fps") else None,
        notes=notes,
    )


def _has_video(folder: Path, key: str) -> bool:
    """Version 2 keeps `videos/chunk/KEY/file`, and version 3 `videos/KEY/chunk/file`."""
    return any(key in path.parts and path.is_file() for path in (folder / "videos").rglob("*"))


def _count_rows(path: Path) -> int:
    refuse_impostor(path)
    with decoding(str(path)):
        return int(_scan(path).select(pl.len()).collect().item())


def _columns(path: Path) -> dict[str, Column]:
    with decoding(str(path)):
        scan = _scan(path)
        cameras = [n for n, dtype in scan.collect_schema().items() if table.holds_pictures(dtype)]
        columns = table.frame_columns(scan.drop(cameras).collect())
    return columns | {name: Column(partial(_camera, scan, name), image=True) for name in cameras}


def _camera(scan: pl.LazyFrame, name: str) -> np.ndarray:
    return table.pictures(scan.select(name).collect().to_series())


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)
