"""Against a real Ray head and two workers, started here on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from scale_tasks import figures, weights
from toy_tasks import QUICK, as_flags

import secondhand
from secondhand.api import estimate_decisions
from secondhand.logs import source

HEAD, *WORKERS = "127.0.0.2", "127.0.0.3", "127.0.0.4"  # Ray swaps 127.0.0.1 for an outward address

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters only on Linux")


def free_port():
    with socket.socket() as probe:
        probe.bind((HEAD, 0))
        return probe.getsockname()[1]


def node(home, address, *flags):
    shared = [f"--node-ip-address={address}", "--object-store-memory=100000000", "--num-gpus=0"]
    shared += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    started = subprocess.Popen(
        [Path(sys.executable).with_name("ray"), "start", "--block", *shared, *flags],
        env=os.environ | {"HOME": home, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    said = ""
    while "Ray runtime started" not in said:
        said += started.stdout.readline()
        assert started.poll() is None, said
    return started


@pytest.fixture(scope="module")
def cluster():
    port, nodes = free_port(), []
    # A socket's path must be short, which pytest's folders are not.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        guarded = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        for name, value in (guarded | {"RAY_USAGE_STATS_ENABLED": "0"}).items():
            patch.setenv(name, value)
        # Unless this file names a provider, the head asks the clouds' metadata services for one.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        try:
            head = f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"
            nodes.append(node(folder, HEAD, "--head", "--num-cpus=0", *head))
            nodes += [
                node(folder, at, f"--address={HEAD}:{port}", "--num-cpus=1") for at in WORKERS
            ]
            yield f"{HEAD}:{port}"
        finally:
            for one in nodes:
                with suppress(psutil.NoSuchProcess):
                    for process in [*psutil.Process(one.pid).children(recursive=True), one]:
                        with suppress(psutil.NoSuchProcess):
                            process.kill()
                one.communicate()


@pytest.mark.parametrize("streamed", [False, True])
def test_estimates_equal_those_of_one_machine(cluster, sharded, monkeypatch, streamed):
    monkeypatch.setattr(estimate_decisions, "SAMPLE_CELLS", 1)
    monkeypatch.setattr(source, "STREAM_ABOVE", 0 if streamed else 10**9)
    targets = ["uniform", "scale_tasks:first_if_positive"]
    here, there = (
        secondhand.estimate(sharded, targets, by="day", ray=at) for at in (None, cluster)
    )
    for ours, theirs in zip(
        here.results + here.segments, there.results + there.segments, strict=True
    ):
        assert figures(theirs) == pytest.approx(figures(ours), rel=1e-9)
    assert there.results[1].estimates["dr"].value == pytest.approx(0.5, abs=0.02)


@pytest.mark.slow
def test_collectors_give_the_run_that_local_ones_do(cluster, tmp_path):
    asked = {"task": "scale_tasks:Uneven-v0", "set": QUICK, "steps": 250, "collectors": 2}
    there = secondhand.train(**asked, ray=cluster, out=tmp_path / "there")
    here = secondhand.train(**asked, out=tmp_path / "here")
    assert (weights(there), there.mean_return) == (weights(here), here.mean_return)
    with pytest.raises(secondhand.InputError, match="has 2 CPUs, and this needs 3"):
        secondhand.train(**asked | {"collectors": 3}, ray=cluster, out=tmp_path / "more")


def test_a_sweep_outlives_a_node_and_equals_local_runs(cluster, command, tmp_path):
    """Last, since it leaves the cluster a worker short."""
    flags = [*as_flags(QUICK | {"checkpoint_seconds": 0}), "--steps", 400, "--json"]
    flags += ["--task-arg", f"marker={tmp_path / 'died'}", "--task-arg", "victim=node"]
    asked = ["sweep", "scale_tasks:Fragile-v0", "--seeds", "0,1", *flags]
    printed = command(*asked, "--ray", cluster, "--out", tmp_path / "there")
    there = printed.json
    assert "lost its worker" in printed.err and (tmp_path / "died").exists()
    here = command(*asked, "--workers", 1, "--out", tmp_path / "here").json
    assert [weights(run["run"]) for run in there["runs"]] == [
        weights(r["run"]) for r in here["runs"]
    ]
    assert there["groups"][0]["mean_return"] == here["groups"][0]["mean_return"]


def test_an_address_where_nothing_listens_is_refused_at_once(command, tmp_path):
    for address, cause in ((f"{HEAD}:{free_port()}", "No Ray cluster"), ("head", "HOST:PORT")):
        assert cause in command("sweep", "Pendulum-v1", "--ray", address, "--out", tmp_path).refusal
