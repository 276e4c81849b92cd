"""From what the user gave to a job: settle the recipe, and find the policy to begin with."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from secondhand.demos.rollout import as_episode, play
from secondhand.episodes.episode import Episode, Start
from secondhand.errors import InputError
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.replay.store import Store
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.spaces import ActionBounds, Layout, is_image
from secondhand.tasks.goals import GoalError, find_goals
from secondhand.tasks.task import Task
from secondhand.training import recipes
from secondhand.training.description import has_fast_bfloat16
from secondhand.training.evaluation import outcomes
from secondhand.training.imitation import fitted
from secondhand.training.recipe import Recipe, Situation

logger = logging.getLogger(__name__)

REFIT_STEPS = 5000


def settle_recipe(
    name: str,
    changes: Mapping[str, Any],
    task: Task,
    has_demos: bool,
    earlier: Policy | None = None,
) -> Recipe:
    goals, obstacle = None, None
    try:
        goals = find_goals(task)
    except GoalError as error:
        obstacle = error
    situation = Situation(
        demos=has_demos,
        goals=task.layout.goal_columns is not None,
        hindsight=goals is not None,
        unbounded=not task.action_space.is_bounded(),
        time_limit=task.time_limit,
        earlier_policy=earlier is not None,
        fast_bfloat16=has_fast_bfloat16(),
    )
    recipe = recipes.named(name, situation)
    if earlier:
        recipe = _shaped_like(earlier, recipe, changes)
    recipe = recipe.customised(changes, situation)

    if recipe.replay.relabel and obstacle:
        raise InputError(f"Hindsight cannot be used. {obstacle}")
    if situation.goals and obstacle and name == "default" and "relabel" not in changes:
        logger.warning("Training without hindsight. %s", obstacle)
    if recipe.replay.relabel and name != "clone" and goals and goals.row_by_row:
        logger.warning(
            "%s gives another answer on a batch than row by row, so it is called for one row at "
            "a time, which is slower.",
            " and ".join(goals.row_by_row),
        )
    return recipe


def recipe_without_task(changes: Mapping[str, Any], layout: Layout) -> Recipe:
    has_goals = layout.goal_columns is not None
    situation = Situation(
        demos=True, goals=has_goals, task=False, fast_bfloat16=has_fast_bfloat16()
    )
    return recipes.named("clone", situation).customised(changes, situation)


def rehearse(task: Task, policy: Policy) -> None:
    """Play one episode, so that a fault in the task shows before there is a folder to clear up."""
    outcomes(task, policy, 0, Stream.PROBES, episodes=1)


def refuse_images(layout: Layout) -> None:
    if images := [key for key, shape in layout.shapes.items() if is_image(shape)]:
        raise InputError(
            f"{images[0]!r} is an image, and policies learn from state vectors only. Leave it "
            "out: with --demo-map for demonstrations, or a wrapper for a task."
        )


def refuse_if_too_large(recipe: Recipe, interface: Interface, steps: int) -> None:
    row = Store.row_bytes(interface.layout.width, interface.bounds.size)
    memory = psutil.virtual_memory().total
    if row * min(recipe.replay.capacity, 2 * steps) > 0.8 * memory or (
        row * recipe.replay.capacity > 4 * memory
    ):
        raise InputError(
            f"A replay of {recipe.replay.capacity:,} rows takes "
            f"{row * recipe.replay.capacity / 1e9:,.1f} GB, and this machine has "
            f"{memory / 1e9:.1f} GB. --set capacity={int(0.5 * memory / row)} would fit."
        )


def task_interface(task: Task, recipe: Recipe, demos: Sequence[Episode]) -> Interface:
    space = task.action_space
    dtype = space.dtype if np.issubdtype(space.dtype, np.floating) else np.float32
    low, high = space.low.astype(dtype), space.high.astype(dtype)
    if not space.is_bounded():
        shown = (np.abs(episode.actions).max() for episode in demos)
        limit = max([recipe.start.action_limit, *shown])
        logger.warning(
            "Unbounded actions are kept within %.3g; set action_limit to change it.", limit
        )
        low = np.where(space.bounded_below, low, np.minimum(high, 0) - limit).astype(dtype)
        high = np.where(space.bounded_above, high, np.maximum(low, 0) + limit).astype(dtype)
    bounds = ActionBounds.linear(low, high)
    if demos and recipe.start.focus_actions:
        bounds = bounds.focused_on(np.concatenate([episode.actions for episode in demos]))
    return Interface(task.layout, bounds, task.name, task.control_period)


def carried_over(
    earlier: Policy, recipe: Recipe, interface: Interface, task: Task, seed: int
) -> Policy:
    """An earlier policy as this run's actor. Under other bounds it is refitted to act the same."""
    old, new = earlier.interface.bounds, interface.bounds
    if np.array_equal(old.low, new.low) and np.array_equal(old.high, new.high):
        return replace(earlier, interface=replace(interface, bounds=old))

    def act(step: Any) -> np.ndarray:
        return earlier.act(step.row).clip(new.low, new.high)

    episodes: list[Episode] = []
    while sum(map(len, episodes)) < REFIT_STEPS:
        start = Start(episode_seed(seed, Stream.PROBES, len(episodes)))
        episodes.append(as_episode(play(task, act, start), start))
    policy = replace(earlier, interface=interface)
    return fitted(policy, episodes, recipe, generator(seed, Stream.CLONING, 1))


def _shaped_like(earlier: Policy, recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    shape = {
        "hidden": earlier.hidden,
        "layer_norm": earlier.layer_norm,
        "goal_offset": earlier.goal_offset,
        "normalise_inputs": earlier.normaliser.is_fitted,
        "start_from_clone": False,
    }
    asked = recipe.but(**changes).values()
    for name, value in shape.items():
        if name in changes and asked[name] != value:
            raise InputError(f"With --init, {name} stays {value}, as the earlier policy has it.")
    return recipe.but(**shape)
