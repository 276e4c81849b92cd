"""Choosing what counts as the state, and the model that values it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from secondhand.errors import InputError
from secondhand.logs.sequential.experience import Experience, Return
from secondhand.logs.sequential.problem import Fitted, Problem
from secondhand.logs.sequential.support import untried_share

Q_MODELS = ("table", "network")
STEPS_PER_CELL = 5  # on average, for a table to be chosen
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Fitter:
    experience: Experience
    earning: Return
    chosen: str | None
    seed: int

    @cached_property
    def kind(self) -> str:
        if self.experience.is_continuous:
            if self.chosen == "table":
                raise InputError("--q-model table does not apply: the actions are continuous.")
            return "network"
        choices = max(one.shape[1] for one in self.experience.targets.values() if one.ndim == 2)
        cells = (int(self._numbers.max()) + 1) * choices
        repeats = STEPS_PER_CELL * cells <= self.earning.timeline.steps
        if self.chosen == "table" and cells > MOST_CELLS:
            raise InputError(f"A table is limited to {MOST_CELLS:,} states times actions.")
        suits = (repeats or self.experience.states.are_names) and cells <= MOST_CELLS
        return self.chosen or ("table" if suits else "network")

    @cached_property
    def is_timed(self) -> bool:
        """Whether the step must be part of the state. Without it, all steps teach each other."""
        timeline, experience = self.earning.timeline, self.experience
        if self._has_deadline():
            return True
        if self.earning.unlogged.any() or timeline.longest == 1:
            return False  # nothing is known of later steps
        if not experience.states.identity.any():
            return True
        longest = timeline.last[timeline.lengths == timeline.longest]
        jumps = (one[longest] - one[longest - 1] for one in experience.rewards.values())
        pays_at_limit = timeline.time_limit and any(map(_is_far_from_zero, jumps))
        return bool(pays_at_limit) or any(map(self._goes_by_the_step, experience.targets))

    def fit(self, target: str, reward: str) -> Fitted:
        problem = self._problem(target, reward)
        fitted = self._solve(problem)
        if fitted.unsupported is None:
            share = untried_share(problem, self._features)
            return replace(fitted, unsupported=np.full(len(fitted.start), share))
        return fitted

    def fit_logged(self, reward: str) -> Fitted:
        """The values of whoever made the log: those of a problem with only one choice."""
        problem = self._problem(next(iter(self.experience.targets)), reward)
        one_choice = np.zeros(len(problem.reward), int)
        always = np.ones((len(self.earning.timeline.time), 1))
        return self._solve(replace(problem, action=one_choice, target=always, replicated=False))

    def _solve(self, problem: Problem) -> Fitted:
        if self.kind == "table":
            from secondhand.logs.sequential.table import fit_table

            return fit_table(problem, self._numbers)
        from secondhand.logs.sequential.network import fit_network

        return fit_network(problem, self._features)

    def _problem(self, target: str, reward: str) -> Problem:
        users, episodes = self.experience.users, np.arange(len(self.earning.timeline))
        return Problem(
            earning=self.earning,
            action=self.experience.action,
            reward=self.experience.rewards[reward],
            target=self.experience.targets[target],
            units=episodes if users is None else np.unique(users, return_inverse=True)[1],
            seed=self.seed,
        )

    @cached_property
    def _numbers(self) -> np.ndarray:
        return self._with_time if self.is_timed else self.experience.states.identity

    @cached_property
    def _with_time(self) -> np.ndarray:
        timeline = self.earning.timeline
        pairs = self.experience.states.identity * (timeline.longest + 1) + timeline.time
        return np.unique(pairs, return_inverse=True)[1]

    @cached_property
    def _features(self) -> np.ndarray:
        features, timeline = self.experience.states.features(), self.earning.timeline
        if not self.is_timed:
            return features if features.shape[1] else np.zeros((len(features), 1), np.float32)
        left = timeline.longest - timeline.time
        clock = [3 * (left / timeline.longest - 0.5), 3 / left.clip(min=1)]
        return np.column_stack([features, *clock]).astype(np.float32)

    def _has_deadline(self) -> bool:
        """Whether more episodes end on the very last step than chance would end there."""
        timeline = self.earning.timeline
        at_last = int((timeline.lengths == timeline.longest).sum())
        hazard = (timeline.terminated.sum() - at_last + 1) / (timeline.steps - at_last + 1)
        return not timeline.time_limit and timeline.longest > 1 and hazard**at_last < 1e-4

    def _goes_by_the_step(self, target: str) -> bool:
        """Whether the target acts differently in one state, and only at different steps."""
        problem = self._problem(target, next(iter(self.experience.rewards)))
        identity, steps = self.experience.states.identity, self.earning.timeline.steps
        if problem.target.ndim == 1 or problem.is_continuous or 2 * identity.max() > steps:
            return False

        def decides(state: np.ndarray) -> bool:
            some = slice(0, steps, steps // 20_000 + 1)
            mean = problem.mean_target(state)[state[some]]
            return np.allclose(mean, problem.target[some], atol=1e-3)

        return not decides(identity) and decides(self._with_time)


def _is_far_from_zero(values: np.ndarray) -> bool:
    return len(values) >= 10 and abs(values.mean()) > 4 * values.std() / len(values) ** 0.5
