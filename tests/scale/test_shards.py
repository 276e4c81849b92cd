import polars as pl
import pytest
from scale_tasks import figures

from secondhand import InputError, estimate
from secondhand.api import estimate_decisions
from secondhand.logs import source


@pytest.mark.parametrize("streamed", [False, True])
def test_shards_give_the_figures_of_one_table(decisions, sharded, monkeypatch, streamed):
    monkeypatch.setattr(estimate_decisions, "SAMPLE_CELLS", 1)  # so that every row is gone over
    whole = estimate(decisions, "uniform", by="day")
    monkeypatch.setattr(source, "STREAM_ABOVE", 0 if streamed else 10**9)
    for given in (sharded, f"{sharded}/day=*/*.parquet"):
        parts = estimate(given, "uniform", by="day")
        assert (parts.rows, parts.user, len(parts.segments)) == (24_000, "user_id", 12)
        assert figures(parts) == pytest.approx(figures(whole), rel=1e-6)
        assert figures(parts.segments[7]) == pytest.approx(figures(whole.segments[7]), rel=1e-6)


def test_shards_may_differ_in_order_and_type_of_column_or_be_empty(decisions, tmp_path):
    first, second = decisions.head(1000), decisions.slice(1000, 1000)
    first.write_parquet(tmp_path / "2.parquet")
    first.clear().write_parquet(tmp_path / "3.parquet")
    second = second.with_columns(reward=pl.col("reward") / 2)
    second.select(second.columns[::-1]).write_parquet(tmp_path / "10.PARQUET")
    together = pl.concat([first, second], how="vertical_relaxed")
    assert figures(estimate(tmp_path, "uniform")) == pytest.approx(
        figures(estimate(together, "uniform"))
    )


def test_a_stray_or_damaged_shard_is_named(decisions, tmp_path):
    decisions.write_parquet(tmp_path / "a.parquet")
    decisions.drop("x").write_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match=r"b\.parquet are not parts of one log: only one has 'x'"):
        estimate(tmp_path, "uniform")
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:999])
    with pytest.raises(InputError, match=r"Could not read .*b\.parquet"):
        estimate(tmp_path, "uniform")


def test_ray_is_refused_for_a_log_that_cannot_be_shared_out(decisions):
    with pytest.raises(InputError, match="--ray does not apply"):
        estimate(decisions, "uniform", ray="127.0.0.1:1")
