"""NumPy archives: plain ones, imitation's, and the baselines HER demonstration file."""

import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from secondhand.episodes.columns import Column, Part, Source, array_column, naming
from secondhand.episodes.formats.nested import nested_columns
from secondhand.episodes.formats.pickles import unpickle
from secondhand.errors import InputError


def read_npz(path: Path, files: ExitStack) -> Source:
    archive = files.enter_context(zipfile.ZipFile(path))
    members = {name[:-4]: name for name in archive.namelist() if name.endswith(".npy")}
    if not members:
        raise InputError(f"{path} is a zip archive with no NumPy arrays in it. Unpack it first.")
    columns: dict[str, Column] = {}
    for name, member in members.items():
        with naming(f"{path}: {name!r}"):
            columns.update(_columns(archive, name, member))
    kind = "npz"
    if {"obs", "acts", "indices"} <= members.keys():
        kind = "imitation npz"
    elif {"obs", "acs", "info"} <= members.keys():
        kind = "baselines HER npz"
    return Source(kind, [Part(str(path), columns)])


def _columns(archive: zipfile.ZipFile, name: str, member: str) -> dict[str, Column]:
    with archive.open(member) as stream:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            return nested_columns({name: unpickle(stream)})
    return {name: array_column(partial(_load, archive, member), shape, dtype)}


def _load(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as stream:
        return npy.read_array(stream, allow_pickle=False)
