"""How often the intervals over episodes hold the value that dynamic programming gives.

python benchmarks/logs_episode_coverage.py [LOGS_PER_ROW] [FIRST_SEED] [WORD]

WORD picks the rows that contain it. Blurred states need networks, and get a tenth of the logs.
"""

import sys

import gymnasium
import numpy as np

import secondhand
from secondhand.logs.sequential.exact import World, with_target

ESTIMATORS = ("per_decision_is", "weighted_is", "dr", "fqe")


def random_world(random, hazard):
    """Twenty states and three actions, each with four outcomes. The first ends the episode."""
    shape = 20, 3, 4
    chance = np.insert((1 - hazard) * random.dirichlet(np.ones(3), shape[:2]), 0, hazard, -1)
    reward = 1 + random.normal(size=(20, 3, 1)) / 2 + random.normal(size=shape)
    ends = np.broadcast_to(np.arange(4) == 0, shape)
    return World(chance, random.integers(20, size=shape), reward, ends, np.ones(20) / 20)


def mostly_best(world, discount, exploration):
    best = world.action_values(None, discount, 300).argmax(1)
    actions = world.chance.shape[1]
    return (1 - exploration) * np.eye(actions)[best] + exploration / actions


def rows(random):
    """A name; a world, its discount and its time limit; how much the log and the target explore."""
    lake = World.of_task(gymnasium.make("FrozenLake-v1"))
    ending, endless = random_world(random, 0.15), random_world(random, 0)
    yield "FrozenLake, near", lake, 0.95, lambda _: 100, 0.3, 0.1
    yield "FrozenLake, far", lake, 0.95, lambda _: 100, 1, 0.1
    yield "Ending, near", ending, 1, lambda _: 1000, 0.5, 0.3
    yield "Ending, far", ending, 1, lambda _: 1000, 1, 0
    yield "Cut off at random", ending, 0.9, lambda count: random.integers(2, 12, count), 0.5, 0.3
    yield "Endless, cut off at 10", endless, 0.9, lambda _: 10, 0.5, 0.3
    yield "Endless, first 10 steps", endless, 1, lambda _: 10, 0.5, 0.3
    yield "Blurred states", ending, 0.9, lambda _: 1000, 1, 0.1


def blurred(log, random):
    """The state as a point near one of twenty on a plane, so that no two are alike."""
    x, y = np.divmod(log["state"].to_numpy(), 5) + random.normal(size=(2, len(log))) / 8
    return log.with_columns(x=x, y=y).drop("state")


def main(logs=200, seed=0, word=""):
    random = np.random.default_rng(int(seed))
    print(
        "| Task | Episodes |", " | ".join(ESTIMATORS), "| Recommended | Its coverage | Its width |"
    )
    for name, world, discount, limit, explores, target_explores in rows(random):
        behaviour = mostly_best(world, discount, explores)
        target = mostly_best(world, discount, target_explores)
        truth = world.value(target, discount, 10 if "first 10" in name else 3000)
        for episodes in (100, 1000) if word in name else ():
            results = []
            for _ in range(int(logs) // (10 if "Blurred" in name else 1)):
                log = world.log(behaviour, episodes, limit(episodes), random).drop("next_state")
                log = with_target(log, target)
                log = blurred(log, random) if "Blurred" in name else log
                results.append(secondhand.estimate(log, discount=discount))
            print(f"| {name} | {episodes:,} |", " | ".join(cells(results, truth)), "|", flush=True)


def cells(results, truth):
    def coverage(intervals):
        holds = [one.low <= truth <= one.high for one in intervals]
        return f"{100 * np.mean(holds):.0f}" if holds else ""

    for name in ESTIMATORS:
        yield coverage([one.estimates[name] for one in results if name in one.estimates])
    names = [one.recommended or "none" for one in results]
    shares = {name: names.count(name) / len(names) for name in ("dr", "fqe", "none")}
    yield ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share)
    best = [one.estimates[one.recommended] for one in results if one.recommended]
    yield coverage(best)
    yield f"{np.median([one.high - one.low for one in best]) / truth:.0%}" if best else ""


if __name__ == "__main__":
    main(*sys.argv[1:])
