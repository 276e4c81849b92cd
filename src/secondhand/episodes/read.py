"""The one way in: recognise a source of demonstrations and read it."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py

from secondhand.episodes.episode import Episode, Recording, Start
from secondhand.errors import InputError


def read_episodes(source: Any, demo_map: Sequence[str] | Mapping[str, Any] = ()) -> Recording:
    """Read a Minari dataset, given as a folder above it or as a local id."""
    if demo_map:
        raise InputError("--demo-map does not apply to Minari datasets.")
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    folder = Path(source) if Path(source).exists() else root / source
    found = sorted(folder.rglob("main_data.hdf5"))
    if len(found) != 1:
        raise InputError(f"{source} holds {len(found)} Minari datasets; name a folder with one.")
    metadata = json.loads(found[0].with_name("metadata.json").read_text())
    with h5py.File(found[0], "r") as file:
        episodes = [_episode(file[f"episode_{number}"]) for number in range(len(file))]
    task_id = json.loads(metadata.get("env_spec") or "{}").get("id")
    return Recording(str(source), "Minari", episodes, task_id=task_id)


def _episode(group: h5py.Group) -> Episode:
    arrays = _load(group)
    infos = arrays.get("infos", {})
    success = infos.get("is_success", infos.get("success"))
    attributes: dict[str, Any] = {}
    for name, value in group.attrs.items():
        *parents, leaf = name.split("/")
        branch = attributes
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    seed = attributes.get("seed")
    return Episode(
        arrays["observations"],
        arrays["actions"],
        arrays["rewards"],
        terminated=arrays["terminations"][-1],
        success=None if success is None else success[-len(arrays["actions"]) :],
        start=Start(None if seed is None else int(seed), attributes.get("options")),
        states=infos.get("state"),
    )


def _load(node: Any) -> Any:
    if isinstance(node, h5py.Group):
        return {name: _load(child) for name, child in node.items()}
    return node[()]
