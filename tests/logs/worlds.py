"""Small worlds whose truth is known exactly."""

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from secondhand.logs.exact import World
from secondhand.logs.simulate import bandit_log, draw

TARGET, LOGGING = np.array([0.1, 0.3, 0.6]), np.array([0.6, 0.3, 0.1])
MEANS, PREDICTED = np.array([0.2, 0.5, 0.8]), np.array([0.3, 0.4, 0.6])
ONE_CONTEXT = World(*(x[None] for x in (TARGET, LOGGING, MEANS, MEANS * (1 - MEANS), PREDICTED)))
OFFERS = np.array(["email", "none", "voucher"])


def five_rows():
    action = np.array([0, 0, 1, 2, 1])
    columns = {"action": action, "reward": [0, 1, 1, 1, 0], "propensity": LOGGING[action]}
    for prefix, values in ("target", TARGET), ("logging", LOGGING), ("predicted", PREDICTED):
        columns |= {f"{prefix}_{one}": [value] * 5 for one, value in enumerate(values)}
    return pl.DataFrame(columns)


def one_context_log(rows, seed=0):
    return bandit_log(ONE_CONTEXT, rows, np.random.default_rng(seed))


def shop_means(frame):
    """Each offer's true mean reward: young people like email, and the north likes vouchers."""
    age, north = (frame["age"].to_numpy() - 45) / 15, frame["region"].to_numpy() == "north"
    return expit(np.column_stack([-1.5 * age - 1, 0 * age - 0.5, 3 * north - 2.5]))


def shop_log(rows=3000, seed=0):
    """Named actions, mixed context, and a logging policy that leans on age the wrong way."""
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {"age": random.integers(18, 72, rows), "region": random.choice(["north", "south"], rows)}
    )
    logging = softmax(np.outer((frame["age"].to_numpy() - 45) / 30, [1, 0, -0.5]), axis=1)
    taken = np.arange(rows), draw(logging, random)
    return frame.with_columns(
        action=OFFERS[taken[1]],
        reward=1 * (random.random(rows) < shop_means(frame)[taken]),
        propensity=logging[taken],
    )


def shop_value(actions, frame):
    return shop_means(frame)[np.arange(len(frame)), np.searchsorted(OFFERS, actions)].mean()
