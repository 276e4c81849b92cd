"""A policy's values from recorded episodes, with no simulator."""

from dataclasses import replace

import numpy as np

from secondhand.errors import InputError
from secondhand.logs.sequential.log import EpisodeLog
from secondhand.seeds import Stream, generator
from secondhand.tabular import exact
from secondhand.tabular.learner import Learner
from secondhand.tabular.recorded import Steps
from secondhand.training.tabular.log_steps import categories_of, coded, steps_of, target_of
from secondhand.training.tabular.prediction import (
    EXACT,
    OPTIMAL,
    ROUNDS,
    Answer,
    Question,
    averaged,
    read_off,
)
from secondhand.training.tabular.recipes import Situation

SAME_POLICY = 0.011  # the gap in a probability that rounding it to two places may leave


def on_log(log: EpisodeLog, question: Question) -> Answer:
    if question.steps:
        raise InputError("--steps does not apply to a log: --set passes=N does.")
    target = target_of(log, question)
    steps, actions = steps_of(log), len(log.actions)
    is_category = categories_of(log)
    size, states = len(log.states), log.state_numbers
    counts = steps.counts(states[:, None], size, actions)
    policy = None if target is None else _by_state(target, states, size)
    if target is None and not question.asks_for(OPTIMAL):
        policy = _shares(counts)

    is_table = bool(is_category.all())
    if question.is_exact(is_table, "states that recur, and this log's are continuous"):
        model = steps.model(states, size, actions)
        table = exact.action_values(model, policy, question.discount)
        answer = Answer(
            recipe=EXACT,
            states=log.states,
            actions=log.actions.labels,
            values=exact.state_values(table, policy),
            action_values=table,
            best=exact.best_actions(model, table, question.discount) if policy is None else None,
        )
    else:
        answer = _learned(log, question, steps, target, is_category)
    gaps = _gaps(steps, states, counts, policy) if is_table else []
    at_start = answer.values[states[steps.firsts]]
    return replace(
        answer,
        start_value=None if np.isnan(at_start).all() else float(np.nanmean(at_start)),
        visits=counts.sum(axis=1) if is_table else None,
        warnings=[*log.notes, *gaps, *answer.warnings],
    )


def _learned(
    log: EpisodeLog,
    question: Question,
    steps: Steps,
    target: np.ndarray | None,
    is_category: np.ndarray,
) -> Answer:
    actions, states = len(log.actions), log.state_numbers
    situation = Situation(
        dimensions=int(np.sum(~is_category)),
        states=len(log.states) * bool(is_category.all()),
        acting=False,
        recorded_steps=len(steps),
    )
    is_optimal = question.asks_for(OPTIMAL)
    ratio = None if target is None else _largest_ratio(steps, target)
    recipe = question.settled(situation, ratio)
    coding, active = coded(log, is_category, recipe.tiling)
    counts = steps.counts(active[states], coding.size, actions)
    policy = None if is_optimal else _shares(counts[active].sum(axis=1))
    if target is not None:
        policy = _by_state(target, states, len(active))
    by_row = target if target is not None or policy is None else policy[states]
    if is_optimal or ratio:
        behaviour = steps.behaviour(recipe.name, recipe.method)
    else:  # the policy acted itself, so every ratio is 1
        assert by_row is not None
        behaviour = by_row[np.arange(len(steps)), steps.actions]
    data = steps.recorded(active[states], by_row, behaviour)

    learner = Learner(
        coding,
        actions,
        recipe.method,
        recipe.pace,
        has_policy=not is_optimal,
        longest=int(steps.lengths.max()),
    )
    if is_optimal:
        learner.memory.weights[:] += steps.wary_weights(counts, question.discount, coding.tilings)
    passes, rng = recipe.pace.passes, generator(question.seed, Stream.TABULAR, 1)
    rounds = np.array_split(np.arange(passes), min(passes, ROUNDS))

    def learn(number: int) -> None:
        for done in rounds[number]:  # in the log's own order the first time
            learner.follow(data, rng.permutation(data.episodes) if done else None)

    weights, warnings = averaged(learner, len(rounds), learn)
    values, action_values = read_off(learner, weights, active, policy)
    return Answer(
        recipe=recipe.name,
        states=log.states,
        actions=log.actions.labels,
        values=values,
        action_values=action_values,
        steps=learner.steps,
        warnings=warnings,
    )


def _shares(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=1, keepdims=True)
    return np.where(totals, counts / np.maximum(totals, 1e-300), 1 / counts.shape[1])


def _by_state(chances: np.ndarray, states: np.ndarray, size: int) -> np.ndarray:
    return _shares(np.column_stack([np.bincount(states, column, size) for column in chances.T]))


def _largest_ratio(steps: Steps, target: np.ndarray) -> float | None:
    """None if the target is the policy that acted."""
    chances = target[np.arange(len(steps)), steps.actions]
    if steps.propensities is None:
        return None if (chances == 1).all() else float(target.shape[1])
    if np.allclose(chances, steps.propensities, rtol=SAME_POLICY, atol=0):
        return None
    return max(float((chances / steps.propensities).max()), 1.0)


def _gaps(
    steps: Steps, states: np.ndarray, counts: np.ndarray, policy: np.ndarray | None
) -> list[str]:
    visits, gaps = counts.sum(axis=1), []
    untried = 0 if policy is None else visits @ (policy * (counts == 0)).sum(axis=1) / len(steps)
    if untried > 1e-9:
        gaps.append(
            f"In {100 * untried:.2g}% of the logged steps the policy would take an action that the "
            "log never tried in that state. Values that lead there are guesses."
        )
    if unseen := int(np.sum(visits[states[len(steps) :]] == 0)):
        gaps.append(
            f"{unseen:,} episodes were cut off in a state with no logged step, counted as 0."
        )
    if np.median(visits) <= 1 < len(visits) / 50:
        gaps.append(
            "Most states occur once, so their values rest on one episode. Choose fewer state "
            "columns with --context."
        )
    return gaps
