import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import norm

from secondhand.observer import heads
from secondhand.observer.design import initial_weights
from secondhand.observer.layers import Tape
from secondhand.observer.network import forward
from secondhand.observer.posterior import weighed
from secondhand.observer.scan import recurrence
from secondhand.papers.tomnet import watching
from secondhand.tasks.gridworld import populations


def looped(keep, add):
    totals = [add[0]]
    for kept, added in zip(keep[1:], add[1:], strict=True):
        totals.append(kept * totals[-1] + added)
    return add.__array_namespace__().stack(totals)


def test_both_recurrences_and_the_gradient_equal_a_plain_loop():
    random = np.random.default_rng(0)
    keep, add = random.random((7, 1), np.float32), random.random((7, 3), np.float32)
    keep[4] = 0
    assert np.allclose(Tape({}).running("h", keep, add), looped(keep, add))
    ours, plain = (
        jax.jit(jax.value_and_grad(lambda both, f=one: jnp.sum(f(*both) ** 2)))((keep, add))
        for one in (recurrence, looped)
    )
    assert all(jax.tree.leaves(jax.tree.map(np.allclose, ours, plain)))


@pytest.mark.parametrize("ranges", [(), (1, 3)], ids=str)
def test_numpy_in_pieces_equals_jax_in_one(ranges):
    random = np.random.default_rng(0)
    design = watching.design(hidden=8, memory=4, successor=True, beliefs=5, ranges=ranges)
    weights = jax.tree.map(
        lambda part: part + 0.05 * random.standard_normal(part.shape, np.float32),
        initial_weights(design, random),
    )
    agents = populations.explorers(2, [populations.STATEFUL], [5])
    watched = watching.watch(agents, 2, watching.WITH_SUBGOAL, random)
    whole = jax.jit(lambda w, rows: forward(design, w, rows, {})[0])(
        weights, watched.rows(design, slice(None))
    )
    first, state = forward(design, weights, watched.rows(design, slice(0, 3)), {})
    second, _ = forward(design, weights, watched.rows(design, slice(3, None)), state)
    for head, said in whole.items():
        assert np.allclose(np.concatenate([first[head], second[head]]), said, atol=1e-3), head


def test_opinions_are_weighed_by_bayes_rule_afresh_for_each_agent():
    coins = [{"action": np.log([[bias, 1 - bias]] * 4)} for bias in (0.9, 0.3)]
    found = weighed(coins, np.eye(2)[[0, 1, 0, 0]], np.array([1, 0, 0, 1], bool), Tape({}))
    assert found["shares"][:, 0] == pytest.approx([0.5, 0.75, 0.3, 0.5])
    assert np.exp(found["action"][:, 0]) == pytest.approx([0.6, 0.75, 0.48, 0.6])


def test_the_bottlenecks_price_is_the_kl_divergence():
    x, step = np.linspace(-10, 10, 4001, retstep=True)
    integral = (norm.pdf(x, 1, 0.5) * (norm.logpdf(x, 1, 0.5) - norm.logpdf(x))).sum() * step
    assert heads.divergence_from_prior(np.array([1.0]), np.log([0.5])) == pytest.approx(integral)


def test_successor_targets_are_discounted_visits_that_sum_to_one():
    shares = watching.successors(*map(np.array, ([12, 13, 13], [0, 2], [3, 3], [14, 14])))
    assert shares[0, 0, 12:15] == pytest.approx(np.array([1, 0.75, 0.125]) / 1.875)
    assert shares[1, 1, 12:15] == pytest.approx(np.array([0, 1, 0.9]) / 1.9)
