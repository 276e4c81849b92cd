"""How training scales with --collectors, on a task that sleeps as a slow simulator would.

python benchmarks/collectors.py
"""

import argparse
import tempfile
import time

import gymnasium

import secondhand

FEW_TESTS = {"eval_episodes": 1, "playoff_episodes": 1, "final_episodes": 1, "eval_every": 10**6}


class Sleepy(gymnasium.Wrapper):
    def __init__(self, seconds):
        super().__init__(gymnasium.make("Pendulum-v1", max_episode_steps=20))
        self.seconds = seconds

    def step(self, action):
        time.sleep(self.seconds)
        return super().step(action)


def pace(collectors, seconds, steps):
    """Steps per second, as the difference between a short run and a longer one."""
    took = []
    for length in (steps // 4, steps):
        with tempfile.TemporaryDirectory() as out:
            run = secondhand.train(
                lambda: Sleepy(seconds),
                steps=length,
                collectors=collectors,
                set=FEW_TESTS | {"warmup_steps": 0},
                out=out,
            )
        took.append(run.seconds)
    return (steps - steps // 4) / (took[1] - took[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sleep", type=float, default=0.05, help="seconds in each step")
    parser.add_argument("--collectors", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    given = parser.parse_args()
    pace(None, 0, 200)  # so that compiling is not counted
    for count in (None, *given.collectors):
        rate = pace(count, given.sleep, 384 * (count or 1))
        print(f"{count or 'no'} collectors: {rate:.1f} steps a second", flush=True)
