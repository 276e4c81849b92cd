"""Choosing the policy to ship. A short test is noisy, so the best few meet again at the end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from secondhand.files.stored import Arrays, nested, within
from secondhand.policies.policy import Policy
from secondhand.seeds import Stream
from secondhand.tasks.task import Task
from secondhand.training.evaluation import Evaluation, outcomes

FINALISTS = 3


class Candidate(NamedTuple):
    rank: tuple[float, float]
    step: int
    policy: Policy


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
                Policy.from_stored(header["policy"], within(str(index), arrays)),
            )
            for index, header in enumerate(headers)
        ]


def playoff(
    task: Task, finalists: Sequence[tuple[int, Policy]], seed: int, episodes: int
) -> tuple[int, Policy]:
    """The step and policy that do best on the same new episodes; the later one, in a tie."""
    by_step = dict(finalists)
    if len(by_step) == 1:
        return finalists[-1]

    def merit(finalist: tuple[int, Policy]) -> tuple[tuple[float, float], int]:
        played = outcomes(task, finalist[1], seed, Stream.PLAYOFF_EPISODES, episodes)
        return Evaluation.of(played).rank, finalist[0]

    return max(by_step.items(), key=merit)
