import gymnasium
import pytest
from scale_tasks import weights
from toy_tasks import QUICK

import secondhand
from secondhand import InputError

UNEVEN = "scale_tasks:Uneven-v0"


def test_one_collector_gives_the_run_of_none(tmp_path):
    runs = [
        secondhand.train(UNEVEN, set=QUICK, steps=300, collectors=count, out=tmp_path / str(count))
        for count in (None, 1)
    ]
    assert len({(weights(run), run.mean_return) for run in runs}) == 1


def test_several_collectors_resume_exactly_from_any_step(tmp_path):
    asked = {"set": QUICK | {"history": 2}, "collectors": 3}
    whole = secondhand.train(UNEVEN, steps=500, out=tmp_path / "whole", **asked)
    stopped = secondhand.train(UNEVEN, steps=203, out=tmp_path / "stopped", **asked)
    resumed = secondhand.resume(stopped, steps=500)
    assert resumed.exact and weights(resumed) == weights(whole)


@pytest.mark.slow
def test_collectors_feed_a_learner_that_learns_with_hindsight(tmp_path):
    small = {"hidden": (64, 64), "batch_size": 64, "playoff_episodes": 4, "final_episodes": 40}
    run = secondhand.train("toy_tasks:Reach-v0", set=small, steps=3000, collectors=2, out=tmp_path)
    assert run.success_rate >= 0.9


def test_a_lost_collector_stops_the_run_so_that_it_resumes(tmp_path):
    asked = {"set": QUICK | {"checkpoint_seconds": 0}, "steps": 400, "collectors": 2}
    asked["task_arg"] = {"marker": str(tmp_path / "died"), "at": 100}
    with pytest.raises(InputError, match=r"A collector was lost.*secondhand resume"):
        secondhand.train("scale_tasks:Fragile-v0", out=tmp_path / "run", **asked)
    resumed = secondhand.resume(tmp_path / "run")
    assert resumed.exact and resumed.steps == 400


@pytest.mark.parametrize(
    ("task", "asked", "cause"),
    [
        ("Taxi-v4", {"collectors": 2}, "--recipe dqn"),
        ("ALE/Pong-v5", {"collectors": 2}, "`games`"),
        (gymnasium.make("Pendulum-v1"), {"collectors": 2}, "id or a factory"),
        (UNEVEN, {"collectors": 0}, "collectors"),
        (UNEVEN, {"ray": "127.0.0.1:1"}, "no --collectors"),
    ],
)
def test_collectors_are_refused_where_they_cannot_work(tmp_path, task, asked, cause):
    with pytest.raises(InputError, match=cause):
        secondhand.train(task, out=tmp_path / "run", **asked)
    assert not (tmp_path / "run").exists()
