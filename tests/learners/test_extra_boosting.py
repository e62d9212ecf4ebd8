"""``extra_boosting``: its kernel against a slow and obvious version, and what users rely on."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import linear
from scipy.special import expit, softmax

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.learners import extra_boosting
from heldout.learners.boosted import rounds, symmetric
from heldout.learners.boosted.bins import find_bins
from heldout.learners.extra_boosting import ExtraBoostingLearner
from heldout.tasks.losses import BinomialLoss, HalfSquaredError, MultinomialLoss, Objective
from heldout.tasks.numbers import Numbers

GROWTH = SimpleNamespace(
    max_iter=8, max_depth=3, learning_rate=0.3, max_features=0.6, cuts=3, l2_regularization=2
)
SQUARED, BINARY, MANY = HalfSquaredError(), BinomialLoss(), MultinomialLoss()
IS_CATEGORY = np.array([False, False, False, True, True])


def table(n_rows, seed):
    """Numbers, numbers with gaps, few numbers, a category, and a category with gaps."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([*rng.normal(size=(2, n_rows)), *rng.integers(4, size=(3, n_rows))])
    signal = X[:, 0] * (X[:, 3] == 1) + X[:, 1] - (X[:, 4] == 2) + rng.normal(size=n_rows)
    for column in (1, 4):
        X[rng.random(n_rows) < 0.2, column] = np.nan
    return X, signal, rng.uniform(0.5, 2, n_rows)


def candidates(bins, column, draws):
    """Yield, for each test of one column, which rows pass it."""
    of_rows, n_bins = bins.of_rows[column], bins.counts[column]
    if bins.is_category[column]:
        yield from (of_rows == level for level in np.unique(of_rows))
        return
    for draw in draws:
        above = of_rows > 1 + int(draw * (n_bins - 1 + bins.has_gaps[column]))
        yield from (above, above | (of_rows == 0))


def gain(leaf, gradients, weights):
    return sum(
        (gradients[leaf == each].sum(axis=0) ** 2).sum()
        / (weights[leaf == each].sum() + symmetric.SMOOTHING)
        for each in np.unique(leaf)
    )


def slow_boosting(problem, n_trees, seed):
    bins, problem = problem.bins, problem.objective
    weights = problem.weights
    raw = np.tile(problem.loss.start(problem.outcomes, weights), (len(weights), 1))
    order = list(range(len(IS_CATEGORY)))
    for of_tree in np.random.default_rng(seed).random((n_trees, 3, 3, 1 + GROWTH.cuts)):
        if problem.loss is SQUARED:
            fitted, curvatures = raw, np.ones_like(raw)
        else:
            fitted = expit(raw) if problem.loss is BINARY else softmax(raw, axis=1)
            curvatures = fitted * (1 - fitted)
        gradients = weights[:, None] * (problem.outcomes - fitted)
        leaf = np.zeros(len(raw), dtype=int)
        for of_level in of_tree:
            options = []
            for place, (draw, *for_cuts) in enumerate(of_level):
                other = place + int(draw * (len(order) - place))
                order[place], order[other] = order[other], order[place]
                options += [2 * leaf + each for each in candidates(bins, order[place], for_cuts)]
            leaf = max(options, key=lambda option: gain(option, gradients, weights))
        for each in np.unique(leaf):
            inside = leaf == each
            curvature = weights[inside] @ curvatures[inside] + GROWTH.l2_regularization
            raw[inside] += GROWTH.learning_rate * gradients[inside].sum(axis=0) / curvature
    return raw


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", [SQUARED, BINARY, MANY], ids=["squared", "binary", "many"])
def test_the_kernel_and_the_predictor_against_a_slow_version(loss, seed):
    X, signal, weights = table(150, seed)
    outcomes = {
        SQUARED: signal[:, None],
        BINARY: (signal[:, None] > 0).astype(float),
        MANY: np.eye(3)[np.digitize(signal, [-1, 1])],
    }[loss]
    objective = Objective(loss, outcomes, weights)
    problem = rounds.Problem(find_bins(X, IS_CATEGORY, 16), objective, vars(GROWTH), seed)
    boosting, _ = rounds.SymmetricBoosting.fitted(problem, None)

    link = loss.link
    predictor = extra_boosting._predictor(boosting, 8, problem.bins, None, link, 0, 1)
    found, expected = predictor.predict(X, None), link.predicted(slow_boosting(problem, 8, seed))
    np.testing.assert_allclose(found.pred, expected.pred, atol=1e-12)
    if found.proba is not None:
        np.testing.assert_allclose(found.proba, expected.proba)


def test_it_stops_at_the_round_with_the_least_validation_loss():
    X, signal, weights = table(300, 0)
    labels = np.digitize(signal, [-1, 1])
    bins = find_bins(X, IS_CATEGORY, 16)
    problem = rounds.Problem(bins, Objective(MANY, np.eye(3)[labels], weights), vars(GROWTH), 0)
    boosting = rounds.SymmetricBoosting(problem, np.arange(200), np.arange(200, 300))
    best = boosting.run_until_no_gain(1_000)

    def loss(n_trees):
        link = MANY.link
        predictor = extra_boosting._predictor(boosting, n_trees, bins, None, link, 0, 1)
        proba = predictor.predict(X[200:], None).proba
        return -weights[200:] @ np.log(proba[np.arange(100), labels[200:]])

    assert best == 1 + np.argmin([loss(n) for n in range(1, boosting.rounds + 1)])
    assert best + boosting.patience <= boosting.rounds < 1_000


def test_gaps_levels_and_weekdays_are_learned_as_they_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(900) < 0.3, np.nan, rng.normal(size=900)),
            "town": rng.choice([f"town {k}" for k in range(20)], 900),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=900), "D"),
        }
    )
    is_sunday = frame.day.dt.day_of_week == 6
    y = 4.0 * frame["size"].isna() + 2 * (frame.town < "town 3") + 3 * is_sunday
    result = h.evaluate("extra_boosting", frame, y, task="regression", cv=h.Holdout(), mute="all")
    assert result.selected.estimate < 0.05 * y.std()


def test_a_first_gap_counts_as_the_median():
    X, y = linear(301, 2, noise=0.1)
    model = h.evaluate("extra_boosting", X, y, cv=h.Holdout(), mute="all").model
    with_gap, with_median = model.predict([[np.nan, 1], [np.median(X[:, 0]), 1]])
    assert with_gap == with_median


def test_trees_that_each_see_a_part_of_the_rows(monkeypatch):
    monkeypatch.setattr(rounds.SymmetricBoosting, "rows_a_tree", 300)
    monkeypatch.setattr(rounds, "PLENTY_OF_ROWS", 1_000)
    X, y = linear(3_000, 2, noise=0.5)
    order = np.argsort(y[:2_000])  # so that parts which were not shuffled would each mislead
    data = read_dataset(X[order], y[order])[0].encoded()
    predictor = ExtraBoostingLearner(Numbers, {"max_depth": 3}).fit(data, 0).predictor
    errors = predictor.predict(X[2_000:], data.target).pred - y[2_000:]
    assert errors.std() == pytest.approx(0.5, rel=0.1)  # the noise


def test_columns_that_never_vary_leave_the_mean():
    data = read_dataset(np.ones((50, 2)), np.arange(50.0) / 7)[0].encoded()
    predictor = ExtraBoostingLearner(Numbers).fit(data, 0).predictor
    np.testing.assert_allclose(predictor.predict(np.array([[0.0, np.nan]]), None).pred, 3.5)


@pytest.mark.parametrize(
    "setting", [{"max_depth": 9}, {"max_bins": 300}, {"learning_rate": 0}, {"max_features": "sqrt"}]
)
def test_a_setting_out_of_range_is_named(setting):
    [(name, value)] = setting.items()
    with pytest.raises(h.InputError, match=f"{name} must be"):
        h.Tuned("extra_boosting", {name: [value]}).fit(*linear())
