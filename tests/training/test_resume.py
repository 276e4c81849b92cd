"""A run that is stopped in any way, and resumed, equals a run left alone."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pytest
from toy_tasks import QUICK, as_flags, demonstrate, reach_expert

import secondhand
from secondhand import InputError
from secondhand.files import stored
from secondhand.training.checkpoints import STATE
from secondhand.training.folder import RunFolder

TASK, STEPS = "toy_tasks:Reach-v0", 4000
# A small ring that wraps, and a checkpoint after every round.
SETTINGS = QUICK | {"capacity": 400, "checkpoint_seconds": 0, "priorities": "proportional"}


def outcome(run):
    names = ("best.safetensors", "last.safetensors", "metrics.jsonl")
    return [Path(run, name).read_bytes() for name in names]


def train(out, steps=STEPS, settings=SETTINGS, **arguments):
    return secondhand.train(TASK, steps=steps, out=out, set=settings, **arguments)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def partial(tmp_path):
    return train(tmp_path / "run", steps=730)


def checkpoints(run, kind="step"):
    return sorted(Path(run, "checkpoints").glob(f"{kind}-*"))


def start(out):
    """The command in a process of its own, training or resuming."""
    words = ["train", TASK, "--steps", STEPS, "--out", out, *as_flags(SETTINGS)]
    words = ["resume", out] if (out / "run.json").exists() else words
    return subprocess.Popen(
        [sys.executable, "-m", "secondhand", *map(str, words)],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(process, happened):
    deadline = time.monotonic() + 300
    while not happened():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.0002)


@pytest.mark.parametrize(
    "settings",
    [
        {"priorities": "rank", "relabel": "random", "n_step": 3, "one_step_weight": 1},
        {"priorities": "proportional", "demo_share": None, "demo_bonus": 1, "round_steps": 7},
    ],
    ids=["rank", "bonus"],
)
def test_stopping_mid_round_and_mid_episode_changes_nothing(tmp_path, settings):
    demos = demonstrate(gymnasium.make("Reach-v0", ends=True), reach_expert, 5, noise=0.3)
    arguments = {"demos": demos, "task_arg": {"ends": True, "quirk": "no_compute_terminated"}}
    arguments["settings"] = QUICK | {"capacity": 300, "clone_updates": 100} | settings
    whole, pieces = (
        train(tmp_path / "whole", 700, **arguments),
        train(tmp_path / "pieces", 33, **arguments),
    )
    for steps in (100, 417, 700):
        pieces = secondhand.resume(pieces, steps=steps)
    assert pieces.exact and outcome(pieces) == outcome(whole)
    assert (pieces.updates, pieces.mean_return) == (whole.updates, whole.mean_return)


def test_kills_at_random_times_and_during_saves_change_nothing(unbroken, tmp_path, command):
    rng, out = random.Random(0), tmp_path / "run"
    for moment in ("before any checkpoint", "at random", "during a save", "at random"):
        before, process = checkpoints(out), start(out)
        if moment == "before any checkpoint":
            wait_for(process, (out / "run.json").exists)
        else:
            wait_for(process, lambda: checkpoints(out)[-1:] != before[-1:])  # noqa: B023
            time.sleep(rng.uniform(0, 0.04))
        if moment == "during a save":
            wait_for(process, lambda: any((out / "checkpoints").glob(".step-*.partial")))
        process.kill()
        process.communicate()
        assert not (out / "result.json").exists()
    assert command("resume", out, "--json").json["exact"]
    assert outcome(out) == outcome(unbroken)


@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_continue(unbroken, tmp_path, request_to_stop):
    process = start(tmp_path)
    wait_for(process, lambda: checkpoints(tmp_path))
    process.send_signal(request_to_stop)
    said = process.communicate()[1]
    step = int(checkpoints(tmp_path)[-1].stem.removeprefix("step-"))
    assert f"saved at step {step:,}. Continue with `secondhand resume {tmp_path}`" in said
    assert process.returncode == 130 and "Traceback" not in said
    assert outcome(secondhand.resume(tmp_path)) == outcome(unbroken)


@pytest.mark.parametrize("writes_that_fit", range(1, 6))
def test_a_full_disk_at_any_write_leaves_a_good_checkpoint(
    unbroken, partial, monkeypatch, writes_that_fit
):
    real_fsync, writes = os.fsync, iter(range(writes_that_fit))

    def fsync(descriptor):
        if next(writes, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(InputError, match=r"No space left.*secondhand resume"):
            secondhand.resume(partial, steps=STEPS)
    assert outcome(secondhand.resume(partial)) == outcome(unbroken)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-40] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("kind", ["step", "rows"])
@pytest.mark.parametrize("damage", [flip_a_bit, lambda path: os.truncate(path, 200), Path.unlink])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(unbroken, partial, kind, damage):
    damage(checkpoints(partial, kind)[-1])
    assert outcome(secondhand.resume(partial, steps=STEPS)) == outcome(unbroken)


def test_with_every_checkpoint_damaged_the_way_out_is_named_and_works(unbroken, partial, command):
    for path in checkpoints(partial):
        flip_a_bit(path)
    assert "No whole checkpoint is left" in command("resume", partial.run).refusal
    shutil.rmtree(Path(partial, "checkpoints"))
    assert outcome(secondhand.resume(partial, steps=STEPS)) == outcome(unbroken)


def test_a_missing_part_is_an_error(partial, command):
    header, arrays = STATE.load(checkpoints(partial)[-1])
    del arrays["learner/networks/actor/layers/0/weight"]
    STATE.save(checkpoints(partial)[-1], header, arrays)
    assert (
        "lacks 'learner/networks/actor/layers/0/weight'" in command("resume", partial.run).refusal
    )


def test_rows_are_written_once_and_dropped_when_evicted(partial):
    before = {path: path.stat().st_mtime_ns for path in checkpoints(partial, "rows")}
    secondhand.resume(partial, steps=900)
    kept = [path for path in before if path.exists()]
    assert 0 < len(kept) < len(before) and len(checkpoints(partial)) == 2
    assert all(path.stat().st_mtime_ns == before[path] for path in kept)


@pytest.mark.parametrize("steps", [200, 210], ids=["between episodes", "mid-episode"])
def test_a_task_that_does_not_repeat_itself_resumes_inexactly(tmp_path, steps):
    secondhand.train(
        "toy_tasks:Point-v0", task_arg={"unseeded": True}, steps=steps, set=QUICK, out=tmp_path
    )
    assert not secondhand.resume(tmp_path, steps=300).exact
    rows = stored.read(checkpoints(tmp_path, "rows")[-1])[1]
    assert (
        rows["step"][:2].tolist() == [steps % 20 or 20, 0] and rows["ending"][0] == 0
    )  # a time-out


def test_other_versions_resume_inexactly(partial):
    header, arrays = STATE.load(checkpoints(partial)[-1])
    header["versions"]["jax"] = "0.1"
    STATE.save(checkpoints(partial)[-1], header, arrays)
    assert not secondhand.resume(partial, steps=750).exact


def test_two_processes_cannot_write_one_run(partial):
    with RunFolder.existing(partial).locked():
        process = start(Path(partial))
        assert "Another process is writing" in process.communicate()[1]
    assert process.returncode == 2


def test_resuming_a_finished_run_repeats_its_result_and_cannot_go_back(partial, command):
    assert command("resume", partial.run, "--json").json["mean_return"] == partial.mean_return
    assert "730 steps already" in command("resume", partial.run, "--steps", 100).refusal


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "Upgrade secondhand"), ({"steps": "many"}, "damaged at 'steps'")],
)
def test_a_run_from_a_newer_release_or_a_garbled_one_is_refused(partial, command, change, message):
    path = Path(partial, "run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert message in command("resume", partial.run).refusal
