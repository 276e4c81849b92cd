"""Nothing recorded after the decision reaches a model unasked."""

import numpy as np
import polars as pl
import pytest
from logs.worlds import shop_log

from secondhand import InputError, estimate

LOG = shop_log(4000)
REWARD, NOISE = LOG["reward"].to_numpy(), np.random.default_rng(1).exponential(size=4000)


@pytest.mark.parametrize(
    "leak",
    [
        REWARD * (20 + NOISE),
        30 * REWARD + NOISE,
        np.where(REWARD, NOISE, np.nan),
        np.where(REWARD, "paid", "left"),
    ],
)
def test_a_column_that_gives_the_reward_away_stops_the_run(leak):
    log = LOG.with_columns(extra=leak)
    with pytest.raises(InputError, match="'extra' all but determines the reward"):
        estimate(log, "uniform")
    assert estimate(log, "uniform", ignore="extra").context == ["age", "region"]
    assert estimate(log, "uniform", context="age,ex*").context == ["age", "extra"]


def test_a_flag_that_says_whether_there_was_any_revenue_stops_the_run():
    with pytest.raises(InputError, match="'extra' all but determines"):
        estimate(LOG.with_columns(reward=REWARD * NOISE, extra=REWARD), "uniform")


def test_weaker_leaks_ids_and_times_are_left_out_with_reasons():
    result = estimate(
        LOG.with_columns(
            dwell_time=REWARD + NOISE,
            opened=(LOG["action"] == "email").to_numpy() + NOISE,
            past_purchase=NOISE,
            orderId=pl.int_range(pl.len()).reverse(),
            token=pl.format("t{}", pl.int_range(pl.len())),
            seen=pl.lit("2024-01-0") + (pl.int_range(pl.len()) % 9 + 1).cast(pl.String),
        ),
        "uniform",
    )
    assert result.context == ["age", "region", "past_purchase"]
    assert {name: why[:11] for name, why in result.left_out.items()} == {
        "dwell_time": "named like ",
        "opened": "moves with ",
        "orderId": "an id",
        "token": "an id",
        "seen": "a time",
    }


def test_the_reward_cannot_be_named_as_context():
    with pytest.raises(InputError, match="cannot be context"):
        estimate(LOG, "uniform", context="age,reward")


def test_a_typo_in_a_column_of_numbers_is_named():
    age = pl.concat([LOG["age"].cast(pl.String).head(-1), pl.Series(["about 40"])])
    with pytest.raises(InputError, match="Row 4000, column 'age': the value is 'about 40'"):
        estimate(LOG.with_columns(age), "uniform")
