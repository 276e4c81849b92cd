"""Wall time and peak memory of the whole commands, on logs of 20 actions and 8 context columns.

python benchmarks/logs_speed.py SCRATCH_FOLDER [WORD]

The logs take about 3 GB and are kept for the next run. WORD picks the commands that contain it.
"""

import os
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path

ACTIONS = 20
ROWS = {
    "10k.csv": 10_000,
    "100k.csv": 100_000,
    "1m.csv": 1_000_000,
    "5m.parquet": 5_000_000,
    "50m.parquet": 50_000_000,
    "20k.vw": 20_000,
    "200k.vw": 200_000,
    "clicks-100k.parquet": 100_000,
    "clicks-1m.parquet": 1_000_000,
    "episodes-10k.csv": 10_000,
    "episodes-1m.csv": 1_000_000,
    "episodes-10m.parquet": 10_000_000,
}
COMMANDS = (
    "estimate 10k.csv --target uniform",
    "estimate 10k.csv --target uniform --report report.html",
    "estimate 100k.csv --target uniform",
    "estimate 1m.csv --target uniform",
    "estimate 5m.parquet --target uniform",
    "estimate 50m.parquet --target uniform",
    "estimate 50m.parquet --target uniform --estimators ips,snips --user visitor_key",
    "estimate 20k.vw --target uniform",
    "estimate 200k.vw --target uniform",
    "estimate clicks-100k.parquet --target x0 --position-bias 1",
    "estimate clicks-1m.parquet --target x0 --position-bias 1",
    "improve clicks-1m.parquet --position-bias 1 --out ranker",
    "improve 10k.csv --out policy",
    "improve 1m.csv --out policy",
    "decide policy 1m.csv --out decisions.csv",
    "estimate episodes-10k.csv --target uniform --discount 0.95 --context state",
    "estimate episodes-1m.csv --target uniform --discount 0.95 --context state",
    "estimate episodes-10m.parquet --target uniform --discount 0.95 --context state",
    "estimate episodes-10k.csv --target uniform --discount 0.95 --ignore state",
    "estimate episodes-1m.csv --target uniform --discount 0.95 --ignore state",
)


def episodes(rows):
    """Walks of about 50 steps on a ring of 1,000 states, which x and y also describe."""
    import numpy as np
    import polars as pl

    random, chances = np.random.default_rng(0), np.array([0.2, 0.2, 0.3, 0.3])
    action, is_last = random.choice(4, rows, p=chances), random.random(rows) < 0.02
    state = np.cumsum(np.roll(action, 1) * 20 + random.integers(-40, 0, rows)) % 1000
    x, y = np.sin(state / 159 + [[0], [1.57]]) + random.normal(size=(2, rows)) / 50
    log = pl.DataFrame({"episode": is_last.cumsum() - is_last, "state": state, "x": x, "y": y})
    return log.with_columns(
        step=pl.int_range(pl.len()).over("episode"),
        action=action,
        propensity=chances[action],
        reward=x + random.normal(size=rows),
        terminated=is_last & (random.random(rows) < 0.9),
    )


def write_log(path, rows):
    import numpy as np
    import polars as pl
    import pyarrow.parquet

    random = np.random.default_rng(0)
    effects = random.normal(size=(ACTIONS, 6)) / 2
    logging = np.arange(1, ACTIONS + 1) / (ACTIONS * (ACTIONS + 1) / 2)

    def part(size):
        x, action = (
            random.normal(size=(size, 6)).astype("f4"),
            random.choice(ACTIONS, size, p=logging),
        )
        return pl.DataFrame(x, [f"x{one}" for one in range(6)]).with_columns(
            device=pl.Series(["phone", "tablet", "desktop"]).gather(random.integers(3, size=size)),
            hour=random.integers(24, size=size),
            visitor_key=random.integers(1_000_000, size=size),
            action=action,
            propensity=logging[action],
            reward=1 * ((x * effects[action]).sum(1) + random.logistic(size=size) > 1),
        )

    if path.suffix == ".csv":
        (episodes if "episodes" in path.name else part)(rows).write_csv(path)
        return
    if "episodes" in path.name:
        episodes(rows).write_parquet(path)
        return
    if path.suffix == ".vw":
        label = pl.format("{}:{}:{} |", pl.col("action") + 1, -pl.col("reward"), "propensity")
        features = (pl.format(f"x{one}:{{}}", f"x{one}") for one in range(6))
        lines = part(rows).select(pl.concat_str(label, *features, "device", separator=" "))
        lines.write_csv(path, include_header=False)
        return
    if "clicks" in path.name:
        place = np.arange(rows) % 10 + 1
        shown = part(rows).select("^x.$", query=np.arange(rows) // 10, item=place, position=place)
        is_seen = random.random(rows) < 1 / place
        shown.with_columns(click=(pl.col("x0") > 1) & is_seen).write_parquet(path)
        return
    million = part(1_000_000).to_arrow()  # repeated: the cost of reading does not depend on that
    with pyarrow.parquet.ParquetWriter(path, million.schema) as writer:
        for _ in range(rows // 1_000_000):
            writer.write_table(million)


def main(folder, word=""):
    Path(folder).mkdir(exist_ok=True)
    for command in (one for one in COMMANDS if word in one):
        name = next(name for name in ROWS if name in command.split())
        if not Path(folder, name).exists():  # elsewhere, or children would inherit its peak memory
            maker = get_context("spawn").Process(
                target=write_log, args=(Path(folder, name), ROWS[name])
            )
            maker.start()
            maker.join()
        started = time.perf_counter()
        words = [sys.executable, "-m", "secondhand", *command.split()]
        child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss / 1024
        print(f"| `{command}` | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
