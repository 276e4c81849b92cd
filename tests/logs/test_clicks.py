"""Evaluating and learning rankings from clicks under position bias."""

import numpy as np
import polars as pl
import pytest

from secondhand import InputError, clicks, decide, estimate, improve
from secondhand.logs import letor

NEW_RANK, ATTRACTION = np.array([3, 2, 4, 1]), np.array([0, 1, 0, 1])
DCG = ATTRACTION @ (1 / np.log2(1 + NEW_RANK))


def one_query(impressions=2000):
    position = np.tile([1, 2, 3, 4], impressions)
    is_seen = np.random.default_rng(0).random(len(position)) < 1 / position
    columns = {"query": "q", "item": np.array(list("abcd"))[position - 1], "position": position}
    return pl.DataFrame(columns | {"click": 1 * is_seen * ATTRACTION[position - 1]})


LOG = one_query()
TABLE = pl.DataFrame({"query": "q", "item": list("abcd"), "position": NEW_RANK})


@pytest.fixture
def judgements(tmp_path):
    """Relevance follows feature 1; the other seven are noise."""
    features = np.random.default_rng(0).random((1200, 8)).round(3)
    lines = (
        f"{int(row[0] * 4)} qid:{at // 10} " + " ".join(f"{n}:{x}" for n, x in enumerate(row, 1))
        for at, row in enumerate(features)
    )
    (tmp_path / "train.txt").write_text("\n".join(lines))
    return tmp_path / "train.txt"


@pytest.mark.parametrize(("metric", "truth"), [("dcg", DCG), ("rank", -3), ("clicks", 1.5)])
def test_the_recommended_interval_holds_the_true_value(metric, truth):
    result = estimate(LOG, TABLE, position_bias=1, metric=metric)
    assert ("click per impression" in result.summary) == (metric == "clicks")
    best = result.estimates[result.recommended]
    assert best.low < truth < best.high < best.low + 0.3 and result.difference.low > 0
    assert result.diagnostics.independent_units == 2000


@pytest.mark.parametrize(
    ("log", "target", "bias"),
    [
        (LOG.with_columns(target_position=np.tile(NEW_RANK, 2000)), None, "1"),
        (
            LOG.with_columns(target_score=-np.tile(NEW_RANK, 2000)).reverse(),
            None,
            [1, 1 / 2, 1 / 3, 1 / 4],
        ),
        (
            LOG.with_columns(seen=1 / pl.col("position")),
            lambda rows: -NEW_RANK[rows["position"] - 1],
            "seen",
        ),
    ],
)
def test_ips_is_clicks_over_their_chance_of_being_seen(log, target, bias):
    by_hand = (LOG["click"] * LOG["position"] / np.log2(1 + np.tile(NEW_RANK, 2000))).sum() / 2000
    assert estimate(log, target, position_bias=bias).estimates["ips"].value == pytest.approx(
        by_hand
    )


def test_an_item_that_was_never_shown_gives_bounds():
    result = estimate(LOG.filter(pl.col("position") < 4), TABLE, position_bias=1)
    assert result.recommended is None
    assert (result.bounds.low, result.bounds.high) == pytest.approx((DCG - 1, DCG), abs=0.06)


@pytest.mark.parametrize(
    ("log", "asked", "message"),
    [
        (LOG, {}, "needs --position-bias"),
        (
            LOG.with_columns(pl.col("position") - 1),
            {"position_bias": 1},
            "Row 1, column 'position'",
        ),
        (LOG, {"position_bias": "1,0.5"}, "never looked at"),
        (LOG, {"position_bias": 1, "estimators": "dr"}, "what was looked at"),
        (LOG.with_columns(impression=0), {"position_bias": 1}, "Row 5, column 'item'"),
    ],
)
def test_a_bad_click_log_is_refused(log, asked, message):
    with pytest.raises(InputError, match=message):
        estimate(log, "uniform", **asked)


def test_a_function_must_not_give_its_scores_as_lists_of_different_lengths():
    with pytest.raises(InputError, match="different lengths"):
        estimate(LOG, lambda rows: [[1.0, 2.0], [1.0]], position_bias=1, estimators="ips")


def test_a_ranker_learned_from_simulated_clicks_finds_the_relevant_feature(
    judgements, command, tmp_path
):
    made = command(
        "clicks", judgements, "--out", tmp_path / "log.csv", "--sweeps", 3, "--json"
    ).json
    assert (made["rows"], made["queries"]) == (3600, 120)
    result = improve(tmp_path / "log.csv", tmp_path / "ranker", position_bias=1, model="linear")
    ranked = decide(result.file, tmp_path / "log.csv").decisions
    assert ranked.filter(position=1)["f1"].mean() > 0.85 and "click" not in ranked
    per_row = (ranked["f1"] >= 0.75) / np.log2(1 + ranked["position"])
    assert result.value.low < per_row.sum() / 360 < result.value.high
    later = estimate(clicks(judgements, seed=1).log, result.file, position_bias=1)
    assert later.estimates[later.recommended].value == pytest.approx(per_row.sum() / 360, abs=0.15)
    pytest.importorskip("onnxruntime")
    assert result.policy.export(tmp_path / "ranker.onnx") < 1e-3


def test_a_query_file_stands_in_for_qid(tmp_path):
    (tmp_path / "a").write_text("2 qid:7 1:0.5 # note\n0 qid:7 3:1\n1 qid:9 2:2\n")
    (tmp_path / "b").write_text("2 1:0.5\n0 3:1\n1 2:2\n")
    (tmp_path / "b.query").write_text("2\n1\n")
    a, b = letor.read(tmp_path / "a"), letor.read(tmp_path / "b")
    assert (a.query.tolist(), b.query.tolist()) == ([7, 7, 9], [0, 0, 1])
    assert (
        a.features.tolist() == b.features.tolist() == [[0, 0.5, 0, 0], [0, 0, 0, 1], [0, 0, 2, 0]]
    )
    (tmp_path / "b.query").write_text("2\n2\n")
    with pytest.raises(InputError, match="add up to 3"):
        letor.read(tmp_path / "b")
