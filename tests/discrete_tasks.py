"""Tiny tasks with discrete actions, as `discrete_tasks:Name-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces

from secondhand import Episode

BRISK = {"hidden": (64, 64), "eval_episodes": 4, "playoff_episodes": 10, "final_episodes": 40}


class Cue(gymnasium.Env):
    """A side is shown at the start only, and must be chosen two steps later."""

    def __init__(self, continuous=False):
        self.observation_space = spaces.Box(-1, 1, (2,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.time = self.np_random.choice([-1, 1]), 0
        return np.float32([self.side, 0]), {}

    def step(self, action):
        self.time += 1
        ends, right = self.time == 3, bool(np.all((action > 0) == (self.side > 0)))
        observation = np.float32([0, self.time / 3])
        return observation, float(ends and right), ends, False, {"is_success": ends and right}


class Lock(gymnasium.Env):
    """Twelve right choices in a row pay 1, and a wrong one ends it. Actions start at 5."""

    CODE = np.random.default_rng(0).integers(5, 9, 12)

    def __init__(self, length=12):
        self.observation_space = spaces.Discrete(13, start=-3)
        self.action_space = spaces.Discrete(4, start=5)
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return -3, {}

    def step(self, action):
        assert self.action_space.contains(action)
        right = action == self.CODE[self.at]
        self.at += int(right)
        opened = self.at == self.length
        return self.at - 3, float(opened), bool(opened or not right), False, {"success": opened}


def lock_episode(choices, length=12):
    env = Lock(length)
    seen, steps = [env.reset()[0]], [env.step(choice) for choice in choices]
    observations, rewards, ended, _, infos = zip(*steps, strict=True)
    flags = [info["success"] for info in infos]
    return Episode(np.array([*seen, *observations]), choices, rewards, ended[-1], flags)


class Spot(gymnasium.Env):
    """Name the corner of a picture in which a small square lies, drawn in any of several ways."""

    def __init__(self, form="grey"):
        self.form = form
        shape = {"grey": (40, 36), "first": (3, 40, 36)}.get(form, (40, 36, 3))
        is_float = form == "float"
        self.picture = spaces.Box(0, 1 if is_float else 255, shape, "f" if is_float else np.uint8)
        self.observation_space, self.action_space = self.picture, spaces.Discrete(4)
        if form == "mixed":
            others = {"swap": spaces.Discrete(2), "noise": spaces.Box(-1, 1, (2,))}
            self.observation_space = spaces.Dict(camera=self.picture, **others)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw(), {}

    def step(self, action):
        right = bool(action == self.answer)
        return self._draw(), float(right), True, False, {"is_success": right}

    def _draw(self):
        rng = self.np_random
        self.answer = rng.integers(4)
        top, left = np.array(divmod(self.answer, 2)) * 18 + rng.integers(12, size=2)
        grey = rng.integers(30, size=(40, 36))
        grey[top : top + 5, left : left + 5] = 255
        if self.form != "grey":
            grey = np.stack([grey, grey // 2, 0 * grey], axis=0 if self.form == "first" else -1)
        picture = (grey / 255 if self.form == "float" else grey).astype(self.picture.dtype)
        if self.form != "mixed":
            return picture
        swap = rng.integers(2)
        self.answer ^= swap
        return {"camera": picture, "swap": swap, "noise": rng.uniform(-1, 1, 2).astype("f")}


for task, limit in ((Cue, 5), (Lock, 50), (Spot, 5)):
    gymnasium.register(
        f"{task.__name__}-v0", task, max_episode_steps=limit, disable_env_checker=True
    )
