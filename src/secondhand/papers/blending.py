"""What the two experiments on Continuous Adaptive Blending share: exact error against M."""

from collections.abc import Mapping

import numpy as np

from secondhand.logs.estimators import ESTIMATORS, NO_LIMIT
from secondhand.logs.exact import ClickWorld, World
from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.reporting.figures import COLOURS, literal, panels

Curves = dict[str, np.ndarray]
"""Mean squared error by estimator, at each setting."""

TIE = 1.05  # errors within 5% of each other count as a match


def error_curves(
    world: World | ClickWorld, names: tuple[str, ...], clips: np.ndarray, size: int
) -> Curves:
    by_kind = {"clip": clips, "blend": np.linspace(0, 1, len(clips))}
    return {
        name: np.array(
            [
                world.error(name, setting).mean_squared(size)
                for setting in by_kind.get(ESTIMATORS[name].setting or "", [NO_LIMIT])
            ]
        )
        for name in names
    }


def record(cases: int, lost: list[str]) -> str:
    """How many cases were won, and which were not."""
    return f"on {cases - len(lost)} of {cases}" + f"; loses on {', '.join(lost)}" * bool(lost)


def report_errors(
    study: Study, cases: Mapping[str, Curves], clips: np.ndarray, scale: float
) -> None:
    """A table, a figure, and a claim against each rival, all at each estimator's best setting."""
    best = {
        case: {name: one.min() for name, one in curves.items()} for case, curves in cases.items()
    }
    names = list(next(iter(best.values())))
    rows = [
        [case, *(f"{scale * errors[name]:.3g}" for name in names)] for case, errors in best.items()
    ]
    title = f"Exact mean squared error{f' x {scale:g}' * (scale != 1)}, each at its best setting"
    study.tables.append(Table(title, ["", *names], rows))
    for rival in (name for name in names if not name.startswith("cab")):
        lost = [case for case, errors in best.items() if errors["cab"] > TIE * errors[rival]]
        claim = f"CAB's error matches or beats {rival}'s"
        study.claims.append(Claim(claim, "as a rule", record(len(best), lost), not lost))
    _draw(study, cases, clips)


def report_learning(
    study: Study, title: str, losses: Mapping[str, Mapping[str, list[float]]]
) -> None:
    """`losses` are by case, then objective, then seed."""
    names = list(next(iter(losses.values())))
    rows = [
        [case, *(f"{np.mean(one[name]):.3f}" for name in names)] for case, one in losses.items()
    ]
    study.tables.append(Table(title, ["", *names], rows))
    by_seed = {name: np.mean([one[name] for one in losses.values()], axis=0) for name in names}
    for rival in (name for name in names if not name.startswith("cab")):
        gains = (by_seed[rival] - by_seed["cab"]).tolist()
        published = None if rival == "logged" else "as a rule"
        study.claims.append(advantage(f"Learning by CAB beats {rival}", published, gains))


def _draw(study: Study, cases: Mapping[str, Curves], clips: np.ndarray) -> None:
    figure, axes = panels(len(cases))
    for panel, (case, curves) in zip(axes, cases.items(), strict=True):
        lines = iter(("--", ":", "-."))
        colours = iter(COLOURS)
        for name, errors in curves.items():
            if ESTIMATORS[name].setting == "clip":
                panel.plot(clips, errors, label=name, color=next(colours))
            elif ESTIMATORS[name].setting is None:
                panel.axhline(errors[0], label=name, color="grey", linestyle=next(lines))
        panel.set(
            title=literal(case), xscale="log", yscale="log", xlabel="M", ylabel="squared error"
        )
    axes[0].legend(frameon=False, ncols=2, fontsize="small")
    study.draw("error-against-threshold", figure)
