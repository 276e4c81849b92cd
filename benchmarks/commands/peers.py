"""The same jobs as whole programs for other libraries: `peers.py PEER CALL`."""

import json
import sys
from pathlib import Path

FINAL_EPISODES = 100


def learner(peer, task_arg, recipe="td3", **_):
    import numpy as np
    from made_up import Drift
    from stable_baselines3.common.noise import NormalActionNoise

    library, task = __import__("stable_baselines3" if peer == "sb3" else peer), Drift(**task_arg)
    # In bursts, which is each peer's fastest way.
    sizes = {"batch_size": 32, "train_freq": 64, "gradient_steps": 16}
    if recipe == "td3":
        noise = NormalActionNoise(np.zeros(4), np.full(4, 0.1))
        sizes = {"batch_size": 256, "train_freq": 50, "gradient_steps": 50, "action_noise": noise}
    kind, shape = library.TD3 if recipe == "td3" else library.DQN, {"net_arch": [256, 256]}
    return kind("MlpPolicy", task, learning_starts=1000, policy_kwargs=shape, seed=0, **sizes)


def score(model):
    from stable_baselines3.common.evaluation import evaluate_policy

    print(evaluate_policy(model, model.get_env(), FINAL_EPISODES))


def train(peer, _task, **named):
    model = learner(peer, **named).learn(named["steps"])
    model.save("model")
    score(model)


def evaluate(peer, run):
    score(learner(peer, json.loads(Path(run, "run.json").read_text())["task"]["task_arg"]))


def estimate(_peer, log, target):
    """A cross-fitted ridge model, and seven estimators with intervals."""
    import numpy as np
    import pandas as pd
    from obp import ope
    from sklearn.linear_model import Ridge

    rows = pd.read_csv(log)
    action, reward, pscore = (
        rows.pop(name).to_numpy() for name in ("action", "reward", "propensity")
    )
    context, actions = pd.get_dummies(rows).to_numpy(float), int(action.max()) + 1
    model = ope.RegressionModel(Ridge(), actions)
    predicted = model.fit_predict(context, action, reward, n_folds=3, random_state=0)
    given = {"action": action, "reward": reward, "pscore": pscore}
    given["action_dist"] = np.full((len(rows), actions, 1), 1 / actions)
    given["estimated_rewards_by_reg_model"] = predicted
    for estimator in (
        ope.DirectMethod(),
        ope.InverseProbabilityWeighting(),
        ope.InverseProbabilityWeighting(lambda_=5),
        ope.SelfNormalizedInverseProbabilityWeighting(),
        ope.DoublyRobust(),
        ope.SwitchDoublyRobust(lambda_=5),
        ope.DoublyRobustWithShrinkage(lambda_=25),
    ):
        print(estimator.estimate_interval(**given, n_bootstrap_samples=200, random_state=0))


if __name__ == "__main__":
    command, positional, named = json.loads(sys.argv[2])
    globals()[command](sys.argv[1], *positional, **named)
