"""Whether demonstrations have a task's shapes, bounds and units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from secondhand.demos.contents import columns
from secondhand.demos.problems import Problem, found
from secondhand.episodes.episode import Episode
from secondhand.seeds import Stream, episode_seed
from secondhand.spaces import Choices, Layout, flat_dict
from secondhand.tasks.task import Task

MAP_HINT = "--demo-map selects, orders and renames keys and columns."
UNITS_HINT = "Are the units, and the order of the columns, the task's?"
UNIT_RATIO = 25  # below degrees to radians, and above anything that chance gives
RESETS = 8


def wrong_shapes(
    episodes: Sequence[Episode], task: Task, layout: Layout | None = None
) -> Iterator[Problem]:
    """Against the task's layout, unless another is given."""
    wanted = {repr(key): math.prod(shape) for key, shape in (layout or task.layout).shapes.items()}
    wanted["action"] = task.action_space.low.size
    for index, episode in enumerate(episodes):
        given = {name: array.shape[1] for name, array in columns(episode).items()}
        if given.keys() != wanted.keys():
            what = (
                f"observes {', '.join(map(repr, episode.observations))}, but {task.name} "
                f"observes {', '.join(map(repr, task.layout.shapes))}. {MAP_HINT}"
            )
            yield found("shape", what, index, fatal=True)
            return
        for name, size in wanted.items():
            if given[name] != size:
                what = f"has {given[name]} dimensions, but {task.name} has {size}. {MAP_HINT}"
                yield found("shape", what, index, key=name, fatal=True)
                return


def shaped(episode: Episode, task: Task) -> Episode:
    """The episode with the task's own shapes, given that the sizes match."""
    shapes = task.layout.shapes.items()
    return replace(
        episode,
        observations={key: episode.observations[key].reshape(-1, *shape) for key, shape in shapes},
        actions=episode.actions.reshape(-1, *task.action_space.low.shape),
    )


def actions_out_of_bounds(episodes: Sequence[Episode], task: Task) -> Iterator[Problem]:
    if task.choices:
        yield from _other_choices(episodes, task.choices)
        return
    excess = _Excess(episodes, "action", task.action_space)
    if excess.steps:
        other_units = excess.far_share > 0.5
        verdict = (
            "These look like other units: convert them." if other_units else "They are clipped."
        )
        kind = "units" if other_units else "bounds"
        yield excess.problem(kind, verdict, fatal=other_units)


def _other_choices(episodes: Sequence[Episode], choices: Choices) -> Iterator[Problem]:
    """The nearest choice is no better than any other, so none is clipped or rounded."""
    offered = choices.to_task(np.arange(choices.count))
    for index, episode in enumerate(episodes):
        if len(wrong := np.flatnonzero(~np.isin(episode.actions, offered))):
            what = f"is {episode.actions[wrong[0]]:g}, which is not among {choices}."
            yield found("bounds", what, index, wrong[0], "action", fatal=True)
            return


def observations_of_other_kinds(episodes: Sequence[Episode], task: Task) -> Iterator[Problem]:
    """Categories that the task does not have, or pixels that are not bytes."""
    for index, episode in enumerate(episodes):
        if misfit := task.layout.misfit(episode.observations):
            yield found("units", f"has {misfit}.", index, fatal=True)
            return


def observations_in_other_units(episodes: Sequence[Episode], task: Task) -> Iterator[Problem]:
    """Outside the declared bounds, or starting at quite another magnitude than the task does."""
    starts = [task.reset(episode_seed(0, Stream.PROBES, index)) for index in range(RESETS)]
    layout, parts = task.layout, flat_dict(task.env.observation_space)
    for key in layout.shapes:
        if key in layout.categories or key in layout.frames or layout.is_bytes:
            continue
        ours = _magnitude([episode.observations[key][0] for episode in episodes])
        theirs = _magnitude([start.observation[key] for start in starts])
        small, large = np.minimum(ours, theirs), np.maximum(ours, theirs)
        apart = np.flatnonzero((small > 0.01) & (large > UNIT_RATIO * small))
        # One or two episodes may start near zero by chance.
        apart = apart[(ours > theirs)[apart] | (len(episodes) >= RESETS)]
        if len(apart):
            what = (
                f"starts at about {ours[apart[0]]:.3g} in size, where the task starts at about "
                f"{theirs[apart[0]]:.3g}. {UNITS_HINT}"
            )
            yield found("units", what, 0, 0, repr(key), apart[0], fatal=True)
        elif isinstance(space := parts[key], spaces.Box):
            excess = _Excess(episodes, repr(key), space)
            if excess.far_share > 0.05 and all(space.contains(s.observation[key]) for s in starts):
                yield excess.problem("units", UNITS_HINT, fatal=excess.far_share > 0.25)


def over_time_limit(episodes: Sequence[Episode], task: Task) -> Iterator[Problem]:
    limit = task.time_limit or math.inf
    if long := [index for index, episode in enumerate(episodes) if len(episode) > limit]:
        what = (
            f"has {len(episodes[long[0]])} steps. {len(long)} of {len(episodes)} episodes outlast "
            f"the task's limit of {limit}; they are kept whole."
        )
        yield found("too_long", what, long[0])


class _Excess:
    """How often and how far one of the episodes' arrays leaves a box."""

    def __init__(self, episodes: Sequence[Episode], name: str, box: spaces.Box) -> None:
        self._name = name
        self._low, self._high = (bound.ravel().astype(np.float64) for bound in (box.low, box.high))
        span = np.nan_to_num(self._high - self._low, posinf=1.0)
        self.steps = self._far = self._total = 0
        self._worst = (0.0, 0, 0, 0, 0.0)
        for index, episode in enumerate(episodes):
            values = columns(episode)[name]
            beyond = np.maximum(self._low - values, values - self._high)
            self._total += len(values)
            if beyond.max() > 1e-6:
                self.steps += int((beyond > 1e-6).any(axis=1).sum())
                self._far += int((beyond > 0.25 * span + 1e-6).any(axis=1).sum())
                step, dimension = divmod(int(beyond.argmax()), beyond.shape[1])
                worst = (beyond.max(), index, step, dimension, values[step, dimension])
                self._worst = max(self._worst, worst)

    @property
    def far_share(self) -> float:
        return self._far / self._total

    def problem(self, kind: str, verdict: str, fatal: bool) -> Problem:
        _, episode, step, dimension, value = self._worst
        what = (
            f"is {value:.3g}, outside the bounds [{self._low[dimension]:g}, "
            f"{self._high[dimension]:g}]. {self.steps} of {self._total} steps leave their bounds, "
            f"none further than this. {verdict}"
        )
        return found(kind, what, episode, step, self._name, dimension, fatal)


def _magnitude(observations: Sequence[np.ndarray]) -> np.ndarray:
    flat = np.array(observations, np.float64).reshape(len(observations), -1)
    return np.sqrt(np.mean(flat**2, axis=0))
