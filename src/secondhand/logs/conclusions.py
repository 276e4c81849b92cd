"""The limits, bounds and sentences that verdicts on decisions, clicks and episodes share."""

from dataclasses import replace

from secondhand.logs.intervals import Interval, plain
from secondhand.logs.results import Assessment, Bounds
from secondhand.logs.tally import HEAVIEST, Figure, Tally
from secondhand.reporting.numbers import shown

FEWEST_UNITS = 10
LEARNED_HERE = (
    "The policy was learned from this log, so these figures flatter it. Use the value that "
    "`improve` reported, or a later log."
)
_POWER = (1.96 + 0.84) / 1.96  # a difference this many half-widths is found four times in five

Range = tuple[float, float]
"""The least and the most that could be earned."""


def most_unsupported(knows_logging: bool) -> float:
    """An action absent from a small log may have been possible, so a little of it is let pass."""
    return 1e-3 if knows_logging else 0.05


def a_few(rows: int) -> int:
    """How many of the heaviest rows, or episodes, must not hold half of the weight."""
    return min(max(5, rows // 100), HEAVIEST)


def within(found: Interval, possible: Range) -> Interval:
    """Cut to what is possible, but never so far as to leave out its own value."""
    low, high = max(found.low, possible[0]), min(found.high, possible[1])
    return Interval(found.value, min(low, found.value), max(high, found.value))


def bounds_within(low: float, high: float, possible: Range) -> Bounds:
    lowest, highest = possible
    return Bounds(*sorted(min(max(one, lowest), highest) for one in (low, high)))


def bounds_by_weights(tally: Tally, seen: Figure, excess: Figure, possible: Range) -> Bounds:
    """What is `seen`, with the worst and the best that the missing weight could have earned."""
    low = plain(tally, seen - excess.times(possible[0])).low
    high = plain(tally, seen - excess.times(possible[1])).high
    return bounds_within(low, high, possible)


def rows_needed(rows: int, difference: Interval) -> int | None:
    """If the true difference is the one measured. To two digits, since it may well not be."""
    if difference.excludes_zero or abs(difference.value) < 1e-12:
        return None
    reach = max(abs(difference.value), (difference.high - difference.low) / 2)
    return int(float(f"{rows * (_POWER * reach / difference.value) ** 2:.2g}"))


def in_words(difference: Interval, needed: int | None) -> str:
    if difference.excludes_zero:
        verdict = "better" if difference.low > 0 else "worse"
        return f"The target is {verdict}: the difference is {difference}."
    settle = f" About {needed:,} rows would settle a difference of this size." if needed else ""
    return f"The difference, {difference}, is inconclusive.{settle}"


def with_summary(found: Assessment, per: str, unseen: str) -> Assessment:
    """`per` is the unit of its figures, and `unseen` is what its bounds had to assume."""
    if bounds := found.bounds:
        summary = (
            f"This log cannot give one figure. If unseen {unseen} stay within those seen, the "
            f"target earns between {shown(bounds.low)} and {shown(bounds.high)} {per}."
        )
    elif found.recommended and found.difference:
        best = found.estimates[found.recommended]
        summary = (
            f"The target would earn about {shown(best.value)} {per} (95% interval "
            f"{shown(best.low)} to {shown(best.high)}, by {found.recommended}). The logged policy "
            f"earned {shown(found.logged_value)}. {in_words(found.difference, found.rows_needed)}"
        )
    else:
        summary = "This log cannot give a figure to rely on: see the warnings."
    return replace(found, summary=summary)
