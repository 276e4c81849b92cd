"""Learners set side by side over seeds, by how often they succeed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from secondhand.papers.runs import Trained, trained
from secondhand.papers.study import Study
from secondhand.reporting.curves import draw_mean, label
from secondhand.reporting.figures import panels

Seeds = Sequence[Trained]


def over_seeds(
    study: Study, name: str, seeds: int, task: str, steps: int, **arguments: Any
) -> Seeds:
    return [
        trained(study, f"{name} {seed}", task, steps, seed=seed, **arguments)
        for seed in range(seeds)
    ]


def success(runs: Seeds) -> np.ndarray:
    """Of each seed's best policy, on fresh episodes."""
    return np.array([run.result["success_rate"] for run in runs])


def cloned_success(runs: Seeds) -> np.ndarray:
    return np.array([run.result["clone"]["success_rate"] for run in runs])


def while_learning(runs: Seeds, metric: str = "success_rate") -> np.ndarray:
    """Each seed's mean over its short tests, which rewards learning sooner."""
    return np.array([np.mean([row[metric] for row in run.metrics]) for run in runs])


def percentages(rates: np.ndarray) -> str:
    return ", ".join(f"{rate:.0%}" for rate in rates)


def compared(runs: Mapping[str, Seeds], metric: str, title: str) -> Figure:
    figure, (axes,) = panels()
    for kind, seeds in runs.items():
        draw_mean(axes, [run.metrics for run in seeds], metric, label=kind)
    label(axes, f"{title}, from the worst seed to the best", is_rate=metric == "success_rate")
    return figure
