"""Atari games through ale-py's vector environment, which alone skips, pools and shrinks frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from secondhand.errors import require, unknown
from secondhand.settings import Settings, setting

SIDE = 84
# How the emulator draws each kind of screen, and the rows of it that are kept.
SCREENS: dict[str, tuple[dict[str, Any], slice]] = {
    "pooled": ({}, slice(None)),
    "cropped": ({"img_height": 110, "maxpool": False}, slice(18, 18 + SIDE)),
    "colour": ({"img_height": 210, "img_width": 160, "grayscale": False}, slice(None)),
}


@dataclass(frozen=True, kw_only=True)
class Rules(Settings):
    """What `--task-arg` may change. The task's id gives the sticky actions."""

    repeat_action_probability: float = setting(0.25, "That an action sticks for a frame", high=1)
    frameskip: int = setting(4, "Frames for which each action is held", low=1, high=100)
    noop_max: int = setting(30, "The most frames of doing nothing as a game begins")
    max_num_frames_per_episode: int = setting(108_000, "Where a game is cut off", low=1)
    full_action_space: bool = setting(False, "Offer all 18 actions, whether or not they matter")


class Outcomes(NamedTuple):
    """One entry for each console. Rewards are the game's own, unclipped."""

    screens: np.ndarray  # as flat rows
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    lost_life: np.ndarray

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated


class Consoles:
    def __init__(self, game: str, rules: Rules, screen: str, count: int) -> None:
        drawing, self._kept = SCREENS[screen]
        self.count = count
        self.env = require("ale_py.vector_env", "atari").AtariVectorEnv(
            game, count, stack_num=1, reward_clipping=False, **vars(rules), **drawing
        )
        self._lives = np.zeros(count, np.int32)

    def reset(self, which: np.ndarray, seeds: Sequence[int] = ()) -> dict[int, np.ndarray]:
        """The first screen of each. Without `seeds`, a console's own randomness runs on."""
        if not which.any():
            return {}
        screens, info = self.env.reset(
            seed=np.array(seeds)[which] if len(seeds) else None,
            options=None if which.all() else {"reset_mask": which},
        )
        self._lives = info["lives"]
        return {int(index): self._rows(screens)[index] for index in np.flatnonzero(which)}

    def step(self, actions: Sequence[int]) -> Outcomes:
        """A game that has ended must be reset first."""
        screens, rewards, terminated, truncated, info = self.env.step(np.array(actions, np.int32))
        lost_life, self._lives = info["lives"] < self._lives, info["lives"]
        return Outcomes(self._rows(screens), rewards, terminated, truncated, lost_life)

    def _rows(self, screens: np.ndarray) -> np.ndarray:
        return screens[:, 0, self._kept].reshape(self.count, -1)


class Atari(gymnasium.Env):
    """One game, as an ordinary task whose observation is a single grey screen."""

    def __init__(self, registered: Any, arguments: Mapping[str, Any]) -> None:
        given = dict(arguments)
        self.render_mode = given.pop("render_mode", None)
        for name in given.keys() - Rules.__dataclass_fields__:
            raise unknown("task argument for an Atari game", name, Rules.__dataclass_fields__)
        sticky = registered.kwargs["repeat_action_probability"]
        self.game: str = registered.kwargs["game"]
        self.rules = replace(Rules(repeat_action_probability=sticky), **given)
        self.spec = registered
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 60 / self.rules.frameskip}
        self.dt = self.rules.frameskip / 60
        self.time_limit = -(-self.rules.max_num_frames_per_episode // self.rules.frameskip)
        self.screen = "pooled"
        self._consoles: dict[str, Consoles] = {}
        self._picture = np.zeros(0, np.uint8)
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
        self.action_space = spaces.Discrete(len(self.action_names))

    @cached_property
    def action_names(self) -> list[str]:
        return [action.name for action in self._console("pooled").env.ale.get_action_set()]

    def consoles(self, count: int) -> Consoles:
        return Consoles(self.game, self.rules, self.screen, count)

    def protocol(self, epsilon: float) -> str:
        rules, sticky = self.rules, self.rules.repeat_action_probability
        sticks = f"sticky actions {sticky:g}" if sticky else "no sticky actions"
        return (
            f"whole games, unclipped, {sticks}, up to {rules.noop_max} no-ops then fire, "
            f"{rules.frameskip} frames a step, at most {rules.max_num_frames_per_episode:,} "
            f"frames, ε {epsilon:g}"
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        seeds = [int(self.np_random.integers(2**31))]
        if self.render_mode:  # a second console, in step with the first, draws in colour
            self._picture = self._console("colour").reset(np.ones(1, bool), seeds)[0]
        screen = self._console(self.screen).reset(np.ones(1, bool), seeds)[0]
        return screen.reshape(SIDE, SIDE), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self.render_mode:
            self._picture = self._console("colour").step([action]).screens[0]
        outcomes = self._console(self.screen).step([action])
        screen, reward, terminated, truncated, lost_life = (part[0] for part in outcomes)
        info = {"lost_life": lost_life}
        return screen.reshape(SIDE, SIDE), float(reward), bool(terminated), bool(truncated), info

    def render(self) -> Any:
        return self._picture.reshape(210, 160, 3)

    def _console(self, screen: str) -> Consoles:
        if screen not in self._consoles:
            self._consoles[screen] = Consoles(self.game, self.rules, screen, 1)
        return self._consoles[screen]


def is_from_pixels(registered: Any, arguments: Mapping[str, Any]) -> bool:
    """Whether this is an Atari game. One that shows its memory instead is an ordinary task."""
    return registered.entry_point == "ale_py.env:AtariEnv" and arguments.get("obs_type") != "ram"
