"""From Gymnasium's spaces to ours."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from secondhand.errors import InputError
from secondhand.spaces import Choices, Layout, flat_dict
from secondhand.tasks.spec import names


def layout_of(space: spaces.Space) -> Layout:
    parts = {key: _as_array(part) for key, part in flat_dict(space).items()}
    categories = {key: ranges for key, part in parts.items() if (ranges := _categories(part))}
    layout = Layout.of(parts, isinstance(space, spaces.Dict), categories=categories)
    bounded = (
        key for key in layout.images if np.isfinite(getattr(parts[key], "high", np.inf)).all()
    )
    return replace(
        layout,
        images=layout.images | {key: max(float(parts[key].high.max()), 1) for key in bounded},
    )


def declared_keys(env: Env) -> tuple[str, ...]:
    """Those that the task says an actor may see; none if it does not say."""
    return names(env.get_wrapper_attr("actor_keys") if env.has_wrapper_attr("actor_keys") else None)


def action_range(task: str, space: spaces.Space) -> tuple[spaces.Box, Choices | None]:
    """The box that holds every action, and the choices if they are discrete."""
    if isinstance(space, spaces.Box):
        return space, None
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"{task} needs Box or Discrete actions, not {space}.")
    choices = Choices(int(space.n), int(space.start))
    return spaces.Box(choices.start, choices.start + choices.count - 1, (), np.int64), choices


def _as_array(space: Any) -> Any:
    if isinstance(space, spaces.Tuple) and all(isinstance(one, spaces.Discrete) for one in space):
        parts: Any = space.spaces
        space = spaces.MultiDiscrete([one.n for one in parts], start=[one.start for one in parts])
    if space.shape is None:
        raise InputError(f"Observations must be arrays or dicts of arrays, not {space}.")
    return space


def _categories(space: spaces.Space) -> tuple[tuple[int, int], ...]:
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return ()
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return tuple(zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True))
