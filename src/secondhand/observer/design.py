"""Which parts an observer has, how wide they are, and their first weights."""

from dataclasses import dataclass

import numpy as np

from secondhand.nets.mlp import Dense
from secondhand.observer.grids import BEARINGS, RINGS, Grid
from secondhand.observer.layers import Weights

SIZES = ("hidden", "memory", "embedding")  # the widths that a user sets, and a file stores
DISCOUNTS = (0.5, 0.9, 0.99)  # of the successor head
APPROACHES = 8  # ways in which an action can bear on a plane, such as heading for it


@dataclass(frozen=True, kw_only=True)
class Design:
    actions: int
    levels: int = 0
    """Of all categories together. Level 0 stands for any that was never seen."""
    numbers: int = 0
    grid: Grid | None = None

    hidden: int = 64
    memory: int = 32
    embedding: int = 8
    character: bool = True
    mental: bool = True
    bottleneck: bool = False
    ranges: tuple[int, ...] = ()
    """Of sight on a grid, to be weighed by Bayes' rule. With none, the character gives one."""

    consumption: int = 0
    """Objects whose being eaten is predicted."""
    successor: bool = False
    beliefs: int = 0
    """Objects whose believed place is predicted."""
    hints: int = 0
    """Predictions from counts, which one more head weighs against the network's own."""

    @property
    def keeps_map(self) -> bool:
        return self.mental and self.grid is not None


def initial_weights(design: Design, random: np.random.Generator) -> Weights:
    hidden, memory, embedding, grid = design.hidden, design.memory, design.embedding, design.grid
    planes, cells = (grid.planes, grid.cells) if grid else (0, 0)
    mapped = (planes + 1) * design.keeps_map
    described, placed = (grid.description_width, grid.height + grid.width) if grid else (0, 0)
    focused = BEARINGS if design.keeps_map else described
    recalled = memory * design.mental + mapped * BEARINGS
    # name: (inputs, outputs, scale). What reads the character starts at zero, so that a log
    # with no past episodes teaches nothing about it, rather than noise.
    sizes = {
        "event": (hidden + design.actions + 1 + planes * APPROACHES, hidden, 1.4),
        "trunk": (hidden + focused + placed + recalled, hidden, 1.4),
        "deeper": (hidden, hidden, 1.4),
        "action": (hidden, design.actions, 0),
    }
    if design.levels:
        sizes["levels"] = (design.levels, hidden, design.levels**0.5 / 2)
    if design.numbers:
        sizes["numbers"] = (design.numbers, hidden, 1)
    if grid:
        sizes["grid"] = (planes * described, hidden, 1)
        sizes["approach"] = (design.actions, BEARINGS * APPROACHES, 0.7)
        sizes["focus"] = (memory + hidden, planes, 0)
    if design.character:
        sizes["story"] = (hidden, 2 * memory, 1)
        sizes["traits"] = (hidden + memory, memory, 1.4)
        sizes["episode"] = (2 * memory + 1, memory, 1.4)
        sizes["character"] = (2 * memory + 1, embedding * (1 + design.bottleneck), 1)
        sizes["temper"] = (embedding, memory, 1.4)
        sizes["sway"] = (memory, 2 * hidden, 0)
    if design.mental:
        sizes["mental"] = (hidden + planes, 2 * memory, 1)
        sizes["mood"] = (memory, 2 * memory, 0)
    if design.keeps_map and not design.ranges:
        sizes["sight"] = (embedding + memory, 2, 0)
    if design.consumption:
        sizes["consumption"] = (hidden, design.consumption, 0)
    if design.successor:
        sizes["successor"] = (hidden, len(DISCOUNTS) * (cells + planes + mapped), 0)
    if design.beliefs:
        sizes["belief"] = (hidden, design.beliefs * (1 + planes + mapped), 0)
    if design.hints:
        sizes["hints"] = (hidden + design.hints, design.hints, 0)

    def layer(inputs: int, outputs: int, scale: float) -> Dense:
        weight = random.normal(0, scale / inputs**0.5, (inputs, outputs))
        return Dense(weight.astype(np.float32), np.zeros(outputs, np.float32))

    weights = {name: layer(*size) for name, size in sizes.items()}
    for name in weights.keys() & {"story", "mental"}:
        weights[name].bias[:memory] = np.linspace(-4, 3, memory)  # from slow units to quick ones
    if design.levels:
        weights["levels"].weight[0] = 0
    if "sight" in weights:
        weights["sight"].bias[:] = RINGS / 2
    return weights
