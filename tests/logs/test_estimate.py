"""Intervals, verdicts and refusals, as an analyst meets them."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from logs.worlds import five_rows, one_context_log, shop_log, shop_means

from secondhand import InputError, estimate
from secondhand.logs import source


def figures(result):
    return np.array([[one.value, one.low, one.high] for one in result.estimates.values()])


def with_cell(frame, column, row, value):
    cells = frame[column].to_list()
    cells[row - 1] = value
    return frame.with_columns(pl.Series(column, cells, strict=False))


def test_the_default_finds_the_truth_and_says_it_in_words(command, tmp_path):
    log = shop_log()
    log.write_csv(tmp_path / "log.csv")
    found = command("estimate", tmp_path / "log.csv", "--target", "uniform", "--json").json
    best = found["estimates"][found["recommended"]]
    assert best["low"] < shop_means(log).mean() < best["high"] < best["low"] + 0.05
    assert (found["rows"], found["context"], found["warnings"]) == (3000, ["age", "region"], [])
    assert found["logged_value"] == pytest.approx(log["reward"].mean())
    assert set(found["skipped"]) == {"switch", "cab"}
    printed = command("estimate", tmp_path / "log.csv", "--target", "uniform").out
    assert "Context: age, region" in printed and "The target is better" in printed


def test_the_fitted_model_narrows_the_interval_and_cannot_memorise():
    log = shop_log()
    found = estimate(log, "uniform").estimates
    assert found["dr"].high - found["dr"].low < 0.85 * (found["ips"].high - found["ips"].low)
    from sklearn.neighbors import KNeighborsRegressor

    memory = estimate(log.head(600), "uniform", reward_model=KNeighborsRegressor(1)).estimates
    assert memory["dr"].value != pytest.approx(memory["dm"].value, abs=1e-3)


def test_the_recommended_interval_covers_where_the_biased_ones_do_not():
    results = [
        estimate(one_context_log(300, seed), estimators="cab_dr,dm", clip=2) for seed in range(100)
    ]
    covered = {
        name: np.mean([r.estimates[name].low < 0.65 < r.estimates[name].high for r in results])
        for name in ("cab_dr", "dm")
    }
    assert covered["cab_dr"] >= 0.92 and covered["dm"] == 0


def test_the_interval_of_snips_is_that_of_a_ratio():
    found = estimate(one_context_log(20_000)).estimates["snips"]
    assert found.high - found.low == pytest.approx(2 * 1.96 * (0.744792 / 20_000) ** 0.5, rel=0.05)


def test_repeating_each_users_row_changes_no_interval():
    log = one_context_log(400).with_row_index("user_id")
    repeated = pl.concat([log] * 5)
    fixed = {"clip": 2, "blend": 0.5}
    assert figures(estimate(repeated, **fixed)) == pytest.approx(
        figures(estimate(log, **fixed)), abs=1e-7
    )
    named = repeated.select(pl.exclude("user_id"), who=pl.format("u{}", "user_id"))
    assert estimate(named, user="who").diagnostics.independent_units == 400
    assert estimate(named).diagnostics.independent_units == 2000


def test_a_row_weight_equals_repeating_the_row():
    log = one_context_log(200).with_columns(times=1 + pl.col("action"))
    repeated = log[np.repeat(np.arange(200), log["times"])]
    weighted = figures(estimate(log, weight="times", clip=2, blend=0.5))
    assert weighted[:, 0] == pytest.approx(figures(estimate(repeated, clip=2, blend=0.5))[:, 0])


def test_a_streamed_file_gives_the_figures_of_the_frame(tmp_path, monkeypatch):
    log = shop_log(25_000).with_columns(user_id=pl.int_range(pl.len()) % 999)
    log.write_parquet(tmp_path / "log.parquet")
    asked = {"estimators": "ips,snips", "by": "region"}
    whole = estimate(log, "uniform", **asked)
    monkeypatch.setattr(source, "STREAM_ABOVE", 0)
    monkeypatch.setattr("secondhand.logs.shards._READ_CELLS", 30_000)
    monkeypatch.setattr("secondhand.api.estimate_decisions.SAMPLE_CELLS", 1)
    monkeypatch.setattr("secondhand.logs.tally._USERS_BEFORE_MERGING", 10)
    streamed = estimate(tmp_path / "log.parquet", "uniform", **asked)
    assert streamed.rows == 25_000 and "10,000 rows" in streamed.notes[0]
    assert figures(streamed) == pytest.approx(figures(whole), abs=1e-5)
    assert figures(streamed.segments[1]) == pytest.approx(figures(whole.segments[1]), abs=1e-5)
    with_cell(log, "propensity", 24_321, 0.0).write_parquet(tmp_path / "log.parquet")
    with pytest.raises(InputError, match="Row 24321, column 'propensity'"):
        estimate(tmp_path / "log.parquet", "uniform")


def test_targets_segments_and_rewards_are_estimated_together():
    log = shop_log().with_columns(cost=2 * pl.col("reward") + 1, always=pl.lit("voucher"))
    result = estimate(
        log, ["uniform", "always"], by="region", reward="reward,cost", estimators="dr"
    )
    assert result.context == ["age", "region"]
    value = {(one.target, one.reward): one.estimates["dr"].value for one in result.results}
    assert value["always", "cost"] == pytest.approx(2 * value["always", "reward"] + 1)
    north = next(one for one in result.comparisons if one.segment == "north")
    truth = shop_means(log.filter(region="north")).mean(0) @ [-1 / 3, -1 / 3, 2 / 3]
    assert (north.target, north.against) == ("always", "uniform")
    assert 0 < north.difference.low < truth < north.difference.high
    assert sum(one.rows for one in result.segments) == 4 * 3000


def test_pairing_resolves_a_difference_that_the_separate_intervals_hide():
    def leaning(share):
        return lambda rows: {"0": 0.6 - share, "1": 0.3, "2": 0.1 + share}

    result = estimate(one_context_log(2000), {"a": leaning(0.2), "b": leaning(0.21)})
    a, b = (one.estimates["cab_dr"] for one in result.results)
    assert b.low < a.value
    assert 0 < result.comparisons[0].difference.low < 0.006 < result.comparisons[0].difference.high


def test_the_rows_asked_for_do_settle_an_inconclusive_result():
    small = estimate(one_context_log(60).with_columns(target_0=0.4, target_2=0.3))
    assert not small.difference.excludes_zero and f"{small.rows_needed:,} rows" in small.summary
    large = estimate(one_context_log(small.rows_needed).with_columns(target_0=0.4, target_2=0.3))
    assert large.difference.low > 0 and large.rows_needed is None


@pytest.mark.parametrize("knows_logging", [True, False])
def test_without_support_there_are_bounds_and_no_recommendation(knows_logging):
    log = one_context_log(4000).filter(pl.col("action") < 2)
    log = log.with_columns(pl.col("propensity", "logging_0", "logging_1") / 0.9, logging_2=0.0)
    result = estimate(log if knows_logging else log.drop(pl.selectors.starts_with("logging")))
    assert result.recommended is None and "No support: 60.0%" in result.warnings[0]
    assert (result.bounds.low, result.bounds.high) == pytest.approx((0.17, 0.77), abs=0.025)


def test_a_logger_that_is_deterministic_per_context_gives_no_support():
    log = shop_log().filter((pl.col("action") == "email") == (pl.col("region") == "north"))
    log = log.filter(pl.col("action") != "none").with_columns(propensity=1.0)
    assert estimate(log, "uniform").recommended is None
    assert (
        estimate(log.drop("propensity"), "uniform", estimate_propensities=True).recommended is None
    )


def test_a_few_heavy_rows_get_a_loud_warning_and_no_recommendation(command, tmp_path):
    log = shop_log(1000)
    with_cell(with_cell(log, "propensity", 5, 2e-4), "propensity", 9, 2e-4).write_csv(
        tmp_path / "l.csv"
    )
    assert (
        command("estimate", tmp_path / "l.csv", "--target", "uniform", "--json").json["recommended"]
        is None
    )
    printed = command("estimate", tmp_path / "l.csv", "--target", "uniform").out
    assert "WARNING" in printed and "A few rows carry most of the weight" in printed


def test_propensities_are_estimated_only_on_request_and_the_result_says_so():
    log = shop_log(6000).drop("propensity")
    with pytest.raises(InputError, match="--estimate-propensities"):
        estimate(log, "uniform")
    result = estimate(log, "uniform", estimate_propensities=True)
    assert result.propensities == "estimated" and "estimated propensities" in result.warnings[0]
    assert result.estimates["cab"].value == pytest.approx(shop_means(log).mean(), abs=0.02)
    assert log["reward"].mean() != pytest.approx(shop_means(log).mean(), abs=0.02)


def test_an_estimator_that_the_log_cannot_give_is_named_not_guessed():
    log = five_rows().drop(pl.selectors.starts_with("logging"))
    result = estimate(log, estimators="ips,cab")
    assert list(result.estimates) == ["ips"] and any("cab_dr" in one for one in result.warnings)
    with pytest.raises(InputError, match="cannot give cab"):
        estimate(log, estimators="cab")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        *[
            ("propensity", bad, "Row 4, column 'propensity'")
            for bad in (0.0, -0.1, 1.5, None, np.nan)
        ],
        ("reward", None, "Row 4, column 'reward': the value is missing"),
        ("reward", "yes", "Row 4, column 'reward': the value is 'yes'"),
        ("action", None, "Row 4, column 'action': the action is missing"),
        ("action", 7, "Row 4, column 'action': the action '7' is unknown"),
        ("target_1", 0.5, "Row 4, columns 'target_0' to 'target_2': the probabilities sum to 1.2"),
        ("target_1", -0.3, "Row 4, column 'target_1': a probability is negative"),
        ("propensity", 0.4, "Row 4, column 'action'.* one probability in 'propensity'"),
    ],
)
def test_a_bad_cell_is_refused_by_row_and_column(column, value, message):
    with pytest.raises(InputError, match=message):
        estimate(with_cell(five_rows(), column, 4, value))


@pytest.mark.parametrize(
    ("log", "asked", "message"),
    [
        (five_rows().head(0), {}, "The log is empty"),
        (shop_log(50), {}, "no target"),
        (five_rows().with_columns(episode=0, step=0), {}, "already has that step"),
        (five_rows(), {"estimators": "ips", "clip": 2}, "--clip does not apply"),
        (five_rows(), {"clip": float("nan")}, "--clip must be"),
        (five_rows(), {"key": "action"}, "--key does not apply"),
        (five_rows(), {"by": "action"}, "after the decision"),
        (five_rows(), {"position_bias": 1}, "does not apply"),
        (five_rows(), {"estimators": "cabb"}, "Did you mean 'cab'"),
        (five_rows(), {"rewards": "reward"}, "Did you mean 'reward'"),
        (
            with_cell(shop_log(50), "action", 1, "EMAIL"),
            {"target": "uniform"},
            "both 'EMAIL' and 'email'",
        ),
        (
            shop_log(50).with_columns(target_propensity=0),
            {"estimators": "snips"},
            "every weight is zero",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused(log, asked, message):
    with pytest.raises(InputError, match=message):
        estimate(log, **asked)


def test_the_report_is_one_page_in_which_names_stay_text(command, tmp_path):
    name = "<b>$\\x$"
    one_context_log(300).rename({"reward": name}).write_csv(tmp_path / "log.csv")
    asked = ("estimate", tmp_path / "log.csv", "--reward", name, "--report")
    assert command(*asked, tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert "data:image/svg" in page and "&lt;b&gt;" in page and "<b>" not in page
    assert "is an input" in command(*asked, tmp_path / "log.csv").refusal


def test_estimating_loads_no_heavy_library(tmp_path):
    shop_log(100).write_csv(tmp_path / "log.csv")
    script = (
        "import sys; from secondhand.cli import main;"
        "main(['estimate', 'log.csv', '--target', 'uniform']);"
        "sys.exit(sorted({'jax', 'mujoco', 'sklearn', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "would earn" in done.stdout, done.stderr


def test_a_reward_model_that_no_target_can_use_is_refused():
    log = pl.DataFrame({"action": [0, 1] * 20, "reward": [1, 0] * 20, "propensity": 0.5})
    with pytest.raises(InputError, match="--reward-model does not apply"):
        estimate(log.with_columns(target_propensity=0.5), reward_model="boosted")
