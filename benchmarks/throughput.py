"""Training steps per second beside Stable-Baselines3 and SBX, on equal work.

    python benchmarks/throughput.py --peers path/to/peers/bin/python

Every learner is TD3 with two 256-wide layers, batches of 256 and one update per step, with future
goals for four rows in five on Fetch. Each measurement is a process of its own, timed after its
warm-up and compilation, and the contenders take turns.
"""

import argparse
import statistics
import sys

from turns import our_rate, peer_rate, take_turns

TASKS = {"HalfCheetah-v5": 32, "FetchPickAndPlace-v4": 50}  # and the length of a peer's burst
WARMUP = 400
OURS = {
    "secondhand float32": {"precision": "float32"},
    "secondhand bfloat16": {"precision": "bfloat16"},
}
PEERS = ["SB3 each step", "SB3 bursts", "SBX each step", "SBX bursts"]


def ours(task, changes, steps):
    from trainers import trainer_for

    hindsight = {"relabel": "future"} if task.startswith("Fetch") else {}
    trainer = trainer_for(task, "td3", {"warmup_steps": WARMUP, **hindsight, **changes})
    rate, updates = our_rate(trainer, 2 * WARMUP, steps)
    assert updates == steps
    return rate


def peer(task, name, steps):
    import gymnasium
    import gymnasium_robotics  # noqa: F401 (registers Fetch)
    import numpy as np
    import stable_baselines3
    from stable_baselines3.common.noise import NormalActionNoise

    library = stable_baselines3 if name.startswith("SB3") else __import__("sbx")
    env, has_goals = gymnasium.make(task), task.startswith("Fetch")
    burst = TASKS[task] if name.endswith("bursts") else 1
    zeros = np.zeros(env.action_space.shape)
    model = library.TD3(
        "MultiInputPolicy" if has_goals else "MlpPolicy",
        env,
        learning_starts=WARMUP,
        batch_size=256,
        train_freq=burst,
        gradient_steps=burst,
        action_noise=NormalActionNoise(zeros, zeros + 0.1),
        replay_buffer_class=stable_baselines3.HerReplayBuffer if has_goals else None,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
    )
    return peer_rate(model, 2 * WARMUP, steps)


def compare(peers_python, steps, rounds):
    for task in TASKS:
        pythons = dict.fromkeys(OURS, sys.executable) | dict.fromkeys(PEERS, peers_python)
        flags = __file__, "--steps", steps, "--one", task
        rates = take_turns(
            {name: [python, *flags, name] for name, python in pythons.items()}, rounds
        )
        median = {name: statistics.median(measured) for name, measured in rates.items()}
        each_step, bursts = (max(median[name] for name in PEERS[kind::2]) for kind in (0, 1))
        print(task)
        for name, rate in median.items():
            ratios = f"{rate / each_step:.2f}x each step, {rate / bursts:.2f}x bursts"
            runs = ", ".join(f"{one:.0f}" for one in rates[name])
            print(
                f"  {name:20} {rate:5.0f} steps/s ({runs})  {ratios * (name in OURS)}", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of an environment that has the peers")
    parser.add_argument("--steps", type=int, default=1600, help="a multiple of 800")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        task, name = given.one
        print(
            ours(task, OURS[name], given.steps) if name in OURS else peer(task, name, given.steps)
        )
    elif given.peers:
        compare(given.peers, given.steps, given.rounds)
    else:
        parser.error("--peers is required")
