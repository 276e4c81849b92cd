from dataclasses import replace

import pytest

from secondhand.papers import mountain_car, traces
from secondhand.papers.walk import Walks
from secondhand.tabular.methods import METHODS


@pytest.mark.parametrize(
    ("name", "changes", "step_size", "error"),
    [
        ("n-step-td", {"n_step": 1}, 0.8, 0.345),
        ("n-step-td", {"n_step": 32}, 0.1, 0.362),
        ("forward-td-lambda", {"summed": True}, 0.15, 0.352),
        ("td-lambda", {"trace": "replacing"}, 0.5, 0.248),
        ("true-online-td", {"trace_decay": 0.9}, 1, 0.42),
    ],
    ids=["one-step", "32-steps", "summed", "replacing", "true-online"],
)
def test_random_walk_errors_match_an_independent_implementation(name, changes, step_size, error):
    found = Walks(300, episodes=10).errors(replace(METHODS[name], **changes), step_size)
    assert found.mean() == pytest.approx(error, abs=0.015)


def test_no_claim_fails(command, tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "STEP_SIZES", [0.02, 0.3, 0.4, 0.8])
    monkeypatch.setattr(mountain_car, "STEP_SIZES", [])
    monkeypatch.setattr("secondhand.reporting.figures.encoded", lambda *_: b"")
    result = command("reproduce", "traces", "--quick", "--out", tmp_path, "--json").json
    holds = [claim["holds"] for claim in result["claims"]]
    assert False not in holds and holds.count(True) >= 17
    assert len(result["figures"]) == 4
