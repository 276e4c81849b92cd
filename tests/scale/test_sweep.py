from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scale_tasks import weights
from scipy import stats
from toy_tasks import QUICK, Point, as_flags

import secondhand
from secondhand import InputError
from secondhand.reporting.summary import Summary
from secondhand.training import grid

POINT = "toy_tasks:Point-v0"


def test_the_summary_is_the_trimmed_mean_and_its_interval_covers():
    samples = np.random.default_rng(0).normal(size=(200, 21))
    found = [Summary.of([*sample]) for sample in samples]
    assert [one.value for one in found] == pytest.approx(stats.trim_mean(samples, 0.25, axis=1))
    assert 0.88 <= np.mean([one.low < 0 < one.high for one in found]) <= 0.99
    assert Summary.of([1, 3]) == Summary(2, None, None) and Summary.of([1, None]) is None


def test_seeds_and_grids_are_read_as_typed():
    assert grid.seed_list("0, 2-4,3,") == [0, 2, 3, 4] and grid.seed_list(7) == [7]
    points = grid.points(["hidden=(8,8), [16]", "relabel=none,future", "tau=1e-2,0.01"], 1)
    assert points[0] == {"hidden": (8, 8), "relabel": None, "tau": 0.01} and len(points) == 4
    awkward = [{"demos": name} for name in ("a/b", "ab", "AB", "../ab", "a b")]
    names = {grid.folder_name(point).lower() for point in awkward}
    assert len(names) == 5 and not any("/" in name for name in names)


def test_a_sweep_over_processes_equals_plain_runs_and_goes_on(command, tmp_path):
    asked = ["sweep", POINT, *as_flags(QUICK), "--grid", "n_step=1,2", "--out", tmp_path / "s"]
    first = command(*asked, "--seeds", "0,1", "--steps", 200, "--workers", 2, "--json").json
    assert [group["point"] for group in first["groups"]] == [{"n_step": 1}, {"n_step": 2}]
    assert command(*asked, "--seeds", "0,1", "--steps", 200, "--json").json == first

    more = command(*asked, "--seeds", "0-2", "--steps", 300, "--workers", 1, "--json").json
    plain = secondhand.train(
        POINT, set=QUICK | {"n_step": 2}, steps=300, seed=1, out=tmp_path / "p"
    )
    assert weights(more["runs"][4]["run"]) == weights(plain) != weights(more["runs"][1]["run"])
    assert more["runs"][4]["mean_return"] == plain.mean_return
    returns, summary = [run["mean_return"] for run in more["runs"][3:]], more["groups"][1]
    assert summary["mean_return"]["value"] == pytest.approx(np.mean(returns))
    page = Path(more["report"]).read_text()
    assert "default n_step=2" in page and "Interquartile" in page
    assert "whose set was" in command(*asked, "--set", "tau=0.5").refusal


def test_a_killed_worker_s_run_goes_on_from_its_checkpoint(tmp_path, caplog):
    asked = {"set": QUICK | {"checkpoint_seconds": 0}, "steps": 400}
    asked["task_arg"] = {"marker": str(tmp_path / "died")}
    task = "scale_tasks:Fragile-v0"
    swept = secondhand.sweep(task, seeds=[0, 1], workers=2, out=tmp_path / "s", **asked)
    assert "lost its worker" in caplog.text and (tmp_path / "died").exists()
    for seed, run in enumerate(swept.runs):
        unbroken = secondhand.train(task, seed=seed, out=tmp_path / str(seed), **asked)
        assert run.exact and weights(run) == weights(unbroken)


def test_workers_know_a_task_that_only_this_process_registered(tmp_path):
    gymnasium.register("OnlyHere-v0", lambda: Point(), max_episode_steps=10)
    swept = secondhand.sweep(
        "OnlyHere-v0", seeds="0,1", set=QUICK, steps=10, workers=2, out=tmp_path
    )
    assert [run.steps for run in swept.runs] == [10, 10]


def test_a_run_that_fails_midway_lets_the_others_finish(tmp_path):
    asked = {"seeds": 0, "set": QUICK, "steps": 100, "workers": 1, "out": tmp_path}
    with pytest.raises(InputError, match=r"1 of 2 runs failed.*nan_at=120.*NaN"):
        secondhand.sweep(POINT, grid={"task_arg.nan_at": [120, 10**6]}, **asked)
    assert len([*tmp_path.rglob("result.json")]) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--grid", "tua=1,2"], "Did you mean 'tau'"),
        (["--grid", "tau=0.1", "--set", "tau=0.2"], "both in --grid"),
        (["--grid", "tau"], "key=a,b"),
        (["--grid", "tau=,"], "no values"),
        (["--seeds", "a"], "a seed"),
        (["--seeds", "0-99999999999"], "at most 10,000"),
        (["--recipe", "clone"], "recipes that train"),
        (["--workers", "0"], "workers"),
    ],
)
def test_bad_input_is_refused(command, tmp_path, flags, cause):
    assert cause in command("sweep", POINT, "--seeds", 0, *flags, "--out", tmp_path).refusal


def test_a_folder_of_other_things_is_left_alone(command, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "not empty" in command("sweep", POINT, "--out", tmp_path).refusal
