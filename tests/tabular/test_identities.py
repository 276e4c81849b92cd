"""What must be equal, on random episodes that revisit their states."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tabular_episodes import ACTIONS, STATES, Walked, learner_for

from secondhand.papers.traces_views import online_lambda_return
from secondhand.policies.coding import Coding
from secondhand.tabular.memory import UNKNOWN
from secondhand.tabular.methods import METHODS
from secondhand.tabular.recorded import Steps
from secondhand.tabular.settings import MethodSettings

seeds, fractions = st.integers(0, 2**32), st.floats(0, 1)
TILES = Coding(np.zeros(1), np.array([STATES - 1.0]), np.array([2]), tilings=4)
CODINGS = {"table": Coding.table(STATES), "tiles": TILES}
RATE = 0.3


def same(one, other):
    np.testing.assert_allclose(one, other, rtol=0, atol=1e-10)


def drawn(seed, columns=ACTIONS, size=STATES, terminated=None):
    rng = np.random.default_rng(seed)
    return Walked.random(rng, terminated), rng.normal(size=(size, columns))


def learned(episode, weights, rate=RATE, has_policy=True, **settings):
    method = MethodSettings(state_values=weights.shape[1] == 1, **settings)
    learner = learner_for(method, rate, weights, has_policy=has_policy)
    learner.follow(episode.recorded(learner.coding))
    return learner.memory.weights


def offline(episode, weights, **settings):
    return learned(episode, weights, view="forward", summed=True, **settings)


def towards(returns, episode, weights, scales=1.0):
    """The weights after adding up an update towards each step's return."""
    where = episode.states[:-1], episode.actions[:-1] * (weights.shape[1] > 1)
    moved = weights.copy()
    np.add.at(moved, where, RATE * scales * (returns - weights[where]))
    return moved


def n_step_return(episode, t, n, discount, last_value):
    end = min(t + n, len(episode))
    ahead = 0 if end == len(episode) and episode.terminated else last_value(end)
    return episode.rewards[t:end] @ discount ** np.arange(end - t) + discount ** (end - t) * ahead


def stepped(learner, episode):
    """Show the states one by one, while the learner picks the actions that `episode` then holds."""
    for t, state in enumerate(episode.states):
        is_last = t == len(episode)
        episode.actions[t] = learner.respond(
            np.array([state], np.float32),
            episode.rewards[t - 1],
            is_last and episode.terminated,
            is_last,
            episode.policy[state],
        )
        yield learner.memory.weights


def frozen_backward(episode, weights, coding, **settings):
    """The backward view's increments, added up while the weights are held still."""
    method = MethodSettings(state_values=weights.shape[1] == 1, view="backward", **settings)
    learner = learner_for(method, RATE, weights, coding, method.correction != "watkins", epsilon=1)
    total = weights.copy()
    for moved in stepped(learner, episode):
        total += moved - weights
        moved[:] = weights
    episode.behaviour[:] = 1 / ACTIONS
    return total


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize(
    ("columns", "correction"),
    [
        *((1, name) for name in ("sarsa", "control-variate")),
        *((ACTIONS, name) for name in ("sarsa", "watkins", "tree-backup", "q-sigma", "retrace")),
    ],
)
@given(seeds, fractions, fractions)
def test_offline_forward_equals_offline_backward(coding, columns, correction, seed, decay, gamma):
    coding = CODINGS[coding]
    episode, weights = drawn(seed, columns, coding.size)
    settings = {"correction": correction, "off_policy": correction != "sarsa"}
    settings |= {"trace_decay": decay, "discount": gamma}
    backward = frozen_backward(episode, weights, coding, trace="accumulating", **settings)
    method = MethodSettings(state_values=columns == 1, view="forward", summed=True, **settings)
    learner = learner_for(method, RATE, weights, coding, has_policy=correction != "watkins")
    learner.follow(episode.recorded(coding))
    same(learner.memory.weights, backward)
    assert np.abs(backward - weights).max() > 1e-4


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("name", ["true-online-td", "true-online-sarsa"])
@given(seeds, fractions, fractions)
def test_true_online_equals_the_online_lambda_return_at_every_step(
    name, coding, seed, decay, gamma
):
    method, coding = replace(METHODS[name], trace_decay=decay, discount=gamma), CODINGS[coding]
    episode, weights = drawn(seed, 1 if method.state_values else ACTIONS, coding.size)
    ours = [w.flatten() for w in stepped(learner_for(method, RATE, weights, coding), episode)]
    features = np.zeros((len(episode) + 1, *weights.shape))
    for t in range(len(episode) + (not episode.terminated)):
        features[t, coding(episode.states[t : t + 1]), episode.actions[t] % weights.shape[1]] = 1
    flat, rate = features.reshape(len(features), -1), RATE / coding.tilings
    same(ours[1:], [*online_lambda_return(flat, episode.rewards, ours[0], rate, decay, gamma)])


@given(seeds, fractions, fractions)
def test_the_lambda_return_is_the_weighted_sum_of_n_step_returns(seed, decay, gamma):
    episode, weights = drawn(seed, 1)
    returns = []
    for t in range(len(episode)):
        left = len(episode) - t
        shares = decay ** np.arange(left) * np.append(np.full(left - 1, 1 - decay), 1)
        each = [
            n_step_return(episode, t, n + 1, gamma, lambda h: weights[episode.states[h], 0])
            for n in range(left)
        ]
        returns.append(shares @ each)
    ours = offline(episode, weights, trace_decay=decay, discount=gamma)
    same(ours, towards(returns, episode, weights))


@given(seeds, fractions)
def test_state_values_with_control_variates_follow_their_own_rule(seed, gamma):
    episode, weights = drawn(seed, 1)
    values, ratios = weights[episode.states, 0], episode.ratios
    returns = [0 if episode.terminated else values[-1]]
    for t in reversed(range(len(episode))):
        sampled = episode.rewards[t] + gamma * returns[0]
        returns.insert(0, ratios[t] * sampled + (1 - ratios[t]) * values[t])
    ours = offline(episode, weights, correction="control-variate", off_policy=True, discount=gamma)
    same(ours, towards(returns[:-1], episode, weights))


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "clearing", "dutch", "true-online"])
@given(seeds, fractions, st.sampled_from([1, ACTIONS]))
def test_no_decay_and_one_step_are_both_td_zero(trace, seed, gamma, columns):
    episode, weights = drawn(seed, columns)
    plain, pairs = weights.copy(), [*zip(episode.states, episode.actions % columns, strict=True)]
    for t, reward in enumerate(episode.rewards):
        ahead = plain[pairs[t + 1]] * (not (episode.terminated and t == len(episode) - 1))
        plain[pairs[t]] += RATE * (reward + gamma * ahead - plain[pairs[t]])
    same(learned(episode, weights, n_step=1, discount=gamma), plain)
    backward = {"view": "backward", "trace": trace, "trace_decay": 0, "discount": gamma}
    same(learned(episode, weights, **backward), plain)


@given(seeds, fractions)
def test_full_traces_and_long_windows_give_monte_carlo(seed, gamma):
    episode, weights = drawn(seed, 1, terminated=True)

    def returns(discount):
        return [n_step_return(episode, t, 99, discount, None) for t in range(len(episode))]

    in_turn = weights.copy()
    for state, target in zip(episode.states, returns(gamma), strict=False):
        in_turn[state] += RATE * (target - in_turn[state])
    same(learned(episode, weights, n_step=len(episode), discount=gamma), in_turn)
    same(learned(episode, weights, view="forward", discount=gamma), in_turn)

    table, times = CODINGS["table"], np.arange(len(episode))
    every_visit = frozen_backward(episode, weights, table, trace="accumulating", discount=gamma)
    same(every_visit, towards(returns(gamma), episode, weights))
    is_first = np.isin(times, np.unique(episode.states[:-1], return_index=True)[1])
    first_visit = frozen_backward(episode, weights, table, trace="replacing", discount=1)
    same(first_visit, towards(returns(1), episode, weights, is_first))


@given(seeds, st.integers(2, 6))
def test_q_sigma_runs_from_tree_backup_to_control_variates(seed, n_step):
    episode, weights = drawn(seed)

    def by(correction, **settings):
        settings = {"correction": correction, "n_step": n_step, "off_policy": True} | settings
        return learned(episode, weights, **settings)

    same(by("q-sigma", sigma=0), by("tree-backup"))
    same(by("q-sigma", sigma=1), by("control-variate"))
    episode.behaviour = episode.policy[episode.states, episode.actions]
    assert np.abs(by("control-variate") - by("sarsa")).max() > 1e-6  # even on-policy


@pytest.mark.parametrize("view", ["n-step", "forward", "backward"])
@given(seeds, st.floats(0.1, 1))
def test_for_a_greedy_target_tree_backup_retrace_and_watkins_agree(view, seed, decay):
    episode, weights = drawn(seed)
    settings = {"view": view, "n_step": 4, "trace_decay": decay, "off_policy": True}
    watkins, tree, retrace = (
        learned(episode, weights, has_policy=False, correction=correction, **settings)
        for correction in ("watkins", "tree-backup", "retrace")
    )
    same(tree, watkins)
    same(retrace, watkins)


@pytest.mark.parametrize("name", METHODS)
@given(seeds)
def test_joining_episodes_changes_nothing(name, seed):
    method, rng = METHODS[name], np.random.default_rng(seed)
    episodes = [Walked.random(rng) for _ in range(3)]
    weights, policy = (
        rng.normal(size=(STATES, 1 if method.state_values else ACTIONS)),
        episodes[0].policy,
    )
    apart = weights
    for episode in episodes:
        episode.policy, episode.actions[-1], episode.behaviour[-1] = policy, UNKNOWN, 1
        learner = learner_for(method, 0.05, apart)
        learner.follow(episode.recorded(learner.coding))
        apart = learner.memory.weights
    rows = np.concatenate([*(e.states[:-1] for e in episodes), [e.states[-1] for e in episodes]])
    steps = Steps(
        rows[:, None],
        np.concatenate([episode.actions[:-1] for episode in episodes]),
        np.concatenate([episode.rewards for episode in episodes]),
        np.concatenate([episode.behaviour[:-1] for episode in episodes]),
        np.array([*map(len, episodes)]),
        np.array([episode.terminated for episode in episodes]),
        np.arange(len(rows))[-3:],
    )
    joined = learner_for(method, 0.05, weights)
    joined.follow(steps.recorded(steps.rows, policy[rows], steps.propensities))
    same(joined.memory.weights, apart)


@given(seeds, fractions)
def test_truncating_adds_the_last_states_expected_value(seed, gamma):
    episode, weights = drawn(seed, terminated=False)
    episode.actions[-1] = UNKNOWN
    cut_off = offline(episode, weights, discount=gamma, trace_decay=0.7)
    episode.rewards[-1] += gamma * (episode.policy * weights)[episode.states[-1]].sum()
    same(
        cut_off,
        offline(replace(episode, terminated=True), weights, discount=gamma, trace_decay=0.7),
    )


@pytest.mark.parametrize("kind", ["td", "sarsa", "expected-sarsa"])
@given(seeds, st.integers(1, 5))
def test_whole_returns_are_weighted_by_the_right_ratios(kind, seed, n):
    episode, weights = drawn(seed, 1 if kind == "td" else ACTIONS)
    states, actions, plain = episode.states, episode.actions * (kind != "td"), weights.copy()

    def last_value(h):
        expects = kind == "expected-sarsa"
        return (
            episode.policy[states[h]] @ plain[states[h]]
            if expects
            else plain[states[h], actions[h]]
        )

    for t in range(len(episode)):
        last = (
            min(t + n, len(episode) - episode.terminated)
            if kind == "sarsa"
            else min(t + n, len(episode)) - 1
        )
        weight = episode.ratios[t + (kind != "td") : last + 1].prod()
        error = n_step_return(episode, t, n, 0.9, last_value) - plain[states[t], actions[t]]
        plain[states[t], actions[t]] += 0.05 * weight * error
    settings = {"correction": kind.replace("td", "sarsa"), "off_policy": True, "discount": 0.9}
    same(learned(episode, weights, 0.05, n_step=n, **settings), plain)


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "clearing", "dutch"])
@given(seeds, fractions)
def test_listing_live_traces_equals_keeping_one_for_every_weight(trace, seed, decay):
    episode, weights = drawn(seed, size=TILES.size, terminated=True)
    method = MethodSettings(view="backward", trace=trace, trace_decay=decay**4, discount=0.9)
    learner = learner_for(method, RATE, weights, TILES)
    learner.follow(episode.recorded(TILES))
    active, rate = TILES(episode.states[:, None]), RATE / TILES.tilings
    plain, z = weights.copy(), 0 * weights
    for t, reward in enumerate(episode.rewards):
        here, after = ((active[k], episode.actions[k]) for k in (t, t + 1))
        error = reward + 0.9 * plain[after].sum() * (t < len(episode) - 1) - plain[here].sum()
        z *= 0.9 * decay**4
        z[active[t]] *= trace != "clearing"
        z[here] = (
            1 if trace == "replacing" else z[here] + 1 - (trace == "dutch") * rate * z[here].sum()
        )
        plain += rate * error * z
    same(learner.memory.weights, plain)
