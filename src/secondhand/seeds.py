"""Randomness that is a function of counters, so that there is no generator state to save."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Independent uses of one seed. Stored runs depend on these numbers."""

    WEIGHTS = 0
    TRAINING_EPISODES = 1
    SELECTION_EPISODES = 2
    PLAYOFF_EPISODES = 3
    FINAL_EPISODES = 4
    EVALUATE_EPISODES = 5
    DEMONSTRATIONS = 6
    PROBES = 7
    EXPLORATION = 8
    REPLAY = 9
    CLONING = 10
    TABULAR = 11
    FITTED_Q = 12
    OBSERVER = 13
    SCENES = 14
    DEMO_STARTS = 15
    PUPIL = 16


def generator(seed: int, stream: Stream, counter: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, counter)))


def jax_key(seed: int, counter: int) -> np.ndarray:
    return np.array([seed % 2**32, counter], np.uint32)


def episode_seed(seed: int, stream: Stream, episode: int) -> int:
    """Below 2**31, because many tasks hand their seed on to code that takes no more."""
    return int(generator(seed, stream, episode).integers(2**31))
