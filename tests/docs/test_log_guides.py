import re
from pathlib import Path

import numpy as np
import polars as pl

import secondhand


def interval(printed):
    return map(float, re.search(r"95% interval ([\d.]+) to ([\d.]+)", printed).groups())


def test_logs_learns_its_rule_and_its_ranking(follow):
    followed = follow("docs/logs.md")
    low, high = interval(followed.printed("estimate offers.csv"))
    assert low < 0.1 + 0.3 / 3 < high
    best = pl.read_csv("sent.csv").filter(pl.col("propensity") > 0.5)
    assert ((best["action"] == "email") == (best["age"] < 40)).mean() > 0.9

    low, high = interval(followed.printed("estimate clicks.csv"))
    assert low < sum((1 - rank / 6) / np.log2(1 + rank) for rank in range(1, 6)) < high
    ranked = pl.read_csv("ranked.csv").with_columns(best=pl.col("match").max().over("query"))
    first = ranked.filter(pl.col("position") == 1)
    assert (first["match"] == first["best"]).mean() > 0.8


def test_episode_logs_finds_what_early_repairs_earn(follow):
    secondhand.train("FrozenLake-v1", steps=100_000, out="runs/pick")
    secondhand.record_demos("FrozenLake-v1", from_="runs/pick", episodes=100, out="my_recording")
    followed = follow("docs/episode-logs.md")

    low, high = interval(followed.printed("machine.csv"))
    truth = (1 + 0.9) / (1 - 0.96 * 0.9**3)  # run, run, and unless it broke, repair
    assert truth - 0.5 < low < truth < high < truth + 0.5
    assert "by fqe" in followed.printed("machine.csv")

    low, high = interval(followed.printed("my_recording"))
    assert low < secondhand.values("FrozenLake-v1", "runs/pick", discount=0.95).start_value < high


def test_observer_learns_its_rule(follow, shrink):
    Path("robots").mkdir()
    random = np.random.default_rng(0)
    for name in ("ann", "bob", "robots/1", "robots/2"):
        seen = random.integers(2, size=30)
        np.savez(f"{name}.npz", obs=seen, actions=seen, episode_lengths=[6] * 5)
    shrink("observe_fit", on="ann.npz", set={"steps": 2})
    shrink("observe_fit", set={"steps": 90})
    followed = follow("docs/observer.md", skip=["reproduce tomnet"])
    assert followed.names["chances"]["left"] > 0.7
    assert "120 rows of 4 agents" in followed.printed("team.observer")
