"""values."""

from typing import Annotated, Any

from tyro.conf import Positional, arg

import secondhand
from secondhand.cli import flags
from secondhand.cli.reply import Reply
from secondhand.cli.tables import table
from secondhand.reporting.numbers import shown

SHOWN_ROWS, SHOWN_COLUMNS = 10, 9


def values(
    source: Annotated[
        Positional[str], arg(metavar="TASK|LOG", help="A Gymnasium id, or recorded episodes")
    ],
    policy: str | None = None,
    recipe: str = "default",
    set: flags.Set = (),
    discount: float | None = None,
    steps: int | None = None,
    seed: flags.Seed = 0,
    out: Annotated[str | None, arg(metavar="FILE.csv")] = None,
    task_arg: flags.TaskArg = (),
    reward: str | None = None,
    demo_map: flags.DemoMap = (),
    context: flags.Repeated = (),
    ignore: flags.Repeated = (),
    action: str | None = None,
    actions: flags.Repeated = (),
    propensity: str | None = None,
    episode: str | None = None,
    step: str | None = None,
    terminated: str | None = None,
) -> Reply:
    """Write the value of each state under a policy, and of each action there.

    Args:
        policy: uniform, optimal, a run, a file or module:function. Default: uniform on a task,
            and for a log the policy that acted
        recipe: exact, or a method such as td-lambda, n-step-td or tree-backup. Default: exact
            where that is possible
        discount: γ; 0.99 if not given
        steps: Steps to learn from on a task
        out: Where to write, as CSV or Parquet
        reward: A log's column of rewards; for a task, module:function
        context: The log's state columns, as a,b
        ignore: Columns that are no part of the state
        action: The column of actions, if it has another name
        actions: Every action, if some never occur in the log
        propensity: The column with each logged action's probability, if it has another name
        episode: The column that tells episodes apart, if it has another name
        step: The column that orders an episode's rows, if it has another name
        terminated: The column that marks a true ending; or all, or none
    """
    result = secondhand.values(**locals())
    head = result.table[:SHOWN_ROWS, :SHOWN_COLUMNS]
    how = (
        "solved exactly"
        if result.recipe == "exact"
        else f"learned by {result.recipe} in {result.steps:,} steps"
    )
    title = f"{result.states:,} states, {how}, with a discount of {result.discount:g}"
    figures = {
        "Value at the start": result.start_value,
        "Largest gap from the exact values": result.largest_error,
        "Mean return of an episode, undiscounted": result.mean_return,
    }
    return Reply(
        result,
        [
            table(title, head.columns, ([*map(_cell, row)] for row in head.rows())),
            *(f"{name}: {shown(value)}" for name, value in figures.items() if value is not None),
            *(f"Warning: {warning}" for warning in result.warnings),
            f"Wrote {result.file}." if result.file else "Write them all with --out FILE.csv.",
        ],
    )


def _cell(value: Any) -> str:
    return "" if value is None else shown(value) if isinstance(value, float) else str(value)
