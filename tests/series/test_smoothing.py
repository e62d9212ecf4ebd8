"""The smoothing, against what theory says of the processes that it is for, and statsmodels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.series.smoothing import smooth


def from_the_end(values, season, horizon):
    return smooth(values, season, np.full(horizon, len(values) - 1), np.arange(1, horizon + 1))


@pytest.mark.parametrize(
    "course",
    [lambda t: 3.0 * t - 50 + 10 * (t % 4), lambda t: 1.02**t * (1 + t % 4), lambda t: 0.0 * t - 7],
    ids=["additive", "multiplicative", "constant"],
)
def test_a_course_with_no_noise_is_continued(course):
    found = from_the_end(course(np.arange(80)), 4, 8).forecasts
    np.testing.assert_allclose(found, course(np.arange(80, 88)), rtol=0.002)


@pytest.mark.parametrize(("is_a_walk", "growth"), [(False, 1), (True, 3)])
def test_the_expected_error_is_that_of_noise_or_of_a_random_walk(is_a_walk, growth):
    """A normal error's mean size is √(2/π), and a walk's grows with the root of the step."""
    noise = np.random.default_rng(0).normal(size=(40, 300))
    spreads = [from_the_end(y, 1, 9).spreads for y in (noise.cumsum(1) if is_a_walk else noise)]
    first, last = np.mean(spreads, axis=0)[[0, -1]] / np.sqrt(2 / np.pi)
    assert (first, last) == pytest.approx((1, growth), rel=0.1)


@pytest.mark.filterwarnings("ignore")
def test_it_is_as_good_as_the_true_model_that_statsmodels_fits():
    holt_winters = pytest.importorskip("statsmodels.tsa.holtwinters")
    rng, errors = np.random.default_rng(0), []
    for _ in range(30):
        shocks = rng.normal(size=108)
        y = 50 + 0.4 * shocks.cumsum() + 0.6 * shocks + np.tile(rng.normal(0, 3, 12), 9)
        peer = holt_winters.ExponentialSmoothing(y[:96], seasonal="add", seasonal_periods=12).fit()
        forecasts = from_the_end(y[:96], 12, 12).forecasts, peer.forecast(12)
        errors.append(np.abs(forecasts - y[96:]).mean(axis=1))
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 1.05 * theirs


@given(
    st.lists(st.sampled_from([np.nan, 0, -2, 1, 1.5, 40, 1e9]), min_size=1, max_size=50),
    st.integers(1, 5),
    st.data(),
)
def test_any_series_gets_a_forecast_that_later_values_do_not_change(later, season, data):
    values = np.array([1.0, *later])
    origin = data.draw(st.sampled_from(np.flatnonzero(~np.isnan(values)).tolist()))
    whole = smooth(values, season, np.array([origin]), np.array([2]))
    cut = from_the_end(values[: origin + 1], season, 2)
    assert np.isfinite([whole.forecasts, whole.spreads]).all()
    assert (whole.forecasts[0], whole.spreads[0]) == (cut.forecasts[1], cut.spreads[1])
