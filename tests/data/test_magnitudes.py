"""Numbers near the ends of floats give a result, or a message that names their row."""

from types import SimpleNamespace

import numpy as np
import pytest
from samples import linear
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

import heldout as h
from heldout.digits import with_interval

X, Y = linear(60)
ONES = np.ones(60)
VERBS = {
    "evaluate": lambda y, w: h.evaluate(Ridge(), X, y, sample_weight=w, cv=2),
    "diagnose": lambda y, w: h.diagnose(Ridge(), X, y, sample_weight=w, cv=2),
    "score": lambda y, w: h.score(y, y_pred=Y, sample_weight=w),
    "test": lambda y, w: h.evaluate(Ridge(), X, Y, cv=2, mute="all").test(X, y, sample_weight=w),
    "fit": lambda y, w: h.TreeRegressor().fit(X, y, w),
}


def with_row_7(values, value):
    return np.where(np.arange(len(values)) == 7, value, values)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (with_row_7(Y, 1e100), None, r"1e\+100 in row 7, which is too large"),
        (with_row_7(Y, 9) * 1e-300, None, "too small .* in row 7"),
        (Y, with_row_7(ONES, 1e308), r"weight 1e\+308 in row 7"),
    ],
    ids=["huge", "tiny", "heavy"],
)
def test_a_message_names_the_row(verb, y, weights, message):
    with pytest.raises(h.InputError, match=message):
        VERBS[verb](y, weights)


def test_a_huge_prediction_is_named():
    with pytest.raises(h.InputError, match=r"1e\+200 in row 7"):
        h.score(Y, y_pred=with_row_7(Y, 1e200))


@pytest.mark.parametrize("size", [1e308, 1e-310])
def test_the_size_of_all_weights_does_not_matter(size):
    weights = np.linspace(0.5, 1, 60)
    found = h.score(Y, y_pred=X[:, 0], sample_weight=weights * size).selected.estimate
    assert found == pytest.approx(root_mean_squared_error(Y, X[:, 0], sample_weight=weights))


@pytest.mark.parametrize("size", [1e-29, 1e29])
def test_a_run_scales_with_its_target_up_to_the_limits(size):
    plain, scaled = (h.evaluate(Ridge(), X, y, cv=3).selected for y in (Y, Y * size))
    for part in ("estimate", "lower", "upper"):
        assert getattr(scaled, part) / size == pytest.approx(getattr(plain, part))


def test_digits_at_the_small_end_of_floats():
    score = SimpleNamespace(estimate=2e-310, lower=1e-310, upper=3e-310)
    assert with_interval(score) == "2.0e-310 (1.0e-310 to 3.0e-310)"
