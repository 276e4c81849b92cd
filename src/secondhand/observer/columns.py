from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What a log's columns are called, where that is not the usual name."""

    agent_id: str | None = None
    """Who acted."""
    episode: str | None = None
    """Which of the agent's episodes."""
    step: str | None = None
    """The order within an episode."""
    action: str | None = None
    """What the agent chose."""
    reward: str | None = None
    """What followed. It informs later predictions only."""
    time: str | None = None
    """Orders an agent's episodes, if their names do not."""
