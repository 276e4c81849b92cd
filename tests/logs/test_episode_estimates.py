"""Estimates on logs of episodes, against formulas, the bandit estimates and dynamic programming."""

import subprocess
import sys

import gymnasium
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs.worlds import shop_log

import secondhand
from secondhand.errors import InputError
from secondhand.logs.sequential.exact import World, with_target

LAKE = World.of_task(gymnasium.make("FrozenLake-v1"))
BEST = np.eye(4)[LAKE.action_values(None, 0.95, 300).argmax(1)]


def exploring(share):
    return (1 - share) * BEST + share / 4


def lake_log(episodes, explores=0.3, limit=1000, seed=0):
    log = LAKE.log(exploring(explores), episodes, limit, np.random.default_rng(seed))
    return with_target(log, exploring(0.1))


def holds(interval, truth):
    return interval.low < truth < interval.high


def values(result):
    return {name: one.value for name, one in result.estimates.items()}


def loops(lengths, terminated=False):
    """One state, in which action 1 pays 1 and action 0 nothing. The two are logged in turn."""
    episode = np.arange(len(lengths)).repeat(lengths)
    log = pl.DataFrame({"episode": episode, "state": 0, "propensity": 0.5, "target_action": 1})
    step = pl.int_range(pl.len()).over("episode")
    action = (step + pl.col("episode")) % 2
    return log.with_columns(step=step, action=action, reward=action, terminated=terminated)


def ragged(seed, longest):
    random = np.random.default_rng(seed)
    log = loops(random.integers(1, longest + 1, 12), terminated=True).drop("target_action")
    drawn = ("reward", "predicted_0", "predicted_1")
    return log.with_columns(
        **{name: random.normal(size=len(log)) for name in drawn},
        propensity=random.uniform(0.2, 0.9, len(log)),
        target_0=random.choice([0, 0.3, 0.6], len(log)),
    ).with_columns(target_1=1 - pl.col("target_0"))


def by_the_formulas(log, discount):
    """With every episode padded to one length: ratios of 1, and rewards and values of 0."""

    def padded(column, fill):
        rows = log.group_by("episode", maintain_order=True).agg(x=column)["x"].to_list()
        return np.array([row + [fill] * (max(map(len, rows)) - len(row)) for row in rows])

    def of_action(prefix):
        return pl.when(action=0).then(f"{prefix}_0").otherwise(f"{prefix}_1")

    weight = padded(of_action("target") / pl.col("propensity"), 1).cumprod(1)
    before = np.insert(weight[:, :-1], 0, 1, axis=1)
    reward, q = padded(pl.col("reward"), 0), padded(of_action("predicted"), 0)
    v = padded(sum(pl.col(f"target_{a}") * pl.col(f"predicted_{a}") for a in (0, 1)), 0)
    worth = discount ** np.arange(weight.shape[1])
    return {
        "trajectory_is": (weight[:, -1] * (reward @ worth)).mean(),
        "per_decision_is": ((weight * reward) @ worth).mean(),
        "weighted_is": (weight / weight.mean(0).clip(min=1e-99) * reward).mean(0) @ worth,
        "dr": ((weight * (reward - q) + before * v) @ worth).mean(),
    }


@given(st.integers(0, 1000), st.integers(2, 6), st.sampled_from([0, 0.5, 0.9, 1]))
def test_unequal_episodes_give_what_the_formulas_do(seed, longest, discount):
    log = ragged(seed, longest)
    expected = by_the_formulas(log, discount)
    result = secondhand.estimate(log.reverse(), discount=discount, estimators=list(expected))
    assert values(result) == pytest.approx(expected, abs=1e-10)


def test_an_episodes_influence_on_weighted_is_is_its_derivative():
    from secondhand.logs.sequential.experience import Return
    from secondhand.logs.sequential.timeline import Timeline
    from secondhand.logs.sequential.weighting import Weights

    random, lengths = np.random.default_rng(0), np.array([1, 4, 2, 3, 4])
    earning = Return(Timeline(lengths, lengths > 0, lengths < 0), 0.9, None)
    weights, reward = Weights.of(random.uniform(0.2, 3, 14), earning), random.normal(size=14)
    each = weights.weighted(reward)
    for episode in range(5):
        heavier = weights.logarithm + 1e-6 * (earning.timeline.episode == episode)
        slope = (Weights(earning, heavier).weighted(reward).mean() - each.mean()) / 1e-6
        assert slope == pytest.approx((each[episode] - each.mean()) / 5, abs=1e-5)


@pytest.mark.parametrize("terminated", [True, False])
def test_one_step_episodes_give_the_bandit_estimates(terminated):
    log = shop_log(500)
    twins = {"trajectory_is": "ips", "per_decision_is": "ips", "weighted_is": "snips"}
    twins |= {"dr": "dr", "fqe": "dm"}
    bandit = secondhand.estimate(log, "uniform", estimators=list(twins.values()))
    as_episodes = log.with_row_index("episode").with_columns(step=0, terminated=terminated)
    result = secondhand.estimate(as_episodes, "uniform", discount=0.9)
    for name, twin in twins.items():
        assert vars(result.estimates[name]) == pytest.approx(vars(bandit.estimates[twin]))
    assert vars(result.difference) == pytest.approx(vars(bandit.difference))
    assert result.recommended == "dr"
    effective = result.diagnostics.effective_sample_size
    assert effective == pytest.approx(bandit.diagnostics.effective_sample_size)


def test_every_estimate_agrees_with_dynamic_programming_on_frozen_lake():
    truth = LAKE.value(exploring(0.1), 0.95)
    result = secondhand.estimate(lake_log(10_000, explores=0.15), discount=0.95)
    assert len(result.estimates) == 5
    for found in result.estimates.values():
        assert holds(found, truth)
        assert found.value == pytest.approx(truth, rel=0.05)
    assert result.logged_value < result.estimates["dr"].low
    assert holds(result.difference, truth - LAKE.value(exploring(0.15), 0.95))
    assert (result.recommended, result.q_model, result.warnings) == ("dr", "table", [])


@pytest.mark.parametrize(("discount", "horizon"), [(0.95, None), (1, 20), (0.9, 7)])
def test_fitted_q_is_exact_on_a_log_with_every_transition_in_proportion(discount, horizon):
    state, action, outcome = np.nonzero(LAKE.chance)
    moves = state, action, outcome
    log = pl.DataFrame({"state": state, "action": action, "reward": LAKE.reward[moves]})
    log = log.with_columns(terminated=LAKE.ends[moves], next_state=LAKE.following[moves], step=0)
    log = with_target(log.with_row_index("episode"), exploring(0.1))
    result = secondhand.estimate(log, discount=discount, horizon=horizon, by="state")
    at_start = next(one for one in result.segments if one.segment == "0")
    truth = LAKE.value(exploring(0.1), discount, horizon or 3000)
    assert at_start.estimates["fqe"].value == pytest.approx(truth, abs=1e-8)


@pytest.mark.parametrize("discount", [0.95, 1])
def test_the_model_is_recommended_when_the_weights_collapse(discount):
    result = secondhand.estimate(lake_log(10_000, explores=1), discount=discount)
    assert result.recommended == "fqe"
    assert holds(result.estimates["fqe"], LAKE.value(exploring(0.1), discount))
    assert result.difference.low > 0
    assert "Too few episodes follow" in result.warnings[0]
    assert "fitted model" in result.warnings[1]


def test_an_episode_that_was_cut_off_goes_on_and_one_that_ended_does_not():
    cut = secondhand.estimate(loops([4] * 40), discount=0.5)
    assert values(cut)["fqe"] == pytest.approx(2)
    assert values(cut)["dr"] == pytest.approx(2)
    assert cut.logged_value == pytest.approx(1, abs=0.02)
    assert any("Only the logged steps count" in one for one in cut.warnings)

    for log, asked in [(loops([4] * 40, True), {}), (loops([4] * 40), {"horizon": 4})]:
        result = secondhand.estimate(log, discount=0.5, **asked)
        assert values(result)["fqe"] == pytest.approx(1.875)
        assert result.logged_value == pytest.approx(1.875 / 2)

    undiscounted = secondhand.estimate(loops([4] * 40))
    assert (undiscounted.horizon, undiscounted.cut_off) == (4, 40)
    assert values(undiscounted)["fqe"] == pytest.approx(4)


@pytest.mark.parametrize("q_model", ["table", "network"])
def test_a_cut_with_no_state_after_it_does_not_make_endings_look_likelier(q_model):
    """Each step pays 1 and ends the episode half the time, so the value is 1 / (1 - 0.45)."""
    log = loops([1] * 200 + [2] * 200).with_columns(reward=1, action=1, propensity=1)
    is_last = pl.col("step") == pl.col("step").max().over("episode")
    log = log.with_columns(terminated=is_last & (pl.col("episode") < 300))
    result = secondhand.estimate(log, discount=0.9, q_model=q_model)
    for name in ("dr", "fqe"):
        assert values(result)[name] == pytest.approx(1 / 0.55, rel=0.03)
    assert result.logged_value == pytest.approx(1 / 0.55, rel=0.03)


def test_a_target_that_goes_by_the_step_is_followed():
    log = loops([2, 3, 4] * 20, terminated=True).with_columns(
        target_action=1 * (pl.col("step") > 0)
    )
    result = secondhand.estimate(log)
    assert values(result)["fqe"] == pytest.approx(2)
    assert "The step is part of the state" in result.notes[0]


def test_a_state_that_hides_what_matters_gets_no_recommendation_from_the_model():
    """The first action decides what the last step pays, and the state does not show it."""
    log = loops([2] * 400, terminated=True).drop("target_action")
    reward = pl.col("step") * pl.col("action").first().over("episode")
    log = log.with_columns(action=np.random.default_rng(0).integers(2, size=800))
    log = log.with_columns(reward=reward, target_action=1)
    assert secondhand.estimate(log, estimators="fqe").recommended is None
    result = secondhand.estimate(log)
    assert result.recommended == "dr"
    assert holds(result.estimates["dr"], 1)
    assert "Do not rely on fqe" in result.warnings[0]


def test_a_target_that_the_log_never_tried_gets_bounds():
    log = lake_log(300, explores=0)
    result = secondhand.estimate(
        log.drop("^target_.$"), "uniform", discount=0.95, actions="0,1,2,3"
    )
    assert result.recommended is None
    assert result.bounds.low <= LAKE.value(exploring(1), 0.95) <= result.bounds.high <= 1
    assert all(one.startswith("No support") for one in result.warnings)


def test_a_target_that_never_ends_has_no_undiscounted_value():
    log = loops([2, 4, 6] * 10).filter(pl.col("episode") % 2 == 0)
    ending = pl.col("step") == pl.col("step").max().over("episode")
    log = log.with_columns(action=1 * ~ending, reward=1 * ~ending, terminated=ending)
    log = log.with_columns(state=pl.col("step") % 2)
    result = secondhand.estimate(log, estimators="fqe")
    assert result.recommended is None
    assert "may never end" in result.warnings[0]


def test_weights_of_very_long_episodes_neither_overflow_nor_vanish():
    log = loops([3000] * 10, True).with_columns(reward=1).drop("target_action")
    for chance in (0.01, 1):
        result = secondhand.estimate(log.with_columns(target_propensity=chance))
        assert values(result)["weighted_is"] == pytest.approx(3000)
        assert np.isfinite(list(values(result).values())).all()
        assert result.recommended is None


def test_every_form_of_a_target_gives_the_same_figures(tmp_path):
    log = lake_log(300, limit=20).drop("^target_.$")
    best = BEST.argmax(1)
    pl.DataFrame({"state": range(16), "action": best}).write_csv(tmp_path / "best.csv")
    asked = {"discount": 0.9, "estimators": "dr,fqe,weighted_is"}
    expected = values(secondhand.estimate(with_target(log, BEST), **asked))
    for result in (
        secondhand.estimate(log, tmp_path / "best.csv", key="state", **asked),
        secondhand.estimate(log, tmp_path / "best.csv", **asked),
        secondhand.estimate(log, lambda rows: best[rows["state"]], **asked),
        secondhand.estimate(log.with_columns(new=best[log["state"]]), "new", **asked),
        secondhand.estimate(log, pl.DataFrame({"target_action": best[log["state"]]}), **asked),
    ):
        assert values(result) == pytest.approx(expected)

    taken = log.with_columns(target_propensity=BEST[log["state"], log["action"]])
    result = secondhand.estimate(taken, discount=0.9)
    assert values(result)["weighted_is"] == pytest.approx(expected["weighted_is"])
    assert (set(result.skipped), result.horizon) == ({"dr", "fqe"}, 20)


def test_targets_are_compared_and_users_count_once():
    log = lake_log(2000, explores=0.2)
    result = secondhand.estimate(log, {"good": None, "poor": "uniform"}, discount=0.95)
    truth = LAKE.value(exploring(1), 0.95) - LAKE.value(exploring(0.1), 0.95)
    assert holds(result.comparisons[0].difference, truth)
    assert result.comparisons[0].difference.high < 0

    once = log.filter(pl.col("episode") < 300).with_columns(user_id="episode")
    twice = pl.concat([once, once.with_columns(pl.col("episode") + 300)])
    found = [secondhand.estimate(one, discount=0.95).estimates["fqe"] for one in (once, twice)]
    assert (found[0].low, found[0].high) == pytest.approx((found[1].low, found[1].high), rel=0.02)


def test_the_command_has_the_keys_and_the_report_of_any_log(command, tmp_path):
    lake_log(500, limit=30).write_csv(tmp_path / "lake.csv")
    shop_log(100).write_csv(tmp_path / "shop.csv")
    words = "estimate", tmp_path / "lake.csv", "--discount", 0.95
    found = command(*words, "--json").json
    bandit = command("estimate", tmp_path / "shop.csv", "--target", "uniform", "--json").json
    assert found.keys() == bandit.keys()
    assert found["diagnostics"].keys() == bandit["diagnostics"].keys()
    assert (found["episodes"], found["discount"], found["context"]) == (500, 0.95, ["state"])
    assert found["summary"] in command(*words, "--report", tmp_path / "lake.html").out
    assert "per_decision_is" in (tmp_path / "lake.html").read_text()

    script = f"import sys, secondhand; secondhand.estimate({str(words[1])!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "jax" not in loaded


def test_a_behaviour_probability_of_zero_is_refused_by_step(command, tmp_path):
    is_bad = (pl.col("episode") == 3) & (pl.col("step") == 2)
    log = loops([4] * 12).with_columns(propensity=0.5 * ~is_bad)
    log.write_csv(tmp_path / "log.csv")
    assert "Row 15 (episode 3, step 2)" in command("estimate", tmp_path / "log.csv").refusal


@pytest.mark.parametrize(
    ("is_sequential", "asked", "message"),
    [
        (True, {"clip": 2}, "--clip does not apply"),
        (True, {"reward_model": "boosted"}, "--reward-model does not apply"),
        (True, {"weight": "propensity"}, "--weight does not apply"),
        (True, {"position_bias": 1}, "--position-bias does not apply"),
        (True, {"estimators": "cab"}, "no estimator for episodes"),
        (True, {"estimators": "weighted_is", "q_model": "table"}, "--q-model does not apply"),
        (True, {"q_model": "tabel"}, "Did you mean 'table'"),
        (True, {"discount": 1.5}, "--discount must be"),
        (True, {"discount": float("nan")}, "--discount must be"),
        (True, {"horizon": 0}, "--horizon must be"),
        (True, {"by": "terminated"}, "after the start"),
        (False, {"discount": 0.9}, "--discount does not apply"),
        (False, {"horizon": 5}, "--horizon does not apply"),
        (False, {"seed": 0}, "--seed does not apply"),
        (False, {"terminated": "all"}, "no 'episode' column"),
        (False, {"estimators": "fqe"}, "for logs of episodes"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(is_sequential, asked, message):
    with pytest.raises(InputError, match=message):
        secondhand.estimate(loops([3] * 12) if is_sequential else shop_log(50), "uniform", **asked)


def test_improve_does_not_take_steps_for_independent_decisions():
    with pytest.raises(InputError, match="log of episodes"):
        secondhand.improve(loops([3] * 40))
