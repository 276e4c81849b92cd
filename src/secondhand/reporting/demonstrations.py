"""A picture of a set of demonstrations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from secondhand.reporting.figures import COLOURS, panels, save

MOST_LINES = 60
MOST_ROWS = 20_000
_OUTCOMES = {
    True: ("succeeded", COLOURS[2]),
    False: ("failed", COLOURS[1]),
    None: ("unknown", COLOURS[0]),
}


def save_overview(
    path: Path,
    actions: Sequence[np.ndarray],
    rewards: Sequence[np.ndarray | None],
    outcomes: Sequence[bool | None],
) -> None:
    """Each argument has an entry per episode, and actions have a row per step."""
    figure, (lengths, earned, spread, first) = panels(4)
    steps = np.array([len(episode) for episode in actions])
    for outcome, (name, colour) in _OUTCOMES.items():
        if chosen := [index for index, one in enumerate(outcomes) if one is outcome]:
            lengths.plot(chosen, steps[chosen], "o", markersize=4, color=colour, label=name)
    lengths.set(title="Steps in each episode", xlabel="episode", ylim=(0, 1.1 * steps.max()))
    lengths.legend(frameon=False, fontsize="small")

    for episode_rewards, outcome in zip(rewards[:MOST_LINES], outcomes, strict=False):
        if episode_rewards is not None:
            earned.plot(np.cumsum(episode_rewards), color=_OUTCOMES[outcome][1], alpha=0.6, lw=1)
    earned.set(title="Reward so far" if earned.lines else "No rewards", xlabel="step")

    stride = steps.sum() // MOST_ROWS + 1
    sample = np.concatenate([episode[::stride] for episode in actions])
    least, lower, upper, most = np.nanpercentile(sample, [0, 25, 75, 100], axis=0)
    spread.vlines(range(len(least)), least, most, color=COLOURS[0], linewidth=1)
    spread.vlines(range(len(least)), lower, upper, color=COLOURS[0], linewidth=5)
    spread.set(title="Actions: range and middle half", xlabel="dimension")

    first.plot(actions[0][:, : len(COLOURS)], linewidth=1)
    first.set(title=f"Episode 0: first {len(first.lines)} action dimensions", xlabel="step")
    for axes in (lengths, spread):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    save(figure, path)
