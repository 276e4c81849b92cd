"""What `estimate` finds."""

from dataclasses import dataclass, field

from secondhand.logs.intervals import Interval


@dataclass(frozen=True)
class Estimate(Interval):
    """The interval describes variance alone, except for the recommended estimator."""

    setting: float | None = None
    """The threshold M, the blend tau or the shrinkage L, for an estimator that has one."""


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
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
    """Rows, users or impressions: what the intervals count."""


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
