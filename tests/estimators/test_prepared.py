import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn import preprocessing
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression

import heldout as h


class Keeper(ClassifierMixin, BaseEstimator):
    """Keeps what it is fitted on, and "predicts" the rows that it is shown."""

    def fit(self, X, y, sample_weight=None, groups=None):
        self.X_, self.y_, self.weights_, self.groups_ = X, y, sample_weight, groups
        return self

    def predict(self, X):
        return X


class NumberKeeper(RegressorMixin, BaseEstimator):
    fit, predict = Keeper.fit, Keeper.predict


def prepared(X, y=None, **steps):
    return h.Prepared(Keeper(), **steps).fit(X, np.arange(len(X)) % 2 if y is None else y)


def test_cleaning_keeps_names_and_learns_from_training_rows_only():
    X = pd.DataFrame(
        {
            "celsius": [0, 10, np.nan, 30, 40, 50],
            "same": 1,
            "colour": ["red", "red", "blue", "blue", "teal", "red"],
            "empty": np.nan,
        }
    ).assign(fahrenheit=lambda f: f.celsius * 1.8 + 32)
    new = X[:2].assign(celsius=[np.nan, 99], colour=["pink", "blue"])
    assert prepared(X, scale=None).predict(new).to_dict("list") == {
        "celsius": [30, 99],
        "celsius is missing": [1, 0],
        "colour = blue": [0, 1],
        "colour = red": [0, 0],
        "colour is rare": [1, 0],
    }


def test_dates_give_their_parts():
    dates = pd.Series(pd.date_range("1969-11-01", periods=200, freq="17h"), name="at")
    seen = prepared(dates.to_frame(), scale=None).model_.X_
    assert (seen["at (weekday) = Mon"] == (dates.dt.day_of_week == 0)).all()
    assert (seen["at (month) = Dec"] == (dates.dt.month == 12)).all()
    np.testing.assert_allclose(seen["at (hour)"], dates.dt.hour, atol=1e-6)


def test_a_many_valued_column_does_not_carry_its_own_rows_target():
    y = np.random.default_rng(0).integers(2, size=2000)
    seen = prepared(pd.DataFrame({"zip": pd.Categorical(np.arange(2000) // 2)}), y).model_.X_
    assert seen.columns.tolist() == ["zip (share of 1)"]
    assert abs(np.corrcoef(seen.iloc[:, 0], y)[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("scale", "peer"),
    [
        ("standard", preprocessing.scale),
        ("minmax", preprocessing.minmax_scale),
        ("robust", preprocessing.robust_scale),
    ],
)
def test_scales(scale, peer):
    X = linear()[0]
    np.testing.assert_allclose(prepared(X, scale=scale).predict(X), peer(X), atol=1e-12)


def test_outliers_are_clipped_or_leave_the_training_rows_only():
    X = np.append(np.arange(20.0), 1000)[:, None]
    assert prepared(X, outliers="clip", scale=None).predict(X).max() == 15 + 3 * 10
    removing = prepared(X, outliers="remove", scale=None)
    assert (len(removing.model_.X_), len(removing.predict(X))) == (20, 21)


@pytest.mark.parametrize("method", ["filter", "model", "recursive"])
def test_selection_finds_the_features_that_matter(method):
    model = prepared(*linear(400, 12, classes=2, noise=0.3), select=2, select_by=method)
    assert model.get_feature_names_out().tolist() == ["x0", "x11"]


def test_reduction():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(200, 2)), 2, axis=1) + rng.normal(size=(200, 4)) / 20
    assert [prepared(X, reduce=amount).predict(X).shape[1] for amount in (3, 0.95)] == [3, 2]
    names = prepared(X, reduce=2, reduce_by="cluster").get_feature_names_out()
    assert sorted(names) == ["mean of x0 and x1", "mean of x2 and x3"]


@pytest.mark.parametrize(
    ("method", "each"), [("under", 20), ("over", 140), ("smote", 140), ("weights", 80)]
)
def test_resampling_evens_out_the_training_rows(method, each):
    y = np.arange(160) < 20
    seen = prepared(customers(), y, resample=method).model_
    assert np.bincount(seen.y_, seen.weights_).tolist() == pytest.approx([each, each])
    if method in ("over", "smote"):
        assert len(set(seen.groups_[seen.y_])) == 20


@pytest.mark.slow
def test_selecting_inside_the_fold_finds_nothing_in_noise():
    honest, leaky = [], []
    for seed in range(4):
        X, y = np.random.default_rng(seed).normal(size=(60, 2000)), np.arange(60) % 2
        options = {"metric": "accuracy", "cv": 5, "mute": "all"}
        honest.append(
            h.evaluate(
                h.Prepared(LogisticRegression(), select=20), X, y, **options
            ).selected.estimate
        )
        leaky.append(
            h.evaluate(
                LogisticRegression(), SelectKBest(k=20).fit_transform(X, y), y, **options
            ).selected.estimate
        )
    assert np.mean(honest) == pytest.approx(0.5, abs=0.08)
    assert min(leaky) > 0.8


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_target_means_equal_scikit_learns(classes):
    _, y = linear(300, classes=classes)
    codes = np.random.default_rng(0).choice([*range(12), np.nan], (300, 1))
    codes[:2] = [[12], [13]]  # levels of one row
    X = pd.DataFrame({"town": pd.Categorical(codes[:, 0])})
    model = h.Prepared(Keeper() if classes else NumberKeeper(), max_categories=5, scale=None).fit(
        X, y
    )
    new = pd.DataFrame({"town": pd.Categorical([0, 12, 99, np.nan])})
    peer = preprocessing.TargetEncoder().fit(codes, y)
    expected = peer.transform([[0], [12], [99], [np.nan]])
    np.testing.assert_allclose(model.predict(new), expected)
