"""observe fit and observe predict."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import tyro

import secondhand
from secondhand.cli import flags
from secondhand.cli.reply import Reply
from secondhand.cli.tables import table
from secondhand.observer.columns import Columns
from secondhand.reporting import observer_tables

Logs = Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="LOG")]
ColumnFlags = Annotated[Columns, tyro.conf.arg(name="")]


def observe_fit(
    log: Logs,
    out: Path,
    columns: ColumnFlags,
    report: Path | None = None,
    features: flags.Repeated = (),
    ignore: flags.Repeated = (),
    actions: flags.Repeated = (),
    recording: bool = False,
    demo_map: flags.DemoMap = (),
    set: flags.Repeated = (),
    seed: flags.Seed = 0,
) -> Reply:
    """Learn to predict agents or people from their recorded behaviour.

    Args:
        log: Behaviour logs, or recordings in any episode format, one for each agent.
        out: The file to save the observer in.
        report: Write an HTML report to this file.
        features: The columns known before acting. Default: observation, or else all the others.
        ignore: Columns not to read.
        actions: Every action, if the log lacks some.
        recording: Read a table as the demonstrations of one agent.
        set: KEY=VALUE for hidden, memory, embedding, rate, decay or steps.
    """
    result = secondhand.observe_fit(
        log,
        out,
        report=report,
        features=features,
        ignore=ignore,
        actions=actions,
        recording=recording,
        demo_map=demo_map,
        set=set,
        seed=seed,
        **asdict(columns),
    )
    losses = table(observer_tables.held_back(result), *observer_tables.losses(result))
    written = [f"Wrote {path}" for path in (out, report) if path]
    verdict = observer_tables.verdict(result)
    return Reply(result, [*observer_tables.facts(result), losses, "", verdict, *written])


def observe_predict(
    model: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="MODEL")],
    log: Logs,
    out: Path,
    columns: ColumnFlags,
    embeddings: Path | None = None,
    recording: bool = False,
    demo_map: flags.DemoMap = (),
) -> Reply:
    """Predict each row of a log from that agent's earlier rows.

    Args:
        model: What observe fit saved.
        log: Behaviour logs, or recordings in any episode format, one for each agent.
        out: The CSV or Parquet file to write, with a column p_ACTION for each action.
        embeddings: Also write each agent's embedding to this file.
        recording: Read a table as the demonstrations of one agent.
    """
    result = secondhand.observe_predict(
        model,
        log,
        out,
        embeddings=embeddings,
        recording=recording,
        demo_map=demo_map,
        **asdict(columns),
    )
    lines = [*result.notes, f"Wrote {result.rows:,} rows of {result.agents:,} agents to {out}"]
    lines += [f"Wrote {embeddings}"] * bool(embeddings)
    if math.isnan(result.log_loss):
        return Reply(result, lines)
    return Reply(result, [*lines, table("On this log", *observer_tables.losses(result))])
