"""estimate, improve, decide and clicks."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import tyro

import secondhand
from secondhand.cli import flags
from secondhand.cli.reply import Reply
from secondhand.cli.tables import table, warning
from secondhand.errors import listed
from secondhand.logs.columns import Columns
from secondhand.reporting import estimate_tables

File = tyro.conf.Positional[Path]
ColumnFlags = Annotated[Columns, tyro.conf.arg(name=""), tyro.conf.UseAppendAction]


def estimate(
    log: File,
    columns: ColumnFlags,
    target: flags.Repeated = (),
    estimators: flags.Repeated = (),
    clip: float | None = None,
    blend: float | None = None,
    shrinkage: float | None = None,
    key: flags.Repeated = (),
    by: flags.Repeated = (),
    reward_model: str | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    q_model: str | None = None,
    demo_map: flags.Repeated = (),
    seed: int | None = None,
    report: Path | None = None,
    ray: flags.Ray = None,
) -> Reply:
    """Tell from a log what another policy would have earned.

    Args:
        log: CSV, Parquet, JSON lines, Vowpal Wabbit or Open Bandit Dataset file; a folder
            of Parquet files; or recorded episodes, in any format that --demos takes.
        target: uniform, a file, a saved policy or run, module:function, or a column or column
            prefix. Repeat it to compare. Default: the log's target_ columns.
        estimators: Such as ips,dr,cab, or for episodes weighted_is,dr,fqe. Default: all that apply.
        clip: The threshold M. Default: chosen from the log.
        blend: static_blend's share of IPS, from 0 to 1. Default: chosen from the log.
        shrinkage: dr_shrinkage's L. Default: the square of --clip, or chosen from the log.
        key: The column that joins a target's file to the log.
        by: Also estimate within each value of this column.
        reward_model: ridge (default) or boosted.
        discount: For episodes, what a reward counts for one step later. Default: 1.
        horizon: For episodes, count only this many steps of each. Default: all, or with no
            discount, as many as the time limit allowed.
        q_model: For episodes, table or network. Default: a table if states repeat.
        demo_map: For a recording, which keys or columns are what, as observation=a,b.
        seed: For episodes, sets the folds and the fitting. Default: 0.
        report: Write an HTML report to this file.
    """
    result = secondhand.estimate(
        log,
        target,
        estimators=estimators,
        clip=clip,
        blend=blend,
        shrinkage=shrinkage,
        key=key,
        by=by,
        reward_model=reward_model,
        discount=discount,
        horizon=horizon,
        q_model=q_model,
        demo_map=demo_map,
        seed=seed,
        report=report,
        ray=ray,
        **asdict(columns),
    )
    tables = [table(*one) for one in estimate_tables.tables(result)]
    facts = [*estimate_tables.about_the_log(result), *estimate_tables.about_the_weights(result)]
    written = [f"Wrote {report}"] if report else []
    return Reply(result, [*facts, *tables, *written, *_warnings(result.warnings), result.summary])


def improve(
    log: File,
    out: Path,
    columns: ColumnFlags,
    objective: str | None = None,
    model: str | None = None,
    clip: float | None = None,
    blend: float | None = None,
    shrinkage: float | None = None,
    time: str | None = None,
    seed: int = 0,
    reward_model: str | None = None,
) -> Reply:
    """Learn a better policy, or ranker, from a log.

    Args:
        log: CSV, Parquet, JSON lines, Vowpal Wabbit or Open Bandit Dataset file.
        out: The file to save the policy in.
        objective: Any differentiable estimator. Default: cab_dr, or cab for clicks.
        model: linear or neural. Default: whichever does better.
        clip: The objective's threshold M. Default: whichever does better.
        blend: static_blend's share of IPS, from 0 to 1.
        shrinkage: dr_shrinkage's L.
        time: Hold back the rows that are latest by this column.
        seed: Sets the split and the fitting.
        reward_model: ridge (default) or boosted.
    """
    result = secondhand.improve(
        log,
        out,
        objective=objective,
        model=model,
        clip=clip,
        blend=blend,
        shrinkage=shrinkage,
        time=time,
        seed=seed,
        reward_model=reward_model,
        **asdict(columns),
    )
    saved = f"Wrote {out}: {result.model}, by {result.objective} on {result.learning_rows:,} rows"
    facts = estimate_tables.about_the_log(result)
    return Reply(result, [*facts, saved, *_warnings(result.warnings), result.summary])


def decide(
    policy: File,
    contexts: File,
    out: Path,
    min_probability: float = 0.0,
    allowed: str | None = None,
    seed: int | None = None,
) -> Reply:
    """Apply a saved policy to new rows.

    Args:
        policy: What improve saved.
        contexts: The new rows.
        out: The CSV or Parquet file to write: the rows, with action and propensity.
        min_probability: Give every allowed action at least this chance, to keep exploring.
        allowed: The column that lists each row's available actions.
        seed: Repeat earlier draws. Default: fresh ones.
    """
    result = secondhand.decide(
        policy, contexts, out, min_probability=min_probability, allowed=allowed, seed=seed
    )
    explored = f", of which {result.explored:,} explore" * bool(min_probability)
    lines = [f"Wrote {result.rows:,} rows to {out}{explored}.", *result.notes]
    if result.replaced:
        lines.append(f"Not copied, being about earlier decisions: {listed(result.replaced)}")
    return Reply(result, lines)


def clicks(
    judgements: File,
    out: Path,
    sweeps: int = 4,
    position_bias: float = 1.0,
    relevant_from: float = 3,
    seed: int = 0,
) -> Reply:
    """Simulate a click log from relevance judgements.

    Args:
        judgements: A LETOR file, with qid or a .query file beside it.
        out: The CSV or Parquet file to write.
        sweeps: How many times each query is shown.
        position_bias: E, where position j is looked at with probability (1/j)^E.
        relevant_from: The lowest grade that is clicked.
        seed: Sets the logging ranker and the clicks.
    """
    result = secondhand.clicks(
        judgements,
        out,
        sweeps=sweeps,
        position_bias=position_bias,
        relevant_from=relevant_from,
        seed=seed,
    )
    return Reply(result, [f"Wrote {result.rows:,} rows with {result.clicks:,} clicks to {out}"])


def _warnings(warnings: list[str]) -> list[Any]:
    return ["", *map(warning, warnings)]
