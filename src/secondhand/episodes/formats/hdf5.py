"""HDF5 files: robomimic, d3rlpy, D4RL, and any with flat arrays or a group to each episode."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from secondhand.episodes import names
from secondhand.episodes.columns import Column, Part, Source, array_column, unreadable_column
from secondhand.episodes.episode import Start
from secondhand.episodes.formats import images
from secondhand.errors import InputError

Groups = dict[str, dict[str, str]]
"""For each episode, its columns' names and their paths in the file."""

_ROBOMIMIC_GYM_TYPE = 2


class Archive:
    """An open HDF5 file that is known to refer to no other file."""

    def __init__(self, path: Path, files: ExitStack) -> None:
        self.origin = str(path)
        self.file = files.enter_context(h5py.File(path, "r"))
        links: list[tuple[str, int]] = []
        self.file.id.links.visit(
            lambda name, link: links.append((name.decode(), link.type)), info=True
        )
        for name, kind in links:
            if kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT):
                raise self._refuse_outside(name)
        parents = {name.rpartition("/")[0] for name, _ in links}
        self.leaves = [name for name, _ in links if name not in parents]

    def groups(self, pattern: str) -> Groups:
        """The leaves that match `pattern`, whose two groups give the episode and the column."""
        found: Groups = {}
        for leaf in self.leaves:
            if match := re.fullmatch(pattern, leaf):
                found.setdefault(match[1], {})[match[2]] = leaf
        return _in_order(found)

    def episodes(
        self, groups: Groups, start: Callable[[str], Start | None] = lambda _: None
    ) -> Iterator[Part]:
        for name, paths in groups.items():
            yield Part(self.origin, self.columns(paths), one_episode=True, start=start(name))

    def columns(self, paths: dict[str, str]) -> dict[str, Column]:
        nodes = {name: h5py.h5o.open(self.file.id, path.encode()) for name, path in paths.items()}
        return {
            name: self._column(paths[name], node)
            for name, node in nodes.items()
            if isinstance(node, h5py.h5d.DatasetID)
        }

    def _column(self, path: str, node: h5py.h5d.DatasetID) -> Column:
        storage = node.get_create_plist()
        if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count():
            raise self._refuse_outside(path)
        shape, dtype = node.shape or (), node.dtype
        if h5py.check_string_dtype(dtype):
            return unreadable_column("text")
        if _holds_pictures(node):
            return Column(lambda: images.decode_frames(h5py.Dataset(node)), image=True)

        def load() -> np.ndarray:
            # Half the time of h5py's indexing, which counts with thousands of short episodes.
            array = np.empty(shape, dtype)
            node.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
            return array

        return array_column(load, shape, dtype)

    def _refuse_outside(self, name: str) -> InputError:
        return InputError(
            f"{self.origin}: {name!r} refers to data in another file, which is never followed. "
            "Save a copy that holds the data itself."
        )


def read_hdf5(path: Path, files: ExitStack) -> Source:
    archive = Archive(path, files)
    if {"columns", "num_episodes"} <= set(archive.leaves):
        return _d3rlpy(archive)
    if groups := archive.groups(r"(data/[^/]*\d)/(.+)"):
        return _robomimic(archive, groups)
    groups = archive.groups(r"([^/]*\d)/(.+)")
    if groups and not any(names.after(names.ACTION, leaf) for leaf in archive.leaves):
        return Source("HDF5", archive.episodes(groups), notes=_outside(archive, groups))
    return _flat(archive)


def _robomimic(archive: Archive, groups: Groups) -> Source:
    task = json.loads(archive.file["data"].attrs.get("env_args", "{}"))
    frequency = task.get("env_kwargs", {}).get("control_freq")
    notes = _outside(archive, groups)
    first = next(iter(groups.values()))
    if "states" in first and not any(names.after(names.OBSERVATION, name) for name in first):
        notes.append("It has no 'obs' group, so its simulator states serve as observations.")
    return Source(
        "robomimic",
        archive.episodes(groups),
        task_id=task.get("env_name") if task.get("type") == _ROBOMIMIC_GYM_TYPE else None,
        control_period=1 / frequency if frequency else None,
        notes=notes,
    )


def _d3rlpy(archive: Archive) -> Source:
    """Version 2 stores `actions_7` for episode 7, and `observations_7_0` for part of a tuple."""
    groups: Groups = {}
    for leaf in archive.leaves:
        if match := re.fullmatch(r"(\D+)_(\d+)(?:_(\d+))?", leaf):
            name = match[1] if match[3] is None else f"{match[1]}/{match[3]}"
            groups.setdefault(match[2], {})[name] = leaf
    return Source("d3rlpy 2", archive.episodes(_in_order(groups)))


def _flat(archive: Archive) -> Source:
    leaves = archive.leaves
    kind = "D4RL" if {"observations", "terminals"} <= set(leaves) else "HDF5"
    if "episode_terminals" in leaves:
        kind = "d3rlpy 1"
        leaves = [leaf for leaf in leaves if leaf not in ("version", "discrete_action")]
    return Source(kind, [Part(archive.origin, archive.columns({leaf: leaf for leaf in leaves}))])


def _in_order(groups: Groups) -> Groups:
    return {name: groups[name] for name in sorted(groups, key=names.natural)}


def _outside(archive: Archive, groups: Groups) -> list[str]:
    inside = {path for paths in groups.values() for path in paths.values()}
    rest = [leaf for leaf in archive.leaves if leaf not in inside]
    return [f"Left out: {names.listing(rest)}."] if rest else []


def _holds_pictures(node: h5py.h5d.DatasetID) -> bool:
    """Whether each row is a JPEG or PNG file, as Minari stores images by default."""
    dtype, shape = node.dtype, node.shape or (0,)
    ragged = h5py.check_vlen_dtype(dtype) == np.uint8 and len(shape) == 1
    if not (ragged or (dtype == np.uint8 and len(shape) == 2)) or shape[0] == 0:
        return False
    dataset = h5py.Dataset(node)
    return bytes(dataset[0][:4] if ragged else dataset[0, :4]).startswith(images.SIGNATURES)
