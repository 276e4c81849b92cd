"""Behaviour logs of scripted people, whose best possible prediction is known."""

import numpy as np
import polars as pl

SKIES, WAYS = np.array(["sun", "rain", "snow"]), np.array(["walk", "bus", "cycle"])


def commuters(agents, seed, episodes=4, steps=6):
    """Even-numbered people repeat what paid and move on otherwise; the others follow the sky.

    One choice in ten is at random, so knowing everything gives a log-loss of 0.29.
    """
    random, rows = np.random.default_rng(seed), []
    for agent in range(agents):
        for episode in range(episodes):
            way, reward = 0, 1
            for step in range(steps):
                sky = random.integers(3)
                way = sky if agent % 2 else (way + 1 - reward) % 3
                way = random.integers(3) if random.random() < 0.1 else way
                reward = int(random.random() < 0.5)
                rows.append((f"p{agent}", episode, step, SKIES[sky], WAYS[way], reward))
    names = ["agent_id", "episode", "step", "observation", "action", "reward"]
    return pl.DataFrame(rows, names, orient="row")
