"""Tiny tasks whose right answers are known, as `toy_tasks:Name-v0`."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces

from secondhand import Episode

QUICK = {
    "hidden": (32, 32),
    "batch_size": 32,
    "warmup_steps": 100,
    "eval_every": 200,
    "eval_episodes": 2,
    "playoff_episodes": 2,
    "final_episodes": 4,
}
"""Settings for tests of the machinery, where learning well does not matter."""


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


class Point(gymnasium.Env):
    """Steer a point to the origin, with the reward in any scale and actions in any bounds."""

    dt = 0.1

    def __init__(self, low=-1.0, high=1.0, scale=1.0, nan_at=None, unseeded=False, chatty=False):
        self.observation_space = spaces.Box(-3, 3, (2,), np.float64)
        self.action_space = spaces.Box(low, high, (2,), np.float32)
        self.scale, self.nan_at, self.unseeded, self.chatty = scale, nan_at, unseeded, chatty
        self.total_steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=int.from_bytes(os.urandom(3)) if self.unseeded else seed)
        if self.chatty:
            print("reset!")
            os.write(1, b"as a simulator written in C would\n")
        self.state = self.np_random.uniform(-1, 1, 2)
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action)
        if self.action_space.is_bounded():
            low, high = self.action_space.low, self.action_space.high
            action = 2 * (action - low) / (high - low) - 1
        self.state[:] = np.clip(self.state + 0.2 * action, -3, 3)  # in place, as many tasks do
        self.total_steps += 1
        if self.total_steps == self.nan_at:
            self.state[1] = np.nan
        distance = np.linalg.norm(self.state)
        return self.state, -distance * self.scale, False, False, {"is_success": distance < 0.15}


def point_reward(observation, action, next_observation):
    return -np.linalg.norm(next_observation)


def is_far_out(observation, info):
    return np.linalg.norm(observation) > 0.5


def point_expert(observation):
    return np.clip(-5 * observation, -1, 1).astype(np.float32)


class Needle(gymnasium.Env):
    """Reach a small spot far off in four dimensions. Only that pays, and it ends the episode."""

    SPOT = np.array([0.8, -0.5, 0.3, -0.7])

    def __init__(self):
        self.observation_space = spaces.Box(-1, 1, (4,), np.float64)
        self.action_space = spaces.Box(-1, 1, (4,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-0.2, 0.2, 4)
        return self.state.copy(), {}

    def step(self, action):
        self.state = np.clip(self.state + 0.2 * action, -1, 1)
        found = bool(np.linalg.norm(self.state - self.SPOT) < 0.2)
        return self.state.copy(), 10.0 * found, found, False, {"success": found}


def needle_expert(observation):
    return np.clip(3 * (Needle.SPOT - observation), -1, 1).astype(np.float32)


class Reach(gymnasium.Env):
    """A goal task with a sparse reward, and the quirks that real ones have."""

    def __init__(self, ends=False, quirk=None):
        box = spaces.Box(-2, 2, (2,), np.float64)
        self.observation_space = spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.ends, self.quirk, self.total_steps = ends, quirk, 0
        if quirk != "no_compute_terminated":
            self.compute_terminated = self._compute_terminated

    def compute_reward(self, achieved, desired, info):
        if self.quirk == "needs_info":
            return info["bonus"] - 1.0 * ~self._near(achieved, desired, -1)
        if self.quirk == "asymmetric":
            return -1.0 * (achieved[..., 0] < desired[..., 0])
        if self.quirk == "pairs_only":
            return 0.0 if np.hypot(*(achieved - desired).tolist()) < 0.15 else -1.0
        return -1.0 * ~self._near(achieved, desired, -1)

    def _compute_terminated(self, achieved, desired, info):
        return self.ends and self._near(achieved, desired, None if self.quirk == "one_norm" else -1)

    def _near(self, achieved, desired, axis):
        return np.linalg.norm(achieved - desired, axis=axis) < 0.15

    def _observe(self):
        return {"observation": self.at, "achieved_goal": self.at, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        return self._observe(), {}

    def step(self, action):
        self.at = np.clip(self.at + 0.2 * action, -2, 2)
        self.total_steps += 1
        success = bool(self._near(self.at, self.goal, -1))
        reward = self.compute_reward(self.at, self.goal, {"bonus": 0.0})
        reward += self.quirk == "other_reward" or (self.quirk == "later" and self.total_steps > 300)
        return self._observe(), reward, self.ends and success, False, {"is_success": success}


def reach_expert(observation):
    return point_expert(observation["achieved_goal"] - observation["desired_goal"])


def demonstrate(env, expert, count, noise=0.0, seed=0):
    """Episodes as a user would collect them, with no record of how they started."""
    rng, episodes = np.random.default_rng(seed), []
    for index in range(count):
        observations, actions, rewards, flags = [env.reset(seed=1000 + index)[0].copy()], [], [], []
        done = False
        while not done:
            action = expert(observations[-1]) + noise * rng.normal(size=env.action_space.shape)
            actions.append(action.clip(env.action_space.low, env.action_space.high).astype("f"))
            observation, reward, terminated, truncated, info = env.step(actions[-1])
            observations.append(observation.copy())
            rewards.append(reward)
            flags.append(info.get("is_success", info.get("success")))
            done = terminated or truncated
        if isinstance(observation, dict):
            observations = {key: [one[key] for one in observations] for key in observation}
        success = None if flags[-1] is None else flags
        episodes.append(Episode(observations, actions, rewards, terminated, success))
    return episodes


for task, limit in ((Point, 20), (Needle, 15), (Reach, 20)):
    gymnasium.register(
        f"{task.__name__}-v0", task, max_episode_steps=limit, disable_env_checker=True
    )
