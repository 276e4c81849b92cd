"""What `estimate` finds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.logs.intervals import Interval

ESTIMATED = (
    "These figures rest on estimated propensities. They hold only if the context has everything "
    "that the logging policy used, and the intervals do not allow for errors in that fit."
)


@dataclass(frozen=True)
class Estimate(Interval):
    """The interval describes variance alone, except for the recommended estimator."""

    setting: float | None = None
    """The threshold M, the blend tau or the shrinkage L, for an estimator that has one."""


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """Those of weights are NaN for episodes that have no propensities."""

    effective_sample_size: float
    mean_weight: float
    mean_weight_error: float
    largest_weight: float
    largest_share: float
    """The heaviest row's share of all the weight."""
    handed_to_model: float | None
    """The share of the weight that clipping removed from the leading estimator."""
    unsupported: float
    """The target's mass on actions that the log could not, or did not ever, take."""
    rewarded_rows: int
    independent_units: int
    """Rows, users, impressions or episodes: what the intervals count."""
    model_check: Interval | None = None
    """What held-out episodes earned beyond fqe's word, for as long as they followed the target."""


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """One target and one reward, on the whole log or on one segment."""

    target: str
    reward: str
    segment: str | None
    rows: int
    estimates: dict[str, Estimate]
    recommended: str | None
    """The name of the estimate to report, or None if this log cannot give one."""
    leading: str | None
    """The estimator that is, or would have been, recommended."""
    summary: str
    logged_value: float
    difference: Interval | None
    """The target's value less the logging policy's."""
    rows_needed: int | None
    """About how large a log would settle the sign of the difference, if this one does not."""
    bounds: Bounds | None
    """Where the value lies if the log does not support the target."""
    diagnostics: Diagnostics
    skipped: dict[str, str]
    """Estimators that this log cannot give, and why."""
    warnings: list[str]
    curves: dict[str, list[Estimate]] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One target's value less another's, paired row by row."""

    target: str
    against: str
    reward: str
    segment: str | None
    difference: Interval
    reliable: bool
    """False if either target has no recommended estimate."""
    rows_needed: int | None


@dataclass(frozen=True)
class Findings:
    overall: list[Assessment]
    segments: list[Assessment]
    comparisons: list[Comparison]
    weights: np.ndarray
    """A sample of the first target's, for drawing."""


@dataclass(frozen=True, kw_only=True)
class EstimateResult(Assessment):
    """The first target and reward on the whole log, and everything else that was asked for."""

    results: list[Assessment]
    """One per target and reward."""
    segments: list[Assessment]
    comparisons: list[Comparison]
    context: list[str]
    left_out: dict[str, str]
    user: str | None
    propensities: str
    """"logged", "estimated", or for episodes that have none, "absent"."""
    unlabelled: int
    """Events in the file that have no outcome, and so are not among `rows`."""
    notes: list[str]
    report: Path | None
    weights: np.ndarray = field(repr=False)
    episodes: int | None = None
    """This and the fields below are None unless the log is one of episodes."""
    cut_off: int | None = None
    """How many episodes the task itself did not end."""
    discount: float | None = None
    horizon: int | None = None
    """How many steps of an episode count, if not all."""
    q_model: str | None = None
    """What dr and fqe rest on: "table" or "network"."""

    @classmethod
    def of(cls, findings: Findings, asked: tuple[str, ...], **about: Any) -> "EstimateResult":
        first, *others = findings.overall
        warnings = [*first.warnings, *[ESTIMATED] * (about["propensities"] == "estimated")]
        warnings += [
            f"{name} was left out: {why}." for name, why in first.skipped.items() if name in asked
        ]
        for other in others:
            warnings += [f"{other.target}, {other.reward}: {one}" for one in other.warnings]
        return cls(
            **{**vars(first), "warnings": warnings},
            results=findings.overall,
            segments=findings.segments,
            comparisons=findings.comparisons,
            weights=findings.weights,
            **about,
        )
