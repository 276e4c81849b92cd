"""What the parts of training cost: arithmetic, sampling, memory, checkpoints, acting, start-up.

python benchmarks/costs.py [arithmetic sampling memory checkpoints acting startup]
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from trainers import trainer_for

from secondhand.replay.store import OWN
from secondhand.training.checkpoints import Checkpoints
from secondhand.training.recipe import EvaluationSettings

FETCH = "FetchPickAndPlace-v4"
MILLION = 1_000_000
EVERYTHING = {"priorities": "proportional", "n_step": 5, "relabel": "future"}


def seconds_for(trainer, steps):
    began, end = time.perf_counter(), trainer.steps + steps
    while trainer.steps < end:
        trainer.advance(end)
    trainer.latest_policy()
    return time.perf_counter() - began


def fill(trainer, steps):
    """Repeat the first ten episodes until replay holds about `steps` of them."""
    seconds_for(trainer, 500)
    store = trainer.replay.store
    rows = store.rows(OWN, 0)
    for _ in range(steps // 500 - 1):
        store.extend(OWN, store.written[OWN], rows)
    store.mark_episodes(OWN)


def arithmetic():
    """The loop's useful arithmetic, as a share of what bare float32 products reach."""
    square = jnp.asarray(np.linalg.qr(np.random.default_rng(0).normal(size=(1024, 1024)))[0], "f")
    chain = jax.jit(lambda x: jax.lax.fori_loop(0, 20, lambda _, y: y @ x, x))
    best = min(timeit.repeat(lambda: chain(square).block_until_ready(), number=1, repeat=8))
    limit = 20 * 2 * 1024**3 / best
    print(f"float32 products alone: {limit / 1e9:.0f} GFLOP/s")
    for task, width, actions in (("HalfCheetah-v5", 17, 6), (FETCH, 31, 4)):
        actor, critic = (
            256 * (inputs + 256 + out) for inputs, out in ((width, actions), (width + actions, 1))
        )
        # Forward is one pass and backward two, less the gradient of the inputs. The actor's
        # update comes every other step, and needs only the critic's gradient in the action.
        critics = actor + 2 * critic + 2 * (3 * critic - 256 * (width + actions))
        policy = 3 * actor - 256 * width + 2 * critic - 256 * width
        per_step = 2 * 256 * (critics + policy / 2)
        for precision in ("float32", "bfloat16"):
            trainer = trainer_for(task, "td3", {"precision": precision})
            seconds_for(trainer, 1200)
            rate = 2000 / seconds_for(trainer, 2000)
            print(f"{task} {precision}: {rate:.0f} steps/s, {rate * per_step / limit:.0%} of that")


def sampling():
    """Time added to a step by each way of sampling, with a million steps stored."""
    variants = {
        "plain": {},
        "everything": EVERYTHING,
        "with ranks": EVERYTHING | {"priorities": "rank"},
    }
    trainers = {name: trainer_for(FETCH, "td3", changes) for name, changes in variants.items()}
    for trainer in trainers.values():
        fill(trainer, MILLION)
        seconds_for(trainer, 700)
    rounds = [[seconds_for(trainer, 1000) for trainer in trainers.values()] for _ in range(7)]
    medians = np.median(rounds, axis=0)
    for name, seconds in zip(trainers, medians, strict=True):
        print(f"{name}: {1000 / seconds:.0f} steps/s, {seconds / medians[0] - 1:+.1%} time")


def memory():
    trainer = trainer_for(FETCH, "td3", EVERYTHING | {"capacity": 1_020_000})
    before = psutil.Process().memory_info().rss
    fill(trainer, MILLION)
    trainer.replay.sample(np.random.default_rng(0), 1)
    grown = psutil.Process().memory_info().rss - before
    print(f"a million Fetch steps with priorities: {grown / 1e6:.0f} MB")


def checkpoints():
    trainer = trainer_for(FETCH, "td3", EVERYTHING)
    fill(trainer, MILLION)
    interval = EvaluationSettings().checkpoint_seconds
    with tempfile.TemporaryDirectory(dir=".") as folder:
        saver = Checkpoints(Path(folder))
        saver.save(trainer.steps, *trainer.snapshot(), trainer.replay.store)
        began = time.perf_counter()
        while time.perf_counter() - began < interval:
            seconds_for(trainer, 500)
        began = time.perf_counter()
        saver.save(trainer.steps, *trainer.snapshot(), trainer.replay.store)
        took = time.perf_counter() - began
    print(
        f"a checkpoint with a million steps stored: {took:.3f} s, {took / interval:.2%} of the time"
    )


def acting():
    trainer = trainer_for(FETCH, "default", {})
    policy, (observation, _) = trainer.latest_policy(), trainer.job.task.env.reset(seed=0)
    seconds = np.median(timeit.repeat(lambda: policy(observation), number=1000, repeat=9)) / 1000
    print(f"policy(observation) on Fetch: {seconds * 1e6:.0f} µs")


def startup():
    """From the command to the first step of training, once compiled code is cached."""
    for label, demos in (("no demonstrations", []), ("scripted:20", ["--demos", "scripted:20"])):
        for _ in range(2):
            with tempfile.TemporaryDirectory() as out:
                words = [sys.executable, "-m", "secondhand", "train", FETCH, "--out", out, *demos]
                began = time.perf_counter()
                with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
                    next(line for line in process.stderr if line.startswith("Step"))
                    took = time.perf_counter() - began
                    process.kill()
        print(f"first round of steps done, {label}: {took:.1f} s")


if __name__ == "__main__":
    print(f"Python {sys.version.split()[0]}, JAX {jax.__version__}")
    for name in sys.argv[1:] or [
        "memory",
        "arithmetic",
        "sampling",
        "checkpoints",
        "acting",
        "startup",
    ]:
        globals()[name]()
