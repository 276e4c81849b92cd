"""Scoring a policy on fresh episodes, from the task's own starts and without exploration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from secondhand.demos.rollout import play, policy_actor, success_flags
from secondhand.episodes.episode import Start
from secondhand.policies.loading import Trained
from secondhand.policies.memory import Memory
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.copies import Copies
from secondhand.tasks.task import Step, Task
from secondhand.training.recipe import Recipe
from secondhand.training.tabular.recipes import TabularRecipe

Interval = tuple[float, float]


class Outcome(NamedTuple):
    rewards: np.ndarray
    success: bool | None
    first_row: np.ndarray
    last_row: np.ndarray
    """These two are windows, if the policy has a history."""
    terminated: bool
    first_life: int | None = None
    """The steps up to the first lost life, if any was."""
    protocol: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """Intervals are 95%: Wilson's for success, Student's for the return."""

    episodes: int
    success_rate: float | None
    mean_return: float
    success_interval: Interval | None
    return_interval: Interval | None
    mean_length: float
    protocol: str | None = field(default=None, kw_only=True)
    """For an Atari game, the rules under which the score was made."""

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Evaluation":
        count = len(outcomes)
        returns = np.array([outcome.rewards.sum() for outcome in outcomes])
        flags = [outcome.success for outcome in outcomes]
        rate = None if set(flags) == {None} else flags.count(True) / count
        return cls(
            episodes=count,
            success_rate=rate,
            mean_return=float(returns.mean()),
            success_interval=None if rate is None else wilson_interval(rate, count),
            return_interval=student_interval(returns) if count > 1 else None,
            mean_length=float(np.mean([len(outcome.rewards) for outcome in outcomes])),
            protocol=outcomes[0].protocol,
        )

    @property
    def rank(self) -> tuple[float, float]:
        """Success decides where the task has it, and the return breaks ties."""
        return self.success_rate or 0.0, self.mean_return


def outcomes(
    task: Task | Copies, policy: Trained, seed: int, stream: Stream, episodes: int
) -> list[Outcome]:
    starts = [Start(episode_seed(seed, stream, index)) for index in range(episodes)]
    if isinstance(task, Task):
        return [outcome(policy, task, start) for start in starts]
    return task.each(partial(outcome, policy), starts)


def outcome(
    policy: Trained, task: Task, start: Start, watch: Callable[[], None] | None = None
) -> Outcome:
    """`watch` is called after the reset and after each step."""
    memory = Memory(policy.interface.history)
    steps: list[Step] = []
    for _, step in play(task, policy_actor(task, policy, start), start):
        window = memory(step.row)
        if not steps:
            first_row = window
        steps.append(step._replace(observation={}, row=first_row))  # a game's screens are many
        if watch:
            watch()
    flags = success_flags(steps[1:])
    return Outcome(
        rewards=np.array([step.reward for step in steps[1:]]),
        success=None if flags is None else task.spec.solved(flags),
        first_row=first_row,
        last_row=window,
        terminated=step.terminated,
        first_life=next((n for n, one in enumerate(steps) if one.lost_life), None),
        protocol=task.atari.protocol(policy.interface.test_epsilon) if task.atari else None,
    )


def final_score(
    task: Task | Copies, policy: Trained, recipe: Recipe | TabularRecipe, seed: int
) -> Evaluation:
    """On episodes that had no part in training or choosing."""
    episodes = recipe.evaluation.final_episodes
    return Evaluation.of(outcomes(task, policy, seed, Stream.FINAL_EPISODES, episodes))


def wilson_interval(rate: float, count: int) -> Interval:
    z = float(special.ndtri(0.975))
    centre = rate + z**2 / (2 * count)
    radius = z * (rate * (1 - rate) / count + z**2 / (4 * count**2)) ** 0.5
    low, high = ((centre + sign * radius) / (1 + z**2 / count) for sign in (-1, 1))
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


def student_interval(values: np.ndarray) -> Interval:
    radius = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5
    return float(values.mean() - radius), float(values.mean() + radius)
