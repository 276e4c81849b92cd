"""One page about one or more runs. Runs that differ only in their seed share a curve."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from secondhand.reporting import page
from secondhand.reporting.curves import Metrics, draw_mean, label
from secondhand.reporting.figures import COLOURS, literal, panels
from secondhand.reporting.numbers import shown
from secondhand.reporting.summary import Summary
from secondhand.reporting.wording import over_seeds, score


class RunRecord(NamedTuple):
    name: str
    description: Mapping[str, Any]
    metrics: Metrics
    result: Mapping[str, Any] | None
    """None until the run has finished."""


Groups = Mapping[str, Sequence[RunRecord]]

PANELS = {
    "success_rate": "Success",
    "mean_return": "Return",
    "q_filter_pass_rate": "Q-filter pass rate",
    "mean_max_q": "Mean max-Q on fixed states",
    "estimated_value": "Value estimate against real return",
}
MOST_NAMED = 4
SUMMARISED = (
    "Interquartile means over seeds, with 95% bootstrap intervals from three seeds on. Those are "
    "too narrow with fewer than about ten."
)
EXPLANATION = (
    "Curves come from the short tests made while training, averaged over seeds, in a band from the "
    "worst seed to the best. Dashed lines are the cloned policy. The Q-filter pass rate is the "
    "share of demonstration rows on which the critic does not yet prefer the policy. The value "
    "estimate is what the critic expected of the test episodes, against their discounted return."
)


def write_report(path: Path, runs: Sequence[RunRecord]) -> None:
    by_task: dict[str, list[RunRecord]] = {}
    for run in runs:
        by_task.setdefault(run.description["task_name"] or "No task", []).append(run)
    blocks = []
    for task, its_runs in by_task.items():
        groups = _grouped(its_runs)
        protocols = sorted({(run.result or {}).get("protocol") or "" for run in its_runs} - {""})
        blocks += [page.heading(task), *_summaries(groups), _results(groups)]
        blocks += [
            *(page.paragraph(f"Scored over {each}.") for each in protocols),
            *_curves(groups),
        ]
        blocks += [page.heading(f"{task}: recipe"), _settings(groups)]
    page.write_page(path, "Training report", blocks)


def _setup(run: RunRecord) -> dict[str, Any]:
    described = run.description
    task = {name: value for name, value in described["task"].items() if name != "task"}
    demos = ", ".join(f"{one['source']} ({one['episodes']})" for one in described["demos"])
    versions = ", ".join(f"{name} {version}" for name, version in described["versions"].items())
    start = {
        "recipe": described["recipe"],
        "demonstrations": demos or None,
        "init": described["init"],
    }
    return start | task | described["settings"] | {"versions": versions}


def _grouped(runs: Sequence[RunRecord]) -> Groups:
    """Each is named for its recipe, and for what sets it apart from others of that recipe."""
    alike: dict[str, list[RunRecord]] = {}
    for run in runs:
        setup = _setup(run) | {"versions": None, "steps": run.description["steps"]}
        alike.setdefault(json.dumps(setup, sort_keys=True), []).append(run)
    setups, groups = [*map(json.loads, alike)], {}
    for setup, group in zip(setups, alike.values(), strict=True):
        kin = [other for other in setups if other["recipe"] == setup["recipe"]]
        keys = [key for key in setup if any(other.get(key) != setup[key] for other in kin)]
        name = ", ".join(f"{key}={_as_text(setup[key])}" for key in keys)
        name = name if len(keys) <= MOST_NAMED else str(kin.index(setup) + 1)
        groups[f"{setup['recipe']} {name}".strip()] = group
    return groups


def _summaries(groups: Groups) -> list[page.Html]:
    if all(len(runs) == 1 for runs in groups.values()):
        return []
    rows = []
    for name, runs in groups.items():
        results = [run.result for run in runs if run.result and "best_step" in run.result]
        rate, earned = (Summary.of([one[key] for one in results]) for key in [*PANELS][:2])
        rows.append([name, len(results), over_seeds(rate, is_rate=True), over_seeds(earned)])
    table = page.table(["Recipe", "Finished seeds", "Success", "Return"], rows)
    return [table, page.paragraph(SUMMARISED)]


def _results(groups: Groups) -> page.Html:
    def row(name: str, run: RunRecord) -> list[object]:
        start = [run.name, name, run.description["seed"]]
        if run.result is None:
            return [*start, f"{run.metrics[-1]['step'] if run.metrics else 0:,}", "unfinished", ""]
        clone = run.result["clone"]
        best = score(run.result) if "best_step" in run.result else ""
        if error := run.result.get("action_error"):
            best = f"held-back action error {shown(error)}"
        return [*start, f"{run.result['steps']:,}", best, score(clone) if clone else ""]

    header = ["Run", "Recipe", "Seed", "Steps", "Best policy (95% interval)", "Cloned policy"]
    return page.table(header, [row(name, run) for name, runs in groups.items() for run in runs])


def _curves(groups: Groups) -> list[page.Html]:
    rows = [row for runs in groups.values() for run in runs for row in run.metrics]
    names = [name for name in PANELS if any(row.get(name) is not None for row in rows)]
    if not names:
        return []
    figure, all_axes = panels(len(names))
    for axes, name in zip(all_axes, names, strict=True):
        for index, (group, runs) in enumerate(groups.items()):
            _draw(axes, name, literal(group), runs, COLOURS[index % len(COLOURS)])
        label(axes, PANELS[name], is_rate=name.endswith("rate"))
    return [
        page.image(figure, ", ".join(PANELS[name] for name in names)),
        page.paragraph(EXPLANATION),
    ]


def _draw(axes: Axes, name: str, group: str, runs: Sequence[RunRecord], colour: str) -> None:
    metrics = [run.metrics for run in runs]
    if name == "estimated_value":
        draw_mean(axes, metrics, name, color=colour, label=f"{group}: estimate", linestyle=":")
        draw_mean(axes, metrics, "discounted_return", color=colour, label=f"{group}: real")
        return
    draw_mean(axes, metrics, name, color=colour, label=group)
    clones = [run.result["clone"].get(name) for run in runs if run.result and run.result["clone"]]
    if clones and None not in clones:
        axes.axhline(np.mean(clones), color=colour, linestyle="--", label=f"{group}: clone")


def _settings(groups: Groups) -> page.Html:
    setups = [_setup(runs[0]) for runs in groups.values()]
    names = dict.fromkeys(name for setup in setups for name in setup)
    rows = [[name, *(_as_text(setup.get(name)) for setup in setups)] for name in names]
    rows.sort(key=lambda row: len(set(row[1:])) == 1)  # differences first
    return page.table(["Setting", *groups], rows)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).replace("null", "none")
