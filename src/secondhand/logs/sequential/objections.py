"""The reasons not to rely on importance weights, and not to rely on a fitted model."""

from collections.abc import Iterator

import numpy as np

from secondhand.logs.conclusions import FEWEST_UNITS, LEARNED_HERE, a_few, most_unsupported
from secondhand.logs.sequential.figures import Figures
from secondhand.logs.tally import Figure
from secondhand.reporting.numbers import shown

MOST_GUESSED = 0.05  # of the target's choices, or of its return
FEWEST_EFFECTIVE = 50  # episodes, where weights are products


def to_everything(figures: Figures) -> Iterator[str]:
    rewards = figures.evidence.rewards
    if figures.evidence.target in figures.evidence.fitter.experience.learned_here:
        yield LEARNED_HERE
    if figures.tally.units < FEWEST_UNITS:
        yield f"Too little data: an interval needs {FEWEST_UNITS} independent episodes or users."
    elif not np.ptp(rewards) and not (
        rewards[0] and np.ptp(figures.evidence.earning.timeline.lengths)
    ):
        yield f"Nothing varies: every {figures.evidence.reward} is {rewards[0]:g}."


def lack_of_support(figures: Figures) -> str | None:
    """What the probabilities show of actions that the log lacks."""
    impossible = figures.mean("impossible", "steps").value
    if impossible > most_unsupported(figures.evidence.fitter.experience.knows_logging):
        return (
            f"No support: {impossible:.1%} of the target's choices are actions that the logging "
            "policy never takes there."
        )
    if figures.has("ratio") and _beyond(figures, ratio := figures.mean("ratio", "steps"), -0.02):
        return (
            f"No support: one step's weight averages {ratio.value:.3g} where it should average 1, "
            f"so about {1 - ratio.value:.0%} of the target's choices are absent from the log. "
            "Wrong propensities or filtered rows would look the same."
        )
    return None


def to_weights(figures: Figures) -> Iterator[str]:
    found, ratio = figures.diagnostics, figures.mean("ratio", "steps")
    few = a_few(len(figures.weights))
    is_heavy = np.sort(figures.weights)[-few:].sum() > figures.weights.sum() / 2
    enough = min(FEWEST_EFFECTIVE, len(figures.weights) / 2)
    is_thin = figures.evidence.earning.timeline.longest > 1 and found.effective_sample_size < enough
    if unsupported := lack_of_support(figures):
        yield unsupported
    elif _beyond(figures, ratio, 0.05):
        yield (
            f"One step's weight averages {ratio.value:.3g} instead of 1. Propensities are wrong, "
            "rows were filtered by action, or --actions lacks some actions."
        )
    elif is_heavy or is_thin or _beyond(figures, figures.mean("weight"), -0.02):
        yield (
            "Too few episodes follow the target for importance sampling: the weights average "
            f"{found.mean_weight:.3g}, and the effective sample size is "
            f"{found.effective_sample_size:.3g} of {len(figures.weights):,}."
        )
    unlogged = figures.mean("unlogged").value
    if unlogged > MOST_GUESSED and (figures.unbiased != "dr" or not figures.has("fqe")):
        yield (
            f"Episodes were cut off with {unlogged:.0%} of their discounted future unlogged, and "
            "only a fitted model can finish them. Add dr and fqe, or set a shorter --horizon."
        )


def to_the_model(figures: Figures) -> Iterator[str]:
    fitted, fitter = figures.evidence.fitted, figures.evidence.fitter
    assert fitted
    if fitted.unsupported is None:
        yield "With one step to an episode, fqe is only the reward model's guess."
        return
    value, untried = figures.mean("fqe").value, figures.mean("untried").value
    lowest, highest = figures.possible
    margin = 0.02 * (highest - lowest) + 1e-9 * abs(value)
    if untried > MOST_GUESSED:
        yield _UNTRIED[fitter.kind].format(untried)
    elif fitter.kind == "network" and (unsupported := lack_of_support(figures)):
        yield unsupported
    elif 0 < (rare := figures.evidence.unusual_rewards) < FEWEST_UNITS:
        yield f"Too little data: the model rests on the {rare} steps whose reward is not the usual."
    elif not fitted.has_settled:
        yield (
            "The target may never end an episode, so its return has no limit. Pass a --discount "
            "below 1, or a --horizon."
        )
    elif not lowest - margin <= value <= highest + margin:
        yield (
            f"The model has diverged: no episode could earn {shown(value)} from the rewards that "
            "were logged. Try a lower --discount, or a shorter --horizon."
        )
    elif _fails_its_check(figures):
        yield (
            "The model is wrong on episodes that it did not see: while they follow the target they "
            f"earn {figures.check} more than it expects. The state may lack something that matters."
        )


_UNTRIED = {
    "table": "No support: with a chance of {:.0%}, the target comes to a state and an action that "
    "the log never tried, whose value is a guess.",
    "network": "No support: {:.0%} of the target's actions are unlike any that were logged in "
    "similar states, so their values are a guess. Record with more exploration.",
}


def _fails_its_check(figures: Figures) -> bool:
    """A table that fails at all has the wrong state. A network is always a little wrong."""
    scale = max(figures.evidence.logged.std(), 0.1 * abs(figures.mean("fqe").value))
    forgiven = scale * (0.02 if figures.evidence.fitter.kind == "table" else 0.25)
    return abs(figures.check.value) > max(4 * figures.tally.error(figures.mean("check")), forgiven)


def _beyond(figures: Figures, mean: Figure, slack: float) -> bool:
    """Whether a mean that should be 1 is further from it than `slack`, and not by chance."""
    return np.sign(slack) * (mean.value - 1) > max(4 * figures.tally.error(mean), abs(slack))
