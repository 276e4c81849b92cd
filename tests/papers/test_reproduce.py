from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine

from secondhand.papers import cab, cab_ranking
from secondhand.papers.study import Study, advantage


def test_a_comparison_is_settled_only_by_an_interval_over_three_seeds():
    gains = [1.0, 1.1, 0.9], [-1.0, -1.1, -0.9], [1.0, 2.0, -0.5], [1.0, 1.01]
    assert [advantage("", None, one).holds for one in gains] == [True, False, None, None]


def test_a_finished_step_is_reused_only_for_the_same_inputs(tmp_path):
    def step(value, quick=False, data=1, edition=1):
        return Study(quick, tmp_path, None, edition).step("name", lambda: value, np.array([data]))

    assert [step(1), step(2), step(3, quick=True), step(4, data=2)] == [1, 1, 3, 4]
    assert step(5, edition=2) == 5


def test_sampled_errors_agree_with_the_exact_ones():
    world = cab.Problem.of(*load_wine(return_X_y=True)).world(np.s_[1::2])
    sampled = cab.sampled_errors(world, logs=150)
    assert sampled["ips"] == pytest.approx(world.error("ips").mean_squared(200), rel=0.3)


def test_cab_runs_on_a_folder_and_resumes(command, tmp_path, monkeypatch):
    monkeypatch.setattr(cab, "OBJECTIVES", ("cab",))
    monkeypatch.setattr(cab, "LOGS", 50)
    monkeypatch.setattr(cab, "LEARNED_ROWS", 200)
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "label"})
    wine.to_csv(tmp_path / "wine.csv", index=False)
    asked = ("reproduce", "cab", "--data", tmp_path, "--out", tmp_path / "out", "--json")
    first = command(*asked).json
    claims = {claim["name"]: claim for claim in first["claims"]}
    assert claims["CAB's error matches or beats ips's"]["holds"] is True
    assert claims["Learning by CAB beats logged"]["measured"].startswith("+")
    assert Path(first["figures"][0]).read_bytes().startswith(b"\x89PNG")
    again = command(*asked)
    assert again.json["claims"] == first["claims"] and "Measuring" not in again.err


def test_on_generated_rankings_ips_is_unbiased_and_cab_runs_from_dm_to_ips():
    world = cab_ranking._world(cab_ranking._generated()[0])
    assert world.error("ips").bias == pytest.approx(0, abs=1e-9)
    assert (world.error("cab", 0), world.error("cab", 99)) == (
        world.error("dm"),
        world.error("ips"),
    )
    assert abs(world.error("dm").bias) > 0.1


@pytest.mark.parametrize("test_line", ["1 qid:3 1:0.5", "1 qid:3 1:0.5 7:1"])
def test_a_ranker_fitted_on_one_letor_file_can_score_the_other(tmp_path, test_line):
    (tmp_path / "train.txt").write_text("3 qid:1 1:0.9 2:0.1\n0 qid:1 1:0.2\n")
    (tmp_path / "test.txt").write_text(test_line)
    train, test = cab_ranking._read(tmp_path)
    assert cab_ranking.USERS.ranker(train, np.random.default_rng(0))(test).tolist() == [1]
    assert test.features.tolist() == [[0, 0.5, 0]]


@pytest.mark.parametrize("paper", ["cab", "cab-ranking"])
def test_a_folder_without_data_is_refused(command, tmp_path, paper):
    assert str(tmp_path) in command("reproduce", paper, "--data", tmp_path).refusal
