"""A task as the user gave it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import gymnasium
import numpy as np

from secondhand.errors import InputError, unknown
from secondhand.settings import assignments, number, whole_number

TaskSource = str | gymnasium.Env | Callable[..., gymnasium.Env]
Function = str | Callable[..., Any]
Names = str | Iterable[str] | None
"""A list of names, or one string with commas between them."""

LOOKS = ("texture", "lighting", "camera", "depth")
ASPECTS = (*LOOKS, "size", "physics", "delay")
PIXELS = 32, 512


@dataclass(frozen=True)
class TaskSpec:
    """Names can be stored with a run; Python objects cannot."""

    task: TaskSource
    task_arg: dict[str, Any] = field(default_factory=dict)
    success: Function | None = None
    """A key of `info`, or a function of (observation, info)."""
    success_at: Literal["last", "any"] = "last"
    reward: Function | None = None
    """A function of (observation, action, next observation)."""
    camera: str | None = None
    depth: float | None = None
    """The metres that a depth channel reaches."""
    pixels: int | None = None
    randomise: tuple[str, ...] = ()
    """Some of `ASPECTS`, or "all" of those that can vary."""
    unseen: bool = False
    """Whether those vary beyond the range used in training."""
    actor_keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.success_at not in ("last", "any"):
            raise unknown("success_at", self.success_at, ("last", "any"))
        aspects = [name.lower() for name in names(self.randomise)]
        for name in set(aspects) - {*ASPECTS, "all", "none"}:
            raise unknown("thing to randomise", name, [*ASPECTS, "all", "none"])
        if "none" in aspects and (len(aspects) > 1 or self.unseen):
            raise InputError("--randomise none goes with no other name, nor with --unseen.")
        aspects = [name for name in aspects if name != "none"] or ["all"] * self.unseen
        cleaned: dict[str, Any] = {
            "task_arg": assignments(self.task_arg),
            "randomise": tuple(aspects),
            "actor_keys": names(self.actor_keys),
        }
        if self.depth is not None:
            cleaned["depth"] = number("depth", self.depth, 0.01)
        if self.pixels is not None:
            cleaned["pixels"] = whole_number("pixels", self.pixels, *PIXELS)
        vars(self).update(cleaned)

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> "TaskSpec":
        """From a command's arguments, which bear these names."""
        return cls(**spec_parts(arguments))

    def solved(self, flags: Any) -> bool:
        """Whether an episode with these per-step success flags counts as a success."""
        return bool(np.any(flags) if self.success_at == "any" else flags[-1])


def spec_parts(arguments: dict[str, Any]) -> dict[str, Any]:
    return {one.name: arguments[one.name] for one in fields(TaskSpec) if one.name in arguments}


def optional_spec(arguments: dict[str, Any]) -> TaskSpec | None:
    """For commands that work without a task too."""
    if arguments["task"] is not None:
        return TaskSpec.among(arguments)
    given, bare = vars(TaskSpec.among(arguments)), vars(TaskSpec(""))
    for name in given:
        if given[name] != bare[name] and name not in ("task", "actor_keys"):
            raise InputError(f"--{name.replace('_', '-')} needs --task.")
    return None


def names(given: Names) -> tuple[str, ...]:
    joined = given if isinstance(given, str) else ",".join(map(str, given or ()))
    return tuple(dict.fromkeys(filter(None, map(str.strip, joined.split(",")))))
