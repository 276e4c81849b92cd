"""Populations of scripted agents, and playing their episodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from secondhand.tasks.gridworld import minds
from secondhand.tasks.gridworld.world import (
    ACTIONS,
    AGENT,
    CELLS,
    GONE,
    OBJECTS,
    SUBGOAL,
    WIDTH,
    compiled,
    step,
)

RANDOM, PLANNER, BLIND, STATELESS, STATEFUL = range(5)
MOVE_COST, GREEDY_MOVE_COST = 0.01, 0.5

# `tastes` is a random agent's policy, or a planner's reward for each object.
# `network` is for agents that are not scripted: which trained policy to follow.
AGENTS = np.dtype(
    [
        ("kind", np.int64),
        ("favourite", np.int64),
        ("view", np.int64),
        ("left_handed", np.int64),
        ("network", np.int64),
        ("move_cost", np.float64),
        ("tastes", np.float64, len(ACTIONS)),
    ]
)


class Plays(NamedTuple):
    """Episodes end to end. The first four have a row for each step, the rest for each episode."""

    worlds: np.ndarray
    actions: np.ndarray
    policies: np.ndarray
    memories: np.ndarray
    lengths: np.ndarray
    endings: np.ndarray
    """The world after the last step."""


def random_agents(random: np.random.Generator, count: int, alphas: Sequence[float]) -> np.ndarray:
    """Each has a policy from the Dirichlet distribution with one of `alphas`."""
    agents = np.zeros(count, AGENTS)
    for place, alpha in enumerate(alphas):
        species = agents["tastes"][place :: len(alphas)]
        species[:] = random.dirichlet([alpha] * len(ACTIONS), len(species))
    return agents


def planners(random: np.random.Generator, count: int, greedy_share: float = 0.0) -> np.ndarray:
    agents = np.zeros(count, AGENTS)
    agents["kind"] = PLANNER
    agents["tastes"][:, :OBJECTS] = random.dirichlet([0.01] * OBJECTS, count)
    agents["favourite"] = agents["tastes"].argmax(axis=1)
    agents["move_cost"] = np.where(random.random(count) < greedy_share, GREEDY_MOVE_COST, MOVE_COST)
    return agents


def explorers(count: int, kinds: Sequence[int], views: Sequence[int]) -> np.ndarray:
    """Agents with a partial view, who want the subgoal first: every combination in turn."""
    agents, sizes = np.zeros(count, AGENTS), (2, OBJECTS, len(views), len(kinds))
    hand, favourite, view, kind = np.unravel_index(np.arange(count) % np.prod(sizes), sizes)
    agents["left_handed"], agents["favourite"] = hand, favourite
    agents["view"], agents["kind"] = np.take(views, view), np.take(kinds, kind)
    return agents


def play(
    agents: np.ndarray, worlds: np.ndarray, dice: np.ndarray, led: Sequence[int] = ()
) -> Plays:
    """One episode of each agent in its world, after being `led` through some first actions.

    `dice` is episodes × most steps, uniform from 0 to 1. The same dice give the same history, so
    two worlds that differ only in their swap can be compared exactly.
    """
    rows, endings = dice.size, worlds.copy()
    plays = Plays(
        np.empty((rows, WIDTH), np.int8),
        np.empty(rows, np.int32),
        np.empty((rows, len(ACTIONS))),
        np.empty((rows, CELLS), np.int8),
        np.zeros(len(worlds), np.int64),
        endings,
    )
    _play(agents, dice, np.array(led, np.int64), *plays)
    return Plays._make([*(part[: plays.lengths.sum()] for part in plays[:4]), *plays[4:]])


@compiled
def _play(
    agents: np.ndarray,
    dice: np.ndarray,
    led: np.ndarray,
    worlds: np.ndarray,
    actions: np.ndarray,
    policies: np.ndarray,
    memories: np.ndarray,
    lengths: np.ndarray,
    endings: np.ndarray,
) -> None:
    row, memory = 0, np.empty(CELLS, np.int8)
    for episode in range(len(endings)):
        agent, world = agents[episode], endings[episode]
        action, bumped = GONE, False
        minds.forget(memory)
        for time in range(dice.shape[1]):
            policy = _policy(agent, world, memory, action, bumped)
            action, left = 0, dice[episode, time] - policy[0]
            while left >= 0 and action < minds.STAY:
                action += 1
                left -= policy[action]
            action = led[time] if time < len(led) else action
            actions[row] = action
            _copy(world, worlds[row])
            _copy(memory, memories[row])
            _copy(policy, policies[row])
            row += 1
            lengths[episode] += 1
            here = world[AGENT]
            if 0 <= step(world, action) < OBJECTS:
                break
            bumped = world[AGENT] == here


@compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(source)):  # numba takes seconds to compile a slice assignment
        target[place] = source[place]


@compiled
def _policy(
    agent: np.void, world: np.ndarray, memory: np.ndarray, last_action: int, bumped: bool
) -> np.ndarray:
    if agent["kind"] == RANDOM:
        return agent["tastes"].copy()
    if agent["kind"] == PLANNER:
        return minds.planner(world, agent["tastes"], agent["move_cost"])
    if agent["kind"] == BLIND:
        return minds.blind(last_action, bumped)
    if agent["kind"] == STATELESS:
        return minds.stateless(world, agent["favourite"], agent["view"], agent["left_handed"] > 0)
    minds.look(world, agent["view"], memory)
    wanted = agent["favourite"] if world[SUBGOAL] == GONE else OBJECTS
    return minds.stateful(memory, world[AGENT], wanted)
