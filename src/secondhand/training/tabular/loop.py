"""A tabular run, for `Session` to carry forward."""

from dataclasses import replace
from typing import Any, NamedTuple

from secondhand.errors import InputError
from secondhand.files.stored import Arrays, nested, within
from secondhand.policies.table import TablePolicy
from secondhand.seeds import Stream, generator
from secondhand.tabular.learner import Learner
from secondhand.tabular.model import published
from secondhand.tabular.online import Walker
from secondhand.tabular.simulator import Simulator
from secondhand.tasks.probing import random_play
from secondhand.tasks.task import ENDLESS_LIMIT, Task
from secondhand.training.evaluation import Evaluation, outcomes
from secondhand.training.selection import Candidate, Rank, Shortlist, next_test
from secondhand.training.tabular.recipes import TabularRecipe

# Between looks at the clock and at Ctrl-C.
ROUND_STEPS = 500
COMPILED_ROUND_STEPS = 500_000


class TabularJob(NamedTuple):
    """All that determines a run."""

    task: Task
    recipe: TabularRecipe
    seed: int
    first: TablePolicy
    first_is_trained: bool


class TabularTrainer:
    store = None  # a table keeps no replay

    def __init__(self, job: TabularJob) -> None:
        task, recipe, seed, first, _ = self.job = job
        self._settings = recipe.evaluation
        self._learner = learner = Learner(
            first.coding,
            first.weights.shape[1],
            recipe.method,
            recipe.pace,
            longest=min(task.time_limit or ENDLESS_LIMIT, ENDLESS_LIMIT),
            seed=seed,
            weights=first.weights,
        )
        self._source: Walker | Simulator = Walker(task, learner, seed)
        self._round, self._judge = ROUND_STEPS, None
        if recipe.pace.compiled:
            if not (model := published(task)):
                raise InputError(
                    f"This run learns from a transition table, which {task.name} lacks."
                )
            self._source, self._round = Simulator(model, learner), COMPILED_ROUND_STEPS
            # A table says nothing of success, so a task that reports it is tested in Gymnasium.
            if all(step.success is None for _, step in random_play(task)):
                self._judge = self._source
        self._next_test = 0
        self.shortlist = Shortlist()
        self.metrics: list[dict[str, Any]] = []

    @property
    def steps(self) -> int:
        return self._learner.steps

    @property
    def updates(self) -> int:
        return int(self._learner.now.updates)

    def latest_policy(self) -> TablePolicy:
        return replace(self.job.first, weights=self._learner.weights())

    def advance(self, limit: int) -> None:
        self._source.run(min(self.steps + self._round, limit), pause=self._next_test)
        if self._learner.between_episodes and self.steps >= self._next_test:
            policy = self.latest_policy()
            rank, row = self._test(policy, Stream.SELECTION_EPISODES, self._settings.eval_episodes)
            self.shortlist.consider(Candidate(rank, self.steps, policy))
            self.metrics.append({"step": self.steps, "updates": self.updates} | row)
            self._next_test = next_test(self.steps, self._settings.eval_every)

    def merit(self, policy: Any) -> Rank:
        return self._test(policy, Stream.PLAYOFF_EPISODES, self._settings.playoff_episodes)[0]

    def _test(self, policy: Any, stream: Stream, episodes: int) -> tuple[Rank, dict[str, Any]]:
        if self._judge:
            actions, rng = policy.weights.argmax(axis=1), generator(self.job.seed, stream)
            earned = self._judge.mean_return(actions, episodes, rng)
            return (0.0, earned), {"success_rate": None, "mean_return": earned}
        score = Evaluation.of(outcomes(self.job.task, policy, self.job.seed, stream, episodes))
        return score.rank, {"success_rate": score.success_rate, "mean_return": score.mean_return}

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        self._learner.weights()  # never save a run that has diverged
        shortlist, candidates = self.shortlist.snapshot()
        header = {"next_test": self._next_test, "metrics": self.metrics, "shortlist": shortlist}
        arrays = nested("learner", self._learner.snapshot()) | nested("shortlist", candidates)
        return header, arrays | nested("episode", self._source.snapshot())

    def restore(self, header: dict[str, Any], arrays: Arrays) -> bool:
        """Returns whether the task repeated itself. A missing part raises KeyError."""
        self._next_test, self.metrics = header["next_test"], header["metrics"]
        self.shortlist.restore(header["shortlist"], within("shortlist", arrays))
        self._learner.restore(within("learner", arrays))
        return self._source.restore(within("episode", arrays))
