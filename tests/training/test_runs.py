"""What a run stores and reports, and what training refuses."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy import stats
from toy_tasks import QUICK, as_flags, demonstrate, point_expert

import secondhand
from secondhand import InputError
from secondhand.files import stored
from secondhand.seeds import Stream, episode_seed
from secondhand.training.evaluation import student_interval, wilson_interval

POINT = "toy_tasks:Point-v0"


def quick(out, task=POINT, demos=None, set=None, **arguments):
    return secondhand.train(
        task, demos, set=QUICK | (set or {}), out=out, **{"steps": 300} | arguments
    )


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def demos():
    return demonstrate(gymnasium.make("Point-v0"), point_expert, 10, noise=0.2)


@pytest.fixture(scope="module")
def run(tmp_path_factory, demos):
    return quick(tmp_path_factory.mktemp("run"), demos=demos, steps=600)


def test_the_command_prints_one_json_object_even_if_the_task_chatters(tmp_path):
    flags = [*as_flags(QUICK), "--task-arg", "chatty=true", "--steps", "330", "--out", tmp_path]
    words = [sys.executable, "-m", "secondhand", "train", POINT, "--json", *flags]
    done = subprocess.run(words, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    result = json.loads(done.stdout)
    assert {"run": str(tmp_path), "steps": 330, "updates": 250}.items() <= result.items()
    assert result["seconds"] > 0 and result["mean_return"] < 0
    assert all(said in done.stderr for said in ("reset!", "written in C", "Step 200 of 330"))


def test_the_command_ends_in_a_curve_and_a_success_rate(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = command("train", POINT, "--steps", "300", *as_flags(QUICK))
    assert "300 steps" in printed.out and "success" in printed.out and "│" in printed.out
    assert (tmp_path / "runs/Point-v0-1/curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_holds_its_resolved_recipe_versions_and_metrics(run):
    from tensorboardX.proto.event_pb2 import Event

    described = json.loads(Path(run, "run.json").read_text())
    assert described["settings"]["hidden"] == [32, 32] and described["settings"]["q_filter"]
    assert described["versions"]["gymnasium"] == gymnasium.__version__
    metrics = [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]
    assert [row["step"] for row in metrics] == [0, 200, 400, 600]

    records, returns = next(Path(run).glob("events.out.tfevents.*")).read_bytes(), {}
    while records:  # each is a length, a checksum, an event and a checksum
        end = 12 + int.from_bytes(records[:8], "little")
        event, records = Event.FromString(records[12:end]), records[end + 4 :]
        for value in event.summary.value:
            if value.tag == "mean_return":
                returns[event.step] = value.simple_value
    assert returns == pytest.approx({row["step"]: row["mean_return"] for row in metrics})


def test_final_figures_are_the_loaded_policys_on_episodes_used_for_nothing_else(run):
    env, returns = gymnasium.make("Point-v0"), {}
    seeds = [episode_seed(0, Stream.FINAL_EPISODES, index) for index in range(run.episodes)]
    for name in ("", "clone.safetensors"):
        policy, returns[name] = secondhand.load(Path(run, name)), 0
        for seed in seeds:
            observation, _ = env.reset(seed=seed)
            for _ in range(20):
                observation, reward, *_ = env.step(policy(observation))
                returns[name] += reward / len(seeds)
    assert [*returns.values()] == pytest.approx([run.mean_return, run.clone.mean_return])
    others = {
        episode_seed(0, s, i) for s in Stream if s != Stream.FINAL_EPISODES for i in range(99)
    }
    assert not others & set(seeds)


def test_the_clone_stays_best_when_learning_only_harms_it(tmp_path, demos):
    ruinous = {"actor_rate": 0.3, "critic_rate": 0, "cloning_weight": 0, "hold_steps": 0}
    run = quick(tmp_path, demos=demos, set=ruinous)
    assert run.best_step == 0 and run.mean_return == run.clone.mean_return
    last = secondhand.evaluate(tmp_path / "last.safetensors", episodes=4)
    assert last.mean_return < 2 * run.mean_return


def test_a_seed_gives_one_result_however_the_task_is_given(tmp_path):
    env = gymnasium.make("Point-v0")
    runs = [
        quick(tmp_path / "id"),
        quick(tmp_path / "env", env),
        quick(tmp_path / "factory", lambda: gymnasium.make("Point-v0")),
        quick(tmp_path / "other seed", seed=1),
    ]
    same, *others = (Path(run, "last.safetensors").read_bytes() for run in runs)
    assert [other == same for other in others] == [True, True, False]
    with pytest.raises(InputError, match="task was a Python object"):
        secondhand.evaluate(runs[1])
    assert secondhand.evaluate(runs[1], task=env) == secondhand.evaluate(runs[0])
    assert secondhand.resume(runs[2], task=env, steps=350).steps == 350


def test_scaling_the_reward_changes_nothing_in_the_default_policy(tmp_path):
    plain, scaled = (quick(tmp_path / str(s), task_arg={"scale": s}) for s in (1, 1024))
    assert scaled.mean_return == pytest.approx(1024 * plain.mean_return, rel=1e-6)


def test_success_and_reward_can_be_the_users_own(command, run):
    def evaluate(*flags):
        return command("evaluate", run.run, "--episodes", 30, "--json", *flags).json

    own = evaluate("--success", "toy_tasks:is_far_out", "--task-arg", "scale=3")
    ever = evaluate("--success", "toy_tasks:is_far_out", "--success-at", "any")
    assert evaluate()["success_rate"] == 1 and own["success_rate"] == 0 < ever["success_rate"]
    assert own["mean_return"] == pytest.approx(3 * ever["mean_return"])
    replaced = evaluate("--task-arg", "scale=3", "--reward", "toy_tasks:point_reward")
    assert replaced["mean_return"] == pytest.approx(ever["mean_return"])
    assert evaluate("--seed", 1)["mean_return"] != ever["mean_return"]


def test_a_users_function_gets_the_keys_that_the_task_gave(tmp_path):
    point = gymnasium.make(POINT)
    space = point.observation_space
    nested = gymnasium.spaces.Dict(
        {"arm/tip": space, "hand": gymnasium.spaces.Dict({"tip": space})}
    )
    env = gymnasium.wrappers.TransformObservation(
        point, lambda seen: {"arm/tip": seen, "hand": {"tip": seen}}, nested
    )

    def agree(observation, info):
        return np.array_equal(observation["arm/tip"], observation["hand"]["tip"])

    assert quick(tmp_path, env, steps=10, success=agree).success_rate == 1


def test_a_task_without_success_reports_none(tmp_path):
    assert quick(tmp_path, "Pendulum-v1", steps=10).success_rate is None


@pytest.mark.parametrize(("successes", "count"), [(0, 10), (7, 10), (93, 100), (100, 100)])
def test_intervals_agree_with_scipy(successes, count):
    wilson = stats.binomtest(successes, count).proportion_ci(method="wilson")
    assert wilson_interval(successes / count, count) == pytest.approx(wilson)
    values = np.random.default_rng(0).normal(size=count)
    assert student_interval(values) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


@pytest.mark.parametrize("bounds", [{}, {"low": -1.5, "high": 1.5}], ids=["same", "wider bounds"])
def test_init_starts_from_the_earlier_policy(run, tmp_path, bounds):
    again = secondhand.train(POINT, init=run, steps=20, out=tmp_path, task_arg=bounds)
    seen = np.random.default_rng(0).uniform(-0.7, 0.7, (50, 2))
    gap = secondhand.load(tmp_path / "first.safetensors")(seen) - secondhand.load(run)(seen)
    assert np.abs(gap).mean() <= (0.05 if bounds else 0)
    assert again.success_rate > 0.9


def test_a_held_policy_plays_unchanged_and_without_noise_while_the_critics_learn(run, tmp_path):
    held = secondhand.train(POINT, init=run, steps=200, out=tmp_path, set={"hold_steps": 200})
    policy, rows = secondhand.load(run), stored.read(next(tmp_path.glob("checkpoints/rows-*")))[1]
    seen, taken = rows["observation"][:20], rows["action"][:20]
    np.testing.assert_allclose(taken, policy.unit_action(seen), atol=1e-5)
    last = secondhand.load(tmp_path / "last.safetensors")
    assert held.updates == 200 and np.allclose(last(seen), policy(seen), atol=1e-4)


def test_init_refuses_another_shape(run, tmp_path):
    with pytest.raises(InputError, match=r"observes .*\(2,\).* but Pendulum-v1 has"):
        secondhand.train("Pendulum-v1", init=run, out=tmp_path)
    with pytest.raises(InputError, match=r"hidden stays \(32, 32\)"):
        secondhand.train(POINT, init=run, out=tmp_path, set={"hidden": 8})


def test_nothing_is_ever_overwritten(command, run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out in (run.run, tmp_path, tmp_path / "notes.txt"):
        before = contents(run) | contents(tmp_path)
        assert "already exists" in command("train", POINT, "--out", out).refusal
        assert contents(run) | contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Pendulm-v1", "Did you mean 'Pendulum-v1'?"),
        ("fetchpush-v4", "Did you mean 'FetchPush-v4'?"),
        ("no_such_module:Point-v0", "Could not import 'no_such_module'"),
        ("CartPole-v1 --recipe td3", "not for discrete actions"),
        ("Point-v0 --recipe dqn-2015", "not for continuous actions"),
        ("Point-v0 --recipe tdd3", "Did you mean 'td3'?"),
        ("Point-v0 --recipe ddpgfd", "give some with --demos"),
        ("Point-v0 --recipe her", "is not a goal task"),
        ("Point-v0 --set discuont=0.9", "Did you mean 'discount'?"),
        ("Point-v0 --set discount=1.5", "discount must be a number from 0 to"),
        ("Point-v0 --set batch_size=many", "batch_size must be a whole number"),
        ("Point-v0 --set relabel=past", "one of future, final, episode, random"),
        ("Point-v0 --set discount", "Expected key=value"),
        ("Point-v0 --set q_filter=true", "q_filter does nothing without demonstrations"),
        ("Point-v0 --set demo_share=0.5", "demo_share does nothing without demonstrations"),
        ("Point-v0 --set priority_exponent=0", "does nothing without priorities"),
        ("Point-v0 --set capacity=1e12", "would fit"),
        ("Point-v0 --steps 0", "steps must be a whole number of at least 1"),
        ("Point-v0 --seed -1", "seed must be"),
        ("Point-v0 --task-arg colour=red", "unexpected keyword argument 'colour'"),
        ("Point-v0 --reward toy_tasks:point_rewrd", "Did you mean 'point_reward'?"),
        ("Point-v0 --demos scripted:5", "has no scripted demonstrator"),
        ("Point-v0 --demos scripted:few", "Write scripted:N"),
        ("Point-v0 --demos nowhere.npz", "nowhere.npz"),
        ("Point-v0 --demo-map observation=x", "does nothing without --demos"),
        ("Point-v0 --init nowhere", "nowhere does not exist"),
        ("Point-v0 --success is_sucess", "Did you mean 'is_success'?"),
        ("Point-v0 --task-arg nan_at=7", "NaN in 'observation' dimension 1 at step 7"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_nothing(command, tmp_path, words, message):
    assert message in command("train", *words.split(), "--out", tmp_path / "run").refusal
    assert not (tmp_path / "run").exists()


def test_nan_later_on_stops_the_run_and_keeps_its_checkpoint(tmp_path):
    with pytest.raises(InputError, match="NaN in 'observation' dimension 1"):
        quick(tmp_path, task_arg={"nan_at": 300}, set={"checkpoint_seconds": 0})
    assert np.isfinite(secondhand.load(tmp_path)(np.zeros(2))).all()


@pytest.mark.parametrize("named", [{"task": "given.payload:Point-v0"}, {"reward": "os:execv"}])
def test_a_run_folder_cannot_bring_its_own_code(run, command, tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    given = shutil.copytree(run, Path("given"))
    (given / "payload.py").write_text("open('ran', 'w')")
    described = json.loads((given / "run.json").read_text())
    (given / "run.json").write_text(json.dumps(described | {"task": described["task"] | named}))
    for verb in ("evaluate", "resume"):
        assert "may not run code" in command(verb, given).refusal
    assert not Path("ran").exists()


def test_divergence_is_reported_and_never_saved(tmp_path):
    with pytest.raises(InputError, match="diverged"):
        quick(tmp_path, recipe="td3", set={"critic_rate": 1e30, "checkpoint_seconds": 0})
    assert np.isfinite(secondhand.load(tmp_path / "last.safetensors")(np.zeros(2))).all()
