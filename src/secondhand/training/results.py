"""What training returns. The fields are the commands' JSON keys."""

from dataclasses import dataclass
from typing import Any

from secondhand.training.evaluation import Evaluation


@dataclass(frozen=True, kw_only=True)
class InFolder:
    run: str

    def __fspath__(self) -> str:
        """So that a result can stand wherever a run's folder is wanted."""
        return self.run


@dataclass(frozen=True, kw_only=True)
class Run(Evaluation, InFolder):
    """A finished run, with the figures of its best policy on fresh episodes."""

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
    def from_stored(cls, result: dict[str, Any]) -> "Run":
        """From what result.json holds."""

        def restored(figures: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in figures.items()}

        clone: Any = result["clone"] and Evaluation(**restored(result["clone"]))
        return cls(**restored(result) | {"clone": clone})
