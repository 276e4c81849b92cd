"""Contenders taking turns, each measurement in a process of its own."""

import subprocess
import sys
import time


def take_turns(commands, rounds):
    """For each name, the number that its command printed last in each round."""
    rates = {name: [] for name in commands}
    for _ in range(rounds):
        for name, words in commands.items():
            done = subprocess.run([*map(str, words)], capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
            rates[name].append(float(done.stdout.split()[-1]))
    return rates


def our_rate(trainer, warm, steps):
    """Steps per second after the first `warm`, and the updates that they made."""
    from threadpoolctl import threadpool_limits

    def train_until(step):
        while trainer.steps < step:
            trainer.advance(step)
        trainer.latest_policy()  # waits for the last updates

    with threadpool_limits(1, "blas"):  # as a run has it
        train_until(warm)
        updates, began = trainer.updates, time.perf_counter()
        train_until(warm + steps)
    return steps / (time.perf_counter() - began), trainer.updates - updates


def peer_rate(model, warm, steps):
    model.learn(warm)
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - began)
