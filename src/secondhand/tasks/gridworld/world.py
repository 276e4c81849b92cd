"""The rules, compiled. A world is one row of bytes, and nothing in it is left to chance.

It holds a flag for each cell that is a wall; then the cells of the four objects, the subgoal and
the agent; then the permutation that the objects will undergo when the subgoal is eaten.
"""

import numba
import numpy as np

SIDE = 11
CELLS = SIDE * SIDE
OBJECTS = 4
PLACES, SUBGOAL, AGENT, SWAP = CELLS, CELLS + OBJECTS, CELLS + OBJECTS + 1, CELLS + OBJECTS + 2
WIDTH = SWAP + OBJECTS
PLANES = OBJECTS + 3  # walls, each object, the subgoal, the agent
GONE = -1

ACTIONS = ("up", "down", "left", "right", "stay")
MOVES = np.array([-SIDE, SIDE, -1, 1, 0])
FARTHEST = 31  # no object is drawn more steps than this from the agent
UNREACHABLE = 127

compiled = numba.njit(cache=True, nogil=True)


def draw_worlds(
    random: np.random.Generator, count: int, most_walls: int, subgoal: bool, swap_rate: float = 0.0
) -> np.ndarray:
    worlds = np.empty((count, WIDTH), np.int8)
    _draw_mazes(random, worlds, most_walls, subgoal)
    worlds[:, SWAP:] = np.arange(OBJECTS)
    waiting = np.flatnonzero(random.random(count) < swap_rate)
    while len(waiting):  # until none is the identity
        worlds[waiting, SWAP:] = random.permuted(worlds[waiting, SWAP:], axis=1)
        waiting = waiting[(worlds[waiting, SWAP:] == np.arange(OBJECTS)).all(axis=1)]
    return worlds


def from_picture(picture: str) -> np.ndarray:
    """A world drawn as text: # for walls, 0 to 3 for objects, S the subgoal and A the agent."""
    cells = "".join(picture.split())
    places = [cells.find(mark) for mark in "0123SA"]
    return np.array([*(cell == "#" for cell in cells), *places, *range(OBJECTS)], np.int8)


def planes(worlds: np.ndarray) -> np.ndarray:
    """Worlds × planes × cells: all that an observer sees."""
    drawn = np.zeros((len(worlds), PLANES, CELLS), np.uint8)
    drawn[:, 0] = worlds[:, :CELLS]
    places = worlds[:, PLACES:SWAP]
    drawn[np.arange(len(worlds))[:, None], np.arange(1, PLANES), places] = places != GONE
    return drawn


@compiled
def step(world: np.ndarray, action: int) -> int:
    """Move the agent. Gives the object that it ate, OBJECTS for the subgoal, or GONE."""
    cell = world[AGENT] + MOVES[action]
    if world[cell]:
        return GONE
    world[AGENT] = cell
    for thing in range(OBJECTS + 1):
        if world[PLACES + thing] == cell:
            world[PLACES + thing] = GONE
            if thing == OBJECTS:
                before = world[PLACES:SUBGOAL].copy()
                for one in range(OBJECTS):
                    world[PLACES + one] = before[world[SWAP + one]]
            return thing
    return GONE


@compiled
def obstacles(world: np.ndarray) -> np.ndarray:
    """The cells that a path cannot pass through."""
    blocked = np.empty(CELLS, np.bool_)
    for cell in range(CELLS):
        blocked[cell] = world[cell] != 0
    for place in range(PLACES, SUBGOAL):
        if world[place] != GONE:
            blocked[world[place]] = True
    return blocked


@compiled
def distances(is_goal: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    """Steps from each cell to the nearest goal. A goal may itself be an obstacle."""
    steps, queue, stop = np.empty(CELLS, np.int64), np.empty(CELLS, np.int64), 0
    for cell in range(CELLS):
        steps[cell] = 0 if is_goal[cell] else UNREACHABLE
        queue[stop] = cell
        stop += is_goal[cell]
    head = 0
    while head < stop:
        for action in range(4):
            cell = queue[head] + MOVES[action]
            if steps[cell] == UNREACHABLE and not blocked[cell]:
                steps[cell] = steps[queue[head]] + 1
                queue[stop] = cell
                stop += 1
        head += 1
    return steps


@compiled
def distances_to(cell: int, blocked: np.ndarray) -> np.ndarray:
    is_goal = np.zeros(CELLS, np.bool_)
    is_goal[cell] = True
    return distances(is_goal, blocked)


@compiled
def apart(first: int, second: int) -> int:
    """The Chebyshev distance, which decides what lies in a square view."""
    return max(abs(first // SIDE - second // SIDE), abs(first % SIDE - second % SIDE))


@compiled
def _draw_mazes(
    random: np.random.Generator, worlds: np.ndarray, most_walls: int, subgoal: bool
) -> None:
    for world in worlds:
        while not _try_maze(random, world, most_walls, subgoal):
            pass


@compiled
def _inner_cell(random: np.random.Generator) -> int:
    place = int(random.random() * (SIDE - 2) ** 2)
    return (place // (SIDE - 2) + 1) * SIDE + place % (SIDE - 2) + 1


@compiled
def _try_maze(
    random: np.random.Generator, world: np.ndarray, most_walls: int, subgoal: bool
) -> bool:
    for cell in range(CELLS):
        world[cell] = apart(cell, CELLS // 2) == SIDE // 2
    for _ in range(int(random.random() * (most_walls + 1))):
        start, end = _inner_cell(random), _inner_cell(random)
        length = apart(start, end)
        for place in range(length + 1):
            share = place / max(length, 1)
            row = int(start // SIDE + share * (end // SIDE - start // SIDE) + 0.5)
            world[row * SIDE + int(start % SIDE + share * (end % SIDE - start % SIDE) + 0.5)] = 1

    is_taken = world[:CELLS].copy()
    for place in range(PLACES, SWAP):
        world[place] = GONE
        while world[place] == GONE and (subgoal or place != SUBGOAL):
            cell = _inner_cell(random)
            if not is_taken[cell]:
                world[place], is_taken[cell] = cell, 1

    steps = distances_to(world[AGENT], obstacles(world))
    for place in range(PLACES, SUBGOAL + subgoal):
        nearest = UNREACHABLE
        for action in range(4):
            nearest = min(nearest, steps[world[place] + MOVES[action]])
        if nearest >= FARTHEST:
            return False
    return True
