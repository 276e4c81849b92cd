"""Writing episodes as a dataset that Minari itself loads."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from secondhand.episodes.columns import naming
from secondhand.episodes.episode import Episode, Start
from secondhand.errors import InputError
from secondhand.files.atomic import PARTIAL_SUFFIX
from secondhand.spaces import PLAIN_KEY


def write_minari(
    folder: str | os.PathLike[str],
    episodes: Iterable[Episode],
    observation_space: gym.Space,
    action_space: gym.Space,
    *,
    env_spec: EnvSpec | None = None,
    description: str = "",
    control_period: float | None = None,
) -> None:
    """Write episodes one at a time, for `minari.MinariDataset(folder / "data")` to load.

    The folder appears whole or not at all. It must be new or empty, which is checked before the
    first episode is asked for.
    """
    folder = Path(folder).resolve()
    with _scratch_beside(folder) as scratch:
        dataset = Path(scratch, "dataset")
        dataset.mkdir()
        storage = MinariStorage.new(
            dataset / "data",
            observation_space,
            action_space,
            env_spec if _can_be_stored(env_spec) else None,
            jpeg_encoding=False,
        )
        storage.update_episodes(
            _buffer(number, episode, observation_space, action_space)
            for number, episode in enumerate(episodes)
        )
        if storage.total_episodes == 0:
            raise InputError(f"There are no episodes to write to {folder}.")
        storage.update_metadata(
            {
                "dataset_id": _dataset_id(folder),
                "minari_version": minari.__version__,
                "description": description,
                "task_id": env_spec.id if env_spec else None,
                "control_period": control_period,
            }
        )
        _publish(dataset, folder)


def _scratch_beside(folder: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        _refuse_occupied(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(PARTIAL_SUFFIX, f".{folder.name}.", folder.parent)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


def _refuse_occupied(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not empty. Name a new folder.")


def _publish(dataset: Path, folder: Path) -> None:
    for path in (dataset / "data").iterdir():
        with path.open("rb+") as written:
            os.fsync(written.fileno())
    _refuse_occupied(folder)
    if folder.exists():
        folder.rmdir()
    dataset.rename(folder)


def _can_be_stored(env_spec: EnvSpec | None) -> bool:
    """A task registered with a class, or made with arrays as arguments, has no JSON form."""
    try:
        return env_spec is not None and bool(env_spec.to_json())
    except (TypeError, ValueError):
        return False


def _dataset_id(folder: Path) -> str:
    name = re.sub(r"[^\w-]", "_", folder.name)
    return name if re.search(r".-v\d+$", name) else f"{name}-v0"


def _buffer(
    number: int, episode: Episode, observation_space: gym.Space, action_space: gym.Space
) -> EpisodeBuffer:
    start = episode.start or Start()
    last = np.arange(len(episode)) == len(episode) - 1
    infos = {"success": episode.success, "state": episode.states}
    with naming(f"Episode {number} cannot be written as Minari"):
        if episode.rewards is None or not episode.has_last_observation:
            raise InputError("it needs rewards and the observation after its last action")
        _check_options(start.options or {})
        unused = dict(episode.observations)
        observations = _arranged(observation_space, unused)
        if unused:
            raise InputError(f"the observation space has no place for {', '.join(unused)}")
        actions = _arranged(action_space, {"action": episode.actions}, "action")
    return EpisodeBuffer(
        seed=start.seed,
        options=start.options,
        observations=observations,
        actions=actions,
        rewards=episode.rewards,
        terminations=last & episode.terminated,
        truncations=last & (not episode.terminated),
        infos={name: values for name, values in infos.items() if values is not None},
    )


def _arranged(space: gym.Space, arrays: dict[str, np.ndarray], key: str = "") -> Any:
    """Take arrays out of a flat dict, and nest them as the space does."""
    if isinstance(space, gym.spaces.Dict):
        prefix = f"{key}/" if key else ""
        return {name: _arranged(inner, arrays, prefix + name) for name, inner in space.items()}
    key = key or PLAIN_KEY
    if key not in arrays:
        raise InputError(f"it has no {key!r}")
    if arrays[key].shape[1:] != space.shape:
        raise InputError(f"its {key!r} has shape {arrays[key].shape[1:]}, not {space.shape}")
    return arrays.pop(key)


def _check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if isinstance(value, Mapping):
            _check_options(value)
        elif not isinstance(value, str) and np.asarray(value).dtype.kind not in "biuf":
            raise InputError(f"its reset option {name!r} is neither numbers nor text")
