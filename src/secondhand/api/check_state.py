from dataclasses import dataclass
from typing import Any

from secondhand.demos import gather
from secondhand.demos.states import with_states
from secondhand.seeds import Stream, generator
from secondhand.settings import Assignments
from secondhand.tasks.self_test import departure
from secondhand.tasks.spec import TaskSource, TaskSpec
from secondhand.tasks.task import Task

RANDOM_STEPS = 40
MOST_EPISODES = 5


@dataclass(frozen=True)
class StateChecked:
    exact: bool
    largest_gap: float
    problem: str | None
    state_size: int


def check_state(
    task: TaskSource, demos: Any = None, *, demo_map: Any = None, task_arg: Assignments = None
) -> StateChecked:
    """Test that the task's simulator goes on from a restored state as it did the first time.

    It plays random actions, and then some demonstrations, which are likelier to make contact.
    """
    with Task(TaskSpec.among(locals())) as built:
        rng = generator(0, Stream.PROBES)
        found = [departure(built, [built.random_action(rng) for _ in range(RANDOM_STEPS)], None)]
        for recording in [] if demos is None else gather.recordings(demos, demo_map, built, seed=0):
            shown = gather.accepted([recording], built, need_rewards=False).episodes
            for number, episode in enumerate(shown[:MOST_EPISODES]):
                states: Any = with_states(episode, built, number).states
                actions = [*map(built.within_bounds, episode.actions)]
                found.append(departure(built, actions, states[0]))
        worst, size = max(found), built.simulator.save().size
    return StateChecked(not worst.size, worst.size, str(worst) if worst.size else None, size)
