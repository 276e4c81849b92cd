"""Every check on a recording, in order. `demos check` reports the outcome; training acts on it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from secondhand.demos import contents, fitting, replaying, rewards
from secondhand.demos.pictures import pictured
from secondhand.demos.problems import Problem, found
from secondhand.demos.rollout import as_episode, replay
from secondhand.episodes.episode import Episode, Recording, Start
from secondhand.errors import InputError
from secondhand.tasks.goals import GoalError, Goals, find_goals
from secondhand.tasks.task import SUCCESS_KEYS, Task


@dataclass(frozen=True)
class Examination:
    episodes: list[Episode]
    """Put right, as far as that can be done."""
    problems: list[Problem]
    reward_source: str | None = None


def examine(
    recording: Recording,
    task: Task | None,
    *,
    for_training: bool = False,
    need_rewards: bool = True,
    trust_rewards: bool = False,
) -> Examination:
    """Stops at the first kind of problem that makes later checks meaningless."""
    if task and task.camera:
        try:
            recording = replace(recording, episodes=pictured(recording.episodes, task))
        except InputError as error:
            message = f"The camera's pictures cannot be drawn. {error}"
            return Examination(recording.episodes, [Problem("pictures", message, fatal=True)])
    with task.plain_physics() if task else nullcontext():
        return _examine(recording, task, for_training, need_rewards, trust_rewards)


def _examine(
    recording: Recording,
    task: Task | None,
    for_training: bool,
    need_rewards: bool,
    trust_rewards: bool,
) -> Examination:
    episodes = recording.episodes
    misshapen = fitting.wrong_shapes(episodes, task) if task else contents.uneven_shapes(episodes)
    if problems := [*misshapen] or [*contents.non_finite(episodes)]:
        return Examination(episodes, problems)
    problems += [*contents.constant_dimensions(episodes), *contents.moving_goals(episodes)]
    episodes, mended = _without_false_endings(episodes, task)
    problems += mended
    if task is None:
        return Examination(episodes, problems)

    episodes = [fitting.shaped(episode, task) for episode in episodes]
    problems += fitting.actions_out_of_bounds(episodes, task)
    problems += fitting.observations_of_other_kinds(episodes, task)
    problems += fitting.observations_in_other_units(episodes, task)
    problems += fitting.over_time_limit(episodes, task)
    if task.spec.success:  # the recorded flags answer another question
        episodes = [_judged(episode, task) for episode in episodes]
    if any(problem.fatal for problem in problems):
        return Examination(episodes, problems)
    if for_training and not need_rewards:
        return Examination(episodes, problems)

    if not (whole := [e for e in episodes if len(e) > 1 or e.has_last_observation]):
        message = "No demonstration has a whole step, with the observation after it."
        return Examination(episodes, [*problems, Problem("rewards", message, fatal=True)])
    episodes = whole
    goals = None if task.spec.reward or trust_rewards else _usable_goals(task)
    computed = task.spec.reward or goals or trust_rewards
    sample = None if computed and for_training else rewards.replay_sample(episodes, task)
    problems += rewards.drift(episodes, sample or [])
    if task.spec.reward and not trust_rewards:
        rewarded = rewards.by_user_function(episodes, task)
        problems += contents.non_finite(rewarded.episodes)
    elif goals:
        rewarded = rewards.by_goal_function(episodes, goals)
    elif sample and not trust_rewards:
        recording = replace(recording, episodes=episodes)
        rewarded = rewards.by_replay(recording, task, sample, whole=for_training)
    else:
        rewarded = rewards.as_recorded(episodes, task, trust_rewards)
    return Examination(rewarded.episodes, problems + rewarded.problems, rewarded.source)


def _without_false_endings(
    episodes: Sequence[Episode], task: Task | None
) -> tuple[list[Episode], list[Problem]]:
    suspect = contents.suspect_endings(episodes, task.time_limit if task else None)
    if not suspect or (task and _ends_by_itself(episodes[suspect[0]], task)):
        return list(episodes), []
    mended = list(episodes)
    for index in suspect:
        mended[index] = replace(episodes[index], terminated=False)
    what = (
        f"is marked terminal but looks like a time-out, as do {len(suspect)} of {len(episodes)} "
        "episodes in all. They are taken as time-outs, after which value goes on."
    )
    last_step = len(episodes[suspect[0]]) - 1
    return mended, [found("timeouts_marked_terminal", what, suspect[0], last_step)]


def _ends_by_itself(episode: Episode, task: Task) -> bool:
    """Whether the task terminates within the episode's length, as one with a fixed horizon does."""
    start = Start((episode.start or Start()).seed or 0)
    actions = replaying.clipped_actions(fitting.shaped(episode, task), task)
    again = as_episode(replay(task, actions, start), start)
    return again.terminated and len(again) == len(episode)


def _judged(episode: Episode, task: Task) -> Episode:
    """With the user's own definition of success, if observations are enough to apply it."""
    if task.spec.success in SUCCESS_KEYS:
        return episode
    if not task.has_success_function:
        return replace(episode, success=None)
    seen = len(episode) + episode.has_last_observation
    try:
        flags = [
            task.success_of({key: array[step] for key, array in episode.observations.items()}, {})
            for step in np.minimum(np.arange(len(episode)) + 1, seen - 1)
        ]
    except InputError:  # it needs `info`, which a recording does not hold
        return replace(episode, success=None)
    return replace(episode, success=np.array(flags))


def _usable_goals(task: Task) -> Goals | None:
    try:
        return find_goals(task)
    except GoalError:
        return None
