"""A run's own copy of its demonstrations, as they were learned from, so that it can resume."""

from pathlib import Path

import numpy as np

from secondhand.demos.gather import Demonstrations
from secondhand.episodes.episode import Episode
from secondhand.files.stored import Format, nested, within

FORMAT = Format("demonstrations", 2)  # 1 is 2 without states


def save(path: Path, demos: Demonstrations) -> None:
    episodes = demos.episodes
    observations = {
        key: _joined([episode.observations[key] for episode in episodes])
        for key in episodes[0].observations
    }
    arrays = {
        "lengths": np.array([len(episode) for episode in episodes]),
        "terminated": np.array([episode.terminated for episode in episodes]),
        # At the last step; -1 if unknown.
        "success": np.array(
            [-1 if e.success is None else e.success[-1] for e in episodes], np.int8
        ),
        "actions": np.concatenate([episode.actions for episode in episodes]),
        "rewards": np.concatenate([np.asarray(episode.rewards) for episode in episodes]),
    }
    if any(episode.probabilities is not None for episode in episodes):
        arrays["probabilities"] = np.concatenate(
            [np.ones(len(e)) if e.probabilities is None else e.probabilities for e in episodes]
        )
    for index, episode in enumerate(demos.exemplary):
        arrays |= {} if episode.states is None else {f"states/{index}": episode.states}
    header = {"exemplary": len(demos.exemplary)}
    FORMAT.save(path, header, arrays | nested("observations", observations))


def load(path: Path) -> Demonstrations:
    header, arrays = FORMAT.load(path)
    observations = within("observations", arrays)
    episodes, start = [], 0
    for index, length in enumerate(arrays["lengths"]):
        steps, seen = slice(start, start + length), slice(start + index, start + index + length + 1)
        success = arrays["success"][index]
        episodes.append(
            Episode(
                {key: array[seen] for key, array in observations.items()},
                arrays["actions"][steps],
                arrays["rewards"][steps],
                arrays["terminated"][index],
                None if success < 0 else (np.arange(length) == length - 1) & bool(success),
                states=arrays.get(f"states/{index}"),
                probabilities=arrays["probabilities"][steps] if "probabilities" in arrays else None,
            )
        )
        start += length
    return Demonstrations(episodes[: header["exemplary"]], episodes[header["exemplary"] :])


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    are_bytes = all(array.dtype == np.uint8 for array in arrays)
    return np.concatenate(arrays, dtype=np.uint8 if are_bytes else np.float32)
