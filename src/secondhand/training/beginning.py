"""What `train` was asked for, and what a run begins with, whichever kind of learner it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from secondhand.demos import gather
from secondhand.demos.gather import Demonstrations
from secondhand.episodes.episode import Recording
from secondhand.policies.loading import Trained
from secondhand.tasks.task import Task
from secondhand.training import stored_demos
from secondhand.training.folder import RunFolder
from secondhand.training.parts import Parts

DEFAULT_STEPS = 100_000


@dataclass(frozen=True)
class Asked:
    recipe: str
    changes: Mapping[str, Any]
    steps: int | None
    seed: int
    demos: Any
    demo_map: Any
    earlier: Any
    """The policy of --init, of the kind that the recipe learns."""

    def demonstrations(self, task: Task, trusted: bool) -> tuple[list[Recording], Demonstrations]:
        if self.demos is None:
            return [], Demonstrations([], [])
        read = gather.recordings(self.demos, self.demo_map, task, self.seed)
        return read, gather.accepted(read, task, need_rewards=True, trust_rewards=trusted)


@dataclass(frozen=True)
class Beginning:
    recipe: Parts
    steps: int
    first: Trained
    read: list[Recording]
    cloned: Trained | None = None
    shown: Demonstrations | None = None
    """The demonstrations, if learning goes on using them."""
    teacher: Trained | None = None

    def save(self, folder: RunFolder) -> None:
        self.first.save(folder.stored("first"))
        if self.teacher:
            self.teacher.save(folder.stored("teacher"))
        if self.cloned and self.shown:
            self.cloned.save(folder.stored("clone"))
            stored_demos.save(folder.stored("demonstrations"), self.shown)
