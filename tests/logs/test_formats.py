"""Vowpal Wabbit's formats and the Open Bandit Dataset."""

import gzip
import json
from pathlib import Path

import pytest

from secondhand import InputError, estimate
from secondhand.logs.source import open_source

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public samples are not at hand")

CB = "1:2:0.5 | a b:0.5\n\n| unlabelled\n2:-1:0.25 'tag |user age:3 |w:2 x\n"
ADF = "shared |u tom\n|a x\n0:-1:0.25 |a y:2\n\n |a x\n |a y\n\n0:3:0.5 |a x\n|a y\n|a z"


def event(**fields):
    context = {
        "who": {"name": "Al B", "age": 3},
        "_multi": [{"i": {"id": "x"}}, {"i": {"id": "y"}}],
    }
    label = {"_label_cost": -1, "_label_probability": 0.2, "_labelIndex": 1}
    return json.dumps({**label, "a": [2, 1], "p": [0.2, 0.8], "c": context, **fields}) + "\n"


def written(tmp_path, text):
    (tmp_path / "log").write_bytes(gzip.compress(text.encode()))
    return tmp_path / "log"


def test_cb_text(tmp_path):
    source = open_source(written(tmp_path, CB))
    columns = source.frame.select("action", "reward", "propensity", "user^age", "w^x", "^b")
    assert columns.rows() == [(1, -2, 0.5, 0, 0, 0.5), (2, 1, 0.25, 3, 2, 0)]
    assert source.unlabelled == 1


def test_in_cb_adf_the_action_is_the_labelled_lines_place(tmp_path):
    frame = open_source(written(tmp_path, ADF)).frame
    assert frame.select("action", "allowed", "a^y@2", "u^tom").rows() == [
        (2, "1|2", 2, 1),
        (1, "1|2|3", 1, 0),
    ]
    result = estimate(tmp_path / "log", "uniform")
    assert result.estimates["ips"].value == pytest.approx((1 / 2 / 0.25 - 3 / 3 / 0.5) / 2)
    assert (result.rows, result.unlabelled) == (2, 1)


def test_dsjson_gives_the_logging_policy_and_weights_subsampled_events(tmp_path):
    path = written(
        tmp_path, event(pdrop=0.75) + event(_label_cost=0, a=[1, 0]) + event(_skipLearn=True)
    )
    frame = open_source(path).frame
    assert (
        frame.select("logging_1", "logging_2", "who^name=Al_B", "i^id=y@2").rows()
        == [(0.8, 0.2, 1, 1)] * 2
    )
    result = estimate(path, "uniform")
    assert result.estimates["snips"].value == pytest.approx(4 / 5) and "cab" in result.estimates


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CB + "1:1:0 | a\n", "Line 5: the probability is 0"),
        (CB + "1:1:1.5 | a\n", "Line 5: the probability is 1.5"),
        (CB + "stray words\n", "Line 5: expected a label"),
        (ADF + "\n0:1:0.5 |a w", "Line 11: a second label"),
        (event() + event(pdrop=1), "Line 2: pdrop"),
        (event() + event()[:50], "Line 2"),
        (event(_outcomes=[]), "multi-slot"),
        ("| a\n| b\n", "none of its 2 events has a label"),
        ("2 qid:1 1:0.5\n", "secondhand clicks"),
    ],
)
def test_a_bad_event_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        estimate(written(tmp_path, text), "uniform")


@needs_data
@pytest.mark.parametrize(
    ("file", "rows", "ips", "snips", "mean_weight"),
    [
        ("vw/rcv1_raw_cb_small.vw", 1000, -0.477, -0.477, 1),
        ("vw/cb_multi_cost.dat", 5, -0.642857, -2.368421, 0.271429),
        ("vw/cb_load.dat", 113, 0.124290, 0.130587, 0.951778),
        ("vw/cb_test_medium.ldf", 10, -0.333333, -0.4, 0.833333),
        ("vw/dsjson_cb.json", 23, 0.153453, 0.169014, 0.907928),
        ("vw/cb_simple_pdrop.json", 1, 1, 1, 1),
        ("obd/bts/all", 10_000, 0.002360, 0.002334, 1.0111),
        ("obd/bts/men/men.csv.gz", 10_000, 0.003009, 0.003189, 0.9433),
    ],
)
def test_public_samples_give_their_known_figures(file, rows, ips, snips, mean_weight):
    result = estimate(DATA / file, "uniform")
    values = [result.estimates[name].value for name in ("ips", "snips")]
    assert result.rows == rows and values == pytest.approx([ips, snips], abs=1e-6)
    assert result.diagnostics.mean_weight == pytest.approx(mean_weight, abs=1e-4)
