"""What `values` needs whatever its source: a recipe for the question, and a steady answer."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, unknown
from secondhand.tabular.exact import state_values
from secondhand.tabular.learner import Learner
from secondhand.tabular.methods import METHODS
from secondhand.tabular.settings import GREEDY, MethodSettings
from secondhand.training.tabular import recipes
from secondhand.training.tabular.recipes import LearnerRecipe, Situation

logger = logging.getLogger(__name__)

EXACT, OPTIMAL = "exact", "optimal"
ROUNDS = 100
DRIFT = 0.02  # of the values' size, between the last two quarters of learning


@dataclass(frozen=True)
class Question:
    policy: Any
    """None where the user named none."""
    recipe: str
    changes: Mapping[str, Any]
    steps: int | None
    seed: int

    @classmethod
    def of(cls, policy: Any, recipe: str, *others: Any) -> "Question":
        if recipe not in (known := ("default", EXACT, *METHODS)):
            raise unknown("recipe for values", recipe, known)
        if isinstance(policy, str) and policy.lower() in ("uniform", "logged", OPTIMAL):
            policy = policy.lower()
        if policy is None and recipe in METHODS and METHODS[recipe].correction in GREEDY:
            policy = OPTIMAL
        return cls(policy, recipe, *others)

    def asks_for(self, name: str) -> bool:
        return isinstance(self.policy, str) and self.policy == name

    def is_exact(self, has_model: bool, lacking: str) -> bool:
        if self.recipe == EXACT and not has_model:
            raise InputError(f"The exact recipe needs {lacking}. Try true-online-td.")
        if not (has_model and self.recipe in ("default", EXACT)):
            return False
        for name in [*(self.changes.keys() - {"discount"}), *["--steps"] * bool(self.steps)]:
            raise InputError(
                f"{name} does nothing in an exact solution. Name a method with --recipe, such as "
                "td-lambda."
            )
        return True

    @property
    def discount(self) -> float:
        return MethodSettings(
            discount=self.changes.get("discount", MethodSettings.discount)
        ).discount

    def settled(self, situation: Situation, largest_ratio: float | None = None) -> LearnerRecipe:
        """`largest_ratio` is the importance ratio, if the steps come from another policy."""
        is_optimal, name = self.asks_for(OPTIMAL), self.recipe
        situation = replace(situation, has_policy=not is_optimal)
        if name == "default":
            name = (
                "q-lambda" if is_optimal else "tree-backup" if largest_ratio else "true-online-td"
            )
        recipe = LearnerRecipe(name=name, method=METHODS[name]).but(**self.changes)
        if largest_ratio and not recipe.method.off_policy:
            recipe = recipe.but(**_corrected(name, recipe.method, self.changes))
        method = recipe.method
        if is_optimal and (method.state_values or not method.off_policy):
            raise InputError(f"{name} cannot learn optimal values. Try q-lambda or tree-backup.")
        if method.correction in GREEDY and not is_optimal:
            raise InputError(f"{name} learns only optimal values. For a policy's, try tree-backup.")
        rate = min(0.2, recipes.stable_step(method))
        if largest_ratio and method.needs_propensities:
            rate = min(rate, 1 / largest_ratio ** (method.n_step if method.view == "n-step" else 1))
        pace = {"step_size": max(rate, 1e-6), "settle_visits": 200 / rate, "epsilon": 0.3}
        updates = min(max(3_000_000, 1000 * situation.states), 50_000_000)  # from a log
        recipe = recipe.but(**pace | recipes.shared(situation, updates))
        return recipe.customised(self.changes, situation)


def _corrected(name: str, method: MethodSettings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """An on-policy method's off-policy form."""
    is_true_online = method.view == "backward" and method.trace == "true-online"
    if is_true_online or "off_policy" in changes:
        raise InputError(
            f"As it is set, {name} learns the values of the policy that acted, and --policy is "
            "another. Leave --policy out, or try tree-backup or td-lambda."
        )
    if "correction" in changes:
        return {"off_policy": True}
    logger.info("Another policy acted, so returns are corrected as in Retrace.")
    return {"off_policy": True, "correction": "retrace"}


@dataclass(frozen=True, kw_only=True)
class Answer:
    """Arrays have a row for each of `states`, and NaN where nothing is known."""

    recipe: str
    states: pl.DataFrame
    actions: list[str]
    values: np.ndarray
    action_values: np.ndarray | None
    start_value: float | None = None
    best: np.ndarray | None = None
    """The place of an optimal action, where the action values alone leave ties."""
    visits: np.ndarray | None = None
    steps: int = 0
    largest_error: float | None = None
    mean_return: float | None = None
    warnings: list[str] = field(default_factory=list)


def averaged(
    learner: Learner, rounds: int, learn: Callable[[int], None]
) -> tuple[np.ndarray, list[str]]:
    """The mean weights over the later half of the rounds, which is steadier than the last, and
    a warning if they had not settled by then.
    """
    total, first = np.zeros_like(learner.memory.weights), rounds // 2
    levels, warnings = [], []
    for number in range(rounds):
        learn(number)
        weights = learner.weights()
        if number >= first:
            total += weights
            levels.append(np.vdot(weights, learner.memory.visits) / max(learner.steps, 1))
    if len(levels) >= 4:
        early, late = np.array_split(np.array(levels), 2)
        size = np.vdot(np.abs(weights), learner.memory.visits) / max(learner.steps, 1)
        if abs(late.mean() - early.mean()) > max(DRIFT * size, 1.4 * (early.std() + late.std())):
            warnings.append("The values were still moving. Raise --steps, or passes for a log.")
    return total / (rounds - first), warnings


def read_off(
    learner: Learner, weights: np.ndarray, active: np.ndarray, policy: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """V, and Q if that was learned, in the states whose features are `active`."""
    is_known = learner.memory.visits[active].any(axis=1)
    table = np.where(is_known, weights[active].sum(axis=1), np.nan)
    if learner.memory.method.state_values:
        return table[:, 0], None
    return state_values(table, policy), table
