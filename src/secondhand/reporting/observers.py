"""The page that `observe fit --report` writes."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from secondhand.reporting import observer_tables, page
from secondhand.reporting.figures import literal, panels

MOST_NAMED = 30
_PREDICTORS = ("observer", "per_person", "pooled")


def write_report(result: Any, path: Path) -> None:
    header, rows = observer_tables.losses(result)
    stages = [
        [stage.episodes_seen, stage.rows, *(f"{getattr(stage, one):.4f}" for one in _PREDICTORS)]
        for stage in result.by_episodes_seen
    ]
    names = [observer_tables.NAMES[one] for one in _PREDICTORS]
    blocks = [
        page.paragraph(observer_tables.verdict(result)),
        page.heading(observer_tables.held_back(result)),
        page.table(header, rows),
    ]
    for title, draw in (
        ("Calibration", _calibration),
        ("Loss against episodes seen", _stages),
        ("Map of the embeddings", _embeddings),
    ):
        figure, (panel,) = panels()
        draw(panel, result)
        blocks += [page.heading(title), page.image(figure, title)]
        if draw is _stages:
            blocks.append(page.table(["episodes seen, from", "rows", *names], stages))
    blocks += [page.heading("The log"), *map(page.paragraph, observer_tables.facts(result))]
    page.write_page(path, "Predicting strangers", blocks)


def _calibration(panel: Axes, result: Any) -> None:
    bands = np.array([[one.predicted, one.observed, one.count] for one in result.calibration])
    panel.plot([0, 1], [0, 1], color="grey", linestyle="--")
    panel.scatter(bands[:, 0], bands[:, 1], s=10 + 150 * np.sqrt(bands[:, 2] / bands[:, 2].max()))
    panel.set(title="Held-back agents; larger dots, more rows")
    panel.set(xlabel="predicted probability", ylabel="how often it happened")


def _stages(panel: Axes, result: Any) -> None:
    stages = result.by_episodes_seen
    for name in _PREDICTORS:
        losses = [getattr(stage, name) for stage in stages]
        panel.plot(losses, marker="o", label=observer_tables.NAMES[name])
    panel.set_xticks(range(len(stages)), [str(stage.episodes_seen) for stage in stages])
    panel.set(title="Held-back agents", xlabel="episodes seen, from", ylabel="log-loss")
    panel.legend(frameon=False)


def _embeddings(panel: Axes, result: Any) -> None:
    points = principal_plane(result.embeddings.drop("agent_id").to_numpy())
    panel.scatter(points[:, 0], points[:, 1], s=14, alpha=0.7, rasterized=len(points) > 2000)
    outermost = np.argsort(-np.hypot(*points.T))[: MOST_NAMED if len(points) <= MOST_NAMED else 8]
    for place in outermost.tolist():
        name = literal(str(result.embeddings["agent_id"][place])[-24:])
        panel.annotate(name, points[place], (3, 3), textcoords="offset points", fontsize=7)
    panel.set(title="Agents that act alike lie close", xlabel="first principal component")
    panel.set(ylabel="second")


def principal_plane(vectors: np.ndarray) -> np.ndarray:
    centred = np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, 1)))
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
