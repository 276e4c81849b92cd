"""Learners set side by side over seeds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from secondhand.papers.runs import Learner, Seeds
from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.reporting.curves import LABELS, draw_mean, label
from secondhand.reporting.figures import COLOURS, panels


def final(runs: Seeds, key: str) -> np.ndarray:
    """Of each seed's best policy, on fresh episodes."""
    return np.array([run.result[key] for run in runs])


def success(runs: Seeds) -> np.ndarray:
    return final(runs, "success_rate")


def cloned_success(runs: Seeds) -> np.ndarray:
    return np.array([run.result["clone"]["success_rate"] for run in runs])


def while_learning(runs: Seeds, metric: str = "success_rate") -> np.ndarray:
    """Each seed's mean over its short tests, which rewards learning sooner."""
    return np.array([np.mean([row[metric] for row in run.metrics]) for run in runs])


def without_each(whole: Learner, parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Learner]:
    """`parts` holds the settings that switch each one off."""
    return {f"without {part}": whole.but(**changes) for part, changes in parts.items()}


def gain_from(
    part: str,
    published: str | None,
    whole: Seeds,
    runs: Mapping[str, Seeds],
    metric: str = "success_rate",
) -> Claim:
    """`runs` holds those of `without_each`."""
    gains = while_learning(whole, metric) - while_learning(runs[f"without {part}"], metric)
    return advantage(f"Gain from {part}", published, gains)


def percentages(rates: np.ndarray) -> str:
    return ", ".join(f"{rate:.0%}" for rate in rates)


def numbers(values: np.ndarray) -> str:
    return ", ".join(f"{value:.0f}" for value in values)


def tabulate(study: Study, title: str, runs: Mapping[str, Seeds]) -> None:
    """Add a table of success by seed."""
    header = ["learner", "steps", "success, by seed", "mean while learning", "cloning alone"]
    rows = [
        [
            name,
            f"{seeds[0].result['steps']:,}",
            percentages(success(seeds)),
            percentages(while_learning(seeds)),
            percentages(cloned_success(seeds)) if seeds[0].result["clone"] else "",
        ]
        for name, seeds in runs.items()
    ]
    width = len(header) - (not any(row[-1] for row in rows))
    study.tables.append(Table(title, header[:width], [row[:width] for row in rows]))


def show(study: Study, name: str, title: str, runs: Mapping[str, Seeds]) -> None:
    """Add that table, and the learning curves as the figure `name`."""
    tabulate(study, title, runs)
    study.draw(name, compared(runs, "success_rate", title))


def compared(runs: Mapping[str, Seeds], metric: str, title: str) -> Figure:
    figure, (axes,) = panels()
    for index, (kind, seeds) in enumerate(runs.items()):
        style = "-" if index < len(COLOURS) else "--"
        draw_mean(axes, [run.metrics for run in seeds], metric, label=kind, linestyle=style)
    label(axes, f"{title}: {LABELS[metric]}, worst seed to best", metric == "success_rate")
    return figure
