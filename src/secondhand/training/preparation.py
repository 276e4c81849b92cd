"""From what the user gave to a job: settle the recipe, and find the policy to begin with."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from secondhand.agents.learner import untrained_policy
from secondhand.agents.settings import CONVOLUTIONS
from secondhand.demos.gather import Demonstrations
from secondhand.demos.rollout import as_episode, play, policy_actor
from secondhand.demos.states import with_states
from secondhand.episodes.episode import Episode, Start
from secondhand.errors import InputError
from secondhand.nets.conv import Filters
from secondhand.nets.encoding import Encoding
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.replay.frames import goal_pictures
from secondhand.replay.room import usual_capacity
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.spaces import ACHIEVED, DESIRED, ActionBounds, Actions, Choices, Layout
from secondhand.tasks.goals import GoalError, find_goals
from secondhand.tasks.probing import pays_as_it_goes
from secondhand.tasks.self_test import departure
from secondhand.tasks.task import Task
from secondhand.training import recipes
from secondhand.training.description import has_fast_bfloat16
from secondhand.training.evaluation import outcomes
from secondhand.training.imitation import cloned_policy, fitted
from secondhand.training.recipe import Recipe, Situation

logger = logging.getLogger(__name__)

REFIT_STEPS = 5000
RESTORED_WITHIN = 1e-6


def settle_recipe(
    name: str,
    changes: Mapping[str, Any],
    task: Task,
    has_demos: bool,
    earlier: Policy | None = None,
) -> Recipe:
    goals, obstacle = None, None
    try:
        _refuse_unless_goal_is_shown(task)
        goals = find_goals(task)
    except GoalError as error:
        obstacle = error
    is_alone = name == "default" and not (has_demos or goals or task.choices)
    situation = Situation(
        **_seen(task.actor_layout, task.choices is not None),
        goals=task.layout.goal_columns is not None,
        privileged=task.layout.privileged(task.actor_layout) is not None,
        randomised=tuple(task.randomised.aspects) if task.randomised else (),
        demos=has_demos,
        atari=task.atari is not None,
        hindsight=goals is not None,
        dense=is_alone and pays_as_it_goes(task),
        unbounded=not task.action_space.is_bounded(),
        time_limit=task.time_limit,
        earlier_policy=earlier is not None,
        untaught=bool(earlier or changes.get("symmetric") or not changes.get("teacher", True)),
    )
    recipe = recipes.named(name, situation)
    if earlier:
        recipe = _shaped_like(earlier, recipe, changes)
    if "capacity" not in changes and name in ("default", "dqn"):
        recipe = recipe.but(capacity=usual_capacity(task.layout, recipe.replay.capacity))
    recipe = recipe.customised(changes, situation)
    task.use_screen(recipe.atari.screen)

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


def _refuse_unless_goal_is_shown(task: Task) -> None:
    swapped = {DESIRED, *goal_pictures(task.layout)}
    if task.layout.goal_columns and not swapped & task.actor_layout.shapes.keys():
        raise GoalError(
            f"The policy sees neither {DESIRED!r} nor a picture of bytes named goal_X beside X, so "
            "it could not be shown another goal."
        )


def recipe_without_task(changes: Mapping[str, Any], interface: Interface) -> Recipe:
    seen = _seen(interface.layout, isinstance(interface.bounds, Choices))
    situation = Situation(
        **seen, goals=interface.layout.goal_columns is not None, demos=True, task=False
    )
    return recipes.named("clone", situation).customised(changes, situation)


def _seen(layout: Layout, discrete: bool) -> dict[str, Any]:
    """The part of a situation that needs no task."""
    images = Encoding.of(layout, 1, False).images
    return {
        "discrete": discrete,
        "images": bool(images),
        "colours": any(image.shape[-1] in (3, 4) for image in images),
        "image_depth": images[0].shape[0] * images[0].shape[-1] if images else 0,
        # The last JAX for Python 3.11 loses more on a convolution's transposes than it gains.
        "fast_bfloat16": has_fast_bfloat16() and not (images and jax.__version_info__ < (0, 11)),
    }


def with_starts(
    recipe: Recipe, changes: Mapping[str, Any], demos: Demonstrations, task: Task
) -> tuple[Recipe, Demonstrations]:
    """`default` starts episodes inside demonstrations only where the simulator allows it."""
    try:
        if recipe.demo_starts.demo_starts:
            return recipe, _restorable(demos, task)
    except InputError:
        if recipe.name != "default" or changes.keys() & vars(recipe.demo_starts).keys():
            raise
        logger.info("The demonstrations' states cannot be restored, so no episode starts in one.")
    return recipe.but(demo_starts=0), demos.without_states()


def _restorable(demos: Demonstrations, task: Task) -> Demonstrations:
    """With the states of those that episodes will start in, once restoring has been tested."""
    exemplary = [with_states(one, task, number) for number, one in enumerate(demos.exemplary)]
    first: Any = exemplary[0]
    gap = departure(task, [*map(task.within_bounds, first.actions)], first.states[0])
    if gap.size > RESTORED_WITHIN:
        raise InputError(f"{gap} Or train with --set demo_starts=0.")
    if task.layout.goal_columns:  # so that a goal which cannot be set is refused now
        task.restore(first.states[0], first.observations[ACHIEVED][-1])
    return Demonstrations(exemplary, demos.others)


def first_teacher(
    recipe: Recipe, interface: Interface, task: Task, demos: Demonstrations, seed: int
) -> Policy | None:
    state = task.layout.privileged(interface.layout)
    if not (recipe.pupil.teacher and state):
        return None
    interface = replace(interface, layout=state)
    if demos.episodes and recipe.start.start_from_clone:
        return cloned_policy(recipe, interface, demos, seed)
    return untrained_policy(recipe.networks, interface, generator(seed, Stream.WEIGHTS))


def rehearse(task: Task, policy: Policy) -> None:
    """Play one episode, so that a fault in the task shows before there is a folder to clear up."""
    outcomes(task, policy, 0, Stream.PROBES, episodes=1)


def task_interface(task: Task, recipe: Recipe, demos: Sequence[Episode]) -> Interface:
    actions = task.choices or _action_bounds(task, recipe, demos)
    interface = Interface(task.actor_layout, actions, task.name, task.control_period)
    return as_set(replace(interface, screen=recipe.atari.screen if task.atari else None), recipe)


def as_set(interface: Interface, recipe: Recipe) -> Interface:
    test_epsilon = getattr(recipe.exploration, "test_epsilon", 0.0)
    return replace(interface, history=recipe.networks.history, test_epsilon=test_epsilon)


def _action_bounds(task: Task, recipe: Recipe, demos: Sequence[Episode]) -> Actions:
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
    return bounds


def carried_over(
    earlier: Policy, recipe: Recipe, interface: Interface, task: Task, seed: int
) -> Policy:
    """An earlier policy as this run's actor. Under other bounds it is refitted to act the same."""
    old, new = earlier.interface.bounds, interface.bounds
    if earlier.interface.layout.shapes.keys() != interface.layout.shapes.keys():
        keys = ",".join(earlier.interface.layout.shapes)
        raise InputError(f"With --init, the policy sees what it saw before: --actor-keys {keys}.")
    interface = replace(interface, layout=earlier.interface.layout)
    if (
        isinstance(old, Choices)
        or isinstance(new, Choices)
        or (np.array_equal(old.low, new.low) and np.array_equal(old.high, new.high))
    ):
        return replace(earlier, interface=replace(interface, bounds=old))

    def episode(start: Start) -> Episode:
        actor = policy_actor(task, earlier, start)
        return as_episode(
            play(task, lambda step: actor(step).clip(new.low, new.high), start), start
        )

    episodes: list[Episode] = []
    while sum(map(len, episodes)) < REFIT_STEPS:
        episodes.append(episode(Start(episode_seed(seed, Stream.PROBES, len(episodes)))))
    policy = replace(earlier, interface=interface)
    return fitted(policy, episodes, recipe, generator(seed, Stream.CLONING, 1))


def _shaped_like(earlier: Policy, recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    shape = {
        "hidden": earlier.hidden,
        "layer_norm": earlier.layer_norm,
        "goal_offset": earlier.goal_offset,
        "normalise_inputs": earlier.normaliser.is_fitted,
        "history": earlier.interface.history,
        "screen": earlier.interface.screen or recipe.atari.screen,
        "start_from_clone": False,
    }
    if earlier.encoders:
        weight, bias = earlier.encoders[0][0]
        first = Filters(
            weight.shape[-1], weight.shape[1] * weight.shape[4], weight.shape[1], bias is None
        )
        shape["convolutions"] = next(n for n, stack in CONVOLUTIONS.items() if stack[0] == first)
    asked = recipe.but(**changes).values()
    for name, value in shape.items():
        if name in changes and asked[name] != value:
            raise InputError(f"With --init, {name} stays {value}, as the earlier policy has it.")
    return recipe.but(**shape)
