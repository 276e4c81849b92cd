"""Five estimators with intervals on 1M rows and 20 actions, against Open Bandit Pipeline.

python benchmarks/logs_obp.py path/to/obp-env/bin/python

Each side runs in a process of its own, on the same arrays, held in the form that it takes.
"""

import json
import resource
import subprocess
import sys
import time

import numpy as np

ROWS, ACTIONS, CLIP, SHRINKAGE, RESAMPLES = 1_000_000, 20, 5.0, 25.0, 200
TIMED = ("dm", "ips", "snips", "dr", "switch_dr")


def arrays(order):
    random = np.random.default_rng(0)
    target, predicted = (np.empty((ROWS, ACTIONS), order=order) for _ in range(2))
    for one in range(ACTIONS):
        target[:, one], predicted[:, one] = random.random(ROWS) ** 4, random.random(ROWS)
    target /= target.sum(1, keepdims=True)
    logging = np.arange(1, ACTIONS + 1) / (ACTIONS * (ACTIONS + 1) / 2)
    action = random.choice(ACTIONS, ROWS, p=logging)
    reward = 1.0 * (random.random(ROWS) < 0.8 * predicted[np.arange(ROWS), action])
    return action, reward, logging[action], target, predicted


def ours():
    import polars as pl

    from secondhand import estimate

    action, reward, propensity, target, predicted = arrays("F")
    columns = {"action": action, "reward": reward, "propensity": propensity}
    for one in range(ACTIONS):
        columns |= {f"target_{one}": target[:, one], f"predicted_{one}": predicted[:, one]}
    log = pl.DataFrame(columns)
    cost = measured(lambda: estimate(log, estimators=TIMED, clip=CLIP))
    found = estimate(log, clip=CLIP, shrinkage=SHRINKAGE).estimates
    return cost, {name: one.value for name, one in found.items()}


def theirs():
    from obp import ope

    action, reward, propensity, target, predicted = arrays("C")
    given = {"action": action, "reward": reward, "pscore": propensity}
    given |= {
        "action_dist": target[..., None],
        "estimated_rewards_by_reg_model": predicted[..., None],
    }
    estimators = {
        "dm": ope.DirectMethod(),
        "ips": ope.InverseProbabilityWeighting(),
        "snips": ope.SelfNormalizedInverseProbabilityWeighting(),
        "dr": ope.DoublyRobust(),
        "switch_dr": ope.SwitchDoublyRobust(lambda_=CLIP),
        "clipped_ips": ope.InverseProbabilityWeighting(lambda_=CLIP),
        "cab_dr": ope.DoublyRobust(lambda_=CLIP),
        "dr_shrinkage": ope.DoublyRobustWithShrinkage(lambda_=SHRINKAGE),
    }
    resampling = {"n_bootstrap_samples": RESAMPLES, "random_state": 0}
    cost = measured(
        lambda: [estimators[name].estimate_interval(**given, **resampling) for name in TIMED]
    )
    return cost, {
        name: float(one.estimate_policy_value(**given)) for name, one in estimators.items()
    }


def measured(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(peer_python):
    runs = {"secondhand": (sys.executable, "ours"), "Open Bandit Pipeline": (peer_python, "theirs")}
    values = []
    for name, (python, side) in runs.items():
        (seconds, megabytes), found = json.loads(subprocess.check_output([python, __file__, side]))
        print(f"{name}: {seconds:.2f} s, {megabytes:.0f} MB at the peak")
        values.append(found)
    for name, value in values[1].items():
        print(f"{name}: differs by {abs(value - values[0][name]):.1e}")


if __name__ == "__main__":
    sides = {"ours": ours, "theirs": theirs}
    print(json.dumps(sides[sys.argv[1]]())) if sys.argv[1] in sides else main(sys.argv[1])
