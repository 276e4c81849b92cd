"""Small charts for the terminal."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from secondhand.reporting.numbers import shown

BLOCKS = " ▁▂▃▄▅▆▇█"
WIDTH = 60


def bars(
    values: Sequence[float], low: float, high: float, labels: tuple[str, str], height: int
) -> list[str]:
    """A column per value, beside the labels of the lowest and highest level."""
    eighths = [
        1 + round((value - low) / ((high - low) or 1) * (8 * height - 1)) for value in values
    ]
    names = {0: labels[0], height - 1: labels[1]}
    return [
        f"{names.get(level, ''):>8} │"
        + "".join(BLOCKS[min(max(filled - 8 * level, 0), 8)] for filled in eighths)
        for level in reversed(range(height))
    ]


def learning_curve(metrics: Sequence[Mapping[str, Any]]) -> list[str]:
    if len(metrics) < 2:
        return []
    has_success = len({row["success_rate"] or 0 for row in metrics}) > 1  # or it would show nothing
    steps = [row["step"] for row in metrics]
    scores = [(row["success_rate"] or 0) if has_success else row["mean_return"] for row in metrics]
    values = [scores[bisect_right(steps, steps[-1] * x / (WIDTH - 1)) - 1] for x in range(WIDTH)]
    low, high = (0, 1) if has_success else (min(scores), max(scores))
    labels = ("0%", "100%") if has_success else (shown(low), shown(high))
    title = f"{'Success' if has_success else 'Return'} in short tests while training"
    axis = f"{'0':>11}{f'{steps[-1]:,} steps':>{WIDTH - 1}}"
    return [title, *bars(values, low, high, labels, height=6), axis]


def episode_lengths(lengths: Sequence[int]) -> list[str]:
    stride = -(-len(lengths) // WIDTH)
    title = "Steps in each episode" if stride == 1 else f"Steps in one episode of every {stride}"
    return [title, *bars(lengths[::stride], 0, max(lengths), ("0", f"{max(lengths):,}"), height=3)]
