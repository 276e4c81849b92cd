"""Fitted Q evaluation of a trained run, against what the run really earns in its task.

python benchmarks/logs_fitted_q.py RUN [FIRST_SEED] [WORD]

Each recording has 100 episodes of the run, with noise and with a share of random actions. WORD
picks the rows that contain it.
"""

import sys
import time

import gymnasium
import numpy as np

import secondhand
from secondhand.episodes.episode import Episode
from secondhand.spaces import Choices

ROWS = {  # the noise as a share of the largest action, the share of random actions, the discount
    "as it is, 0.99": (0, 0, 0.99),
    "noisy, 0.99": (0.3, 0, 0.99),
    "half random, 0.99": (0.3, 0.5, 0.99),
    "random, 0.99": (0, 1, 0.99),
    "noisy, 0.95": (0.3, 0, 0.95),
    "half random, 0.95": (0.3, 0.5, 0.95),
    "noisy, 1": (0.3, 0, 1),
    "half random, 1": (0.3, 0.5, 1),
}


def record(policy, episodes, seed, noise=0, at_random=0, **task_arguments):
    tasks = gymnasium.make_vec(policy.interface.task, episodes, "sync", **task_arguments)
    random, bounds = np.random.default_rng(seed), policy.interface.bounds
    tasks.action_space.seed(seed)
    seen, steps, is_over = [tasks.reset(seed=seed * 10_000)[0]], [], np.zeros(episodes, bool)
    while not is_over.all():
        action = policy(seen[-1])
        is_random = random.random(episodes) < at_random
        if isinstance(bounds, Choices):
            is_random |= random.random(episodes) < noise
        else:
            action = action + noise * bounds.high * random.normal(size=action.shape)
            action = action.clip(bounds.low, bounds.high)
        action[is_random] = tasks.action_space.sample()[is_random]
        observation, reward, terminated, truncated, _ = tasks.step(action)
        seen.append(observation)
        steps.append((action, reward, terminated, terminated | truncated))
        is_over |= terminated | truncated
    observations = np.stack(seen, 1)
    actions, rewards, terminated, over = (np.stack(one, 1) for one in zip(*steps, strict=True))
    return [
        Episode(observations[at, : n + 1], actions[at, :n], rewards[at, :n], terminated[at, n - 1])
        for at, n in enumerate(over.argmax(1) + 1)
    ]


def main(run, seed=0, word=""):
    policy = secondhand.load(run)
    real = record(policy, 400, 999, max_episode_steps=600)  # 0.99 to the 600th is 0.002
    print("| Recording, discount | Logged | Real | Estimate | Recommended | CPU seconds |")
    for number, (name, (noise, at_random, discount)) in enumerate(ROWS.items()):
        if word not in name:
            continue
        recording = record(policy, 100, int(seed) + number, noise, at_random)
        started = time.process_time()
        found = secondhand.estimate(recording, policy, discount=discount)
        seconds = time.process_time() - started
        counted = (one.rewards[: found.horizon] for one in real)
        returns = np.array([one @ discount ** np.arange(len(one)) for one in counted])
        print(
            f"| {name} | {found.logged_value:.1f} | {returns.mean():.1f} ± "
            f"{1.96 * returns.std() / len(real) ** 0.5:.1f} | {found.estimates['fqe']} | "
            f"{found.recommended} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
