"""The page that `estimate --report` writes."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from secondhand.reporting import estimate_tables, page
from secondhand.reporting.figures import COLOURS, literal, panels


def write_report(result: Any, path: Path) -> None:
    drawings = [
        _estimates,
        *[_weights] * bool(len(result.weights)),
        *[_thresholds] * bool(result.curves),
    ]
    figure, axes = panels(len(drawings))
    for draw, panel in zip(drawings, axes, strict=True):
        draw(panel, result)
    blocks = [
        *map(page.warning, result.warnings),
        page.paragraph(result.summary),
        page.image(figure, "Estimates with intervals, and what they rest on"),
    ]
    for title, header, rows in estimate_tables.tables(result):
        blocks += [page.heading(title), page.table(header, rows)]
    facts = [*estimate_tables.about_the_log(result), *estimate_tables.about_the_weights(result)]
    blocks += [page.heading("The log"), *map(page.paragraph, facts)]
    blocks.append(
        page.paragraph(
            "Only the recommended interval allows for bias; the others show variance alone."
        )
    )
    page.write_page(path, f"Estimated {result.reward} under {result.target}", blocks)


def _log_scale(panel: Axes) -> None:
    panel.set_xscale("log")
    panel.minorticks_off()
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    panel.xaxis.set_major_formatter("{x:g}")


def _estimates(panel: Axes, result: Any) -> None:
    for place, (name, found) in enumerate(result.estimates.items()):
        colour = COLOURS[name == result.recommended]
        panel.plot([found.low, found.high], [place, place], color=colour)
        panel.plot(found.value, place, "o", color=colour)
    panel.axvline(result.logged_value, color="grey", linestyle="--")
    panel.set_yticks(range(len(result.estimates)), list(result.estimates))
    panel.invert_yaxis()
    panel.set(title="95% intervals; dashed, the logged policy", xlabel=literal(result.reward))


def _weights(panel: Axes, result: Any) -> None:
    positive = result.weights[result.weights > 0]
    zeros = 1 - len(positive) / len(result.weights)
    if len(positive):
        edges = np.geomspace(max(positive.min(), 1e-4 * positive.max()) / 2, positive.max() * 2, 40)
        panel.hist(positive.clip(min=edges[0]), edges.tolist(), log=True)
        _log_scale(panel)
    counted = "episodes" if result.episodes else "rows"
    panel.set(title=f"Importance weights ({zeros:.0%} are zero)", xlabel="weight", ylabel=counted)


def _thresholds(panel: Axes, result: Any) -> None:
    for colour, (name, curve) in zip(COLOURS, result.curves.items(), strict=False):
        clip, value, low, high = np.array([[x.setting, x.value, x.low, x.high] for x in curve]).T
        panel.plot(clip, value, color=colour, label=name)
        if name == result.leading:
            panel.fill_between(clip, low, high, color=colour, alpha=0.15)
        chosen = result.estimates[name]
        if clip[0] <= chosen.setting <= clip[-1]:
            panel.plot(chosen.setting, chosen.value, "o", color=colour)
    panel.set(title="Against the threshold; dots, as chosen", xlabel="M")
    _log_scale(panel)
    panel.legend(frameon=False)
