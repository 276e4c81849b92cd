"""What can be wrong with demonstrations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """The message names the first place where it occurs. Positions count from 0."""

    kind: str
    message: str
    fatal: bool = False
    """Training would refuse these demonstrations. Otherwise the message says what it does."""
    episode: int | None = None
    step: int | None = None
    dimension: int | None = None


def found(
    kind: str,
    what: str,
    episode: int,
    step: int | None = None,
    key: str | None = None,
    dimension: int | None = None,
    fatal: bool = False,
) -> Problem:
    place = [f"Episode {episode}"]
    place += [] if step is None else [f"step {step}"]
    place += [] if key is None else [key if dimension is None else f"{key} dimension {dimension}"]
    step, dimension = (None if index is None else int(index) for index in (step, dimension))
    return Problem(kind, f"{', '.join(place)}: {what}", fatal, episode, step, dimension)
