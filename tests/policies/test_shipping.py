"""The policy object, its ONNX file, videos and reports."""

import json
import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import onnxruntime
import pytest
from toy_tasks import QUICK

import secondhand
from secondhand import InputError
from secondhand.agents.learner import untrained_policy
from secondhand.agents.settings import NetworkSettings
from secondhand.policies.onnx_graph import Graph
from secondhand.policies.policy import Interface
from secondhand.spaces import ActionBounds, Layout


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    def train(task, **arguments):
        return secondhand.train(
            task, steps=300, set=QUICK, out=tmp_path_factory.mktemp("run"), **arguments
        )

    return {
        "box": train("toy_tasks:Point-v0", task_arg={"low": 10, "high": 30}, recipe="td3"),
        "dict": train("toy_tasks:Reach-v0"),
        "dict again": train("toy_tasks:Reach-v0", seed=1),
    }


def observations(policy, count, spread=1.0):
    rng, layout = np.random.default_rng(1), policy.interface.layout
    return {
        key: spread * rng.normal(size=(count, *shape)).astype("f")
        for key, shape in layout.shapes.items()
    }


def run_onnx(path, inputs):
    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    return session.run(["action"], inputs)[0], {
        key: json.loads(text) for key, text in metadata.items()
    }


@pytest.mark.parametrize("kind", ["box", "dict"])
def test_the_onnx_file_acts_as_the_policy_does(runs, command, tmp_path, kind):
    file = command("export", runs[kind].run, tmp_path / "policy.onnx", "--json").json["file"]
    policy = secondhand.load(runs[kind])
    for count in (1, 40):
        actions, metadata = run_onnx(file, observations(policy, count))
        np.testing.assert_allclose(actions, policy(observations(policy, count)), atol=1e-4)
    assert np.ptp(actions) > 0.05
    assert metadata["inputs"]["observation"] == [2]
    assert metadata["control_period"] == {"box": 0.1, "dict": None}[kind]


def test_odd_shapes_and_float64_bounds_survive_export(tmp_path):
    layout = Layout({"arm/angles": (2, 3), "mode": ()}, is_dict=True)
    bounds = ActionBounds.linear(np.array([[-0.1, 0.7], [5, 5]]), np.array([[0.1, 0.9], [5, 6]]))
    policy = untrained_policy(
        NetworkSettings(hidden=(8,)), Interface(layout, bounds), np.random.default_rng(0)
    )
    policy.save(tmp_path / "policy")
    secondhand.export(tmp_path / "policy", tmp_path / "policy.onnx")
    extreme = observations(policy, 50, spread=1e4)
    for actions in (policy(extreme), run_onnx(tmp_path / "policy.onnx", extreme)[0]):
        assert (bounds.low <= actions).all() and (actions <= bounds.high).all()
    assert policy({"arm": {"angles": np.zeros((2, 3))}, "mode": 1}).shape == (2, 2)


def test_a_graph_that_disagrees_is_not_written(tmp_path):
    graph, probe = Graph(), np.ones((1, 1), "f")
    graph.output("action", graph.node("Neg", graph.input("observation", [1])), [1])
    with pytest.raises(InputError, match="Not written"):
        graph.write(tmp_path / "a.onnx", {}, {"observation": probe}, {"action": probe}, 1e-3)
    assert not any(tmp_path.iterdir())


def test_one_observation_and_a_batch_give_the_same_actions(runs):
    policy = secondhand.load(runs["dict"])
    batch = observations(policy, 2)  # as many rows as dimensions, to confuse the two
    singly = [
        policy({key: rows[index].tolist() for key, rows in batch.items()}) for index in range(2)
    ]
    np.testing.assert_allclose(policy(batch), singly, atol=1e-5)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ([0, np.nan], "NaN in 'observation' dimension 1"),
        ([[0, 0], [np.inf, 0]], "infinity in 'observation' dimension 0"),
        ([1, 2, 3, 4], r"shape \(2,\).*not \(4,\)"),
        ({"state": [1, 2]}, "not {'state'"),
        (["a", "b"], "takes numbers"),
        (None, "takes numbers"),
    ],
)
def test_the_policy_refuses_what_it_cannot_act_on(runs, observation, message):
    with pytest.raises(InputError, match=message):
        secondhand.load(runs["box"])(observation)


def test_help_and_a_deployed_policy_load_no_heavy_library(runs):
    script = (
        "import sys, secondhand, secondhand.cli; secondhand.cli.main(['--help']);"
        f"secondhand.load({runs['box'].run!r})([0, 0]);"
        "assert not {'jax', 'mujoco', 'gymnasium', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_outputs_cannot_replace_other_kinds_of_file(runs, command):
    run = runs["box"].run
    assert "ends in .onnx" in command("export", run, f"{run}/best.safetensors").refusal
    assert "ends in .html" in command("report", run, "--out", f"{run}/run.json").refusal
    assert "not a secondhand" in command("export", f"{run}/run.json", "a.onnx").refusal


@pytest.mark.parametrize("suffix", ["mp4", "gif"])
def test_a_video_has_a_frame_for_each_observation(tmp_path, suffix):
    arguments = {"task_arg": {"max_episode_steps": 5}, "steps": 5, "set": QUICK}
    run, video = (
        secondhand.train("Pendulum-v1", out=tmp_path / "run", **arguments),
        tmp_path / f"a.{suffix}",
    )
    assert secondhand.evaluate(run, episodes=4, video=video).video == str(video)
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 3 * 6


def test_the_report_is_self_contained_groups_seeds_and_keeps_text_as_text(runs, command, tmp_path):
    hostile = tmp_path / "<script>$x^$"
    hostile.symlink_to(runs["box"].run)
    words = [hostile, runs["dict"].run, runs["dict again"].run, "--out", tmp_path / "a.html"]
    assert command("report", *words, "--json").json == {"file": str(tmp_path / "a.html")}
    page = (tmp_path / "a.html").read_text()
    assert (
        "&lt;script&gt;" in page and "<script" not in page and "http" not in page.split("base64")[0]
    )
    assert page.count('src="data:image/svg') == page.count("src=") == 2  # a figure for each task
    assert "<tr><th>Setting</th><th>default</th></tr>" in page
    assert f"success {runs['dict'].success_rate:.0%}" in page
