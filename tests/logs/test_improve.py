"""Learning a policy, saving it, and acting on it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs.worlds import OFFERS, shop_log, shop_means, shop_value

from secondhand import InputError, decide, estimate, improve
from secondhand.logs.policy import LogPolicy
from secondhand.logs.splitting import places_in_time

LOG, NEW = shop_log(3000), shop_log(2000, seed=1).select("age", "region")


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return improve(LOG, tmp_path_factory.mktemp("learned") / "policy", model="linear")


def onnx_outputs(policy, path, inputs):
    runtime = pytest.importorskip("onnxruntime")
    assert policy.export(path) < 1e-3
    return runtime.InferenceSession(path).run(["action"], inputs)[0]


def test_the_policy_is_nearly_the_best_and_its_held_back_value_is_honest(learned):
    truth = shop_value(learned.policy(NEW), NEW)
    assert truth > shop_means(NEW).max(1).mean() - 0.02
    assert (
        learned.improved and learned.logged_value < learned.value.low < truth < learned.value.high
    )
    assert (learned.learning_rows, learned.held_back_rows) == (2250, 750)


def test_when_actions_make_no_difference_it_says_so():
    noise = LOG.with_columns(reward=np.random.default_rng(5).integers(2, size=len(LOG)))
    result = improve(noise, model="linear")
    assert not result.improved and result.summary.startswith("Found nothing better")


def test_with_time_the_latest_rows_are_held_back_and_never_fitted():
    day = np.random.default_rng(0).permutation(len(LOG))
    log = LOG.with_columns(day=day)
    flipped = log.with_columns(reward=np.where(day >= 2250, 1 - log["reward"], log["reward"]))
    one, other = (improve(frame, time="day", model="linear") for frame in (log, flipped))
    assert np.array_equal(one.policy.weights["direct"], other.policy.weights["direct"])
    assert one.logged_value == pytest.approx(log.filter(day >= 2250)["reward"].mean())
    assert other.logged_value == pytest.approx(1 - one.logged_value) and "day" not in one.context


def test_dates_are_ordered_as_dates_or_refused():
    def places(*dates):
        return places_in_time(
            pl.DataFrame({"t": dates}).with_row_index("#row", 1), "t", None
        ).tolist()

    assert (
        places("02/01/2024", "31/12/2023")
        == places("2024-01-02T09:00:00Z", "2023-12-31")
        == [0.5, 0]
    )
    with pytest.raises(InputError, match="day first or month first"):
        places("01/02/2024", "02/01/2024")


def test_only_the_neural_policy_learns_a_checkerboard(tmp_path):
    random = np.random.default_rng(0)
    x, action = random.normal(size=(3000, 2)), random.integers(2, size=3000)
    right = 1 * (x.prod(1) > 0)
    log = pl.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "action": 10 * action, "reward": -1.0 * (action != right)}
    )
    result = improve(log.with_columns(logging_0=0.5, logging_10=0.5), objective="cab")
    assert result.model == "neural" and (result.policy(x) == 10 * right).mean() > 0.93
    exported = onnx_outputs(result.policy, tmp_path / "p.onnx", {"observation": x.astype("f4")})
    assert (exported == result.policy(x)).all()


def test_features_of_the_actions_are_learned_from_when_their_places_mean_nothing(tmp_path):
    random, events = np.random.default_rng(0), []
    for _ in range(800):
        who, prices = random.choice(["thrifty", "lavish"]), random.random(random.integers(2, 4))
        taken, best = (
            random.integers(len(prices)),
            (prices if who == "lavish" else -prices).argmax(),
        )
        label = f"0:{-int(taken == best)}:{1 / len(prices)} "
        lines = [f"{label * int(at == taken)}|a price:{price}" for at, price in enumerate(prices)]
        events.append("\n".join([f"shared |u {who}", *lines]))
    (tmp_path / "log.vw").write_text("\n\n".join(events))
    result = improve(tmp_path / "log.vw", model="linear")
    assert result.value.value > 0.85 > 0.5 > result.logged_value
    (tmp_path / "new.vw").write_text("shared |u lavish\n|a price:0.1\n|a price:0.9\n")
    assert decide(result.policy, tmp_path / "new.vw").decisions["action"].to_list() == [2]
    with pytest.raises(InputError, match="do not say which are allowed"):
        result.policy([0, 1, 0.5, 0.5, 0.5])
    pytest.importorskip("onnxruntime")
    assert result.policy.export(tmp_path / "p.onnx") < 1e-3


def test_a_log_without_context_gives_the_best_constant_action(command, tmp_path):
    LOG.filter(region="north").drop("age", "region").write_csv(tmp_path / "log.csv")
    found = command(
        "improve", tmp_path / "log.csv", "--out", tmp_path / "p", "--objective", "snips", "--json"
    ).json
    assert found["value"]["low"] > found["logged_value"]
    policy = LogPolicy.load(tmp_path / "p")
    assert policy({}) == "voucher"
    assert onnx_outputs(policy, tmp_path / "p.onnx", {"observation": np.zeros((1, 1), "f4")}) == [2]


def test_what_decide_writes_is_the_next_log(learned, command, tmp_path):
    NEW.with_columns(reward=9).write_csv(tmp_path / "new.csv")
    asked = ("decide", learned.file, tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    found = command(*asked, "--min-probability", 0.2, "--seed", 0, "--json").json
    out = pl.read_csv(tmp_path / "out.csv")
    is_best = out["action"].to_numpy() == learned.policy(NEW)
    assert (found["rows"], found["replaced"]) == (2000, ["reward"])
    assert out["propensity"].to_numpy() == pytest.approx(np.where(is_best, 0.6, 0.2))
    assert is_best.mean() == pytest.approx(0.6, abs=0.03)
    reward = shop_means(out)[np.arange(2000), np.searchsorted(OFFERS, out["action"])]
    found = estimate(out.with_columns(reward=reward), learned.file, context="age,region").estimates
    truth = shop_value(learned.policy(NEW), NEW)
    assert "cab" in found and found["cab_dr"].value == pytest.approx(truth, abs=0.005)
    assert "at most 0.3333" in command(*asked, "--min-probability", 0.4).refusal
    assert "is an input" in command(*asked[:-1], tmp_path / "new.csv").refusal


def test_decide_keeps_to_allowed_actions_and_draws_afresh(learned):
    rows = NEW.with_columns(allowed_voucher=pl.col("age") > 50)
    one, other = (decide(learned.policy, rows, min_probability=0.1).decisions for _ in range(2))
    assert one.filter(action="voucher")["age"].min() == 51
    assert one.filter(pl.col("age") <= 50)["propensity"].unique().sort().to_list() == pytest.approx(
        [0.1, 0.9]
    )
    assert not one.equals(other)


def test_new_rows_may_be_spelt_differently_but_not_lack_a_column(learned, tmp_path):
    shouted = NEW.select(REGION=pl.col("region").str.to_uppercase(), Age="age")
    assert (learned.policy(shouted.to_pandas()) == learned.policy(NEW)).all()
    assert learned.policy({"age": 20, "region": "moon"}) == "email"
    inputs = {"age": NEW["age"].to_numpy().astype("f4"), "region": shouted["REGION"].to_numpy()}
    assert (
        OFFERS[onnx_outputs(learned.policy, tmp_path / "p.onnx", inputs)] == learned.policy(NEW)
    ).all()
    with pytest.raises(InputError, match="reads column 'age'"):
        decide(learned.policy, NEW.drop("age"))


def test_a_policy_gets_no_recommendation_on_the_log_it_was_learned_from(learned):
    assert estimate(LOG, learned.file).recommended is None
    assert estimate(shop_log(500, seed=2), learned.file).recommended == "cab_dr"


def test_the_first_stored_format_still_opens():
    policy = LogPolicy.load(Path(__file__).with_name("policy-v1.safetensors"))
    rows = pl.DataFrame({"age": [20, 70, 70], "region": ["south", "south", "north"]})
    assert policy(rows).tolist() == ["email", "none", "voucher"]


@pytest.mark.parametrize(
    ("log", "asked", "message"),
    [
        (LOG, {"objective": "switch"}, "no gradient"),
        (LOG, {"objective": "cab"}, "needs logging_"),
        (LOG.head(20), {}, "too small"),
        (LOG.with_columns(reward=0), {}, "nothing to learn"),
        (LOG.with_columns(paid=pl.col("reward") * 5), {}, "all but determines"),
    ],
)
def test_what_cannot_be_learned_is_refused(log, asked, message):
    with pytest.raises(InputError, match=message):
        improve(log, **asked)
