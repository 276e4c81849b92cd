"""The pictures of `reproduce dqn`."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import secondhand
from secondhand.demos.rollout import play, policy_actor
from secondhand.episodes.episode import Start
from secondhand.papers.runs import Trained
from secondhand.reporting.curves import draw_mean, label
from secondhand.reporting.figures import COLOURS, panels
from secondhand.tasks import viewing
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

SEARCHED_STEPS = 600
BEFORE, AFTER = 45, 12  # steps shown around a reward
MOMENTS = {"A": -40, "B": -22, "C": -2, "D": 8}


def curves(runs: Mapping[str, Trained], metric: str, meaning: str) -> Figure:
    figure, all_axes = panels(len(runs), columns=3)
    for axes, (game, run) in zip(all_axes, runs.items(), strict=True):
        draw_mean(axes, [run.metrics], metric)
        label(axes, f"{game}: {meaning}", is_rate=False)
    return figure


def value_trace(run: Path, spec: TaskSpec) -> Figure:
    """The predicted value around a game's first reward, with the screen at four moments."""
    policy, start = secondhand.load(run), Start(0)
    values, rewards, screens = [], [], []
    with Task(spec, render=True) as task:
        for _, step in islice(play(task, policy_actor(task, policy, start), start), SEARCHED_STEPS):
            values.append(policy.values(step.observation).max())
            rewards.append(step.reward)
            screens.append(viewing.frame(task))
    paid = [step for step in range(BEFORE, len(values) - AFTER) if rewards[step] > 0]
    middle = paid[0] if paid else BEFORE

    figure = Figure(figsize=(10.4, 5.6), layout="constrained")
    places = figure.subplot_mosaic([[*MOMENTS], ["trace"] * len(MOMENTS)])
    trace, steps = places["trace"], np.arange(middle - BEFORE, middle + AFTER)
    trace.plot(steps, np.array(values)[steps], color=COLOURS[0])
    trace.set(xlabel="step", ylabel="max-Q")
    trace.spines[["top", "right"]].set_visible(False)
    for step in steps[np.array(rewards)[steps] != 0]:
        trace.axvline(step, color=COLOURS[1], linestyle=":", label=f"reward of {rewards[step]:g}")
        trace.legend(frameon=False)
    for letter, offset in MOMENTS.items():
        places[letter].imshow(screens[middle + offset])
        places[letter].set_title(letter, loc="left")
        places[letter].set_axis_off()
        point = middle + offset, values[middle + offset]
        trace.plot(*point, "o", color=COLOURS[0])
        trace.annotate(letter, point, xytext=(4, 6), textcoords="offset points")
    return figure
