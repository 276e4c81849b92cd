"""A policy's values on a task: solved from its table, or learned by playing it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.policies.coding import Coding
from secondhand.seeds import Stream, episode_seed
from secondhand.tabular import exact, features
from secondhand.tabular.learner import Learner
from secondhand.tabular.model import Model, published
from secondhand.tabular.online import Chances, Walker
from secondhand.tabular.settings import TileSettings
from secondhand.tabular.simulator import Simulator
from secondhand.tasks.task import ENDLESS_LIMIT, Task
from secondhand.training.tabular.prediction import (
    EXACT,
    OPTIMAL,
    ROUNDS,
    Answer,
    Question,
    averaged,
    read_off,
)
from secondhand.training.tabular.preparation import situation_of
from secondhand.training.tabular.task_policies import action_labels, chances_of, state_columns

STEPS, COMPILED_STEPS = 200_000, 10_000_000
SAMPLED_STARTS = 1000
LISTED_STEPS = 2000  # tiles have no list of states, so those of this many more steps are given


def on_task(task: Task, question: Question) -> Answer:
    situation, model = situation_of(task), published(task)
    is_exact = question.is_exact(model is not None, "a task that publishes its transition table")
    recipe = None if is_exact else question.settled(situation)
    coding = features.for_task(task, recipe.tiling if recipe else TileSettings())
    given = None if question.asks_for(OPTIMAL) else chances_of(question.policy, task, coding)
    policy = _tabulated(given, model, coding) if given and model else None
    solved = model and _solved(task, model, coding, policy, question.discount)
    if recipe is None:
        assert solved
        return solved

    actions, seed = action_labels(task), question.seed
    learner = Learner(
        coding,
        len(actions),
        recipe.method,
        recipe.pace,
        has_policy=given is not None,
        longest=min(task.time_limit or ENDLESS_LIMIT, ENDLESS_LIMIT),
        seed=seed,
    )
    walker = Walker(task, learner, seed, given and _checked(given))
    source = Simulator(model, learner, policy) if model and recipe.pace.compiled else walker
    steps = question.steps or (STEPS if source is walker else COMPILED_STEPS)
    weights, warnings = averaged(
        learner, ROUNDS, lambda number: source.run(steps * (number + 1) // ROUNDS)
    )

    def at(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return read_off(learner, weights, coding(rows), given(rows) if given else None)

    visits = learner.memory.visits.sum(axis=1)
    if coding.is_table:
        rows = coding.states() if model else coding.states()[visits > 0]
    else:
        rows = np.unique([*_next_states(walker, learner)], axis=0)
    values, action_values = at(rows)
    if model:
        values[np.isnan(values) & _only_ends(model)] = 0
    if model and len(model.starts):
        start_value = model.at_start(values)
    else:
        seeds = (episode_seed(seed, Stream.EVALUATE_EPISODES, n) for n in range(SAMPLED_STARTS))
        start_value = float(np.nanmean(at(np.array([task.reset(one).row for one in seeds]))[0]))
    errors = np.abs(values - solved.values)[visits > 0] if solved else None
    return Answer(
        recipe=recipe.name,
        states=pl.DataFrame(rows, state_columns(task.layout), orient="row"),
        actions=actions,
        values=values,
        action_values=action_values,
        start_value=start_value,
        visits=visits[coding(rows)[:, 0]] if coding.is_table else None,
        steps=steps,
        warnings=warnings,
        largest_error=None if errors is None else float(np.nanmax(errors, initial=0)),
        mean_return=solved.mean_return if solved else None,
    )


def _next_states(walker: Walker, learner: Learner) -> Iterator[np.ndarray]:
    for _ in range(LISTED_STEPS):
        walker.step()
        if not learner.between_episodes:
            yield walker.row


def _solved(
    task: Task,
    model: Model,
    coding: Coding,
    policy: np.ndarray | None,
    discount: float,
) -> Answer:
    table = exact.action_values(model, policy, discount)
    values = exact.state_values(table, policy)
    values[np.isnan(values) & _only_ends(model)] = 0
    best = exact.best_actions(model, table, discount) if policy is None else None
    acting = policy if best is None else np.eye(model.actions)[best]
    return Answer(
        recipe=EXACT,
        states=pl.DataFrame(coding.states(), state_columns(task.layout), orient="row"),
        actions=action_labels(task),
        values=values,
        action_values=table,
        best=best,
        start_value=model.at_start(values),
        mean_return=exact.expected_return(model, acting),
    )


def _tabulated(given: Chances, model: Model, coding: Coding) -> np.ndarray:
    """A file may leave out the states that nothing leads to."""
    states = coding.states()
    policy = given(states)
    is_listed = ~np.isnan(policy[:, 0])
    is_reached = model.is_start
    onward = is_listed[model.pairs // model.actions] & ~model.terminal & (model.chances > 0)
    is_reached[model.next_states[onward]] = True
    for state in states[is_reached & ~is_listed][:1]:
        raise _unlisted(state)
    return np.nan_to_num(policy)


def _checked(given: Chances) -> Chances:
    def chances(row: np.ndarray) -> np.ndarray:
        found = given(row)
        if np.isnan(found[0]):
            raise _unlisted(row)
        return found

    return chances


def _unlisted(row: np.ndarray) -> InputError:
    state = ", ".join(f"{value:.0f}" for value in row)
    return InputError(f"The policy's file has no row for the state {state}.")


def _only_ends(model: Model) -> np.ndarray:
    """The states that are entered only as an episode ends."""
    ending, going_on = (
        np.bincount(model.next_states, model.chances * flags, model.states) > 0
        for flags in (model.terminal, ~model.terminal)
    )
    return ending & ~going_on & ~model.is_start
