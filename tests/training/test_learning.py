"""Small tasks really learned, each judged on fresh episodes."""

import gymnasium
import numpy as np
import pytest
from toy_tasks import demonstrate, needle_expert

import secondhand

SMALL = {"hidden": (64, 64), "batch_size": 64, "playoff_episodes": 10, "final_episodes": 40}
IDLE_POINT_RETURN = -15  # standing still; the best possible is about -1.5


@pytest.fixture
def learn(tmp_path_factory):
    def run(task, demos=None, set=None, **arguments):
        out = tmp_path_factory.mktemp("run")
        return secondhand.train(task, demos, set=SMALL | (set or {}), out=out, **arguments)

    return run


@pytest.fixture(scope="module")
def needle_demos():
    return demonstrate(gymnasium.make("Needle-v0"), needle_expert, 15, noise=0.5)


def test_default_swings_the_pendulum_up(learn):
    assert learn("Pendulum-v1", steps=5000).mean_return > -220


@pytest.mark.parametrize("recipe", ["ddpg", "td3"])
def test_the_papers_swing_the_pendulum_up(learn, recipe):
    rates = {"actor_rate": 1e-3, "critic_rate": 1e-3, "tau": 0.01}
    assert learn("Pendulum-v1", recipe=recipe, steps=14_000, set=rates).mean_return > -300


@pytest.mark.parametrize(
    "task_arg",
    [{"low": 100, "high": 104}, {"scale": 1e5}, {"scale": 1e-5}, {"low": -np.inf, "high": np.inf}],
    ids=["offset bounds", "huge rewards", "tiny rewards", "no bounds"],
)
def test_default_serves_any_bounds_and_reward_scale(learn, task_arg):
    run = learn("toy_tasks:Point-v0", task_arg=task_arg, steps=2500)
    assert run.mean_return / task_arg.get("scale", 1) > IDLE_POINT_RETURN / 4


@pytest.mark.parametrize(
    "task_arg",
    [{}, {"ends": True}, {"ends": True, "quirk": "no_compute_terminated"}],
    ids=["goes on", "ends on success", "ends without saying when"],
)
def test_default_reaches_sparse_goals(learn, task_arg):
    assert learn("toy_tasks:Reach-v0", task_arg=task_arg, steps=3000).success_rate >= 0.9


@pytest.mark.slow
def test_her_solves_fetch_reach(learn):
    assert learn("FetchReach-v4", recipe="her", steps=8000).success_rate >= 0.9


def test_ddpg_fails_on_the_needle(learn):
    run = learn("toy_tasks:Needle-v0", recipe="ddpg", steps=4000, set={"layer_norm": True})
    assert run.success_rate <= 0.1


@pytest.mark.parametrize("recipe", ["ddpgfd", "q-filter", "default"])
def test_demonstrations_find_the_needle(learn, needle_demos, recipe):
    run = learn("toy_tasks:Needle-v0", needle_demos, recipe=recipe, steps=4000)
    last = secondhand.evaluate(f"{run.run}/last.safetensors", episodes=40)
    assert min(run.success_rate, last.success_rate) >= 0.9


def test_learning_outgrows_a_poor_teacher(learn):
    def short_of_the_spot(observation):
        return needle_expert(observation * 1.25) / 2

    demos = demonstrate(gymnasium.make("Needle-v0"), short_of_the_spot, 20, noise=0.3)
    run = learn("toy_tasks:Needle-v0", demos, steps=3000)
    assert run.success_rate >= 0.95 and run.mean_length < 0.7 * run.clone.mean_length
