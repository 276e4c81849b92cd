"""Every way of giving the same target gives the same estimate."""

import numpy as np
import polars as pl
import pytest
from logs.worlds import OFFERS, shop_log
from sklearn.linear_model import LogisticRegression

from secondhand import InputError, estimate

LOG = shop_log(300).with_columns(order=pl.int_range(pl.len()) * 7)
CHOICE = np.where(LOG["age"] < 40, "email", "voucher")
IPS = ((LOG["action"].to_numpy() == CHOICE) * LOG["reward"] / LOG["propensity"]).mean()
WIDE = pl.DataFrame({f"target_{offer}": 1.0 * (offer == CHOICE) for offer in OFFERS})
KEYED = WIDE.with_columns(LOG["order"])


def by_age(rows):
    assert "reward" not in rows.columns
    return np.where(rows["age"] < 40, "email", "voucher")


def ips(log, target=None, **asked):
    return estimate(log, target, estimators="ips", **asked).estimates["ips"].value


@pytest.mark.parametrize(
    ("log", "target", "key"),
    [
        (LOG.hstack(WIDE), None, ()),
        (LOG.hstack(WIDE).rename(str.upper), None, ()),
        (LOG.hstack(WIDE.rename(lambda name: name.replace("target", "new"))), "new", ()),
        (LOG.with_columns(target_action=CHOICE), None, ()),
        (LOG.with_columns(target_propensity=pl.col("action") == CHOICE), None, ()),
        (LOG, by_age, ()),
        (LOG.to_pandas(), by_age, ()),
        (LOG, lambda rows: by_age(rows)[:, None] == OFFERS, ()),
        (LOG, WIDE, ()),
        (LOG, KEYED.reverse(), "order"),
        (LOG, KEYED.reverse().with_columns(pl.col("order") * 1.0).to_pandas(), "order"),
        (LOG, LOG.select("age", action=CHOICE).unique(), "age"),
        (LOG, LOG.select("age", action=CHOICE, probability=1).unique(), "age"),
    ],
)
def test_forms_of_one_target_agree(log, target, key):
    assert ips(log, target, key=key) == pytest.approx(IPS)


def test_the_command_takes_a_file_and_a_function(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.write_csv("log.csv")
    KEYED.reverse().write_csv("new.csv")
    (tmp_path / "offer_rules.py").write_text(
        "rule = lambda rows: ['email' if a < 40 else 'voucher' for a in rows['age']]"
    )
    found = command(
        "estimate",
        "log.csv",
        "--target",
        "new.csv",
        "--target",
        "offer_rules:rule",
        "--key",
        "order",
        "--json",
    ).json
    assert [one["estimates"]["ips"]["value"] for one in found["results"]] == pytest.approx(
        [IPS] * 2
    )
    assert found["comparisons"][0]["difference"]["value"] == 0


@pytest.mark.parametrize("named", [True, False])
def test_a_classifier_is_its_probabilities(named):
    age = LOG.select("age") if named else LOG.select("age").to_numpy()
    classifier = LogisticRegression().fit(age, CHOICE)
    email, voucher = classifier.predict_proba(age).T
    expected = ips(LOG.with_columns(target_email=email, target_none=0, target_voucher=voucher))
    assert ips(LOG, classifier, context="age") == pytest.approx(expected)


@pytest.mark.parametrize("spelt", [lambda x: x, "|".join, ", ".join, str])
def test_uniform_is_over_each_rows_allowed_actions(spelt):
    sets = [
        ["email", "none"] if one != "voucher" else list(map(str, OFFERS)) for one in LOG["action"]
    ]
    expected = (LOG["reward"] / LOG["propensity"] / pl.Series(map(len, sets))).mean()
    log = LOG.with_columns(allowed=pl.Series([spelt(one) for one in sets]))
    assert ips(log, "uniform") == pytest.approx(expected)
    with pytest.raises(InputError, match="'voucher', which is not allowed"):
        ips(log, by_age)


@pytest.mark.parametrize(
    ("target", "key", "message"),
    [
        (KEYED.reverse(), (), "not in the log's order"),
        (WIDE.head(9), (), "--key"),
        (KEYED.tail(-1), "order", "Row 1, column 'order': the target's table has no row for 0"),
        (pl.concat([KEYED, KEYED.head(1)]), "order", "Row 301 repeats"),
        (
            LOG.select("order", action=pl.lit("call")),
            "order",
            "Row 1, column 'action'.*'call' is unknown",
        ),
        (KEYED.rename({"target_email": "target_call"}), "order", "column 'target_call'.*unknown"),
        (lambda rows: rows["height"], (), "The target raised"),
        (lambda rows: np.ones((len(rows), 2)), (), "returned shape"),
        (lambda rows: [[1.0], [0.5, 0.5]] * (len(rows) // 2), (), "different lengths"),
        (lambda rows: {}, (), "one probability per row and action"),
        ("missing.csv", (), "is not uniform, a file"),
    ],
)
def test_a_target_that_does_not_fit_the_log_is_refused(target, key, message):
    with pytest.raises(InputError, match=message):
        ips(LOG, target, key=key)
