"""Returns and traces worked out by hand. Every number is exact in binary."""

import jax
import numpy as np
import pytest
from tabular_episodes import Walked, learner_for

from secondhand.returns import Return, backup, coefficients
from secondhand.tabular.settings import MethodSettings

REWARDS = np.array([1.0, 0, 2])
TAKEN, EXPECTED = np.array([2.0, 4, 8]), np.array([3.0, 2, 6])
TARGET, BEHAVIOUR = np.array([1 / 2, 1 / 4, 1 / 2]), np.array([1 / 4, 1 / 2, 1 / 2])
OFF = {"off_policy": True, "n_step": 3}
RETURNS = {
    "2-step-sarsa": ({"n_step": 2}, [2, 1, 2], [2, 3, 6]),
    "sarsa-lambda": ({"view": "forward", "trace_decay": 0.5}, [1.875, 1.5, 2], [2.125, 2.5, 6]),
    "td-lambda": (
        {"view": "forward", "trace_decay": 0.5, "state_values": True},
        [2, 1, 2],
        [2.1875, 1.75, 5],
    ),
    "per-decision": (OFF | {"correction": "per-decision"}, [1.5, 0.5, 2], [2.5, 1.5, 6]),
    "control-variate": (OFF | {"correction": "control-variate"}, [1, 0.5, 2], [1.75, 1.25, 5]),
    "tree-backup": (OFF | {"correction": "tree-backup"}, [2.1875, 0.75, 2], [2.28125, 1.125, 5]),
    "q-sigma": (OFF | {"correction": "q-sigma"}, [1.640625, 0.625, 2], [1.9921875, 1.1875, 5]),
    "retrace": (OFF | {"correction": "retrace"}, [1.75, 0.5, 2], [2.125, 1.25, 5]),
}


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize("name", RETURNS)
def test_a_full_step_lands_on_the_return(name, terminated):
    settings, ended, cut_off = RETURNS[name]
    method = MethodSettings(**settings, discount=0.5)
    other = (EXPECTED - TARGET * TAKEN) / (1 - TARGET)
    values = EXPECTED[:, None] if method.state_values else np.column_stack([TAKEN, other, other])
    episode = Walked(
        states=np.arange(4),
        actions=np.zeros(4, int),
        rewards=REWARDS,
        terminated=terminated,
        policy=np.column_stack([[1, *TARGET], [0, *(1 - TARGET)], np.zeros(4)]),
        behaviour=np.append(1, BEHAVIOUR),
    )
    learner = learner_for(method, 1, np.vstack([0 * values[:1], values]))
    learner.follow(episode.recorded(learner.coding))
    assert learner.weights()[:3, 0].tolist() == (ended if terminated else cut_off)


@pytest.mark.parametrize("name", ["per-decision", "tree-backup", "q-sigma", "retrace"])
def test_the_same_coefficients_run_on_arrays_in_jax(name):
    kind = Return[name.upper().replace("-", "_")]
    ahead, carry, taken = jax.jit(coefficients, static_argnums=0)(
        kind, np.array([1.0, 1, 0]), 0.5, TAKEN, EXPECTED, TAKEN, TARGET, BEHAVIOUR
    )
    returns = [0.0]
    for t in (2, 1, 0):
        returns.insert(0, float(backup(REWARDS[t], 0.5, ahead[t], carry[t], returns[0], taken[t])))
    assert returns[:3] == RETURNS[name][2]


@pytest.mark.parametrize(
    ("settings", "final"),
    [
        ({"view": "forward", "summed": True}, [1.84375, 1.375]),
        ({"view": "forward"}, [1.671875, 1.375]),
        ({"view": "backward", "trace": "accumulating"}, [1.6923828125, 1.45703125]),
        ({"view": "backward", "trace": "replacing"}, [1.671875, 1.45703125]),
        ({"view": "backward", "trace": "true-online"}, [1.6796875, 1.4375]),
    ],
    ids=["summed", "in-turn", "accumulating", "replacing", "true-online"],
)
def test_traces_over_a_revisited_state(settings, final):
    method = MethodSettings(**settings, state_values=True, discount=0.5, trace_decay=0.5)
    learner = learner_for(method, 0.5, np.array([[1.0], [2.0]]))
    episode = Walked(
        np.array([0, 1, 0, 0]), np.zeros(4, int), REWARDS, True, np.full((2, 3), 1 / 3), np.ones(4)
    )
    learner.follow(episode.recorded(learner.coding))
    assert learner.weights()[:, 0].tolist() == final
