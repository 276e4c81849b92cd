"""What every paper's module is given, and what it gives back."""

import json
import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from secondhand.files.atomic import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Claim:
    name: str
    published: str | None
    """None for a claim of ours."""
    measured: str
    holds: bool | None
    """None if the measurement cannot tell."""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass
class Study:
    """A paper's `run(study)` adds its claims, tables and figures here."""

    quick: bool
    out: Path
    data: Path | None
    edition: int = 1
    ray: str | None = None
    workers: int | None = None
    claims: list[Claim] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)

    def folder(self, name: str) -> Path:
        """For work that a later run of the same experiments takes up."""
        return self.out / (name if self.edition == 1 else f"{name}-{self.edition}")

    def step(self, name: str, measure: Callable[[], Any], *inputs: np.ndarray) -> Any:
        """The JSON value of `measure()`, unless a run on the same `inputs` has left it."""
        stamp = zlib.crc32(f"{name} {self.quick}".encode())
        for array in inputs:
            stamp = zlib.crc32(array.tobytes(), stamp)
        path = self.folder("steps") / f"{stamp:08x}.json"
        if not path.exists():
            logger.info("Measuring %s", name)
            write_text(path, json.dumps({"step": name, "result": measure()}))
        return json.loads(path.read_text())["result"]

    def draw(self, name: str, figure: "Figure") -> None:
        from secondhand.reporting.figures import save

        self.figures.append(self.out / f"{name}.png")
        save(figure, self.figures[-1])


def advantage(name: str, published: str | None, gains: Sequence[float] | np.ndarray) -> Claim:
    """The claim that one learner beats another, given its gain under each seed.

    It holds, or fails, only if the 95% interval over at least three seeds excludes zero.
    """
    from secondhand.training.evaluation import student_interval

    def signed(gain: float) -> str:
        return f"{gain:+,.0f}" if abs(gain) >= 100 else f"{gain:+.3g}"

    mean, seeds = float(np.mean(gains)), f"over {len(gains)} seed{'s' * (len(gains) > 1)}"
    if len(gains) < 3:
        return Claim(name, published, f"{signed(mean)} {seeds}", None)
    low, high = student_interval(np.asarray(gains))
    measured = f"{signed(mean)} ({signed(low)} to {signed(high)}) {seeds}"
    return Claim(name, published, measured, exceeds((low, high), (0, 0)))


def exceeds(interval: tuple[float, float], other: tuple[float, float]) -> bool | None:
    """None if they overlap."""
    return True if interval[0] > other[1] else False if interval[1] < other[0] else None


def reaching(name: str, published: tuple[float, int], ours: tuple[float, int], form: str) -> Claim:
    """Each pair is a score and its steps. On fewer steps, a lower score says nothing."""
    theirs, measured = (
        f"{form.format(one[0])} after {one[1]:,} steps" for one in (published, ours)
    )
    reached = bool(ours[0] >= published[0])
    return Claim(name, theirs, measured, reached or (False if ours[1] >= published[1] else None))
