"""The observer's accuracy on real people, and its speed online.

python benchmarks/observer.py people FOLDER    two_armed_bandit.csv and prisoners_dilemma.csv
python benchmarks/observer.py small FOLDER     the same, fitted to a few of the training people
python benchmarks/observer.py online           a step at a time, on a generated log

Test people are those with agent_id % 5 == 4.
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import secondhand

SETS = ("prisoners_dilemma", "two_armed_bandit")
SEEDS = (0, 1, 2)


def split(folder, name):
    log, is_test = pl.read_csv(Path(folder, f"{name}.csv")), pl.col("agent_id") % 5 == 4
    return log.filter(~is_test), log.filter(is_test)


def score(label, train, test, seed):
    started = time.process_time()
    fitted = secondhand.observe_fit(train, seed=seed)
    tested = secondhand.observe_predict(fitted.observer, test)
    print(
        f"{label}, seed {seed}: {tested.log_loss:.4f}, per person "
        f"{tested.baselines['per_person']:.4f}, pooled {tested.baselines['pooled']:.4f}; "
        f"trust {fitted.trust}, {time.process_time() - started:.0f} s of processor",
        flush=True,
    )


def people(folder):
    for name in SETS:
        for seed in SEEDS:
            score(name, *split(folder, name), seed)


def small(folder):
    for name, counts in zip(SETS, ((3, 10, 30), (4,)), strict=True):
        train, test = split(folder, name)
        for count in counts:
            for seed in SEEDS:
                ids = np.random.default_rng(seed).permutation(np.unique(train["agent_id"]))
                few = train.filter(pl.col("agent_id").is_in(ids[:count].tolist()))
                score(f"{name}, {count} people", few, test, seed)


def generated(agents, episodes, steps):
    """Each agent has a habit for each of 20 observations, and keeps to it four times in five."""
    random, rows = np.random.default_rng(0), agents * episodes * steps
    agent, episode, step = np.unravel_index(np.arange(rows), (agents, episodes, steps))
    seen = random.integers(20, size=rows)
    habit = random.integers(4, size=(8, 20))[agent % 8, seen]
    action = np.where(random.random(rows) < 0.8, habit, random.integers(4, size=rows))
    columns = {"agent_id": agent, "episode": episode, "step": step, "observation": seen}
    return pl.DataFrame({**columns, "action": action, "reward": random.random(rows)})


def online():
    observer = secondhand.observe_fit(generated(130, 10, 100), set={"steps": 50}).observer
    watch, steps = observer.watch(), generated(1, 1, 1000).rows()
    for label in ("first", "second", "third"):
        started = time.perf_counter()
        for *_, seen, action, reward in steps:
            watch.predict(seen)
            watch.update(seen, action, reward)
        print(f"online, {label} 1,000 steps: {time.perf_counter() - started:.2f} ms each")


if __name__ == "__main__":
    {"people": people, "small": small, "online": online}[sys.argv[1]](*sys.argv[2:])
