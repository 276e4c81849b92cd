"""Beginning some training episodes partway through a demonstration (Nair et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

from secondhand.episodes.episode import Episode
from secondhand.seeds import Stream, generator
from secondhand.settings import Settings, setting
from secondhand.spaces import ACHIEVED
from secondhand.tasks.task import Step, Task

LAST_STEPS = 5  # of a demonstration, which leave nothing to learn


@dataclass(frozen=True, kw_only=True)
class DemoStartSettings(Settings):
    demo_starts: float = setting(
        0.0, "Share of episodes that start inside a demonstration", high=1, needs="demos"
    )
    final_demo_starts: float | None = setting(
        None, "The share that this moves to", high=1, needs="demos demo_starts"
    )
    demo_start_steps: int = setting(
        20_000, "The step at which it gets there", low=1, needs="demos demo_starts fading"
    )

    def share(self, step: int) -> float:
        final = self.demo_starts if self.final_demo_starts is None else self.final_demo_starts
        return final + (self.demo_starts - final) * max(1 - step / self.demo_start_steps, 0)


@dataclass(frozen=True)
class DemoStarts:
    task: Task
    demos: Sequence[Episode]
    settings: DemoStartSettings
    seed: int

    def __call__(self, episode: int, step: int) -> Step | None:
        """After a reset, move to where this episode starts, unless that is where it stands.

        The state is restored one step early, and that step is taken again. So the observation is
        the task's own, through every wrapper, and no simulator has to supply one.
        """
        rng = generator(self.seed, Stream.DEMO_STARTS, episode)
        if rng.random() >= self.settings.share(step):
            return None
        demo = self.demos[int(rng.integers(len(self.demos)))]
        assert demo.states is not None
        at = rng.integers(max(len(demo) - LAST_STEPS, 1))
        goal = demo.observations[ACHIEVED][-1] if self.task.layout.goal_columns else None
        self.task.restore(demo.states[at], goal)
        return self.task.step(self.task.within_bounds(demo.actions[at]))
