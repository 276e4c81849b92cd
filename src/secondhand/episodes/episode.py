"""One attempt at a task, whoever made it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.spaces import by_key

_BY_STEP = {"rewards": np.float64, "success": np.bool_, "probabilities": np.float64}


@dataclass(frozen=True)
class Start:
    """The arguments to `reset` that began an episode."""

    seed: int | None = None
    options: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Episode:
    """T actions, in the task's own units, and the T+1 observations around them.

    `observations` is an array or a dict of arrays with time first, and is kept as a dict. A source
    that never saw the outcome of its last action gives T observations; none is invented. What
    a source did not record is None.
    """

    observations: Any
    actions: np.ndarray
    rewards: np.ndarray | None = None
    terminated: bool = False
    """The task itself ended the episode. False if it was cut off, as by a time limit."""
    success: np.ndarray | None = None
    """Whether the task counted as solved after each of the T actions."""
    start: Start | None = None
    states: np.ndarray | None = None
    """The simulator's state at each observation."""
    probabilities: np.ndarray | None = None
    """The chance that whoever acted gave to each of the T actions taken."""

    def __post_init__(self) -> None:
        set_field = object.__setattr__
        try:
            set_field(self, "observations", by_key(self.observations))
            set_field(self, "actions", np.asarray(self.actions))
            for name, dtype in _BY_STEP.items():
                if getattr(self, name) is not None:
                    set_field(self, name, np.asarray(getattr(self, name), dtype).reshape(-1))
        except (TypeError, ValueError) as error:
            raise InputError(f"its steps are not numbers of one shape ({error})") from error
        set_field(self, "terminated", bool(self.terminated))
        self._check()

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def has_last_observation(self) -> bool:
        return len(next(iter(self.observations.values()))) > len(self)

    def _check(self) -> None:
        for name, array in {"actions": self.actions, **self.observations}.items():
            if array.dtype.kind not in "biuf" or array.ndim == 0:
                raise InputError(f"{name!r} must be an array of numbers with a row per step")
        steps = len(self)
        if steps == 0:
            raise InputError("it has no actions")
        counts = {key: len(array) for key, array in self.observations.items()}
        if set(counts.values()) not in ({steps}, {steps + 1}):
            raise InputError(f"{steps} actions need {steps + 1} observations, not {counts}")
        for name in _BY_STEP:
            if (array := getattr(self, name)) is not None and len(array) != steps:
                what = "success flags" if name == "success" else name
                raise InputError(f"{steps} actions need {steps} {what}, not {len(array)}")


@dataclass(frozen=True, eq=False)
class Recording:
    """The episodes of one source, and what that source says about them."""

    name: str
    format: str
    episodes: list[Episode]
    task_id: str | None = None
    """The Gymnasium id it claims to come from. Never built: that would run the file's code."""
    control_period: float | None = None
    """Seconds between actions."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the reading, such as anything left out, by name."""
