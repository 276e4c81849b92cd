"""Cloning demonstrations, and measuring a clone on episodes that it never saw."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from secondhand.agents import cloning
from secondhand.agents.learner import untrained_policy
from secondhand.demos.contents import ranges, uneven_shapes
from secondhand.demos.gather import Demonstrations
from secondhand.episodes.episode import Episode
from secondhand.errors import InputError
from secondhand.policies.interface import Interface
from secondhand.policies.memory import window_steps
from secondhand.policies.policy import Policy
from secondhand.seeds import Stream, generator
from secondhand.spaces import PLAIN_KEY, ActionBounds, Choices, Layout
from secondhand.training.recipe import Recipe

logger = logging.getLogger(__name__)

HELD_BACK_SHARE = 0.2
MOST_CHOICES = 10_000


class HeldBack(NamedTuple):
    """Errors are root mean squares in the task's units, or the share of choices that differ."""

    episodes: int
    action_error: float | None
    baseline_error: float | None
    """Of always taking the mean action, or the commonest choice."""


def steps_of(episodes: Sequence[Episode], interface: Interface) -> cloning.Examples:
    """Every observation that was acted on, and its action."""
    layout, start, windows = interface.layout, 0, []
    observations = {
        key: np.concatenate([episode.observations[key][: len(episode)] for episode in episodes])
        for key in layout.shapes
    }
    for episode in episodes:
        windows.append(start + window_steps(len(episode), interface.history))
        start += len(episode)
    shape = (-1, *interface.bounds.shape)
    actions = np.concatenate([episode.actions.reshape(shape) for episode in episodes])
    return cloning.Examples(layout, observations, np.concatenate(windows), actions)


def fitted(
    policy: Policy, episodes: Sequence[Episode], recipe: Recipe, rng: np.random.Generator
) -> Policy:
    examples = steps_of(episodes, policy.interface)
    return cloning.clone(policy, examples, recipe.networks, recipe.start.clone_updates, rng)


def cloned_policy(recipe: Recipe, interface: Interface, demos: Demonstrations, seed: int) -> Policy:
    logger.info("Cloning %s episodes.", f"{len(demos.exemplary):,}")
    rng = generator(seed, Stream.CLONING)
    policy = untrained_policy(recipe.networks, interface, rng)
    if recipe.networks.normalise_inputs:
        policy = cloning.fit_inputs(policy, steps_of(demos.episodes, interface))
    return fitted(policy, demos.exemplary, recipe, rng)


def held_back(recipe: Recipe, interface: Interface, demos: Demonstrations, seed: int) -> HeldBack:
    """Clone without some whole episodes, and predict their actions."""
    if len(demos.exemplary) < 2:
        return HeldBack(0, None, None)
    order = generator(seed, Stream.CLONING, 2).permutation(len(demos.exemplary))
    count = max(round(HELD_BACK_SHARE * len(order)), 1)
    unseen, seen = ([demos.exemplary[i] for i in part] for part in (order[:count], order[count:]))
    policy = cloned_policy(recipe, interface, Demonstrations(seen, demos.others), seed)
    examples = steps_of(unseen, interface)
    actions, shown = examples.actions, np.concatenate([episode.actions for episode in seen])
    parts = np.array_split(np.arange(len(actions)), len(actions) // 1000 + 1)
    predicted = np.concatenate([policy.act(examples.seen(part)) for part in parts])
    if isinstance(interface.bounds, Choices):
        commonest = interface.bounds.to_task(np.bincount(interface.bounds.to_unit(shown)).argmax())
        return HeldBack(count, *(float(np.mean(actions != one)) for one in (predicted, commonest)))
    usual = shown.mean(axis=0, dtype=np.float64)
    errors = (actions - guess for guess in (predicted, usual.reshape(interface.bounds.shape)))
    return HeldBack(
        count, *(float(np.sqrt(np.mean(error**2, dtype=np.float64))) for error in errors)
    )


def recorded_interface(
    episodes: Sequence[Episode], control_period: float | None, keys: Sequence[str]
) -> Interface:
    """With no task to ask, actions are kept within the range that was demonstrated."""
    for problem in uneven_shapes(episodes):
        raise InputError(f"The sources do not match. {problem.message}")
    first = episodes[0]
    example = {key: array[0] for key, array in first.observations.items()}
    layout = Layout.of(example, is_dict=[*example] != [PLAIN_KEY]).only(keys)
    low, high = ranges(episodes)["action"]
    if first.actions.ndim == 1 and first.actions.dtype.kind != "f":
        if high - low >= MOST_CHOICES:
            raise InputError(
                f"Whole-number actions are taken for choices, and these span more than "
                f"{MOST_CHOICES:,}. Give them as decimals, or name the task with --task."
            )
        return Interface(
            layout, Choices(int(high[0] - low[0]) + 1, int(low[0])), None, control_period
        )
    shape = first.actions.shape[1:] or (1,)
    low, high = (bound.astype(np.float32).reshape(shape) for bound in (low, high))
    return Interface(layout, ActionBounds.linear(low, high), None, control_period)
