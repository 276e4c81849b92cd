"""How training scales with --collectors, on a task that sleeps as a slow simulator would.

python benchmarks/collectors.py
"""

import argparse
import tempfile
import time
from pathlib import Path

import gymnasium

import secondhand

FEW_TESTS = {"eval_episodes": 1, "playoff_episodes": 1, "final_episodes": 1, "eval_every": 10**6}


class Sleepy(gymnasium.Wrapper):
    """Notes the time of each step in a file, which all copies share."""

    def __init__(self, seconds, clock):
        super().__init__(gymnasium.make("Pendulum-v1", max_episode_steps=20))
        self.seconds, self.clock = seconds, clock

    def step(self, action):
        time.sleep(self.seconds)
        with self.clock.open("a") as file:
            print(time.time(), file=file)
        return super().step(action)


def pace(collectors, seconds, steps):
    """Steps per second in the middle of a run: after compiling, and before the last tests."""
    with tempfile.TemporaryDirectory() as folder:
        clock = Path(folder, "clock")
        secondhand.train(
            lambda: Sleepy(seconds, clock),
            steps=steps,
            collectors=collectors,
            set=FEW_TESTS | {"warmup_steps": 0},
            out=Path(folder, "run"),
        )
        times = sorted(map(float, clock.read_text().split()))
    middle = times[int(0.45 * len(times)) : int(0.8 * len(times))]
    return (len(middle) - 1) / (middle[-1] - middle[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sleep", type=float, default=0.05, help="seconds in each step")
    parser.add_argument("--collectors", type=int, nargs="+", default=[2, 4, 8, 16])
    given = parser.parse_args()
    for count in (None, *given.collectors):
        rate = pace(count, given.sleep, 240 * (count or 1))
        print(f"{count or 'no'} collectors: {rate:.1f} steps a second", flush=True)
