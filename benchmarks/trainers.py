"""The training loop without a run folder or tests along the way, for timing."""

from secondhand.agents.learner import untrained_policy
from secondhand.demos.gather import Demonstrations
from secondhand.seeds import Stream, generator
from secondhand.tasks.goals import find_goals
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training import preparation
from secondhand.training.job import Job
from secondhand.training.loop import Trainer


def trainer_for(task_id, recipe_name, changes):
    task = Task(TaskSpec(task_id))
    changes = {"eval_every": 10**9, "eval_episodes": 1, **changes}
    recipe = preparation.settle_recipe(recipe_name, changes, task, has_demos=False)
    interface = preparation.task_interface(task, recipe, [])
    first = untrained_policy(recipe.networks, interface, generator(0, Stream.WEIGHTS))
    goals = find_goals(task) if recipe.replay.relabel else None
    return Trainer(Job(task, recipe, 0, first, False, Demonstrations([], []), goals))
