"""Every estimator, for every target, reward and segment of some episodes."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from secondhand.errors import InputError, unknown
from secondhand.logs.results import Assessment, Comparison, Findings
from secondhand.logs.sequential.evidence import (
    ESTIMATORS,
    MODELLED,
    Evidence,
    lacks,
    logged_returns,
)
from secondhand.logs.sequential.experience import Experience, Return
from secondhand.logs.sequential.figures import Figures
from secondhand.logs.sequential.fitting import Q_MODELS, Fitter
from secondhand.logs.sequential.verdict import Verdict, compare
from secondhand.logs.tally import Tally

LONGEST_HORIZON = 100_000


@dataclass(frozen=True, kw_only=True)
class Request:
    """Whatever is None, or empty, is chosen from the log."""

    estimators: tuple[str, ...] = ()
    discount: float | None = None
    horizon: int | None = None
    q_model: str | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name in set(self.estimators) - set(ESTIMATORS):
            raise InputError(f"{name!r} is no estimator for episodes: {', '.join(ESTIMATORS)} are.")
        if self.discount is not None and not 0 <= self.discount <= 1:
            raise InputError("--discount must be from 0 to 1.")
        if self.horizon is not None and self.horizon not in range(1, LONGEST_HORIZON + 1):
            raise InputError(f"--horizon must be a whole number from 1 to {LONGEST_HORIZON:,}.")
        if self.q_model not in (None, *Q_MODELS):
            raise unknown("Q model", str(self.q_model), Q_MODELS)
        if (self.seed or 0) < 0:
            raise InputError("--seed must be 0 or more.")


@dataclass(frozen=True)
class EpisodeFindings(Findings):
    earning: Return
    q_model: str | None
    is_timed: bool
    """Whether the step was made part of the state."""


def assess(experience: Experience, request: Request) -> EpisodeFindings:
    wanted = request.estimators or ESTIMATORS
    skipped = {target: _skipped(wanted, experience, target) for target in experience.targets}
    usable = {target: [n for n in wanted if n not in skipped[target]] for target in skipped}
    with_model = any(name in MODELLED for names in usable.values() for name in names)
    earning = _return(experience, request, with_model)
    fitter = Fitter(experience, earning, request.q_model, request.seed or 0)
    fits = with_model and not (earning.is_one_step and experience.predicted())
    if not fits and (request.q_model or request.seed is not None):
        flag = "q-model" if request.q_model else "seed"
        raise InputError(f"--{flag} does not apply: no model of later steps is fitted here.")

    logged = {reward: logged_returns(fitter, reward, fits) for reward in experience.rewards}
    evidence = [
        Evidence(fitter=fitter, target=target, reward=reward, estimators=names, logged=returns)
        for target, names in usable.items()
        for reward, returns in logged.items()
    ]
    overall, segments, comparisons = list[Assessment](), list[Assessment](), list[Comparison]()
    for segment, episodes in [(None, np.arange(len(earning.timeline))), *experience.segments]:
        tally = _tally(evidence, episodes, experience.users)
        verdicts = [
            Verdict(Figures(one, episodes, tally), segment, skipped[one.target]) for one in evidence
        ]
        (segments if segment else overall).extend(one.assessment for one in verdicts)
        for earlier, later in combinations(verdicts, 2):
            if earlier.figures.evidence.reward == later.figures.evidence.reward:
                comparisons += filter(None, [compare(later, earlier)])
    if not overall[0].estimates:
        raise InputError("The target never takes a logged action: every weight is zero.")
    weights = evidence[0].weights.by_episode if evidence[0].weights else np.zeros(0)
    model = fitter.kind if fits else None
    timed = fits and fitter.is_timed
    return EpisodeFindings(overall, segments, comparisons, weights, earning, model, timed)


def _skipped(wanted: tuple[str, ...], experience: Experience, target: str) -> dict[str, str]:
    reasons = {name: reason for name in wanted if (reason := lacks(name, experience, target))}
    if len(reasons) == len(wanted):
        raise InputError(f"This log cannot give {wanted[0]}: {reasons[wanted[0]]}.")
    return reasons


def _return(experience: Experience, request: Request, with_model: bool) -> Return:
    """Episodes go on past a time limit only if there is a discount, and a way to value the rest."""
    timeline = experience.timeline
    discount = 1.0 if request.discount is None else float(request.discount)
    shows_a_move = timeline.longest > 1 or timeline.closed.any()
    if not shows_a_move and timeline.time_limit and (request.horizon or 1) > 1:
        raise InputError("--horizon does not apply: no episode shows what follows its first step.")
    goes_on = discount < 1 and with_model and shows_a_move
    horizon = int(request.horizon or 0) or (None if goes_on else timeline.time_limit)
    if with_model and (horizon or 0) > LONGEST_HORIZON:
        raise InputError(
            f"Episodes last up to {horizon:,} steps. Pass a --discount below 1, or a --horizon of "
            f"at most {LONGEST_HORIZON:,}."
        )
    return Return(timeline, discount, horizon)


def _tally(evidence: list[Evidence], episodes: np.ndarray, users: np.ndarray | None) -> Tally:
    columns: dict[Hashable, np.ndarray] = {"count": np.ones(len(episodes))}
    for one in evidence:
        named = one.columns(episodes).items()
        columns |= {(one.target, one.reward, name): values for name, values in named}
    tally = Tally()
    tally.add(columns, None if users is None else users[episodes])
    return tally
