"""Runs stored in each format, which every later release must open whole. Never regenerate them."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import secondhand
from secondhand.training import stored_demos

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "run-format-1", tmp_path / "run")


def test_its_policy_acts_as_it_did(run, tmp_path):
    expected = json.loads((STORED / "run-format-1-actions.json").read_text())
    actions = secondhand.load(run)(expected["observations"])
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-5)
    assert secondhand.export(run, tmp_path / "policy.onnx").largest_gap < 1e-4


def test_it_evaluates_reports_and_goes_on_training(run, tmp_path):
    assert secondhand.evaluate(run, episodes=3).episodes == 3
    assert "Reach-v0" in Path(secondhand.report(run, out=tmp_path / "a.html").file).read_text()
    assert [len(e) for e in stored_demos.load(run / "demonstrations.safetensors").episodes] == [
        20
    ] * 2
    before = (run / "metrics.jsonl").read_text()
    assert (
        secondhand.resume(run, steps=200).updates > json.loads(before.splitlines()[-1])["updates"]
    )
    assert (run / "metrics.jsonl").read_text().startswith(before)


def test_a_run_with_images_and_a_window_opens_and_goes_on(tmp_path):
    run = shutil.copytree(STORED / "run-format-2", tmp_path / "run")
    env = gymnasium.make("discrete_tasks:Spot-v0")
    windows = np.array([env.reset(seed=seed)[0] for seed in range(4)]).reshape(2, 2, 40, 36)
    expected = json.loads((STORED / "run-format-2-values.json").read_text())
    np.testing.assert_allclose(secondhand.load(run).values(windows), expected, atol=1e-5)
    assert secondhand.resume(run, steps=48).updates == 2
