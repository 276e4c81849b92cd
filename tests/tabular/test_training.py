import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces, wrappers

import secondhand
from secondhand import Episode, InputError
from secondhand.policies.table import TablePolicy
from secondhand.tabular import exact, features
from secondhand.tabular.methods import METHODS
from secondhand.tabular.model import published
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

BRIEF = {"final_episodes": 3, "playoff_episodes": 2, "eval_episodes": 2}
CONTROL = [name for name, method in METHODS.items() if not method.state_values]
STORED = Path(__file__).parent / "run-v1"


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    monkeypatch.setattr("secondhand.reporting.curves.save_learning_curve", lambda *_: None)


class Corridor(gymnasium.Env):
    """Reach the end that the cue names. States and actions are not numbered from 0."""

    observation_space = spaces.Dict(cue=spaces.Discrete(2), place=spaces.Discrete(7, start=-3))
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.place = int(self.np_random.integers(2)), 0
        return {"cue": self.cue, "place": self.place}, {}

    def step(self, action):
        self.place += action
        won = self.place == (3 if self.cue else -3)
        observation = {"cue": self.cue, "place": self.place}
        return observation, float(won), abs(self.place) == 3, False, {"is_success": won}


def corridor():
    return wrappers.TimeLimit(Corridor(), 20)


def shortfall(run, task, **task_arg):
    model = published(Task(TaskSpec(task, task_arg)))
    chosen = np.eye(model.actions)[secondhand.load(run)(np.arange(model.states))]
    best = exact.expected_return(model, None)
    return (best - exact.expected_return(model, chosen)) / abs(best)


@pytest.mark.parametrize("task", ["Taxi-v4", "CliffWalking-v1", "FrozenLake-v1"])
def test_the_default_picks_a_table_and_comes_within_two_percent_of_optimal(task, tmp_path):
    run = secondhand.train(task, out=tmp_path, set={"final_episodes": 3})
    assert isinstance(secondhand.load(run), TablePolicy)
    assert shortfall(run, task) < 0.02


@pytest.mark.parametrize("recipe", CONTROL)
def test_every_method_learns_through_gymnasium(recipe, tmp_path):
    settings = BRIEF | {"discount": 0.7}
    run = secondhand.train(corridor, recipe=recipe, steps=1500, out=tmp_path, set=settings)
    policy = secondhand.load(run)
    assert [policy({"cue": cue, "place": 0}) for cue in (0, 1)] == [-1, 1]
    assert run.success_rate == 1


def test_tiles_learn_mountain_car_and_ship(command, tmp_path):
    run, onnx, page = tmp_path / "run", tmp_path / "car.onnx", tmp_path / "report.html"
    brief = [word for key, value in BRIEF.items() for word in ("--set", f"{key}={value}")]
    asked = ("MountainCar-v0", "--recipe", "sarsa-lambda", "--steps", 25_000, "--out", run)
    assert command("train", *asked, *brief, "--json").json["steps"] == 25_000
    assert command("evaluate", run, "--episodes", 10, "--json").json["mean_return"] > -150
    assert command("report", run, "--out", page).status == 0 and "tilings" in page.read_text()
    assert command("export", run, onnx).status == 0
    seen = np.random.default_rng(0).normal([-0.3, 0], [0.8, 0.06], (500, 2)).astype(np.float32)
    (actions,) = onnxruntime.InferenceSession(onnx).run(["action"], {"observation": seen})
    assert actions.tolist() == secondhand.load(run)(seen).tolist()
    assert set(actions) == {0, 1, 2}


def test_a_table_exports_with_its_keys_and_the_tasks_own_numbering(tmp_path):
    run = secondhand.train(corridor, steps=1000, out=tmp_path / "run", set=BRIEF)
    session = onnxruntime.InferenceSession(secondhand.export(run, tmp_path / "table.onnx").file)
    inputs = {"cue": np.array([0, 1]), "place": np.array([-2, 2])}
    assert session.run(["action"], inputs)[0].tolist() == [-1, 1]
    with pytest.raises(InputError, match="from -3 to 3"):
        secondhand.load(run)({"cue": 0, "place": 4})


def test_a_key_may_have_a_slash_in_its_name():
    space = spaces.Dict({"arm/angle": spaces.Box(-3, 3), "cue": spaces.Discrete(2)})
    task = wrappers.TransformObservation(
        corridor(),
        lambda seen: {"arm/angle": np.float32([seen["place"]]), "cue": seen["cue"]},
        space,
    )
    ends, _ = features.spans(Task(TaskSpec(task)))
    assert ends.tolist() == [[-3, 0], [3, 1]]


@pytest.mark.parametrize(
    ("task", "recipe", "changes"),
    [
        ("Taxi-v4", "default", {}),
        ("Taxi-v4", "true-online-sarsa", {"compiled": False}),
        ("FrozenLake-v1", "q-sigma", {}),
        ("CartPole-v1", "forward-sarsa-lambda", {"tiles": 3}),
        ("CartPole-v1", "sarsa-lambda", {"tiles": 3}),
    ],
    ids=["compiled", "gymnasium", "window", "forward-tiles", "backward-tiles"],
)
def test_a_run_resumed_mid_episode_equals_an_unbroken_one(task, recipe, changes, tmp_path):
    asked = {"recipe": recipe, "set": BRIEF | {"eval_every": 500} | changes}
    whole = secondhand.train(task, steps=2000, out=tmp_path / "whole", **asked)
    secondhand.train(task, steps=777, out=tmp_path / "parts", **asked)
    parts = secondhand.resume(tmp_path / "parts", steps=2000)
    assert parts.exact and parts.mean_return == whole.mean_return
    for name in ("last.safetensors", "best.safetensors", "metrics.jsonl"):
        assert Path(parts, name).read_bytes() == Path(whole, name).read_bytes()
    assert secondhand.load(Path(parts, "last.safetensors")).weights.any()


def test_a_task_that_does_not_repeat_resumes_and_says_so(tmp_path):
    def noisy(shift):
        return lambda: wrappers.TransformReward(corridor(), lambda reward: reward + shift)

    secondhand.train(noisy(0), recipe="sarsa-lambda", steps=101, out=tmp_path, set=BRIEF)
    resumed = secondhand.resume(tmp_path, steps=200, task=noisy(0.01))
    assert (resumed.steps, resumed.exact) == (200, False)


@pytest.mark.parametrize("recipe", ["sarsa-lambda", "n-step-sarsa"])
def test_a_diverging_step_size_stops_the_run_and_saves_nothing_unsound(command, tmp_path, recipe):
    asked = ("Taxi-v4", "--recipe", recipe, "--set", "step_size=50", "--out", tmp_path)
    assert "Lower step_size from 50" in command("train", *asked).refusal
    assert [path.stem for path in tmp_path.rglob("*.safetensors")] == ["first"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Taxi-v4 --recipe td-lambda", "secondhand values"),
        ("Pendulum-v1 --recipe sarsa-lambda", "discrete actions"),
        ("Taxi-v4 --recipe sarsa-lambda --set n_step=3", "view=n-step"),
        ("Taxi-v4 --recipe tree-backup --set sigma=0.2", "q-sigma"),
        ("Taxi-v4 --recipe n-step-sarsa --set trace=dutch", "view=backward"),
        ("Taxi-v4 --set tilings=4", "need tiles"),
        ("Taxi-v4 --set passes=2", "recorded episodes"),
        ("Taxi-v4 --set trace=true-online", "on-policy only"),
        ("Taxi-v4 --set trace_decay=1.5", "from 0 to 1"),
        ("Taxi-v4 --set batch_size=8", "Unknown setting"),
        ("Blackjack-v1 --set compiled=true", "transition table"),
        ("CartPole-v1 --recipe tabular --set low=(0,1)", "4 dimensions"),
        ("Taxi-v4 --recipe sarsa-lamda", "'sarsa-lambda'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(command, tmp_path, words, message):
    assert message in command("train", *words.split(), "--out", tmp_path / "run").refusal
    assert not (tmp_path / "run").exists()


def test_a_table_that_does_not_describe_the_task_is_not_used():
    class Windy(type(gymnasium.make("FrozenLake-v1").unwrapped)):
        def step(self, action):
            return super().step(0 if self.np_random.random() < 0.05 else action)

    lake = gymnasium.make("FrozenLake-v1")
    for spec in (
        TaskSpec(wrappers.TransformReward(lake, lambda reward: 2 * reward)),
        TaskSpec("FrozenLake-v1", reward=lambda *_: 1.0),
        TaskSpec("Taxi-v4", {"fickle_passenger": True}),
        TaskSpec(Windy(is_slippery=False)),
    ):
        assert published(Task(spec)) is None
    assert published(Task(TaskSpec(lake))).time_limit == 100


def cliff_edge(probabilities):
    actions = np.array([0, *[1] * 11, 2])
    states = np.array([36, *range(24, 36), 47])
    return [Episode(states, actions, -np.ones(13), True, probabilities=probabilities)]


@pytest.mark.parametrize("recipe", ["default", "retrace", "sarsa-lambda"])
def test_recorded_episodes_give_a_policy_before_any_step(recipe, tmp_path):
    asked = {"recipe": recipe, "steps": 1, "out": tmp_path, "set": BRIEF}
    run = secondhand.train("CliffWalking-v1", cliff_edge(np.full(13, 0.5)), **asked)
    assert run.mean_return == -13


def test_ratios_need_probabilities_above_zero(tmp_path):
    asked = {"recipe": "retrace", "out": tmp_path}
    with pytest.raises(InputError, match="tree-backup and q-lambda need none"):
        secondhand.train("CliffWalking-v1", cliff_edge(None), **asked)
    with pytest.raises(InputError, match="step 4"):
        secondhand.train("CliffWalking-v1", cliff_edge(0.5 * (np.arange(13) != 4)), **asked)


def test_init_carries_a_table_over_and_refuses_a_network(tmp_path):
    earlier = secondhand.train("Taxi-v4", steps=300_000, out=tmp_path / "dry", set=BRIEF)
    asked = {"init": earlier, "steps": 1, "out": tmp_path / "again", "set": BRIEF}
    with pytest.raises(InputError, match="--init gives a table"):
        secondhand.train("Taxi-v4", recipe="dqn", **asked)
    assert secondhand.train("Taxi-v4", **asked).mean_return > 0


def test_a_stored_run_opens_and_goes_on(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    actions = json.loads((STORED.parent / "run-v1-actions.json").read_text())
    assert secondhand.load(run)(np.arange(16)).tolist() == actions
    assert secondhand.resume(run, steps=21_000).steps == 21_000


def test_a_table_trains_without_jax(tmp_path):
    code = "import secondhand as s, sys; s.train('Taxi-v4'); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
