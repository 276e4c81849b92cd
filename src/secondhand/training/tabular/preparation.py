"""From what the user gave to a tabular run: its recipe, and the policy that it begins with."""

from dataclasses import replace
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.policies.interface import Interface
from secondhand.policies.table import TablePolicy
from secondhand.seeds import Stream, generator
from secondhand.tabular import features
from secondhand.tabular.model import published
from secondhand.tabular.recorded import Steps
from secondhand.tasks.probing import PROBE_STEPS, random_play
from secondhand.tasks.task import Task
from secondhand.training.beginning import DEFAULT_STEPS, Asked, Beginning
from secondhand.training.tabular import recipes
from secondhand.training.tabular.recipes import Situation, TabularRecipe

FEW_STATES = 100_000
COMPILED_STEPS = 2_000_000


def is_wanted(name: str, task: Task, earlier: Any) -> bool:
    """By default, for few states. One `Discrete` of any size has no parts to generalise over."""
    if name != "default" or earlier:
        wanted = name in recipes.NAMES or (name == "default" and isinstance(earlier, TablePolicy))
        if earlier and wanted != isinstance(earlier, TablePolicy):
            kinds = ("a network", "a table")
            raise InputError(
                f"--init gives {kinds[not wanted]}, and {name} learns {kinds[wanted]}."
            )
        return wanted
    states = features.table_states(task.layout)
    if not (task.choices and states) or task.actor_layout != task.layout:
        return False
    most = min(features.MOST_STATES, features.MOST_WEIGHTS // task.choices.count)
    return states <= (most if task.layout.width == 1 else min(FEW_STATES, most))


def situation_of(task: Task) -> Situation:
    if not task.choices:
        raise InputError(f"Tables and tiles need discrete actions, and {task.name}'s are not.")
    model, states = published(task), features.table_states(task.layout)
    return Situation(
        dimensions=int(np.sum(~features.spans(task)[1])),
        states=states or 0,
        published=model is not None and len(model.starts) > 0,
    )


def start(task: Task, asked: Asked) -> Beginning:
    situation, earlier = situation_of(task), asked.earlier
    assert task.choices
    read, shown = asked.demonstrations(task, asked.changes.get("trust_demo_rewards") is True)
    steps = Steps.of(shown.episodes, task.layout, task.choices) if read else None
    situation = replace(situation, recorded_steps=len(steps or ()), fresh=not earlier)
    if not situation.published or not asked.changes.get("compiled", True):
        # This also shows a fault in the task before there is a folder to clear up.
        episodes = sum(action is None for action, _ in random_play(task))
        situation = replace(situation, episode_steps=PROBE_STEPS / episodes)
    recipe = recipes.for_training(asked.recipe, asked.changes, situation)

    coding = earlier.coding if earlier else features.for_task(task, recipe.tiling)
    if not coding.is_table:
        tiled = coding.tiles > 0
        ends = {"low": coding.low[tiled].tolist(), "high": coding.high[tiled].tolist()}
        recipe = recipe.but(tiles=coding.tiles.max(), tilings=coding.tilings, **ends)
    weights = np.full((coding.size, task.choices.count), recipe.pace.initial_value / coding.tilings)
    interface = Interface(task.layout, task.choices, task.name, task.control_period)
    first = TablePolicy(interface, coding, earlier.weights if earlier else weights)
    if steps:
        first = replace(first, weights=_studied(first, steps, recipe, not earlier, asked.seed))
    usual = max(COMPILED_STEPS, 100 * weights.size) if recipe.pace.compiled else DEFAULT_STEPS
    return Beginning(recipe, asked.steps or usual, first, read)


def _studied(
    policy: TablePolicy, steps: Steps, recipe: TabularRecipe, is_fresh: bool, seed: int
) -> np.ndarray:
    """The weights after going through the demonstrations."""
    from secondhand.tabular.learner import Learner  # numba is slow to import

    coding, method, weights = policy.coding, recipe.method, policy.weights
    active, actions = coding(steps.rows), weights.shape[1]
    if is_fresh:
        counts = steps.counts(active, coding.size, actions)
        weights = weights + steps.wary_weights(counts, method.discount, coding.tilings)
    data = steps.recorded(active, None, steps.behaviour(recipe.name, method))
    longest, rng = int(steps.lengths.max()), generator(seed, Stream.TABULAR, 1)
    learner = Learner(coding, actions, method, recipe.pace, longest=longest, weights=weights)
    for _ in range(recipe.pace.passes):
        learner.follow(data, rng.permutation(data.episodes))
    return learner.weights()
