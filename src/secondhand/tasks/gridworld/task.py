"""The gridworld as a Gymnasium task."""

import functools
from typing import Any, ClassVar

import gymnasium
import numpy as np

from secondhand.errors import InputError
from secondhand.settings import whole_number
from secondhand.tasks.gridworld import world as rules
from secondhand.tasks.gridworld.world import (
    ACTIONS,
    AGENT,
    CELLS,
    GONE,
    OBJECTS,
    PLACES,
    PLANES,
    SIDE,
    SUBGOAL,
    compiled,
)

STEP_COST, BUMP_COST = 0.01, 0.05
SIGHTS = 3  # obstacles, the subgoal, the favourite
# The floor, walls, each object, the subgoal and the agent.
PALETTE = np.frombuffer(
    bytes.fromhex("ffffff 3c4450 0072b2 009e73 cc79a7 56b4e9 e69f00 d55e00"), np.uint8
).reshape(-1, 3)


class Gridworld(gymnasium.Env):
    """Eat the subgoal, then the `favourite` object. Eating any object ends the episode.

    With no `view` the observation is the whole grid, as planes. With one it is a flat vector: the
    square of that side around the agent, then its last action, whether that hit a wall, and whether
    the subgoal is eaten. A view of 1 is blindness. `shaping` pays that much for each step nearer to
    the present goal, and takes it back for each step away. `boredom` is charged for a step that
    ends on a cell already trodden on the way to that goal, and `forfeit` for eating an object
    without success. Without `last_action`, that action and its bump are left blank.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 4}  # type: ignore[misc]

    def __init__(
        self,
        view: int | None = None,
        favourite: int = 0,
        subgoal: bool = True,
        swap_rate: float = 0.1,
        walls: int = 6,
        steps: int = 51,
        shaping: float = 0.0,
        render_mode: str | None = None,
        boredom: float = 0.0,
        forfeit: float = 0.0,
        last_action: bool = True,
    ) -> None:
        if view not in (None, *range(1, 2 * SIDE - 2, 2)):
            raise InputError(f"view must be an odd number up to {2 * SIDE - 3}, not {view!r}.")
        if favourite not in range(OBJECTS) or walls not in range(9) or not 0 <= swap_rate <= 1:
            raise InputError("favourite must be from 0 to 3, walls 0 to 8, and swap_rate 0 to 1.")
        if view is None and not last_action:
            raise InputError("last_action does nothing without a view: the whole grid lacks it.")
        self.view, self.favourite, self.last_action = view, favourite, last_action
        self.shaping, self.boredom, self.forfeit = shaping, boredom, forfeit
        self.maze = walls, bool(subgoal), swap_rate
        self.steps = whole_number("steps", steps, 1)
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        shape = (SIDE, SIDE, PLANES) if view is None else (sight_width(view),)
        self.observation_space = gymnasium.spaces.Box(0, 1, shape, np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.world = rules.draw_worlds(self.np_random, 1, *self.maze)[0]
        self._time = 0
        self._aim()
        return self._observe(GONE, False), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if action not in range(len(ACTIONS)):
            raise InputError(f"An action is a number from 0 to 4, not {action!r}.")
        action, before = int(action), self.world[AGENT]
        eaten = rules.step(self.world, action)
        bumped = action != ACTIONS.index("stay") and self.world[AGENT] == before
        ended = 0 <= eaten < OBJECTS
        won = bool(eaten == self.favourite and self.world[SUBGOAL] == GONE)
        nearer = max(-1, min(1, self._distances[before] - self._distances[self.world[AGENT]]))
        reward = (won or eaten == OBJECTS) - (BUMP_COST if bumped else STEP_COST)
        reward -= self.boredom * self._trodden[self.world[AGENT]]
        reward -= self.forfeit * (ended and not won)
        self._trodden[self.world[AGENT]] = True
        if eaten == OBJECTS:
            self._aim()
        self._time += 1
        return (
            self._observe(action, bool(bumped)),
            float(reward + self.shaping * nearer),
            ended,
            not ended and self._time >= self.steps,
            {"is_success": won},
        )

    def render(self) -> Any:
        return picture(self.world).repeat(24, axis=0).repeat(24, axis=1)

    def _aim(self) -> None:
        goal = PLACES + self.favourite if self.world[SUBGOAL] == GONE else SUBGOAL
        self._distances = rules.distances_to(self.world[goal], rules.obstacles(self.world))
        self._trodden = np.arange(CELLS) == self.world[AGENT]

    def _observe(self, action: int, bumped: bool) -> np.ndarray:
        if self.view is None:
            return (
                rules.planes(self.world[None])[0].T.reshape(SIDE, SIDE, PLANES).astype(np.float32)
            )
        felt = (action, bumped) if self.last_action else (GONE, False)
        return sight(self.world, self.favourite, self.view, *felt)


def picture(world: np.ndarray) -> np.ndarray:
    marks = rules.planes(world[None])[0] * np.arange(1, PLANES + 1)[:, None]
    return PALETTE[marks.max(axis=0)].reshape(SIDE, SIDE, 3)


@functools.cache
def quarter_turns(view: int) -> tuple[np.ndarray, np.ndarray]:
    """For each turn of the maze: the order of a sight's entries, and what each action becomes."""
    becomes = np.array([[0, 1, 2, 3, 4], [2, 3, 1, 0, 4], [1, 0, 3, 2, 4], [3, 2, 0, 1, 4]])
    entries = np.tile(np.arange(sight_width(view)), (4, 1))
    for turns, own in enumerate(entries):
        square, actions, _ = np.split(own, [SIGHTS * view * view, -2])
        square[:] = np.rot90(square.reshape(view, view, SIGHTS), turns).flatten()
        actions[becomes[turns]] = actions.copy()
    return entries, becomes


@compiled
def sight_width(view: int) -> int:
    return SIGHTS * view * view + len(ACTIONS) + 2


@compiled
def sight(world: np.ndarray, favourite: int, view: int, action: int, bumped: bool) -> np.ndarray:
    """Objects other than the favourite look like walls, so one policy serves every favourite."""
    seen, blocked = np.zeros(sight_width(view), np.float32), rules.obstacles(world)
    for place in range(view * view):
        row = world[AGENT] // SIDE + place // view - view // 2
        column = world[AGENT] % SIDE + place % view - view // 2
        cell = row * SIDE + column if 0 <= column < SIDE else -SIDE
        is_inside = 0 <= cell < CELLS
        is_favourite = is_inside and cell == world[PLACES + favourite]
        seen[SIGHTS * place] = not is_inside or (blocked[cell] and not is_favourite)
        seen[SIGHTS * place + 1] = is_inside and cell == world[SUBGOAL]
        seen[SIGHTS * place + 2] = is_favourite
    if action != GONE:
        seen[SIGHTS * view * view + action] = 1
    seen[-2], seen[-1] = bumped, world[SUBGOAL] == GONE
    return seen
