"""A recipe for each tabular method, at a pace that suits the job."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from secondhand.errors import InputError
from secondhand.settings import Settings, setting
from secondhand.tabular.methods import METHODS
from secondhand.tabular.settings import SAMPLED, MethodSettings, PaceSettings, TileSettings
from secondhand.training.parts import Conditions, Parts
from secondhand.training.recipe import EvaluationSettings

NAMES = ("tabular", *METHODS)
"""`tabular` is our pick among the methods."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """What a tabular recipe may know of the job."""

    dimensions: int = 0
    """Those that tiles must cover; none for a table."""
    states: int = 0
    published: bool = False
    episode_steps: float = math.inf
    """On average, under random play."""
    acting: bool = True
    """The learner takes steps of its own."""
    recorded_steps: int = 0
    has_policy: bool = False
    fresh: bool = True
    """There are no earlier weights to start from."""


@dataclass(frozen=True, kw_only=True)
class LearnerRecipe(Parts):
    method: MethodSettings = MethodSettings()  # noqa: RUF009 (frozen)
    pace: PaceSettings = PaceSettings()  # noqa: RUF009
    tiling: TileSettings = TileSettings()  # noqa: RUF009

    def conditions(self, situation: Situation) -> Conditions:
        method = self.method
        explores = situation.acting and (method.off_policy or not situation.has_policy)
        return {
            "task": (True, "a task"),
            "window": (method.view == "n-step", "view=n-step"),
            "forward": (method.view == "forward", "view=forward"),
            "backward": (method.view == "backward", "view=backward"),
            "later_steps": (method.view != "n-step" or method.n_step > 1, "n_step above 1"),
            "q_sigma": (method.correction == "q-sigma", "correction=q-sigma"),
            "acting": (explores, "a learner that explores a task"),
            "demos": (situation.recorded_steps > 0, "recorded episodes"),
            "published": (situation.published, "a task that publishes its transition table"),
            "tiled": (situation.dimensions > 0, "observations that need tiles"),
            "fresh": (situation.fresh, "a fresh start; --init brings its own"),
        }


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    trust_demo_rewards: bool = setting(False, "Take recorded rewards unchecked", needs="demos")


@dataclass(frozen=True, kw_only=True)
class TabularRecipe(LearnerRecipe):
    demos: DemoSettings = DemoSettings()
    evaluation: EvaluationSettings = EvaluationSettings()  # noqa: RUF009


def for_training(name: str, changes: Mapping[str, Any], situation: Situation) -> TabularRecipe:
    method = METHODS.get(name) or best_for_control(situation)
    recipe = TabularRecipe(name=name, method=method).but(**changes)  # the pace follows the method
    if recipe.method.state_values:
        raise InputError(
            f"{name} learns state values here, which choose no action. Get them with `secondhand "
            "values`, or train with sarsa-lambda or n-step-sarsa."
        )
    recipe = recipe.but(**control_pace(recipe.method, situation) | shared(situation))
    if changes.get("compiled", situation.published):
        every = max(10_000, situation.states)
        recipe = recipe.but(eval_every=every, eval_episodes=500, playoff_episodes=5000)
    else:
        # Short episodes are cheap, and luck decides much of each. Tiled ones may grow long.
        episodes = 10 if situation.dimensions else max(10, int(700 / situation.episode_steps))
        recipe = recipe.but(eval_every=5000, eval_episodes=episodes, playoff_episodes=4 * episodes)
    return recipe.customised(changes, situation)


def best_for_control(situation: Situation) -> MethodSettings:
    if situation.dimensions:
        return replace(METHODS["sarsa-lambda"], trace_decay=0.9)
    return replace(METHODS["q-lambda"], trace_decay=0.5)


def control_pace(method: MethodSettings, situation: Situation) -> dict[str, Any]:
    """A return that is corrected without ratios above 1 can take large steps and explore freely.
    An on-policy one learns the cost of its exploration, which must therefore fade.
    """
    pace: dict[str, Any]
    if situation.dimensions:
        pace = {"step_size": 0.4, "epsilon": 0.1, "explore_visits": 1000}
    elif method.correction in SAMPLED and not method.off_policy:
        pace = {"step_size": 0.2, "settle_visits": 500, "epsilon": 0.2, "explore_visits": 3000}
    elif method.correction in ("watkins", "tree-backup", "retrace"):
        pace = {"step_size": 1.0, "settle_visits": 15, "epsilon": 0.3}
    else:
        pace = {"step_size": 0.3, "settle_visits": 100, "epsilon": 0.3}
    pace["step_size"] = min(pace["step_size"], stable_step(method), 1 if situation.fresh else 0.1)
    return pace


def stable_step(method: MethodSettings) -> float:
    """An accumulating trace grows to 1 / (1 - γλ), and the step with it."""
    accumulates = method.view == "backward" and method.trace == "accumulating"
    return max(1 - method.discount * method.trace_decay, 0.01) if accumulates else 1.0


def shared(situation: Situation, recorded_updates: int = 200_000) -> dict[str, Any]:
    """Fewer tiles as dimensions multiply them, and more tilings to make up for it."""
    dimensions = situation.dimensions
    passes = recorded_updates // (situation.recorded_steps or recorded_updates)
    return {
        "tiles": 8 if dimensions <= 2 else 6 if dimensions <= 4 else 4,
        "tilings": 8 if dimensions <= 2 else 16 if dimensions <= 4 else 32,
        "passes": min(max(passes, 8), 10_000),
        "compiled": situation.published,
    }
