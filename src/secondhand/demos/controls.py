"""Which action the keys that are held stand for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.spaces import ActionBounds, Choices
from secondhand.tasks.task import Task

# For each action dimension, the key that raises it and the key that lowers it.
KEY_PAIRS = [("right", "left"), ("up", "down"), *zip("qwertyui", "asdfghjk", strict=True)]
RAMP = 0.25  # of the way to a full action per step, so that a tap is a small move
JOYSTICK = {"up": "UP", "down": "DOWN", "left": "LEFT", "right": "RIGHT", "space": "FIRE"}
DIGITS = "0123456789"

Controls = tuple[str, Callable[[set[str]], Any]]
"""A legend, and the action for a set of keys."""


def controls_for(task: Task) -> Controls:
    if task.atari:
        return _joystick(task.atari.action_names)
    if task.choices and task.choices.count <= len(DIGITS):
        return _digits(task.choices)
    space = task.action_space
    if task.choices or space.low.size > len(KEY_PAIRS) or not space.is_bounded():
        raise InputError(
            f"The keyboard drives up to {len(KEY_PAIRS)} bounded action dimensions or "
            f"{len(DIGITS)} choices, and {task.name} has {task.env.action_space}."
        )
    return _levers(task, ActionBounds.linear(space.low, space.high))


def _joystick(names: list[str]) -> Controls:
    def control(held: set[str]) -> int:
        """The game's action that uses most of what is held, and nothing else."""
        pressed = [word for key, word in JOYSTICK.items() if key in held]
        possible = [n for n in names if n == "".join(word for word in pressed if word in n)]
        return names.index(max(possible, key=len)) if possible else 0

    return "arrows move, and space fires", control


def _digits(choices: Choices) -> Controls:
    def control(held: set[str]) -> int:
        return choices.to_task(int(max(held & set(DIGITS[: choices.count]), default=0)))

    return f"0 to {choices.count - 1} choose, and no key is 0", control


def _levers(task: Task, bounds: ActionBounds) -> Controls:
    pairs, level = KEY_PAIRS[: bounds.size], np.zeros(bounds.size)

    def control(held: set[str]) -> np.ndarray:
        wanted = np.array([(up in held) - (down in held) for up, down in pairs])
        level[:] = np.where((wanted * level < 0) | (task.steps == 0), 0, level)
        level[:] = np.where(wanted, (level + RAMP * wanted).clip(-1, 1), 0)
        return bounds.to_task(level)

    return ", ".join(f"{index}: {up}/{down}" for index, (up, down) in enumerate(pairs)), control
