"""Learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from secondhand.reporting.figures import COLOURS, literal, panels, save

Metrics = Sequence[Mapping[str, Any]]

LABELS = {"success_rate": "success", "mean_return": "return"}


def series(metrics: Metrics, name: str) -> tuple[np.ndarray, np.ndarray]:
    points = [(row["step"], row[name]) for row in metrics if row.get(name) is not None]
    steps, values = np.array(points, float).reshape(-1, 2).T
    return steps, values


def draw_mean(axes: Axes, runs: Sequence[Metrics], name: str, **style: Any) -> None:
    """The mean over the runs that have got that far, in a band from the worst to the best."""
    curves = [curve for curve in (series(metrics, name) for metrics in runs) if len(curve[0])]
    if not curves:
        return
    grid = np.unique(np.concatenate([steps for steps, _ in curves]))
    values = np.array([np.interp(grid, *curve, left=np.nan, right=np.nan) for curve in curves])
    (line,) = axes.plot(grid, np.nanmean(values, axis=0), marker="." * (len(grid) == 1), **style)
    if len(curves) > 1:
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        axes.fill_between(grid, low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def label(axes: Axes, title: str, is_rate: bool) -> None:
    axes.set_title(literal(title), loc="left")
    axes.set_xlabel("steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if is_rate:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")


def save_learning_curve(path: Path, task: str, metrics: Metrics, result: Mapping[str, Any]) -> None:
    name = "mean_return" if result["success_rate"] is None else "success_rate"
    figure, (axes,) = panels()
    draw_mean(axes, [metrics], name, label="short tests while training")
    fresh = f"best policy, {result['episodes']} fresh episodes"
    axes.plot(result["best_step"], result[name], "o", color=COLOURS[1], label=fresh)
    if result["clone"] and result["clone"][name] is not None:
        axes.axhline(result["clone"][name], color="grey", linestyle="--", label="cloned policy")
    label(axes, f"{task}: {LABELS[name]}", is_rate=name == "success_rate")
    save(figure, path)
