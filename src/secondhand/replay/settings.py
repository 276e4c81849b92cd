from dataclasses import dataclass
from typing import Literal

from secondhand.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(Settings):
    capacity: int = setting(1_000_000, "Observations kept, besides the demonstrations", low=2)
    batch_size: int = setting(256, "Rows in each update", low=1, high=65_536)
    discount: float = setting(0.99, "γ", high=0.99999)
    clip_rewards: bool = setting(False, "Learn from rewards clipped to ±1; scores never are")
    life_ends_value: bool = setting(
        False, "Expect no reward past a lost life, though the game goes on", needs="atari"
    )
    n_step: int = setting(1, "Rewards summed before bootstrapping", low=1, high=1000)
    one_step_weight: float = setting(0.0, "Weight of a 1-step target beside it", needs="n_step")
    demo_share: float | None = setting(
        None,
        "Share of each batch drawn from demonstrations; with none they join the agent's own rows",
        high=1,
        needs="demos",
    )
    relabel: Literal["future", "final", "episode", "random"] | None = setting(
        None, "Where hindsight finds its goals"
    )
    relabel_share: float = setting(0.8, "Share of rows given such a goal", high=1, needs="relabel")
    moving_share: float = setting(
        0.0,
        "Least share of rows after which the achieved goal goes on to move; not with priorities",
        high=1,
        needs="relabel uniform",
    )
    priorities: Literal["proportional", "rank"] | None = setting(None, "How errors become odds")
    priority_exponent: float = setting(0.6, "α", high=1, needs="priorities")
    importance_exponent: float = setting(0.4, "β at the start", high=1, needs="priorities")
    importance_steps: int = setting(
        1_000_000, "The step by which β has risen to 1", low=1, needs="priorities"
    )
    demo_bonus: float = setting(
        0.0, "Added to a demonstration row's priority", needs="demos priorities"
    )
    scale_demo_bonus: bool = setting(
        False, "Multiply that by the batch's largest priority", needs="demos priorities demo_bonus"
    )
