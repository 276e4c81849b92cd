"""One environment, with its observations flattened and checked, and its success defined."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from secondhand.errors import InputError, failure, unknown
from secondhand.files.functions import import_function
from secondhand.spaces import PLAIN_KEY, Choices, by_key
from secondhand.tasks.atari import Atari
from secondhand.tasks.layouts import action_range, declared_keys, layout_of
from secondhand.tasks.registry import make
from secondhand.tasks.simulator import Simulator
from secondhand.tasks.spec import Function, TaskSpec
from secondhand.tasks.staging import staged

SUCCESS_KEYS = ("is_success", "success")
ENDLESS_LIMIT = 10_000
"""An episode of a task that declares no time limit is cut off after this many steps."""

_WHOLE, _PLAIN = (int, np.integer), (int, float)


class Step(NamedTuple):
    observation: dict[str, np.ndarray]
    row: np.ndarray
    reward: float
    terminated: bool
    truncated: bool
    success: bool | None
    lost_life: bool = False


class Task:
    def __init__(self, spec: TaskSpec, render: bool = False) -> None:
        self.spec = spec
        self._built = _build(spec, render)
        registered = self._built.spec
        self.env, self.camera, self.randomised = staged(self._built, spec)
        self.name = registered.id if registered else type(self.env.unwrapped).__name__
        self.atari = self.env if isinstance(self.env, Atari) else None
        if self.atari and (spec.success or spec.reward):
            raise InputError("An Atari game is judged by its score: drop --success and --reward.")
        self.time_limit = self.atari.time_limit if self.atari else _time_limit(self.env)
        self.control_period = _control_period(self.env)
        self.layout = layout_of(self.env.observation_space)
        self.actor_layout = self.layout.only(spec.actor_keys or declared_keys(self.env))
        self._states = _single_category(self.env.observation_space)
        self.action_space, self.choices = action_range(self.name, self.env.action_space)
        self.action_shape: Choices | tuple = self.choices or self.action_space.low.shape
        self._reward: Any = _imported(spec.reward) if spec.reward else None
        self._success: Any = spec.success
        if isinstance(spec.success, str) and ":" in spec.success:
            self._success = import_function(spec.success)
        self._observation: dict[str, np.ndarray] = {}
        self.steps = 0
        self._reported_success = self._was_restored = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._built is not self.spec.task:
            self.env.close()
            return
        # An environment that we were lent stays open, and as it was.
        if self._was_restored:
            self.simulator.undo()
        if self.randomised:
            self.randomised.undo()

    @cached_property
    def simulator(self) -> Simulator:
        """Ask only after a reset."""
        return Simulator(self.env)

    def restore(self, state: np.ndarray, goal: np.ndarray | None = None) -> None:
        """Put the simulator in a saved state, from which the next step goes on."""
        self._was_restored = True
        try:
            self.simulator.restore(state)
            if goal is not None:
                self.simulator.set_goal(goal)
        except InputError:
            raise
        except Exception as error:
            raise failure(f"Restoring {self.name}", error) from error

    def use_screen(self, screen: str | None) -> None:
        """Show an Atari game as a policy or a recipe expects it, from the next reset on."""
        if self.atari and screen:
            self.atari.screen = screen

    def reset(self, seed: int | None, options: dict[str, Any] | None = None) -> Step:
        if self._was_restored:
            self.simulator.undo()
            self._was_restored = False
        try:
            observation, _ = self.env.reset(seed=seed, **({"options": options} if options else {}))
        except InputError:
            raise
        except Exception as error:
            raise failure(f"Resetting {self.name}", error) from error
        self.steps, self._reported_success = 0, False
        row = self._observe(observation)
        return Step(self._observation, row, 0.0, False, False, None)

    def step(self, action: Any, new_look: bool = False) -> Step:
        if new_look and self.randomised:
            self.randomised.redraw_look()
        before = self._observation
        try:
            taken = int(action) if self.choices else action
            observation, reward, terminated, truncated, info = self.env.step(taken)
            reward = (
                float(reward) if isinstance(reward, _PLAIN) else np.asarray(reward, float).item()
            )
        except Exception as error:
            raise failure(f"Stepping {self.name}", error) from error
        self.steps += 1
        row = self._observe(observation)
        if self._reward:
            reward = self.custom_reward(before, action, self._observation)
        if not math.isfinite(reward):
            raise InputError(f"{self.name} gave a reward of {reward} at step {self.steps}.")
        truncated = truncated or (not self.time_limit and self.steps >= ENDLESS_LIMIT)
        success = self.success_of(self._observation, info)
        self._reported_success |= success is not None
        if (terminated or truncated) and self._success and not self._reported_success:
            raise unknown(f"success key in {self.name}'s info", self._success, map(str, info))
        ended = bool(terminated), bool(truncated)
        lost_life = bool(self.atari and info["lost_life"])
        return Step(self._observation, row, reward, *ended, success, lost_life)

    def within_bounds(self, action: np.ndarray) -> np.ndarray:
        space = self.action_space
        return action.reshape(space.low.shape).clip(space.low, space.high).astype(space.dtype)

    def random_action(self, rng: np.random.Generator) -> np.ndarray:
        action = rng.normal(size=self.action_space.low.shape)
        if self.choices:
            action = self.choices.to_task(rng.integers(self.choices.count))
        return self.within_bounds(np.asarray(action))

    def plain_physics(self) -> AbstractContextManager[None]:
        """Within this, resets randomise only how the task looks."""
        return self.randomised.plain_physics() if self.randomised else nullcontext()

    def as_observed(self, arrays: Mapping[str, Any]) -> Any:
        """As the task itself gives an observation, whose own keys may have slashes too."""
        return self.layout.as_observed(arrays, getattr(self.env.observation_space, "spaces", ()))

    def custom_reward(self, before: Mapping, action: np.ndarray, after: Mapping) -> float:
        observed = self.as_observed
        try:
            return np.asarray(self._reward(observed(before), action, observed(after)), float).item()
        except Exception as error:
            raise failure("reward(observation, action, next_observation)", error) from error

    @property
    def has_success_function(self) -> bool:
        return callable(self._success)

    def success_of(self, observation: Mapping, info: Mapping[str, Any]) -> bool | None:
        """None if the task does not say."""
        try:
            if self.has_success_function:
                return bool(self._success(self.as_observed(observation), info))
            for key in (self._success,) if self._success else SUCCESS_KEYS:
                if key in info:
                    return bool(info[key])
            return None
        except Exception as error:
            raise failure("success(observation, info)", error) from error

    def _observe(self, observation: Any) -> np.ndarray:
        if isinstance(observation, _WHOLE) and int(observation) in self._states:
            # The general checks would take longer than the step of such a task.
            self._observation = {PLAIN_KEY: np.array(observation)}
            return np.array([observation], np.float32)
        # Copied, because many tasks write every observation into the same array.
        self._observation = {key: array.copy() for key, array in by_key(observation).items()}
        try:
            row = self.layout.flatten(self._observation)
        except (KeyError, TypeError, ValueError):
            shapes = {key: array.shape for key, array in self._observation.items()}
            raise InputError(
                f"{self.name} gave an observation of {shapes}, but declares {self.layout.shapes}."
            ) from None
        if problem := self.layout.non_finite(row) or self.layout.misfit(self._observation):
            raise InputError(f"{self.name} gave {problem} at step {self.steps}.")
        return row


def _build(spec: TaskSpec, render: bool) -> gymnasium.Env:
    if isinstance(spec.task, str):
        return make(spec.task, spec.task_arg | ({"render_mode": "rgb_array"} if render else {}))
    if isinstance(spec.task, gymnasium.Env):
        if spec.task_arg:
            raise InputError("task_arg cannot change an environment that is already built.")
        return spec.task
    env = spec.task(**spec.task_arg) if callable(spec.task) else spec.task
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"A task is a Gymnasium id, environment or factory, not {env!r}.")
    return env


def _imported(function: Function) -> Callable[..., Any]:
    return import_function(function) if isinstance(function, str) else function


def _time_limit(env: Any) -> int | None:
    """The registered limit, or that of a `TimeLimit` that the task put around itself."""
    if env.spec and env.spec.max_episode_steps:
        return env.spec.max_episode_steps
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            return env._max_episode_steps
        env = env.env
    return None


def _single_category(space: gymnasium.Space) -> range:
    """The states, if an observation is one whole number; otherwise none."""
    if isinstance(space, gymnasium.spaces.Discrete):
        return range(space.start, space.start + space.n)
    return range(0)


def _control_period(env: gymnasium.Env) -> float | None:
    period = getattr(env.unwrapped, "dt", None)
    return float(period) if isinstance(period, int | float) else None
