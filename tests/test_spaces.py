import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from secondhand.spaces import ActionBounds

ends = st.floats(-1e3, 1e3).map(lambda value: round(value, 2))


@given(st.lists(ends, min_size=4, max_size=4), st.integers(0, 99))
def test_actions_survive_the_round_trip_through_unit_range(knots, seed):
    low, inner_low, inner_high, high = np.sort(knots)[:, None]
    actions = np.random.default_rng(seed).uniform(low, high, (20, 1))
    for bounds in (ActionBounds.linear(low, high), ActionBounds(low, inner_low, inner_high, high)):
        unit = bounds.to_unit(actions)
        assert np.abs(unit).max() <= 1
        np.testing.assert_allclose(
            bounds.to_task(unit), actions, atol=1e-6 * (high - low).item() + 1e-9
        )


def test_only_narrow_bands_are_spread_and_the_bounds_stay_within_reach():
    shown = np.array([[-0.9, -0.005, 0.3], [2.0, 0.05, 0.3]])  # wide, narrow and constant
    bounds = ActionBounds.linear(np.full(3, -1.0), np.full(3, 1.0)).focused_on(shown)
    np.testing.assert_allclose(bounds.to_unit(shown), [[-0.9, -0.5, 0.3], [1, 0.5, 0.3]], atol=1e-6)
    np.testing.assert_allclose(
        bounds.to_task(np.array([[-1.0] * 3, [1.0] * 3])), [[-1] * 3, [1] * 3]
    )
