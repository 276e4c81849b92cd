"""Showing progress on standard error: a bar at a terminal, a line per test anywhere else."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

logger = logging.getLogger(__name__)

Show = Callable[[int, list[dict[str, Any]]], None]
"""Takes the steps so far, and the metrics."""


@contextmanager
def progress(total: int) -> Iterator[Show]:
    console = Console(stderr=True)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    is_live = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, disable=not is_live, refresh_per_second=2) as bar:
        line = bar.add_task("", total=total)
        shown = 0

        def show(steps: int, metrics: list[dict[str, Any]]) -> None:
            nonlocal shown
            bar.update(line, completed=steps)
            if len(metrics) > shown:
                shown, latest = len(metrics), metrics[-1]
                score = f"return {latest['mean_return']:.4g}"
                if latest["success_rate"] is not None:
                    score = f"success {latest['success_rate']:.0%}, {score}"
                bar.update(line, description=score)
                if not is_live:
                    logger.info("Step %s of %s: %s", f"{latest['step']:,}", f"{total:,}", score)

        yield show
