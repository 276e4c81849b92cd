import numpy as np
import pytest

from secondhand.policies.coding import Coding
from secondhand.tabular.learner import Learner
from secondhand.tabular.settings import MethodSettings, PaceSettings

PLANE = Coding(np.array([-1.2, -0.07]), np.array([0.5, 0.07]), np.array([8, 8]), tilings=8)
CODINGS = {
    "plane": PLANE,
    "mixed": Coding(np.array([-1.0, 3]), np.array([1.0, 6]), np.array([5, 0]), tilings=3),
    "hashed": Coding(np.zeros(12), np.ones(12), np.full(12, 4), tilings=16),
    "table": Coding(np.array([-2.0, 1]), np.array([2.0, 3]), np.zeros(2, int)),
}


def rows_for(coding):
    spread = np.random.default_rng(0).uniform(-0.1, 1.1, (300, len(coding.low)))
    rows = coding.low + spread * (coding.high - coding.low)
    whole = rows.round().clip(coding.low, coding.high)
    return np.where(coding.tiles, rows, whole).astype(np.float32)


@pytest.mark.parametrize("name", CODINGS)
def test_the_learner_and_the_policy_see_the_same_features(name):
    coding = CODINGS[name]
    learner = Learner(coding, 2, MethodSettings(), PaceSettings())
    for row in rows_for(coding):
        learner.respond(row)
        active = learner.memory.features[learner.now.time % 2]
        assert active.tolist() == coding(row).tolist()
        assert (active // coding.block).tolist() == [*range(coding.tilings)]


def test_tiles_are_shared_in_proportion_to_nearness():
    tile = (PLANE.high - PLANE.low) / 8
    for eighths in range(9):
        here, there = PLANE(PLANE.low + tile * np.array([[2.01, 3.3], [2.01 + eighths / 8, 3.3]]))
        assert (here == there).sum() == 8 - eighths


def test_hashing_keeps_distant_states_apart():
    active = CODINGS["hashed"](rows_for(CODINGS["hashed"]))
    assert len(np.unique(active)) > 0.99 * active.size


def test_a_table_numbers_its_states_in_order():
    table = CODINGS["table"]
    assert table(table.states())[:, 0].tolist() == [*range(15)]


def test_only_live_traces_are_kept_in_a_large_table():
    method = MethodSettings(view="backward", trace_decay=0.5, discount=1)
    learner = Learner(Coding.table(1_000_000), 1, method, PaceSettings(step_size=1))
    for state in range(0, 1_000_000, 1000):
        learner.respond(state, 1.0)
    assert learner.now.live == np.count_nonzero(learner.memory.listed_at) == 43  # 2^-43 > 1e-13
    assert learner.weights()[0, 0] == pytest.approx(2)
