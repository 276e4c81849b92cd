import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from secondhand.replay.sum_tree import SumTree


@given(slots=st.integers(1, 3000), changes=st.integers(1, 500), seed=st.integers(0, 99))
def test_finding_agrees_with_a_cumulative_sum_despite_repeated_slots(slots, changes, seed):
    rng, tree, mass = np.random.default_rng(seed), SumTree(slots), np.zeros(slots)
    for _ in range(3):
        where, values = rng.integers(slots, size=changes), rng.integers(1, 9, changes)
        tree.set(where, values)
        mass[where] = values
    targets = rng.random(50) * mass.sum()
    assert tree.total == mass.sum()
    assert (tree.find(targets) == np.searchsorted(mass.cumsum(), targets, side="right")).all()


def test_an_empty_slot_is_never_drawn_even_at_or_past_the_total():
    tree = SumTree(1000)
    tree.set(np.array([3, 500, 700]), np.array([1e-9, 0.1, 1e15]))
    tree.set(np.array([700]), np.array([0.0]))
    assert tree.total == 0.1 + 1e-9  # no trace of the huge mass
    assert tree.find(np.array([0.0, tree.total, 2 * tree.total])).tolist() == [3, 500, 500]
