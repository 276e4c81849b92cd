"""Generated files and runs. Each function returns a path, and makes what is there only once."""

import functools
from pathlib import Path

import numpy as np
import polars as pl
from cases import DRIFT, MAZE
from made_up import Drift

import secondhand

FEW_TESTS = {"eval_episodes": 1, "playoff_episodes": 1, "final_episodes": 2}
SHARD_ROWS = 1_000_000


def kept(suffix=""):
    """The function is given the path, and writes there or returns a frame to be written."""

    def decorate(make):
        @functools.wraps(make)
        def path_of(**sizes):
            name = "-".join([make.__name__, *(f"{key}={value}" for key, value in sizes.items())])
            path = Path(name + suffix).resolve()
            if not path.exists():
                made = make(partial := path.with_name(f"partial-{path.name}"), **sizes)
                if isinstance(made, pl.DataFrame):
                    (made.write_csv if suffix == ".csv" else made.write_parquet)(partial)
                partial.rename(path)
            return str(path)

        return path_of

    return decorate


def _rising(actions, least_odds):
    """A logging policy: each action's odds are one more than the last's."""
    odds = least_odds + np.arange(actions)
    return odds / odds.sum()


def _decisions(rows, actions=20, columns=6):
    random = np.random.default_rng(0)
    effects = random.normal(size=(actions, 6)) / 2
    logging = _rising(actions, actions)
    x, action = random.normal(size=(rows, columns)), random.choice(actions, rows, p=logging)
    return pl.DataFrame(x.round(4), [f"x{one}" for one in range(columns)]).with_columns(
        device=pl.Series(["phone", "tablet", "desktop"]).gather(random.integers(3, size=rows)),
        hour=random.integers(24, size=rows),
        action=action,
        propensity=logging[action],
        reward=1 * ((x[:, :6] * effects[action]).sum(1) + random.logistic(size=rows) > 1),
    )


@kept(".csv")
def decisions(_, **sizes):
    return _decisions(**sizes)


@kept(".csv")
def with_policies(_, actions):
    """The target's and the logging policy's probability of each action, as columns."""
    log = _decisions(10_000, actions)
    logging = _rising(actions, actions)
    chances = {f"logging_{one}": chance for one, chance in enumerate(logging)}
    chances |= {f"target_{one}": chance for one, chance in enumerate(logging[::-1])}
    return log.with_columns(
        pl.lit(round(chance, 8)).alias(name) for name, chance in chances.items()
    )


@kept()
def shards(folder, rows):
    folder.mkdir()
    shard = _decisions(SHARD_ROWS)  # repeated: the cost of reading does not depend on that
    for number in range(rows // SHARD_ROWS):
        shard.write_parquet(folder / f"{number}.parquet")


@kept()
def labelled(folder, rows):
    folder.mkdir()
    features = _decisions(rows, columns=10).select("^x.$")
    label = (features.to_numpy() + np.random.default_rng(1).normal(size=(rows, 10))).argmax(1)
    features.with_columns(label=label).write_csv(folder / "classes.csv")


@kept(".vw")
def wabbit(path, rows):
    label = pl.format("{}:{}:{} |", pl.col("action") + 1, -pl.col("reward"), "propensity")
    features = (pl.format(f"x{one}:{{}}", f"x{one}") for one in range(6))
    lines = _decisions(rows).select(pl.concat_str(label, *features, "device", separator=" "))
    lines.write_csv(path, include_header=False)


@kept(".parquet")
def clicks(_, rows, items=10):
    place = np.arange(rows) % items + 1
    shown = _decisions(rows).select("^x.$", query=np.arange(rows) // items, item=place)
    is_seen = np.random.default_rng(1).random(rows) < 1 / place
    return shown.with_columns(position=place, click=(pl.col("x0") > 1) & is_seen)


@kept(".txt")
def judgements(path, queries):
    rows = _decisions(20 * queries, columns=100)
    grade = (pl.col("x0") + pl.col("x1") + 1).round().clip(0, 4).cast(int)
    query = pl.format("qid:{}", pl.int_range(pl.len()) // 20)
    features = (pl.format(f"{one + 1}:{{}}", f"x{one}") for one in range(100))
    lines = rows.select(pl.concat_str(grade, query, *features, separator=" "))
    lines.write_csv(path, include_header=False)


@kept(".csv")
def walks(_, episodes, length=50, actions=4):
    """Logged episodes on a ring of 200 states, which x and y also describe."""
    random, rows = np.random.default_rng(0), episodes * length
    chances = _rising(actions, 50 * actions)
    action, step = random.choice(actions, rows, p=chances), np.arange(rows) % length
    state = np.cumsum(np.roll(action, 1) % 4 * 4 + random.integers(-10, 0, rows)) % 200
    x, y = np.sin(state / 31.8 + [[0], [1.57]]) + random.normal(size=(2, rows)) / 50
    log = pl.DataFrame({"episode": np.arange(rows) // length, "step": step, "state": state})
    return log.with_columns(
        x=x.round(4),
        y=y.round(4),
        action=action,
        propensity=chances[action],
        reward=(x + random.normal(size=rows)).round(4),
        terminated=np.zeros(rows, bool),
    )


@kept(".csv")
def behaviour(_, agents=100, steps=20, actions=4, columns=0):
    """Each agent has a habit for each of 20 cues, and keeps to it four times in five."""
    random, rows = np.random.default_rng(0), agents * 5 * steps
    agent, episode, step = np.unravel_index(np.arange(rows), (agents, 5, steps))
    cue = random.integers(20, size=rows)
    habit = random.integers(actions, size=(8, 20))[agent % 8, cue]
    action = np.where(random.random(rows) < 0.8, habit, random.integers(actions, size=rows))
    action[: min(actions, rows)] = np.arange(min(actions, rows))
    noise = {f"x{one}": random.normal(size=rows).round(3) for one in range(columns)}
    named = {"agent_id": agent, "episode": episode, "step": step, "cue": cue, **noise}
    return pl.DataFrame({**named, "action": action, "reward": random.random(rows).round(3)})


@kept(".csv")
def demonstrations(_, episodes=20, width=20, length=100):
    """Of a noisy controller on Drift, a row to each step."""
    task, random, rows = Drift(width, length), np.random.default_rng(0), []
    for episode in range(episodes):
        seen, _ = task.reset(seed=episode)
        for step in range(length):
            action = (-3 * task.state + random.normal(size=4) / 5).clip(-1, 1).astype("f4")
            following, reward, _, _, info = task.step(action)
            rows.append(np.r_[episode, step, reward, info["success"], action, seen].astype("f4"))
            seen = following
    names = ["episode", "step", "reward", "success", *(f"action_{one}" for one in range(4))]
    table = pl.DataFrame(np.array(rows), [*names, *(f"obs_{one}" for one in range(width))])
    return table.with_columns(pl.col("episode", "step", "success").cast(int))


@kept()
def run(folder, steps=10, **sizes):
    """Only collected, so that a large replay is quick to come by."""
    idle = {"warmup_steps": steps, **FEW_TESTS}
    secondhand.train(DRIFT, task_arg=sizes, steps=steps, set=idle, out=folder)


@kept()
def sweep(folder, seeds):
    secondhand.sweep(MAZE, seeds=range(seeds), steps=200_000, out=folder)


def swept_runs(seeds):
    return [str(path.parent) for path in Path(sweep(seeds=seeds)).rglob("run.json")]


@kept()
def policy(path, actions):
    secondhand.improve(decisions(rows=20_000, actions=actions), path, model="linear")


@kept()
def observer(path, actions):
    secondhand.observe_fit(behaviour(actions=actions), path, set={"steps": 50})
