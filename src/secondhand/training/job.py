"""All that determines a run, and the replay and collector that follow from it."""

from dataclasses import dataclass
from typing import Any

from secondhand.demos.gather import Demonstrations
from secondhand.policies.policy import Policy
from secondhand.replay.replay import Reading, Replay
from secondhand.spaces import Layout
from secondhand.tasks.copies import Copies
from secondhand.tasks.goals import Goals
from secondhand.tasks.task import Task
from secondhand.training.arcade import ArcadeCollector
from secondhand.training.collector import Collector, Lane
from secondhand.training.crew import Crew
from secondhand.training.demo_starts import DemoStarts
from secondhand.training.exploration import explorer_for
from secondhand.training.recipe import Recipe


@dataclass(frozen=True)
class Job:
    task: Task
    recipe: Recipe
    seed: int
    first: Policy
    """The policy at the start."""
    first_is_trained: bool
    demos: Demonstrations
    goals: Goals | None
    teacher: Policy | None = None
    """The actor at the start, if that is not the policy."""
    copies: Copies | None = None
    """Of the task, if other processes step it."""

    @property
    def layout(self) -> Layout:
        """The task's. If the policy sees all of it, then as the run first found it."""
        seen = self.first.interface.layout
        return seen if seen.spans == self.task.layout.spans else self.task.layout

    @property
    def known(self) -> Layout:
        """What the critics see."""
        seen = self.first.interface.layout
        is_symmetric = self.recipe.values().get("symmetric", True)  # as DQN is
        return seen if is_symmetric else self.layout.privileged(seen) or seen

    @property
    def is_corrected(self) -> bool:
        return self.recipe.values().get("correction") is not None

    def replay(self) -> Replay:
        interface, games = self.first.interface, self.recipe.lanes
        reading = Reading(interface.history, self.is_corrected, games, (*interface.layout.shapes,))
        shown = self.demos.exemplary, self.demos.others
        return Replay(
            self.recipe.replay, self.layout, interface.bounds, self.goals, *shown, reading
        )

    def collector(self, replay: Replay) -> Collector | ArcadeCollector | Crew:
        if self.task.atari:
            self.task.use_screen(self.first.interface.screen)
            consoles = self.task.atari.consoles(self.recipe.atari.games)
            return ArcadeCollector(consoles, self._explorer(), replay, self.seed)
        if not self.copies:
            return self._collector(replay, self.task, Lane())
        tasks = self.copies.tasks
        crew = [self._collector(replay, task, Lane(n, len(tasks))) for n, task in enumerate(tasks)]
        return Crew(crew, self.copies)

    def _collector(self, replay: Replay, task: Task, lane: Lane) -> Collector:
        starts, settings = None, self.recipe.demo_starts
        if settings.demo_starts:
            starts = DemoStarts(task, self.demos.exemplary, settings, self.seed)
        manner = starts, self.recipe.schedule.look_each_step, lane
        return Collector(task, self._explorer(), replay, self.goals, self.seed, *manner)

    def _explorer(self) -> Any:
        return explorer_for(self.recipe.exploration, self.first.interface.bounds, self.seed)
