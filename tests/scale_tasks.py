"""Tasks for tests across processes, as `scale_tasks:Name-v0`."""

import os
import signal
from pathlib import Path

import gymnasium
from toy_tasks import Point


class Fragile(Point):
    """Kills the process that takes its `at`-th step, unless `marker` shows that one has died."""

    def __init__(self, marker, at=400, victim="self"):
        super().__init__()
        self.marker, self.at, self.victim = Path(marker), at, victim

    def step(self, action):
        if self.total_steps == self.at:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                if self.victim == "node":
                    os.kill(os.getppid(), signal.SIGKILL)  # the raylet
                os.kill(os.getpid(), signal.SIGKILL)
        return super().step(action)


class Uneven(Point):
    """Ends on success, so that collectors fall out of step."""

    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        return observation, reward, bool(abs(observation[0]) < 0.1), False, info


gymnasium.register("Fragile-v0", Fragile, max_episode_steps=20)
gymnasium.register("Uneven-v0", Uneven, max_episode_steps=20)


def first_if_positive(frame):
    return (frame["x"] > 0).cast(int).to_numpy()


def weights(run):
    return (Path(run) / "last.safetensors").read_bytes()


def figures(result):
    return [value for one in result.estimates.values() for value in (one.value, one.low, one.high)]
