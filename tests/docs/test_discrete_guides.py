from pathlib import Path

import numpy as np
import polars as pl
import pytest
from docs.short_runs import BRIEF, result

import secondhand


def test_discrete_balances_a_pole_and_films_pong(follow, shrink):
    shrink("train", on="CartPole", steps=3000)
    shrink("train", steps=32, set=BRIEF)
    shrink("evaluate", episodes=1)
    followed = follow("docs/discrete.md")
    assert result("runs/CartPole*")["mean_return"] > 100  # random play earns 22
    bits = dict.fromkeys(("observation", "achieved_goal", "desired_goal"), np.zeros(50))
    assert secondhand.load(result("runs/*BitFlip*")["run"]).values(bits).shape == (50,)
    assert "no sticky actions" in followed.printed("evaluate")
    assert Path("pong.mp4").stat().st_size > 1000


def test_tabular_learns_values_that_agree_with_the_exact_ones(follow):
    follow("docs/tabular.md")
    best, learned = (pl.read_csv(name)["value"].to_list() for name in ("best.csv", "learned.csv"))
    assert learned == pytest.approx(best, abs=0.02)
    assert result("runs/taxi")["mean_return"] > 7 and result("runs/car")["mean_return"] > -200
