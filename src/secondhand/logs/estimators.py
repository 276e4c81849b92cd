"""Eleven estimators as weights on one formula (Su, Wang, Santacatterina and Joachims 2019).

An estimate is the mean over rows of

    sum_b pi(b) A(b) predicted(b)  +  c B(a) reward  +  c G(a) predicted(a)

where `a` is the logged action and c = pi(a) / propensity. Everything here is plain arithmetic,
so NumPy evaluates it and JAX differentiates it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

Array = Any  # NumPy or JAX
Setting = Literal["clip", "blend", "shrinkage"]
NO_LIMIT = 1e18  # stands for infinity, which would turn a probability of zero into NaN


@dataclass(frozen=True)
class Terms:
    """What the formula reads: one value per row, or one per row and action."""

    weight: Array
    reward: Array
    target: Array = None
    logging: Array = None
    predicted: Array = None
    predicted_taken: Array = None
    worth: Array = 1.0
    """What a unit of reward counts for. In a ranking, it depends on the item's new rank."""

    @cached_property
    def modelled(self) -> Array:
        return (self.target * self.predicted).sum(-1)


@dataclass(frozen=True)
class Estimator:
    name: str
    kept: Callable[[Array, Any], Array]
    """c B: how much of the importance weight stays on the observed reward."""
    handed: Callable[[Terms, Any], Array] | None = None
    """sum_b pi(b) A(b) predicted(b): the part of the target's value that the model supplies."""
    control: bool = False
    """Whether G is -B, as in the doubly robust forms, or 0."""
    setting: Setting | None = None
    needs_logging: bool = False
    differentiable: bool = True
    self_normalised: bool = False
    """Whether the sum over rows is divided by the sum of the weights, not the number of rows."""

    def residual(self, terms: Terms) -> Array:
        return terms.reward - terms.predicted_taken if self.control else terms.reward

    def per_row(self, terms: Terms, setting: Any = None) -> Array:
        observed = self.kept(terms.weight, setting) * self.residual(terms)
        return terms.worth * (observed + self.handed(terms, setting) if self.handed else observed)

    def value(self, terms: Terms, setting: Any = None, row_weight: Array = None) -> Array:
        counts = terms.weight * 0 + 1 if row_weight is None else row_weight
        divisor = counts * terms.weight if self.self_normalised else counts
        return (counts * self.per_row(terms, setting)).sum() / divisor.sum()

    def lacks(self, terms: Terms) -> str | None:
        """Why this estimator cannot be computed from `terms`, if it cannot."""
        if self.handed and terms.target is None:
            return "the target's probability of every action is not known"
        if self.needs_logging and terms.logging is None:
            return "the log has no logging_<action> columns; cab_dr and switch_dr need none"
        return None


def _whole(weight: Array, _: Any) -> Array:
    return weight


def _clipped(weight: Array, clip: Any) -> Array:
    return weight.clip(max=clip)


def _switched(weight: Array, clip: Any) -> Array:
    return weight * (weight <= clip)


def _shrunk(weight: Array, shrinkage: Any) -> Array:
    return weight * (shrinkage / (shrinkage + weight**2 + 1e-30))


def _all(terms: Terms, _: Any) -> Array:
    return terms.modelled


def _what_clipping_removed(terms: Terms, clip: Any) -> Array:
    return ((terms.target - clip * terms.logging).clip(min=0) * terms.predicted).sum(-1)


def _actions_over_the_threshold(terms: Terms, clip: Any) -> Array:
    # The same division as makes the weight, so that a tie falls on one side only.
    with np.errstate(divide="ignore", invalid="ignore"):
        is_over = terms.target / terms.logging > clip
    return (terms.target * terms.predicted * is_over).sum(-1)


ESTIMATORS = {
    estimator.name: estimator
    for estimator in (
        Estimator("dm", lambda weight, _: 0 * weight, _all),
        Estimator("ips", _whole),
        Estimator("clipped_ips", _clipped, setting="clip"),
        Estimator("snips", _whole, self_normalised=True),
        Estimator("dr", _whole, _all, control=True),
        Estimator(
            "static_blend",
            lambda weight, blend: blend * weight,
            lambda terms, blend: (1 - blend) * terms.modelled,
            setting="blend",
        ),
        Estimator(
            "switch",
            _switched,
            _actions_over_the_threshold,
            setting="clip",
            needs_logging=True,
            differentiable=False,
        ),
        Estimator("cab", _clipped, _what_clipping_removed, setting="clip", needs_logging=True),
        Estimator("cab_dr", _clipped, _all, control=True, setting="clip"),
        Estimator("switch_dr", _switched, _all, control=True, setting="clip", differentiable=False),
        Estimator("dr_shrinkage", _shrunk, _all, control=True, setting="shrinkage"),
    )
}
