"""Choosing the policy to ship. A short test is noisy, so the best few meet again at the end."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from secondhand.files.stored import Arrays, nested, within
from secondhand.policies.loading import Trained, from_stored

FINALISTS = 3

Rank = tuple[float, float]


class Candidate(NamedTuple):
    rank: Rank
    step: int
    policy: Trained


class Shortlist:
    def __init__(self) -> None:
        self.candidates: list[Candidate] = []  # best first

    def consider(self, candidate: Candidate) -> None:
        ranked = sorted([*self.candidates, candidate], key=lambda one: one[:2], reverse=True)
        self.candidates = ranked[:FINALISTS]

    def snapshot(self) -> tuple[list[dict[str, Any]], Arrays]:
        headers = []
        arrays: Arrays = {}
        for index, (rank, step, policy) in enumerate(self.candidates):
            header, weights = policy.to_stored()
            headers.append({"rank": rank, "step": step, "policy": header})
            arrays |= nested(str(index), weights)
        return headers, arrays

    def restore(self, headers: list[dict[str, Any]], arrays: Arrays) -> None:
        self.candidates = [
            Candidate(
                tuple(header["rank"]),
                header["step"],
                from_stored(header["policy"], within(str(index), arrays)),
            )
            for index, header in enumerate(headers)
        ]


def next_test(steps: int, every: int) -> int:
    """The step of the test after this one. Tests thin out as a run grows long."""
    return steps - steps % every + max(1, round(steps / 10 / every)) * every


def playoff(
    finalists: Sequence[tuple[int, Trained]], merit: Callable[[Trained], Rank]
) -> tuple[int, Trained]:
    """The step and policy that do best on the same new episodes; the later one, in a tie."""
    by_step = dict(finalists)
    if len(by_step) == 1:
        return finalists[-1]
    return max(by_step.items(), key=lambda finalist: (merit(finalist[1]), finalist[0]))
