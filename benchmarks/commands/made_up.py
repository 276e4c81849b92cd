"""Tasks of any size that cost almost nothing to step, so that the time is the learner's."""

import gymnasium
import numpy as np
from gymnasium import spaces

PUSHED = 4


class Drift(gymnasium.Env):
    """Push a point to the origin, seen through `width` mixtures of its coordinates."""

    def __init__(self, width=20, length=100, choices=0):
        random = np.random.default_rng(0)
        self.mixing = random.normal(size=(PUSHED, width)).astype("f4")
        self.pushes = random.uniform(-1, 1, (choices, PUSHED)).astype("f4")
        self.observation_space = spaces.Box(-np.inf, np.inf, (width,))
        self.action_space = spaces.Discrete(choices) if choices else spaces.Box(-1, 1, (PUSHED,))
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.np_random.normal(size=PUSHED).astype("f4"), 0
        return self.state @ self.mixing, {}

    def step(self, action):
        push = self.pushes[action] if len(self.pushes) else action
        self.state = 0.99 * self.state + 0.1 * push.astype("f4")
        self.steps += 1
        distance = float(self.state @ self.state)
        is_late = self.steps == self.length
        return self.state @ self.mixing, -distance, False, is_late, {"success": distance < 0.1}


class Maze(gymnasium.Env):
    """Each action leads to one of two random states, and a few states pay and end the episode."""

    def __init__(self, states=500, choices=4, published=True):
        random = np.random.default_rng(0)
        self.observation_space = spaces.Discrete(states)
        self.action_space = spaces.Discrete(choices)
        self.following = random.integers(states, size=(states, choices, 2)).tolist()
        if published:
            self.initial_state_distrib = (np.arange(states) < 10) / 10
            self.P = [
                [[(0.5, *self.arrival(state)) for state in pair] for pair in by_action]
                for by_action in self.following
            ]

    @staticmethod
    def arrival(state):
        return state, 1.0 if state % 100 == 99 else -0.01, state % 100 == 99

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = int(self.np_random.integers(10))
        return self.at, {}

    def step(self, action):
        either = self.following[self.at][action]
        self.at, reward, ended = self.arrival(either[int(self.np_random.random() < 0.5)])
        return self.at, reward, ended, False, {}


gymnasium.register("Drift-v0", Drift, disable_env_checker=True)
gymnasium.register("Maze-v0", Maze, max_episode_steps=100, disable_env_checker=True)
