import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="module")
def decisions():
    random, rows = np.random.default_rng(0), 24_000
    x, action = random.normal(size=rows), random.integers(3, size=rows)
    return pl.DataFrame(
        {
            "user_id": random.integers(3000, size=rows),
            "x": x,
            "action": action,
            "propensity": np.full(rows, 1 / 3),
            "reward": (random.random(rows) < 0.2 + 0.3 * (action == (x > 0))).astype(int),
            "day": np.arange(rows) // 2000,
        }
    )


@pytest.fixture(scope="module")
def sharded(decisions, tmp_path_factory):
    """As Spark writes it: the day is in the folders' names alone, and other files lie about."""
    folder = tmp_path_factory.mktemp("log")
    for (day,), rows in decisions.group_by("day"):
        (folder / f"day={day}").mkdir()
        rows.drop("day").write_parquet(folder / f"day={day}" / "part-0.snappy.parquet")
    (folder / "_SUCCESS").touch()
    (folder / "_temporary").mkdir()
    decisions.head(5).write_parquet(folder / "_temporary" / "part-9.parquet")
    return folder
