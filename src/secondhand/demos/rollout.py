"""Playing one episode of a task."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from secondhand.episodes.episode import Episode, Start
from secondhand.policies.loading import Trained
from secondhand.policies.memory import Memory
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.tasks.scripted import Actor, demonstrator
from secondhand.tasks.task import Step, Task

Move = tuple[np.ndarray | None, Step]
"""An action and its outcome. The reset comes first, and has no action."""


def play(task: Task, actor: Actor, start: Start) -> Iterator[Move]:
    step = task.reset(start.seed, start.options)
    yield None, step
    while not (step.terminated or step.truncated):
        action = actor(step)
        step = task.step(action)
        yield action, step


def policy_actor(task: Task, policy: Trained, start: Start) -> Actor:
    """A policy for one episode, as it is scored."""
    interface = policy.interface
    task.use_screen(interface.screen)
    memory, rng = Memory(interface.history), generator(start.seed or 0, Stream.EXPLORATION)

    def act(step: Step) -> np.ndarray:
        window = memory(task.layout.narrowed(step.row, interface.layout))
        if task.choices and interface.test_epsilon and rng.random() < interface.test_epsilon:
            return task.choices.to_task(rng.integers(task.choices.count))
        return policy.act(window)

    return act


def replay(task: Task, actions: Iterable[np.ndarray], start: Start) -> Iterator[Move]:
    """Take `actions` whatever happens, past the time limit too, unless the task itself ends."""
    yield None, task.reset(start.seed, start.options)
    for action in actions:
        step = task.step(action.astype(task.action_space.dtype))
        yield action, step
        if step.terminated:
            return


def as_episode(moves: Iterable[Move], start: Start) -> Episode:
    actions, steps = zip(*moves, strict=True)
    return Episode(
        observations={
            key: np.array([step.observation[key] for step in steps]) for key in steps[0].observation
        },
        actions=np.array(actions[1:]),
        rewards=np.array([step.reward for step in steps[1:]]),
        terminated=steps[-1].terminated,
        success=success_flags(steps[1:]),
        start=start,
    )


def success_flags(steps: Sequence[Step]) -> np.ndarray | None:
    """None if the task never said. Some tasks say so only at an episode's end."""
    flags = [step.success for step in steps]
    return None if all(flag is None for flag in flags) else np.array(flags, bool)


def demonstration_start(seed: int, index: int) -> Start:
    return Start(episode_seed(seed, Stream.DEMONSTRATIONS, index))


def scripted_actor(task: Task, start: Start) -> Actor:
    return demonstrator(task, generator(start.seed or 0, Stream.DEMONSTRATIONS))


def scripted_episode(task: Task, start: Start) -> Episode:
    return as_episode(play(task, scripted_actor(task, start), start), start)
