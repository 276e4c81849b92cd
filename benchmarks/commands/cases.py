"""What is timed. Each case grows one thing, and is written once for the command and for Python."""

from collections.abc import Callable
from typing import NamedTuple

DRIFT, MAZE = "made_up:Drift-v0", "made_up:Maze-v0"
EQUAL_TESTS = {"eval_episodes": 1, "playoff_episodes": 1, "eval_every": 10**9}
EQUAL_DQN = {
    "hidden": (256, 256),
    "optimiser": "adam",
    "warmup_steps": 1000,
    "final_epsilon": 0.05,
    "epsilon_steps": 2000,
}
UNIFORM = {"target": "uniform"}
RANKED = {"position_bias": "1"}
BY_STATE = {"discount": 0.95, "context": "state"}


class Case(NamedTuple):
    command: str
    grows: str
    usual: int
    arguments: Callable
    """From the module `inputs` and a size, to the positional and the named arguments."""
    peers: tuple[str, ...] = ()


def call(*positional, **named):
    return positional, named


def train(task=DRIFT, steps=2000, **named):
    return call(task, steps=steps, out="run", **named)


def fit(log):
    return call(log, out="observer")


CASES = [
    Case("train", "steps", 2000, lambda _, n: train(steps=n)),
    Case("train", "entries observed", 100, lambda _, n: train(task_arg={"width": n})),
    Case("train", "steps an episode", 200, lambda _, n: train(task_arg={"length": n})),
    Case("train", "discrete actions", 100, lambda _, n: train(task_arg={"choices": n}, steps=6000)),
    Case("train", "demonstrations", 50, lambda i, n: train(demos=i.demonstrations(episodes=n))),
    Case(
        "train",
        "entries observed, `td3`",
        100,
        lambda _, n: train(task_arg={"width": n}, steps=5000, recipe="td3", set=EQUAL_TESTS),
        ("sb3", "sbx"),
    ),
    Case(
        "train",
        "discrete actions, `dqn-2015`",
        100,
        lambda _, n: train(
            task_arg={"choices": n}, steps=20_000, recipe="dqn-2015", set=EQUAL_TESTS | EQUAL_DQN
        ),
        ("sb3", "sbx"),
    ),
    Case(
        "train",
        "states of a table",
        2000,
        lambda _, n: train(MAZE, 2_000_000, task_arg={"states": n}),
    ),
    Case(
        "train",
        "actions of a table",
        100,
        lambda _, n: train(MAZE, 100_000, task_arg={"choices": n, "published": False}),
    ),
    Case("resume", "steps stored", 100_000, lambda i, n: call(i.run(steps=n), steps=n + 100)),
    Case(
        "sweep", "seeds", 4, lambda _, n: call(MAZE, seeds=f"0-{n - 1}", steps=200_000, out="out")
    ),
    Case("clone", "entries observed", 100, lambda i, n: call(i.demonstrations(width=n), out="run")),
    Case("clone", "episodes", 500, lambda i, n: call(i.demonstrations(episodes=n), out="run")),
    Case("evaluate", "steps an episode", 200, lambda i, n: call(i.run(length=n)), ("sb3", "sbx")),
    Case("export", "entries observed", 1000, lambda i, n: call(i.run(width=n), "policy.onnx")),
    Case(
        "export",
        "actions, from `improve`",
        100,
        lambda i, n: call(i.policy(actions=n), "policy.onnx"),
    ),
    Case("report", "runs", 10, lambda i, n: call(i.swept_runs(n), out="report.html")),
    Case(
        "demos record",
        "episodes",
        100,
        lambda i, n: call(DRIFT, from_=i.run(), episodes=n, out="demos"),
    ),
    Case(
        "demos check", "episodes", 500, lambda i, n: call(i.demonstrations(episodes=n), task=DRIFT)
    ),
    Case(
        "demos check",
        "episodes of 5 steps",
        5000,
        lambda i, n: call(
            i.demonstrations(episodes=n, length=5), task=DRIFT, task_arg={"length": 5}
        ),
    ),
    Case(
        "demos check",
        "steps an episode",
        1000,
        lambda i, n: call(i.demonstrations(length=n), task=DRIFT, task_arg={"length": n}),
    ),
    Case(
        "demos check",
        "entries observed",
        500,
        lambda i, n: call(i.demonstrations(width=n), task=DRIFT, task_arg={"width": n}),
    ),
    Case("check state", "entries observed", 1000, lambda _, n: call(DRIFT, task_arg={"width": n})),
    Case("estimate", "rows", 100_000, lambda i, n: call(i.decisions(rows=n), **UNIFORM), ("obp",)),
    Case(
        "estimate",
        "actions",
        100,
        lambda i, n: call(i.decisions(rows=100_000, actions=n), **UNIFORM),
    ),
    Case(
        "estimate",
        "actions, each with two columns",
        100,
        lambda i, n: call(i.with_policies(actions=n)),
    ),
    Case(
        "estimate",
        "columns",
        100,
        lambda i, n: call(i.decisions(rows=20_000, columns=n), **UNIFORM),
    ),
    Case("estimate", "rows in shards", 5_000_000, lambda i, n: call(i.shards(rows=n), **UNIFORM)),
    Case(
        "estimate", "rows of Vowpal Wabbit", 20_000, lambda i, n: call(i.wabbit(rows=n), **UNIFORM)
    ),
    Case(
        "estimate",
        "rows of clicks",
        100_000,
        lambda i, n: call(i.clicks(rows=n), target="x0", **RANKED),
    ),
    Case(
        "estimate", "episodes", 2000, lambda i, n: call(i.walks(episodes=n), **UNIFORM, **BY_STATE)
    ),
    Case(
        "estimate",
        "steps an episode",
        1000,
        lambda i, n: call(i.walks(episodes=100, length=n), **UNIFORM, **BY_STATE),
    ),
    Case(
        "estimate",
        "actions in episodes",
        100,
        lambda i, n: call(i.walks(episodes=2000, actions=n), **UNIFORM, **BY_STATE),
    ),
    Case(
        "estimate",
        "episodes, by networks",
        2000,
        lambda i, n: call(i.walks(episodes=n), discount=0.95, ignore="state", **UNIFORM),
    ),
    Case("improve", "rows", 50_000, lambda i, n: call(i.decisions(rows=n), out="policy")),
    Case(
        "improve",
        "actions",
        100,
        lambda i, n: call(i.decisions(rows=20_000, actions=n), out="policy"),
    ),
    Case(
        "improve",
        "rows of clicks",
        100_000,
        lambda i, n: call(i.clicks(rows=n), out="ranker", **RANKED),
    ),
    Case(
        "decide",
        "rows",
        100_000,
        lambda i, n: call(i.policy(actions=20), i.decisions(rows=n), out="out.csv"),
    ),
    Case(
        "decide",
        "actions",
        100,
        lambda i, n: call(i.policy(actions=n), i.decisions(rows=100_000), out="out.csv"),
    ),
    Case(
        "clicks", "queries", 500, lambda i, n: call(i.judgements(queries=n), out="clicks.parquet")
    ),
    Case(
        "values",
        "states",
        2000,
        lambda _, n: call(MAZE, policy="optimal", task_arg={"states": n}, out="values.csv"),
    ),
    Case(
        "values",
        "actions",
        100,
        lambda _, n: call(MAZE, policy="optimal", task_arg={"choices": n}, out="values.csv"),
    ),
    Case(
        "values",
        "episodes",
        2000,
        lambda i, n: call(i.walks(episodes=n), out="values.csv", **BY_STATE),
    ),
    Case("observe fit", "agents", 200, lambda i, n: fit(i.behaviour(agents=n))),
    Case("observe fit", "steps an episode", 200, lambda i, n: fit(i.behaviour(agents=20, steps=n))),
    Case("observe fit", "actions", 100, lambda i, n: fit(i.behaviour(agents=40, actions=n))),
    Case("observe fit", "columns", 100, lambda i, n: fit(i.behaviour(agents=40, columns=n))),
    Case(
        "observe predict",
        "agents",
        1000,
        lambda i, n: call(i.observer(actions=4), i.behaviour(agents=n), out="out.csv"),
    ),
    Case(
        "observe predict",
        "agents of 5 rows",
        20_000,
        lambda i, n: call(i.observer(actions=4), i.behaviour(agents=n, steps=1), out="out.csv"),
    ),
    Case(
        "observe predict",
        "actions",
        100,
        lambda i, n: call(i.observer(actions=n), i.behaviour(agents=200, actions=n), out="out.csv"),
    ),
    Case("reproduce", "rows, for `cab`", 1000, lambda i, n: call("cab", data=i.labelled(rows=n))),
]


def arguments_of(number, size):
    """Makes the inputs if need be."""
    import inputs

    return CASES[number].arguments(inputs, size)
