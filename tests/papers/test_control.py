"""The control papers from end to end, shrunk until nothing can be learned."""

import numpy as np
import pytest
from reproducing import reproduced

import secondhand
from secondhand.papers import ddpgfd, her, q_filter, td3
from secondhand.papers.runs import Trained
from secondhand.papers.study import reaching

IDLE = {"hidden": (8,), "warmup_steps": 100, "eval_episodes": 1, "final_episodes": 1}
IDLE |= {"playoff_episodes": 1}


def shrink(monkeypatch, paper, **values):
    for name, value in (values | {"SEEDS": 1}).items():
        monkeypatch.setattr(paper, name, value)


def test_a_lower_score_fails_only_on_as_many_steps():
    ours = (0.9, 10), (0.5, 10), (0.5, 100)
    assert [reaching("", (0.8, 100), one, "{}").holds for one in ours] == [True, None, False]


def test_the_excess_is_the_mean_gap_of_the_later_tests():
    rows = [{}, {}, *({"estimated_value": one, "discounted_return": 2} for one in (5, 9))]
    assert td3.excess([Trained(None, {}, rows)]) == pytest.approx(np.array([5]))


def test_ddpgfd(command, tmp_path, monkeypatch):
    shrink(monkeypatch, ddpgfd, STEPS=2, SHARED=IDLE, DEMOS=2, OTHER_COUNTS=(1, 3))
    claims = reproduced(command, "ddpgfd", tmp_path)
    assert len(claims) == 10 and claims["Gain from n-step returns"] is None


def test_her(command, tmp_path, monkeypatch):
    steps = dict.fromkeys(("BIT_STEPS", "STRATEGY_STEPS", "REACH_STEPS"), 2)
    shrink(monkeypatch, her, **steps, BITS=IDLE, ARM=IDLE, LENGTHS=(20,), ARM_STEPS={"Push": 2})
    claims = reproduced(command, "her", tmp_path)
    assert {"HER beats DQN on 20 bits", "Hindsight helps at Push"} <= claims.keys()
    assert set(claims.values()) == {None}  # one seed settles nothing


@pytest.mark.slow
def test_q_filter(command, tmp_path, monkeypatch):
    demos = {"PICK_DEMOS": "scripted:2", "STACK_DEMOS": "scripted:2"}
    shrink(monkeypatch, q_filter, PICK_STEPS=2, STACK_STEPS=2, SHARED=IDLE, **demos)
    monkeypatch.setattr(q_filter, "WITH_DEMOS", IDLE | {"clone_updates": 1})
    claims = reproduced(command, "q-filter", tmp_path)
    assert "On 2 blocks, resets cost success" in claims and set(claims.values()) == {None}


@pytest.mark.slow
def test_td3(command, tmp_path, monkeypatch):
    small = IDLE | {"warmup_steps": 0, "eval_every": 1, "round_steps": 2, "batch_size": 4}
    shrink(monkeypatch, td3, STEPS=150, SMALL=small, SCORING=IDLE, LONG_STEPS=2)
    monkeypatch.setattr(td3, "WARMUP", {"Hopper-v5": 100})
    claims = reproduced(command, "td3", tmp_path)
    assert [holds for name, holds in claims.items() if "Hopper" in name] == [False, False]
    assert claims["Gain from the twin critic"] is None


def test_a_tilde_in_out_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    shrink(monkeypatch, her, BIT_STEPS=6, BITS=IDLE, QUICK_LENGTHS=(2,))
    result = secondhand.reproduce("her", quick=True, out="~/her", workers=1)
    assert result.figures == [tmp_path / "home/her/bits.png"] and not (tmp_path / "~").exists()
