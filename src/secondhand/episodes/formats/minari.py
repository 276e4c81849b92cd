"""Minari datasets. Nothing is downloaded, and the environment that one names is never built."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from secondhand.episodes.columns import Part, Source, decoding
from secondhand.episodes.episode import Start
from secondhand.episodes.formats.nested import nested_columns
from secondhand.episodes.formats.signatures import refuse_impostor
from secondhand.errors import InputError
from secondhand.spaces import nested_dict

HDF5_NAME = "main_data.hdf5"


def datasets_folder() -> Path:
    return Path(os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets").expanduser()


def is_data_folder(folder: Path) -> bool:
    if not (folder / "metadata.json").is_file():
        return False
    if (folder / HDF5_NAME).exists():
        return True
    return b'"minari_version"' in (folder / "metadata.json").read_bytes()


def read_minari(data: Path, files: ExitStack, chosen: Sequence[int] | None = None) -> Source:
    """Read a dataset's `data` folder: all its episodes, or those `chosen`."""
    with decoding(str(data / "metadata.json")):
        metadata = json.loads((data / "metadata.json").read_bytes())
        task_id = json.loads(metadata.get("env_spec") or "{}").get("id", metadata.get("task_id"))
        numbers = range(metadata["total_episodes"]) if chosen is None else chosen
    if metadata.get("data_format", "hdf5") == "hdf5":
        parts = _from_hdf5(data / HDF5_NAME, numbers, files)
    else:
        parts = _from_arrow(data, numbers, metadata)
    return Source("Minari", parts, task_id, metadata.get("control_period"))


def episode_part(origin: str, episode: Mapping[str, Any], start: Start | None = None) -> Part:
    """An episode as Minari hands it out."""
    arrays = {name: _by_place(value) for name, value in episode.items() if name != "id"}
    return Part(origin, nested_columns(arrays), one_episode=True, start=start)


def _from_hdf5(path: Path, numbers: Sequence[int], files: ExitStack) -> Iterator[Part]:
    """Read directly: Minari would follow links to other files, and load unwanted images."""
    from secondhand.episodes.formats.hdf5 import Archive

    if not path.is_file():
        raise InputError(f"{path} is missing.")
    refuse_impostor(path)
    archive = Archive(path, files)
    stored = archive.groups(r"(episode_\d+)/(.+)")
    groups = {}
    for name in (f"episode_{number}" for number in numbers):
        if name not in stored:
            raise InputError(f"{path} lacks {name}, which its metadata.json counts.")
        groups[name] = stored[name]
    return archive.episodes(groups, lambda name: _start(_reset_arguments(archive.file[name].attrs)))


def _from_arrow(data: Path, numbers: Sequence[int], metadata: Mapping[str, Any]) -> Iterator[Part]:
    from minari.dataset.minari_storage import MinariStorage

    if not {"observation_space", "action_space"} <= metadata.keys():
        # Minari would build the environment to learn them.
        raise InputError(f"{data / 'metadata.json'} does not give the dataset's spaces.")
    storage = MinariStorage.read(data)
    described = zip(
        storage.get_episodes(numbers), storage.get_episode_metadata(numbers), strict=True
    )
    for episode, about in described:
        yield episode_part(str(data), episode, _start(about))


def _reset_arguments(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Minari flattens nested options into attributes named `options/outer/inner`."""
    names = (name for name in attributes if name == "seed" or name.startswith("options/"))
    return nested_dict({name: attributes[name] for name in names})


def _start(about: Mapping[str, Any]) -> Start | None:
    seed, options = about.get("seed"), about.get("options")
    if isinstance(seed, str) and not seed.isdigit():  # early releases wrote "None"
        seed = None
    if seed is None and options is None:
        return None
    return Start(None if seed is None else int(seed), options)


def _by_place(value: Any) -> Any:
    """Tuple observations under the keys that they have in Minari's HDF5 files."""
    if isinstance(value, tuple):
        value = {f"_index_{place}": entry for place, entry in enumerate(value)}
    return {k: _by_place(v) for k, v in value.items()} if isinstance(value, dict) else value
