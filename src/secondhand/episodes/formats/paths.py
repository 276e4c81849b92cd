"""Recognising what a file, a folder or a Minari id holds. Readers are imported when needed."""

import difflib
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from secondhand.episodes import names
from secondhand.episodes.columns import Part, Source, decoding
from secondhand.episodes.formats import minari
from secondhand.episodes.formats.signatures import binary_kind, refuse_impostor
from secondhand.errors import InputError

MOST_FILES = 200_000
"""Stops the search when a home folder or a whole disk is named by mistake."""

# In a folder, these are read whatever they hold, so that a damaged one is not passed over.
_DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".npz", ".h5", ".hdf5"}


def read_path(name: str, files: ExitStack) -> Source:
    path = _locate(name)
    if path.is_dir():
        return _read_folder(path, files)
    if path.name in (minari.HDF5_NAME, "metadata.json") and minari.is_data_folder(path.parent):
        return minari.read_minari(path.parent, files)
    return _read_file(path, files)


def _locate(name: str) -> Path:
    if not name.strip():
        raise InputError("The path to the demonstrations is empty.")
    path = Path(name).expanduser()
    for candidate in (path, minari.datasets_folder() / path):
        if candidate.is_dir() or candidate.is_file():
            return candidate
    neighbours = [other.name for other in path.parent.glob("*")]
    nearest = difflib.get_close_matches(path.name, neighbours, n=1, cutoff=0.8)
    raise InputError(
        f"{name} is not a file or folder, nor a Minari dataset in {minari.datasets_folder()}."
        + (f" Did you mean {path.with_name(nearest[0])}?" if nearest else "")
    )


def _read_file(path: Path, files: ExitStack) -> Source:
    refuse_impostor(path)
    kind = binary_kind(path)
    if kind == "hdf5":
        from secondhand.episodes.formats.hdf5 import read_hdf5

        return read_hdf5(path, files)
    if kind == "zip":
        from secondhand.episodes.formats.npz import read_npz

        return read_npz(path, files)
    from secondhand.episodes.formats.table import read_steps

    return read_steps(path, str(path))


def _read_folder(folder: Path, files: ExitStack) -> Source:
    datasets, loose = _search(folder)
    if len(datasets) > 1:
        found = names.listing(map(str, datasets), most=10)
        raise InputError(f"{folder} holds {len(datasets)} datasets. Name one: {found}.")
    readable = [p for p in loose if p.suffix.lower() in _DATA_SUFFIXES or binary_kind(p)]
    if not datasets:
        return _read_files(folder, readable, sorted(set(loose) - set(readable)), files)
    if is_lerobot(datasets[0]):
        from secondhand.episodes.formats.lerobot import read_lerobot

        source = read_lerobot(datasets[0])
    else:
        source = minari.read_minari(datasets[0], files)
    source.notes.extend(_left_out(folder, readable))
    return source


def _search(folder: Path) -> tuple[list[Path], list[Path]]:
    """The datasets at or below a folder, and the files outside them, in natural order."""
    datasets, loose = [], []
    for parent, folders, file_names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        if is_lerobot(Path(parent)) or minari.is_data_folder(Path(parent)):
            datasets.append(Path(parent))
            folders.clear()
            continue
        loose += [Path(parent, name) for name in file_names if not name.startswith((".", "~$"))]
        if len(loose) > MOST_FILES:
            raise InputError(f"{folder} holds more than {MOST_FILES:,} files. Name a smaller one.")
    regular = [path for path in loose if path.is_file()]
    return sorted(datasets), sorted(regular, key=lambda path: names.natural(str(path)))


def is_lerobot(folder: Path) -> bool:
    return (folder / "meta" / "info.json").is_file()


def _read_files(folder: Path, readable: list[Path], others: list[Path], files: ExitStack) -> Source:
    """Several files as one source, which takes its format and its task from the first."""
    if not readable:
        content = names.listing((path.name for path in others), most=5)
        raise InputError(
            f"{folder} holds no HDF5, npz, CSV or Parquet file and no Minari or LeRobot dataset"
            + (f", only {content}." if others else ": it is empty.")
        )
    with decoding(str(readable[0])):
        first = _read_file(readable[0], files)
    first.notes.extend(_left_out(folder, others))
    return replace(first, parts=chain(first.parts, _parts_of(readable[1:], first.notes)))


def _parts_of(paths: list[Path], notes: list[str]) -> Iterator[Part]:
    for path in paths:
        with decoding(str(path)), ExitStack() as files:  # one file open at a time
            source = _read_file(path, files)
            notes += [note for note in source.notes if note not in notes]
            yield from source.parts


def _left_out(folder: Path, paths: list[Path]) -> list[str]:
    found = names.listing((str(path.relative_to(folder)) for path in paths), most=10)
    return [f"Files left out: {found}."] if paths else []
