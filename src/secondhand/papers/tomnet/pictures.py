"""Mazes, with what the observer expects drawn over them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from secondhand.reporting.figures import COLOURS, panels
from secondhand.reporting.observers import principal_plane
from secondhand.tasks.gridworld.populations import BLIND, STATEFUL, STATELESS, Plays
from secondhand.tasks.gridworld.task import PALETTE
from secondhand.tasks.gridworld.world import AGENT, CELLS, GONE, PLACES, SIDE, SWAP

_MARKERS = "ssss*o"  # the objects, the subgoal, the agent
_ARROWS = ((0, -1), (0, 1), (-1, 0), (1, 0))


def episode(plays: Plays, number: int) -> dict[str, Any]:
    stop = plays.lengths[: number + 1].sum()
    worlds = plays.worlds[stop - plays.lengths[number] : stop]
    path = [*worlds[:, AGENT].tolist(), int(plays.endings[number, AGENT])]
    return {"world": worlds[0].tolist(), "path": path}


def paths(examples: Sequence[Mapping[str, Any]]) -> Figure:
    figure, (above, below) = _sheet(len(examples))
    for example, past, query in zip(examples, above, below, strict=True):
        _maze(past, example["past"], "a stranger's one past episode")
        _maze(query, example["query"], "predicted visits; line, its path", example["visits"])
    return figure


def sally_anne(cases: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure, (above, below) = _sheet(len(cases))
    for (title, case), acting, believing in zip(cases.items(), above, below, strict=True):
        _maze(acting, case, f"{title}\npredicted step and visits", case["visits"])
        _maze(believing, case, "where it thinks blue is", case["belief"], "Blues")
        row, column = divmod(case["world"][AGENT], SIDE)
        for (right, down), chance in zip(_ARROWS, case["action"], strict=False):
            if chance > 0.1:
                reach = 1.6 * chance
                acting.arrow(
                    column, row, reach * right, reach * down, width=0.1, color="k", zorder=4
                )
        side = case["view"]
        for panel in (acting, believing):
            corner = column - side / 2, row - side / 2
            panel.add_patch(Rectangle(corner, side, side, fill=False, color=COLOURS[1], ls="--"))
    return figure


def swap_curves(views: Mapping[str, Mapping[str, Any]], distances: Sequence[int]) -> Figure:
    figure, (panel,) = panels()
    for colour, (view, curves) in zip(COLOURS, views.items(), strict=False):
        said, true = (curves[who][: len(distances)] for who in ("said", "true"))
        panel.plot(distances, said, "o-", color=colour, label=f"{view}×{view} view")
        panel.plot(distances, true, ":", color=colour)
    panel.set(title="Solid, predicted; dotted, true", xticks=distances)
    panel.set(xlabel="distance of the swap", ylabel="change in the next action (JS)")
    panel.legend(frameon=False)
    return figure


def characters(found: Mapping[str, Any]) -> Figure:
    figure, (left, right) = panels(2)
    vectors, kind, favourite = (np.array(found[one]) for one in ("characters", "kind", "favourite"))
    for name, one in (("blind", BLIND), ("stateless", STATELESS), ("stateful", STATEFUL)):
        x, y = principal_plane(vectors)[kind == one].T
        left.scatter(x, y, s=8, label=name)
    left.set(title="Strangers' characters: principal plane")
    left.legend(frameon=False)
    colours = PALETTE[2 + favourite[kind == STATEFUL]] / 255
    x, y = principal_plane(vectors[kind == STATEFUL]).T
    right.scatter(x, y, s=8, c=colours)
    right.set(title="The stateful alone, by favourite")
    return figure


def _sheet(columns: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(2.5 * columns, 5.4), layout="constrained")
    return figure, figure.subplots(2, columns, squeeze=False)


def _maze(
    panel: Axes, case: Mapping[str, Any], title: str, heat: Any = None, shades: str = "Oranges"
) -> None:
    world = np.array(case["world"])
    panel.imshow(PALETTE[world[:CELLS]].reshape(SIDE, SIDE, 3))
    if heat is not None:
        cells = np.ma.masked_where(world[:CELLS], heat).reshape(SIDE, SIDE)
        panel.imshow(cells**0.7, cmap=shades, vmin=0, vmax=max(1.3 * cells.max() ** 0.7, 0.25))
    rows, columns = np.divmod(case["path"], SIDE)
    panel.plot(columns, rows, color="k", linewidth=1)
    for cell, marker, colour in zip(world[PLACES:SWAP], _MARKERS, PALETTE[2:] / 255, strict=True):
        if cell != GONE:
            panel.scatter(cell % SIDE, cell // SIDE, 70, [colour], marker=marker, ec="k", zorder=3)
    panel.set_title(title, fontsize=9)
    panel.set(xticks=[], yticks=[], xlim=(-0.5, SIDE - 0.5), ylim=(SIDE - 0.5, -0.5))
