"""Tasks with hidden state, or a simulator of their own, as `seeing_tasks:Name-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces

PARTICLE = "secondhand/Particle-v0"
PICK, FETCH_CAMERA = "FetchPickAndPlace-v4", "external_camera_0"
SECRET = 7777.0

TINY = {
    "hidden": (32, 32),
    "batch_size": 8,
    "round_steps": 20,
    "eval_every": 100,
    "eval_episodes": 1,
    "playoff_episodes": 1,
    "final_episodes": 2,
}


class Windy(gymnasium.Env):
    """Steer to the origin through gusts, which only the state foretells."""

    def __init__(self, forgets=False):
        box = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.observation_space = spaces.Dict(place=box, gust=box)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.forgets = forgets

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.phase = self.np_random.uniform(-1, 1, (2, 2))
        return self._observation(), {}

    def step(self, action):
        self.place = self.place + 0.2 * action + 0.03 * np.sin(9 * self.phase)
        self.phase = self.phase + 0.3
        distance = np.linalg.norm(self.place)
        return self._observation(), -distance, False, False, {"is_success": distance < 0.15}

    def save_state(self):
        return np.r_[self.place, self.phase]

    def restore_state(self, state):
        self.place, self.phase = state[:2], self.phase if self.forgets else state[2:]

    def _observation(self):
        return {"place": self.place, "gust": SECRET + np.sin(9 * self.phase)}


gymnasium.register("Windy-v0", Windy, max_episode_steps=20)
