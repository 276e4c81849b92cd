"""Small tasks, really learned, and their policies shipped."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from discrete_tasks import BRISK, Lock, lock_episode

import secondhand
from secondhand import Episode, InputError

BIT_FLIP = "secondhand:secondhand/BitFlip-v0"
LOCK = "discrete_tasks:Lock-v0"


def train(task, out, steps, demos=None, recipe="dqn", task_arg=None, **settings):
    arguments = {"recipe": recipe, "set": BRISK | settings, "task_arg": task_arg}
    return secondhand.train(task, demos, steps=steps, out=out, **arguments)


def exported(run, inputs):
    path = secondhand.export(run, f"{run.run}/policy.onnx").file
    (actions,) = onnxruntime.InferenceSession(path).run(None, inputs)
    return actions


def test_the_default_balances_a_pole(command, tmp_path):
    words = "--set", "final_episodes=10", "--set", "playoff_episodes=3", "--set", "eval_episodes=3"
    run = command("train", "CartPole-v1", "--steps", 10_000, "--out", tmp_path, *words, "--json")
    assert run.json["mean_return"] > 300 and run.json["success_rate"] is None
    assert command("report", tmp_path, "--out", tmp_path / "page.html").status == 0
    assert "Mean max-Q" in (tmp_path / "page.html").read_text()
    env, policy = gymnasium.make("CartPole-v1"), secondhand.load(tmp_path)
    assert env.action_space.contains(policy(env.reset(seed=0)[0]))


def test_hindsight_flips_bits_that_plain_dqn_cannot(tmp_path):
    shared = {"task_arg": {"bits": 16}, "epsilon_steps": 3000, "hidden": (128, 128)}
    with_it = train(BIT_FLIP, tmp_path / "with", 10_000, **shared)
    without = train(BIT_FLIP, tmp_path / "without", 10_000, relabel=None, **shared)
    assert with_it.success_rate >= 0.7 and without.success_rate <= 0.1


def test_demonstrations_open_a_lock_that_chance_never_would(tmp_path):
    demos = [lock_episode(Lock.CODE), lock_episode([*Lock.CODE[:4], 5 + (Lock.CODE[4] + 1) % 4])]
    settings = {"start_from_clone": False, "clone_updates": 200, "priorities": "proportional"}
    run = train(LOCK, tmp_path / "with", 1500, demos, **settings)
    assert run.success_rate == run.clone.success_rate == 1
    assert train(LOCK, tmp_path / "without", 1500).success_rate == 0
    states = np.arange(-3, 9)
    assert (exported(run, {"observation": states}) == Lock.CODE).all()
    with pytest.raises(InputError, match="whole numbers from -3 to 9"):
        secondhand.load(run)(10)


@pytest.mark.parametrize("correction", ["retrace", "importance"])
def test_corrected_returns_find_the_greedy_values_from_random_play(tmp_path, correction):
    """Uncorrected, they would be those of random play: a sixteenth as large."""
    settings = {"final_epsilon": 1, "discount": 0.9, "n_step": 3, "correction": correction}
    train(LOCK, tmp_path, 6000, task_arg={"length": 3}, **settings)
    values = secondhand.load(tmp_path / "last.safetensors").values(np.array([-3, -2, -1]))
    assert values.max(axis=1) == pytest.approx([0.81, 0.9, 1], abs=0.08)


@pytest.mark.parametrize("continuous", [False, True], ids=["dqn", "actor-critic"])
def test_a_window_lets_either_learner_remember_a_cue(tmp_path, continuous):
    shared = {"task_arg": {"continuous": continuous}, "recipe": "default", "warmup_steps": 300}
    run = train("discrete_tasks:Cue-v0", tmp_path, 1500, history=3, **shared)
    assert run.success_rate == 1 == secondhand.evaluate(run, episodes=10).success_rate

    policy = secondhand.load(run)
    windows = np.float32([[[side, 0], [0, 1 / 3], [0, 2 / 3]] for side in (-1, 1)])
    chosen = policy(windows)
    assert (np.ravel(chosen) > 0).tolist() == [False, True]
    np.testing.assert_allclose(exported(run, {"observation": windows}), chosen, atol=1e-4)
    for window, wanted in zip(windows, chosen, strict=True):
        policy.reset()
        assert [*map(policy, window)][-1] == pytest.approx(wanted, abs=1e-5)
    with pytest.raises(InputError, match="windows of the last 3"):
        policy(windows[0, :2])


@pytest.mark.parametrize("form", ["first", "float", "mixed"])
def test_images_are_learned_from_however_they_are_laid_out(tmp_path, form):
    settings = {"warmup_steps": 200, "updates_per_step": 0.25, "batch_size": 32, "round_steps": 50}
    steps = 4000 if form == "mixed" else 1000
    run = train(
        "discrete_tasks:Spot-v0", tmp_path, steps, task_arg={"form": form}, history=1, **settings
    )
    assert run.success_rate >= 0.9
    env = gymnasium.make("Spot-v0", form=form)
    seen = [env.reset(seed=seed)[0] for seed in range(20)]
    if form == "mixed":
        batch = {key: np.array([one[key] for one in seen]) for key in seen[0]}
    else:
        batch = {"observation": np.array(seen)}
    assert (exported(run, batch) == [*map(secondhand.load(run), seen)]).all()


def test_choices_are_cloned_without_a_task_and_can_be_trained_on(tmp_path):
    rng = np.random.default_rng(0)
    states = rng.uniform(-0.2, 0.2, (10, 51, 4))
    demos = [Episode(seen, (seen[:-1, 2:].sum(axis=1) > 0).astype(int)) for seen in states]
    clone = secondhand.clone(demos, out=tmp_path / "clone", set={"clone_updates": 300})
    assert clone.action_error < 0.06 and clone.baseline_error > 0.35
    settings = {"eval_episodes": 1, "playoff_episodes": 2, "final_episodes": 5}
    run = secondhand.train("CartPole-v1", init=clone, steps=200, out=tmp_path / "run", set=settings)
    assert run.mean_return > 300


def test_recorded_choices_are_read_back_and_others_are_refused(tmp_path):
    recorded = secondhand.record_demos(BIT_FLIP, episodes=6, out=tmp_path / "demos")
    checked = secondhand.check_demos(recorded, task=BIT_FLIP)
    assert checked.successful == recorded.successful > 0
    assert not any(problem.fatal for problem in checked.problems)
    for wrong in (4, 5.5):
        demo = Episode(np.array([-3, -3]), [wrong], [0], True)
        with pytest.raises(InputError, match=f"is {wrong}, which is not among the choices 5 to 8"):
            secondhand.train(LOCK, [demo], recipe="dqn", out=tmp_path / "run")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--set noise=0.1", "noise"),
        ("--set games=4", "games does nothing without an Atari game"),
        ("--set convolutions=large", "does nothing without images"),
        ("--set sigma=0.3", "without correction=q-sigma"),
        ("--set n_step=1 --set correction=retrace", "without n_step above 1"),
        ("--set history=8 --set capacity=5", "capacity must be at least 9"),
        ("--recipe dqn-2013 --set double=true", "without a target network"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(command, tmp_path, words, message):
    assert message in command("train", "CartPole-v1", *words.split(), "--out", tmp_path).refusal
