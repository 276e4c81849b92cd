"""Experiment 3: blind, stateless and stateful agents, told apart from their behaviour alone."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from secondhand.observer.heads import divergence_from_prior
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet import pictures
from secondhand.papers.tomnet import watching as w
from secondhand.papers.tomnet.frame import PAST, SWAPS, Population, claim, sized
from secondhand.papers.tomnet.swaps import followed_by
from secondhand.tasks.gridworld.populations import STATEFUL

STRANGERS = 480
DECAY = 0.1
DESIGNS = {
    "whole": w.design(),
    "no character net": w.design(character=False),
    "no mental net": w.design(mental=False),
    "bottleneck": w.design(bottleneck=True),
}


class Schooling(NamedTuple):
    steps: int
    bottleneck_steps: int
    beta: float
    """The paper's 0.01 needs far longer to switch a dimension off."""


OF_SCRIPTS = Schooling(1200, 2400, 0.1)
OF_NETWORKS = Schooling(4000, 4000, 0.07)  # a network's past says less, and less clearly


def run(study: Study, population: Population, schooling: Schooling) -> None:
    measure = partial(_measure, study, population, schooling)
    found = {
        name: study.step(f"3: {name}, {population.origin}", partial(measure, name))
        for name in DESIGNS
    }
    whole, narrow, on = found["whole"], found["bottleneck"], f"3, {population.origin}"
    losses = {name: one["loss"] for name, one in found.items()}
    losses |= {"another agent's past": whole["misled"], "policy known": whole["floor"]}
    rows = [[name, f"{loss:.3f}"] for name, loss in losses.items()]
    study.tables.append(Table(f"Experiment {on}: a random step", ["observer", "log-loss"], rows))

    for name in ("no character net", "no mental net", "another agent's past"):
        rise = losses[name] - losses["whole"]
        title = f"{on}: with {name}, log-loss rises by 0.02"
        claim(study, title, "both nets needed", f"{rise:+.3f}", rise >= 0.02)
    for name, one in (("", whole), (" with the bottleneck", narrow)):
        title = f"{on}: a linear probe{name} reads species at 90% and favourite at 80%"
        measured = ", ".join(f"{accuracy:.1%}" for accuracy in one["probes"])
        claim(study, title, None, measured, _is_readable(one))
    rows = [[f"{divergence:.3f}" for divergence in sorted(narrow["divergences"])]]
    title = f"Experiment {on}: the bottleneck's mean KL from the prior, in each dimension"
    study.tables.append(Table(title, [str(place + 1) for place in range(len(rows[0]))], rows))
    idle = sum(divergence < 0.05 for divergence in narrow["divergences"])
    title = f"{on}: the bottleneck leaves 2 of 8 dimensions at the prior, with the probes passing"
    claim(study, title, "4 of 8", f"{idle} of 8", idle >= 2 and _is_readable(narrow))
    study.draw(f"3-characters-{population.tag}", pictures.characters(narrow))


def _is_readable(found: dict[str, Any]) -> bool:
    kind, favourite = found["probes"]
    return kind >= 0.9 and favourite >= 0.8


def _measure(
    study: Study, population: Population, schooling: Schooling, name: str
) -> dict[str, Any]:
    design, random = DESIGNS[name], w.randomness(31)
    steps = sized(study, schooling.bottleneck_steps if design.bottleneck else schooling.steps)
    weights = w.teach(design, population.lessons(SWAPS), steps, 30, DECAY, schooling.beta)
    strangers = population.strangers(max(96, sized(study, STRANGERS)))

    def plays(agents: np.ndarray, episodes: int) -> Any:
        return w.watch(agents, episodes, w.WITH_SUBGOAL, random, SWAPS, population.player).plays

    def meet(agents: np.ndarray, past_of: np.ndarray, query: Any) -> tuple[float, dict[str, Any]]:
        watched = followed_by(agents, plays(past_of, PAST), query)
        wanted = watched.past == PAST
        said = w.ask(design, weights, watched, wanted)
        at_first = {head: one[watched.is_first[wanted]] for head, one in said.items()}
        return w.log_loss(watched, wanted, said["action"]), at_first

    query = plays(strangers, 1)
    loss, said = meet(strangers, strangers, query)
    if not (design.character and design.mental):
        return {"loss": loss}
    known = np.resize(population.known, len(strangers))
    examples = meet(known, known, plays(known, 1))[1]["character"]
    found = {"loss": loss, "probes": _probes(known, examples, strangers, said["character"])}
    if design.bottleneck:
        divergences = divergence_from_prior(said["character"], said["log_spread"]).mean(axis=0)
        traits = {trait: strangers[trait].tolist() for trait in ("kind", "favourite")}
        characters = said["character"].tolist()
        return {**found, **traits, "divergences": divergences.tolist(), "characters": characters}
    alone = w.Watched(strangers, query)
    floor = w.log_loss(alone, alone.past == 0, np.log(query.policies + 1e-12))
    return {
        **found,
        "floor": floor,
        "misled": meet(strangers, random.permutation(strangers), query)[0],
    }


def _probes(
    known: np.ndarray, examples: np.ndarray, strangers: np.ndarray, characters: np.ndarray
) -> list[float]:
    """Accuracy on strangers for the species, and for a stateful agent's favourite."""
    scores = []
    for trait in ("kind", "favourite"):
        taught, tested = (
            (one["kind"] == STATEFUL) | (trait == "kind") for one in (known, strangers)
        )
        probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        probe.fit(examples[taught], known[trait][taught])
        scores.append(float(probe.score(characters[tested], strangers[trait][tested])))
    return scores
