"""The formula against exact enumeration, done by hand in fractions."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs.worlds import LOGGING, ONE_CONTEXT, PREDICTED, TARGET, five_rows, one_context_log

import secondhand
from secondhand.logs.estimators import ESTIMATORS
from secondhand.logs.exact import ClickWorld
from secondhand.logs.learning import bandit_terms

SETTINGS = {"clip": 2, "blend": 0.3, "shrinkage": 4, None: 0}
# Bias, variance, the estimate on five rows, then bias and variance under wrong propensities.
ENUMERATED = {
    "dm": (-0.14, 0, 0.51, -0.14, 0),
    "ips": (0, 3133 / 1200, 1.433333, -0.236, 0.703404),
    "clipped_ips": (-0.32, 10933 / 30000, 0.633333, -0.316, 0.363244),
    "dr": (0, 23437 / 30000, 1.043333, -0.062, 0.255996),
    "static_blend": (-0.098, 9399 / 40000, 0.787, -0.1688, 0.063306),
    "switch": (-0.12, 3733 / 30000, 0.593333, -0.116, 0.124524),
    "cab": (-0.08, 10933 / 30000, 0.873333, -0.196, 0.363244),
    "cab_dr": (-0.08, 4717 / 30000, 0.723333, -0.082, 0.158716),
    "switch_dr": (-0.12, 2413 / 30000, 0.563333, -0.122, 0.081756),
    "dr_shrinkage": (-0.113931, 0.059235, 0.603241, -0.109420, 0.070026),
}


def values(log, **settings):
    return {name: one.value for name, one in secondhand.estimate(log, **settings).estimates.items()}


@pytest.mark.parametrize("name", ENUMERATED)
def test_bias_variance_and_estimate_match_enumeration(name):
    setting = SETTINGS[ESTIMATORS[name].setting]
    right = ONE_CONTEXT.error(name, setting)
    wrong = ONE_CONTEXT.error(name, setting, recorded=np.array([[0.5, 0.3, 0.2]]))
    estimate = values(five_rows(), clip=2, blend=0.3)[name]
    found = right.bias, right.variance, estimate, wrong.bias, wrong.variance
    assert found == pytest.approx(ENUMERATED[name], abs=6e-7)


def test_snips_and_the_diagnostics_on_five_rows():
    result = secondhand.estimate(five_rows())
    assert result.estimates["snips"].value == pytest.approx(0.86)
    assert result.diagnostics.mean_weight == pytest.approx(5 / 3)
    assert result.diagnostics.effective_sample_size == pytest.approx(1.824818)
    assert ONE_CONTEXT.error("snips").variance == pytest.approx(0.744792, abs=1e-6)


@given(st.integers(0, 1000))
def test_the_threshold_runs_from_the_model_to_the_weights(seed):
    log = one_context_log(30, seed)
    none, whole = values(log, clip=0), values(log, clip=float("inf"))
    for name in ("cab", "switch", "cab_dr", "switch_dr", "dr_shrinkage"):
        assert none[name] == pytest.approx(none["dm"])
        assert whole[name] == pytest.approx(whole["dr" if "dr" in name else "ips"])
    assert whole["ips"] != pytest.approx(whole["dm"])


def test_a_weight_on_the_threshold_is_counted_once():
    found = values(five_rows(), clip=0.6 / 0.1)
    assert found["switch"] == pytest.approx(found["ips"])


@pytest.mark.parametrize(
    ("name", "gradient"),
    [
        ("cab", [-0.026, 0.022, 0.004]),
        ("cab_dr", [-0.013, -0.009, 0.022]),
        ("clipped_ips", [0.01, 0.13, -0.14]),
    ],
)
def test_the_same_formula_gives_the_derived_gradient(name, gradient):
    log = five_rows()
    batch = {"taken": np.eye(3)[log["action"]], "logging": LOGGING, "predicted": PREDICTED}
    batch |= {column: log[column].to_numpy() for column in ("reward", "propensity")}

    def value(scores):
        return ESTIMATORS[name].value(bandit_terms(jax.nn.softmax(scores), batch), 2)

    assert jax.jit(jax.grad(value))(np.log(TARGET)) == pytest.approx(gradient, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "mean", "variance"),
    [
        ("dm", 3.5, 0),
        ("ips", 3, 7),
        ("clipped_ips", 2.5, 4.75),
        ("static_blend", 3.35, 0.63),
        ("switch", 3.7, 4),
        ("cab", 3.15, 4.75),
    ],
)
def test_rankings_match_enumeration(name, mean, variance):
    arrays = [1, 1 / 2, 1 / 3, 1 / 4], [0, 1, 0, 1], [0.2, 0.6, 0.3, 0.5], [3, 2, 4, 1]
    error = ClickWorld(*np.array(arrays)).error(name, SETTINGS[ESTIMATORS[name].setting])
    assert (3 + error.bias, error.variance) == pytest.approx((mean, variance))
