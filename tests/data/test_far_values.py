"""A value far beyond the others decides no fit, and gets no wild prediction with a narrow range."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import heldout as h
from heldout.data.far_values import learn_extent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def houses(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.lognormal(4.5, 0.4, n), "age": rng.integers(1, 80, n) * 1.0})
    return X, 3 * X.area - X.age + rng.normal(0, 20, n)


@pytest.mark.parametrize(("value", "every"), [(-9999, 20), (999999, 400), (999, 10), (1e9, 400)])
def test_in_training_it_is_the_gap_that_it_stands_for(value, every):
    X, y = houses()
    is_odd = np.arange(len(X)) % every == 7
    result = h.evaluate("linear", X.assign(age=X.age.mask(is_odd, value)), y, cv=3)
    clean = h.evaluate("linear", X.assign(age=X.age.mask(is_odd)), y, cv=3)
    assert result.selected == clean.selected
    [finding] = [each for each in result.findings if each.code == "far-values"]
    assert (finding.columns, finding.rows[0]) == (("age",), 7)


def test_a_value_that_is_vouched_for_stays():
    X, y = houses()
    X.loc[::20, "age"], y[::20] = 9999, 5000
    result = h.evaluate("tree", X, y, cv=3, not_missing=9999)
    assert "far-values" not in [each.code for each in result.findings]
    assert result.predict(X.assign(age=9000)).predicted.min() > 4000


@pytest.mark.parametrize("model", ["linear", ["linear", "additive", "blend"]])
@pytest.mark.parametrize(("column", "value"), [("age", 999999), ("age", -9999), ("area", 50_000)])
def test_in_new_rows_it_is_a_gap_with_no_range_and_its_row_is_named(model, column, value):
    result, (new, y) = h.evaluate(model, *houses(), cv=2), houses(50, 1)
    with_gap = new.copy()
    new.loc[3, column], with_gap.loc[3, column] = value, np.nan
    with pytest.warns(UserWarning, match=f'"{column}" has {value} in row 3'):
        found = result.predict(new, level=0.9)
    assert found.predicted.tolist() == result.predict(with_gap).predicted.tolist()
    assert np.isinf(found.upper - found.lower).to_numpy().nonzero()[0].tolist() == [3]
    for later in (result.monitor(new), result.test(new, y)):
        assert [each.rows for each in later.findings if each.code == "far-values"] == [(3,)]


def test_a_code_in_the_target_is_asked_about():
    X, y = houses()
    y[5] = -9999
    with pytest.raises(h.InputError, match=r"holds -9999 in row 5.*--missing -9999"):
        h.evaluate("linear", X, y)


@pytest.mark.parametrize("n", [30, 300, 20_000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.exponential(size=n),
        lambda rng, n: rng.lognormal(0, 1, n),
        lambda rng, n: rng.poisson(3, n) * 1.0,
        lambda rng, n: rng.lognormal(5, 1, n) * (rng.random(n) < 0.3),
    ],
    ids=["normal", "exponential", "lognormal", "counts", "mostly zero"],
)
def test_an_ordinary_tail_is_seldom_far(draw, n):
    rng, shares = np.random.default_rng(0), []
    for _ in range(20):
        extent = learn_extent(draw(rng, n))
        shares.append(extent.is_gap(draw(rng, 5_000)).mean())
    assert np.mean(shares) < 1 / (2 * n) + 1e-4


def test_an_array_with_a_far_value_goes_whole_to_a_users_model_and_with_a_gap_to_ours():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + rng.normal(size=200)
    X[7, 1] = 999_999
    sets = {"two": [0, 1], "all": [0, 1, 2]}
    for name, columns in sets.items():
        result = h.evaluate(LinearRegression(), X, y, cv=3, feature_sets={name: columns})
        expected = LinearRegression().fit(X[:, columns], y).predict(X[:5, columns])
        assert result.predict(X[:5]).predicted.to_numpy() == pytest.approx(expected)
    assert "far-values" in [finding.code for finding in h.evaluate("linear", X, y).findings]
