"""What `estimate` found, as sentences and rows of text for the terminal and the page alike."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from secondhand.errors import listed
from secondhand.reporting.numbers import shown

Table = tuple[str, list[str], list[list[str]]]
"""A title, a header and rows."""


def about_the_log(result: Any) -> Iterator[str]:
    unlabelled = f"; {result.unlabelled:,} more events have no label" if result.unlabelled else ""
    yield f"Rows: {result.rows:,}{unlabelled}" + (
        f", grouped by {result.user}" if result.user else ""
    )
    episodes = getattr(result, "episodes", None)
    if episodes:
        horizon = f"; the first {result.horizon:,} steps count" if result.horizon else ""
        yield (
            f"Episodes: {episodes:,}, of which {result.cut_off:,} were cut off; discount "
            f"{result.discount:g}{horizon}"
        )
    context = dict.fromkeys(re.sub(r"@[^@.]+$", "@<action>", name) for name in result.context)
    yield f"{'State' if episodes else 'Context'}: {listed(list(context)) or 'none used'}"
    for reason, names in _by_reason(result.left_out).items():
        yield f"Left out ({reason}): {listed(names)}"
    yield from result.notes


def about_the_weights(result: Any) -> Iterator[str]:
    found = result.diagnostics
    handed = f", {found.handed_to_model:.1%} handed to the model" if found.handed_to_model else ""
    if not math.isnan(found.mean_weight):
        yield (
            f"Weights: effective sample size {found.effective_sample_size:,.0f}, mean "
            f"{found.mean_weight:.3g}, largest {found.largest_weight:.3g}{handed}; "
            f"{found.rewarded_rows:,} rows have a reward other than 0"
        )
    if result.q_model and found.model_check:
        yield (
            f"Model: a {result.q_model}. While held-out episodes follow the target, they earn "
            f"{found.model_check} more than it expects."
        )
    for reason, names in _by_reason(result.skipped).items():
        yield f"Not computed ({reason}): {listed(names)}"


def tables(result: Any) -> Iterator[Table]:
    for one in result.results:
        rows = [
            [name, *_numbers(found), _setting(found), "recommended" * (name == one.recommended)]
            for name, found in one.estimates.items()
        ]
        header = ["estimator", "value", "95% interval", "" if result.episodes else "setting", ""]
        yield f"{one.reward} under {one.target}", header, rows
    if len(result.results) > 1 or result.segments:
        header = ["target", "reward", "segment", "rows", "value", "less logged"]
        yield "Recommended figures", header, list(map(_overview, result.results + result.segments))
    if result.comparisons:
        header = ["targets", "reward", "segment", "difference", ""]
        yield "Paired differences", header, list(map(_comparison, result.comparisons))


def _numbers(found: Any) -> list[str]:
    return [shown(found.value), f"{shown(found.low)} to {shown(found.high)}"]


def _setting(found: Any) -> str:
    return "" if found.setting is None else f"{found.setting:.3g}"


def _overview(one: Any) -> list[str]:
    where = [one.target, one.reward, one.segment or "all", f"{one.rows:,}"]
    if one.recommended:
        return [*where, str(one.estimates[one.recommended]), str(one.difference)]
    bounds = f"; from {shown(one.bounds.low)} to {shown(one.bounds.high)}" if one.bounds else ""
    return [*where, f"none{bounds}", one.warnings[0].partition(":")[0]]


def _comparison(one: Any) -> list[str]:
    remark = f"about {one.rows_needed:,} rows would settle it" if one.rows_needed else ""
    where = [f"{one.target} less {one.against}", one.reward, one.segment or "all"]
    return [*where, str(one.difference), remark if one.reliable else "not reliable"]


def _by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for name, reason in reasons.items():
        grouped[reason].append(name)
    return grouped
