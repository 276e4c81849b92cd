"""Cloning demonstrations, and measuring a clone on episodes that it never saw."""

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
from secondhand.policies.policy import Policy
from secondhand.seeds import Stream, generator
from secondhand.spaces import PLAIN_KEY, ActionBounds, Layout
from secondhand.training.recipe import Recipe

HELD_BACK_SHARE = 0.2


class HeldBack(NamedTuple):
    """Errors are root mean squares over steps and dimensions, in the task's units."""

    episodes: int
    action_error: float | None
    baseline_error: float | None
    """Of always taking the mean action."""


def steps_of(episodes: Sequence[Episode], interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """Every observation that was acted on, as rows, and its action."""
    rows = np.empty((sum(map(len, episodes)), interface.layout.width), np.float32)
    start = 0
    for episode in episodes:
        acted_on = {key: array[: len(episode)] for key, array in episode.observations.items()}
        rows[start : start + len(episode)] = interface.layout.flatten(acted_on, (len(episode),))
        start += len(episode)
    shape = (-1, *interface.bounds.shape)
    return rows, np.concatenate([episode.actions.reshape(shape) for episode in episodes])


def fitted(
    policy: Policy, episodes: Sequence[Episode], recipe: Recipe, rng: np.random.Generator
) -> Policy:
    rows, actions = steps_of(episodes, policy.interface)
    actions = policy.interface.bounds.to_unit(actions)
    return cloning.clone(policy, rows, actions, recipe.networks, recipe.start.clone_updates, rng)


def cloned_policy(recipe: Recipe, interface: Interface, demos: Demonstrations, seed: int) -> Policy:
    rng = generator(seed, Stream.CLONING)
    policy = untrained_policy(recipe.networks, interface, rng)
    if recipe.networks.normalise_inputs:
        policy = cloning.fit_inputs(policy, steps_of(demos.episodes, interface)[0])
    return fitted(policy, demos.exemplary, recipe, rng)


def held_back(recipe: Recipe, interface: Interface, demos: Demonstrations, seed: int) -> HeldBack:
    """Clone without some whole episodes, and predict their actions."""
    if len(demos.exemplary) < 2:
        return HeldBack(0, None, None)
    order = generator(seed, Stream.CLONING, 2).permutation(len(demos.exemplary))
    count = max(round(HELD_BACK_SHARE * len(order)), 1)
    unseen, seen = ([demos.exemplary[i] for i in part] for part in (order[:count], order[count:]))
    policy = cloned_policy(recipe, interface, Demonstrations(seen, demos.others), seed)
    rows, actions = steps_of(unseen, interface)
    predicted = np.concatenate(
        [policy.act(part) for part in np.array_split(rows, len(rows) // 10_000 + 1)]
    )
    usual = np.concatenate([episode.actions for episode in seen]).mean(axis=0, dtype=np.float64)
    errors = (actions - guess for guess in (predicted, usual.reshape(interface.bounds.shape)))
    return HeldBack(
        count, *(float(np.sqrt(np.mean(error**2, dtype=np.float64))) for error in errors)
    )


def recorded_interface(episodes: Sequence[Episode], control_period: float | None) -> Interface:
    """With no task to ask, actions are kept within the range that was demonstrated."""
    for problem in uneven_shapes(episodes):
        raise InputError(f"The sources do not match. {problem.message}")
    first = episodes[0]
    if first.actions.ndim == 1 and first.actions.dtype.kind != "f":
        raise InputError("These actions are discrete choices, and cloning needs continuous ones.")
    shapes = {key: first.observations[key].shape[1:] for key in sorted(first.observations)}
    shape = first.actions.shape[1:] or (1,)
    low, high = (bound.astype(np.float32).reshape(shape) for bound in ranges(episodes)["action"])
    layout = Layout(shapes, is_dict=[*shapes] != [PLAIN_KEY])
    return Interface(layout, ActionBounds.linear(low, high), None, control_period)
