"""The settings of a tabular or tile-coded learner. A method is a choice among them."""

import math
from dataclasses import dataclass
from typing import Literal

from secondhand.errors import InputError
from secondhand.settings import Settings, setting

Correction = Literal[
    "sarsa",
    "expected-sarsa",
    "per-decision",
    "control-variate",
    "tree-backup",
    "q-sigma",
    "retrace",
    "watkins",
    "peng",
]
Trace = Literal["accumulating", "replacing", "clearing", "dutch", "true-online"]

GREEDY = ("watkins", "peng")
"""These learn the best policy's values, and no other's."""
SAMPLED = ("sarsa", "expected-sarsa")
"""These correct nothing within the return. Off-policy, the whole of it is weighted."""


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings):
    state_values: bool = setting(False, "Learn V in place of Q")
    view: Literal["n-step", "forward", "backward"] = setting(
        "n-step", "Update n steps late, at the episode's end, or at once through traces"
    )
    correction: Correction = setting("sarsa", "Which return")  # noqa: RUF009 (a field)
    off_policy: bool = setting(False, "Learn the target policy's values, not the exploring one's")
    n_step: int = setting(1, "Rewards before bootstrapping", low=1, high=10_000, needs="window")
    trace_decay: float = setting(1.0, "λ", high=1, needs="later_steps")
    sigma: float = setting(0.5, "σ: 0 is tree backup, and 1 samples", high=1, needs="q_sigma")
    trace: Trace = setting("replacing", "What a visit leaves", needs="backward")  # noqa: RUF009
    summed: bool = setting(False, "Add up an episode's updates, not apply in turn", needs="forward")
    discount: float = setting(0.99, "γ", high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        correction, is_backward = self.correction, self.view == "backward"
        if self.state_values and correction not in ("sarsa", "control-variate", "retrace"):
            raise InputError("State values take the correction sarsa, control-variate or retrace.")
        if is_backward and correction in ("expected-sarsa", "peng"):
            raise InputError(f"{correction} has no backward view: set view=forward or n-step.")
        if correction in GREEDY and not self.off_policy:
            raise InputError(f"{correction} is always off-policy: set off_policy=true.")
        if self.off_policy and correction in SAMPLED and self.view != "n-step":
            raise InputError(
                f"Off-policy, the {self.view} view needs a correction such as retrace or "
                f"tree-backup, not {correction}."
            )
        if is_backward and self.trace == "true-online" and correction != "sarsa":
            raise InputError(f"The true-online trace is on-policy only, so not for {correction}.")

    @property
    def needs_propensities(self) -> bool:
        return (self.off_policy or self.correction not in SAMPLED) and self.correction not in (
            "tree-backup",
            *GREEDY,
        )


@dataclass(frozen=True, kw_only=True)
class PaceSettings(Settings):
    step_size: float = setting(0.1, "α at first, shared out among the tilings", low=1e-12)
    settle_visits: float | None = setting(
        None, "Visits to a state and action that halve its α, which falls as 1/visits", low=1e-3
    )
    epsilon: float = setting(0.1, "ε at first: the share of random actions", high=1, needs="acting")
    explore_visits: float | None = setting(
        None, "Visits to a state that halve its ε, likewise", low=1e-3, needs="acting epsilon"
    )
    initial_value: float = setting(0.0, "Of every state", low=-math.inf, needs="fresh")
    passes: int = setting(10, "Times through the recorded episodes", low=1, needs="demos")
    compiled: bool = setting(True, "Learn from the task's transition table", needs="published")


@dataclass(frozen=True, kw_only=True)
class TileSettings(Settings):
    tilings: int = setting(8, "Overlapping grids", low=1, high=256, needs="tiled fresh")
    tiles: int = setting(8, "Tiles across each dimension", low=1, high=10_000, needs="tiled fresh")
    low: tuple[float, ...] | None = setting(
        None, "Where the tiles begin, in each dimension", low=-math.inf, needs="tiled fresh"
    )
    high: tuple[float, ...] | None = setting(
        None, "Where they end", low=-math.inf, needs="tiled fresh"
    )
