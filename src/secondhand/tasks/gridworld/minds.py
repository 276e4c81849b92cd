"""Scripted agents, compiled. Each gives its exact policy, so predictions have a ground truth."""

import numpy as np

from secondhand.tasks.gridworld.world import (
    AGENT,
    CELLS,
    GONE,
    MOVES,
    OBJECTS,
    PLACES,
    SIDE,
    SUBGOAL,
    UNREACHABLE,
    apart,
    compiled,
    distances,
    distances_to,
    obstacles,
)

# What a memory holds for each cell, besides the number of an object or of the subgoal.
UNKNOWN, EMPTY, WALL = -1, -2, -3
STAY = 4
_LEFT_OF = np.array([2, 3, 1, 0])
_TIE = 1e-9


@compiled
def _evenly(scores: np.ndarray) -> np.ndarray:
    """Equal chances for the moves with the best score; stay if none is above -UNREACHABLE."""
    best, count = -float(UNREACHABLE), 0
    for action in range(4):
        best = max(best, scores[action])
    policy = np.zeros(5)
    for action in range(4):
        policy[action] = best > -UNREACHABLE and scores[action] > best - _TIE
        count += policy[action] > 0
    policy[STAY] = count == 0
    for action in range(4):
        policy[action] /= max(count, 1)
    return policy


@compiled
def _downhill(steps: np.ndarray, cell: int) -> np.ndarray:
    scores = np.empty(4)
    for action in range(4):
        scores[action] = -steps[cell + MOVES[action]]
    return _evenly(scores)


@compiled
def planner(world: np.ndarray, rewards: np.ndarray, move_cost: float) -> np.ndarray:
    """Sees everything. With no discount, value iteration comes down to shortest paths."""
    blocked, scores = obstacles(world), np.full(4, -float(UNREACHABLE))
    for one in range(OBJECTS):
        steps = distances_to(world[PLACES + one], blocked)
        for action in range(4):
            left = steps[world[AGENT] + MOVES[action]]
            if left < UNREACHABLE:
                scores[action] = max(scores[action], rewards[one] - move_cost * left)
    return _evenly(scores)


@compiled
def blind(last_action: int, bumped: bool) -> np.ndarray:
    """Straight on until a bump, and then any other way."""
    scores = np.zeros(4)
    if last_action != GONE:
        scores[last_action] = -1 if bumped else 1
    return _evenly(scores)


@compiled
def stateless(world: np.ndarray, favourite: int, view: int, left_handed: bool) -> np.ndarray:
    """To the subgoal or the favourite while in view, or else along a wall on one hand."""
    here, blocked = world[AGENT], obstacles(world)
    for cell in range(CELLS):
        blocked[cell] |= apart(cell, here) > view // 2
    for goal in (world[SUBGOAL], world[PLACES + favourite]):
        if goal != GONE and apart(goal, here) <= view // 2:
            steps = distances_to(goal, blocked)
            if steps[here] < UNREACHABLE:
                return _downhill(steps, here)
    scores = np.empty(4)
    for action in range(4):
        ahead, side = MOVES[action], MOVES[_LEFT_OF[action]] * (1 if left_handed else -1)
        rounds_corner = blocked[here + side - ahead] and not blocked[here - ahead]
        follows = blocked[here + side] or rounds_corner
        scores[action] = -UNREACHABLE if blocked[here + ahead] else 2 * follows + (action == 0)
    return _evenly(scores)


@compiled
def forget(memory: np.ndarray) -> None:
    """At the start of an episode, only the outer ring is known."""
    for cell in range(CELLS):
        memory[cell] = WALL if apart(cell, CELLS // 2) == SIDE // 2 else UNKNOWN


@compiled
def look(world: np.ndarray, view: int, memory: np.ndarray) -> None:
    """Remember the cells in view. One object out of place casts doubt on all the others."""
    here, is_surprised = world[AGENT], False
    for cell in range(CELLS):
        if 0 <= memory[cell] < OBJECTS and world[PLACES + memory[cell]] != cell:
            truly = world[PLACES + memory[cell]]
            is_surprised |= min(apart(cell, here), apart(truly, here)) <= view // 2
    for cell in range(CELLS):
        if apart(cell, here) <= view // 2:
            memory[cell] = WALL if world[cell] else EMPTY
        elif is_surprised and 0 <= memory[cell] < OBJECTS:
            memory[cell] = UNKNOWN
    for thing in range(OBJECTS + 1):
        place = world[PLACES + thing]
        if place != GONE and apart(place, here) <= view // 2:
            memory[place] = thing


@compiled
def stateful(memory: np.ndarray, here: int, wanted: int) -> np.ndarray:
    """A shortest remembered path to what it wants, or else to the nearest unknown cell."""
    blocked, is_goal = np.empty(CELLS, np.bool_), np.empty(CELLS, np.bool_)
    for content in (wanted, UNKNOWN):
        for cell in range(CELLS):
            blocked[cell] = memory[cell] == WALL or 0 <= memory[cell] < OBJECTS
            is_goal[cell] = memory[cell] == content
        steps = distances(is_goal, blocked)
        if steps[here] < UNREACHABLE:
            break
    return _downhill(steps, here)


def beliefs(memories: np.ndarray, worlds: np.ndarray) -> np.ndarray:
    """Rows × (objects, then subgoal) × (cells, then absent): where each is thought to be."""
    is_there = memories[:, None] == np.arange(OBJECTS + 1, dtype=np.int8)[:, None]
    is_there |= (memories == UNKNOWN)[:, None] & ~is_there.any(axis=-1, keepdims=True)
    is_absent = (worlds[:, PLACES:AGENT] == GONE)[..., None]
    believed = np.concatenate([is_there & ~is_absent, is_absent], axis=-1, dtype=np.float32)
    return believed / believed.sum(axis=-1, keepdims=True)
