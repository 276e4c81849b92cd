"""Bayes' rule over several guesses at what kind of agent this is."""

from typing import Any

from secondhand.observer.layers import Tape, log_softmax


def weighed(
    opinions: list[dict[str, Any]], chosen: Any, new_agent: Any, tape: Tape
) -> dict[str, Any]:
    """Each opinion counts by the chance that it gave to all of this agent's earlier actions.

    An opinion is what the heads say under one guess. `shares` is the posterior over the guesses.
    """
    xp = chosen.__array_namespace__()
    said = {head: xp.stack([one[head] for one in opinions], axis=-1) for head in opinions[0]}
    same_agent = (~new_agent[:, None]).astype(chosen.dtype)
    fits = tape.previous("fit", (chosen[..., None] * said["action"]).sum(axis=1)) * same_agent
    shares = xp.exp(log_softmax(tape.running("fits", same_agent, fits)))

    def mixed(head: str, values: Any) -> Any:
        if head == "consumption":  # logits
            return xp.einsum("n...k,nk->n...", values, shares)
        return xp.log(xp.einsum("n...k,nk->n...", xp.exp(values), shares) + 1e-30)

    return {"shares": shares} | {head: mixed(head, values) for head, values in said.items()}
