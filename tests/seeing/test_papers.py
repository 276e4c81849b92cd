"""Both papers from end to end, shrunk until nothing can be learned."""

import pytest
from reproducing import reproduced
from seeing_tasks import TINY

from secondhand.papers import asymmetric, cloth


@pytest.mark.slow
def test_asymmetric_compares_learners_and_each_randomisation(command, tmp_path, monkeypatch):
    changes = {
        "SEEDS": 1,
        "STEPS": 20,
        "RANDOMISED_STEPS": 20,
        "SHARED": TINY,
        "UNSEEN_EPISODES": 2,
    }
    for name, value in changes.items():
        monkeypatch.setattr(asymmetric, name, value)
    claims = reproduced(command, "asymmetric", tmp_path)
    assert "On unseen scenes, randomising everything beats all but depth" in claims
    assert len(claims) == 8 and set(claims.values()) == {None}  # one seed settles nothing


@pytest.mark.slow
def test_cloth_runs_every_task_and_ablation(command, tmp_path, monkeypatch):
    idle = TINY | {"warmup_steps": 100, "clone_updates": 1, "final_episodes": 1}
    changes = {"SEEDS": 1, "STEPS": 2, "STATE_STEPS": 2, "SCORING": idle, "DEMOS": "scripted:1"}
    for name, value in changes.items():
        monkeypatch.setattr(cloth, name, value)
    claims = reproduced(command, "cloth", tmp_path)
    assert {"Success at Hang", "Gain from n-step returns"} <= claims.keys()
    assert len(claims) == 11 and set(claims.values()) == {None}
