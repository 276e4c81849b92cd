"""What the prediction network says, and how each saying is scored."""

from collections.abc import Mapping
from typing import Any

from secondhand.observer.design import DISCOUNTS, Design
from secondhand.observer.layers import Weights, dense, join, log_softmax

BOLDNESS = 4  # to single out one cell of a hundred takes large logits


def predict(design: Design, weights: Weights, trunk: Any, planes: Any) -> dict[str, Any]:
    """Log-probabilities, except for `consumption`, which has one logit for each object."""
    found = {"action": log_softmax(dense(weights["action"], trunk))}
    if design.consumption:
        found["consumption"] = dense(weights["consumption"], trunk)
    if design.successor:
        outputs = dense(weights["successor"], trunk).reshape(len(trunk), len(DISCOUNTS), -1)
        cells = planes.shape[-1]
        found["successor"] = log_softmax(outputs[..., :cells] + outputs[..., cells:] @ planes)
    if design.beliefs:
        outputs = dense(weights["belief"], trunk).reshape(len(trunk), design.beliefs, -1)
        places = join(outputs[..., 1:] @ planes, outputs[..., :1])  # the last is "absent"
        found["belief"] = log_softmax(BOLDNESS * places)
    return found


def blend(weights: Weights, trunk: Any, own: Any, hints: Any, evidence: Any) -> Any:
    """What to add to the first hint's log-probabilities: a pull towards each other opinion.

    It starts at zero, so an observer that has learned nothing is the per-person baseline.
    """
    opinions = own.__array_namespace__().concat([own[:, None], hints[:, 1:]], axis=1)
    pull = dense(weights["hints"], trunk / 4, evidence)
    return (pull[:, :, None] * (opinions - hints[:, :1])).sum(axis=1)


def losses(found: Mapping[str, Any], action: Any, targets: Mapping[str, Any]) -> dict[str, Any]:
    """Each row's cross-entropy under the action head, and under every head that has a target."""
    xp = action.__array_namespace__()
    chosen = action[:, None] == xp.arange(found["action"].shape[-1])
    scored = {"action": -(chosen * found["action"]).sum(axis=-1)}
    for name, target in targets.items():
        if name == "consumption":
            scored[name] = (xp.logaddexp(0, found[name]) - target * found[name]).sum(axis=-1)
        else:
            scored[name] = -(target * found[name]).sum(axis=(-2, -1))
    return scored


def divergence_from_prior(mean: Any, log_spread: Any) -> Any:
    """KL from a diagonal Gaussian to the standard one, for each dimension."""
    return (mean**2 + mean.__array_namespace__().exp(2 * log_spread) - 1) / 2 - log_spread
