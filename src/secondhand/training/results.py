"""What training and evaluating return. The fields are the commands' JSON keys."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from secondhand.training.evaluation import Evaluation


@dataclass(frozen=True, kw_only=True)
class Run(Evaluation):
    """A finished run, with the figures of its best policy on fresh episodes."""

    run: str
    steps: int
    updates: int
    seconds: float
    best_step: int
    """When the best policy was found; 0 if nothing beat the one that training began with."""
    clone: Evaluation | None
    """The cloned policy on the same episodes, if there were demonstrations."""
    exact: bool
    """False if a resumed run may differ from an unbroken one."""

    @classmethod
    def of(cls, score: Evaluation, clone: Evaluation | None, run: Path, **rest: Any) -> "Run":
        return cls(**vars(score), clone=clone, run=str(run), **rest)

    def to_stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "run"}

    def __fspath__(self) -> str:
        """So that a result can stand wherever a run's folder is wanted."""
        return self.run
