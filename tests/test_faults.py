"""Faults that other evaluation tools have shipped, each with a small input and the right answer."""

import numpy as np
import pandas as pd
import pytest
from samples import Broken, Echo, EchoNumber, Spy, linear, score_of
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

import heldout as h
from heldout.data.splitting import inner_splits
from heldout.inference.statistic import by_632
from heldout.tasks.catalogue import built_in_metrics
from heldout.tasks.classes import decompose_error_rate
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.numbers import decompose_squared_error
from heldout.tasks.target import Predicted, Target
from heldout.tree.pruning import context

approx = pytest.approx


def column(values):
    return np.array(values, dtype=float)[:, None]


def unpruned(X, y, **fit):
    return h.TreeClassifier(pruning="none", splits="multiway").fit(X, y, **fit)


def test_a_class_absent_from_a_training_fold():
    result = h.evaluate(
        DummyClassifier(), column(range(9)), list("aabbaabbc"), cv=KFold(3), metric="log_loss"
    )
    said = result.predictions()
    assert said[["proba_a", "proba_b", "proba_c"]].sum(axis=1).tolist() == approx([1] * 9)
    assert said.proba_c.iloc[-1] == 0
    assert "counts as 2.2e-16" in score_of(result, "log_loss").note
    assert '"c"' in next(f.message for f in result.findings if f.code == "rare-class")


def test_an_undefined_score_is_not_averaged_in_as_zero():
    negatives = [0.1, 0.2, 0.3, 0.4, 0.5]
    X = column([*negatives, 0.35, 0.9, *negatives, 0.45, 0.9, *negatives, 0.6, 0.7])
    y = [0] * 5 + [1, 1] + [0] * 5 + [1, 1] + [0] * 7
    score = score_of(h.evaluate(Echo(), X, y, cv=KFold(3)), "roc_auc")
    assert score.estimate == approx(0.85)
    assert "2 of" in score.note or "1 of" in score.note


def test_leave_one_out_with_a_ranking_metric():
    score = score_of(
        h.evaluate(Echo(), column([0.1, 0.6, 0.4, 0.9]), [0, 0, 1, 1], cv=h.LeaveOneOut()),
        "roc_auc",
    )
    assert score.estimate == 0.75
    assert "pooled" in score.note


def test_leave_one_out_with_r2():
    result = h.evaluate(
        LinearRegression(), column(range(4)), [1, 3, 2, 6], cv=h.LeaveOneOut(), task="regression"
    )
    assert score_of(result, "r2").estimate == approx(-0.1435, abs=5e-5)


def test_632_plus_stays_in_its_range():
    assert by_632(np.array(0.20), np.array(0.30), 0.22, plus=True) == approx(0.27056)


def test_the_no_information_rate_uses_the_predictions():
    p = np.array([0.1, 0.2, 0.8, 0.9])
    target = Target(np.array([0, 0, 1, 1]), np.arange(2), 1)
    cases = Cases(target, Predicted(proba=np.column_stack([1 - p, p])), np.ones(4))
    assert [
        target.task.chance_score(built_in_metrics()[m], cases) for m in ("roc_auc", "brier")
    ] == approx([0.5, 0.375])


def test_groups_reach_every_inner_loop(monkeypatch):
    patient, log = np.arange(24) // 4, []
    X, y = column(range(24)), np.sin(np.arange(24))
    h.evaluate(h.Tuned(Spy(log), {"setting": [0, 1]}, cv=2), X, y, groups=patient, cv=3, mute="all")
    assert len(log) > 12
    assert not any(
        set(patient[train]) & set(patient[np.setdiff1d(asked, train)]) for train, asked in log
    )

    made, real = [], inner_splits

    def watched(cv, data, seed):
        made.append((patient[data.X[:, 0].astype(int)], splits := real(cv, data, seed)))
        return splits

    monkeypatch.setattr(context, "inner_splits", watched)
    h.evaluate(h.TreeRegressor(cv=2), X, y, groups=patient, cv=3, mute="all")
    assert len(made) >= 4
    assert not any(
        set(own[train]) & set(own[test]) for own, splits in made for train, test in splits
    )


def test_weights_reach_scoring():
    y, weights = [0, 1, 0, 1], [1, 9, 1, 9]
    always = DummyClassifier(strategy="constant", constant=0)
    for result in (
        h.score(y, y_pred=[0] * 4, sample_weight=weights),
        h.evaluate(always, column(range(4)), y, sample_weight=weights, cv=2),
    ):
        assert score_of(result, "accuracy").estimate == approx(0.1)


def test_the_positive_class_does_not_depend_on_spelling():
    result = h.score(["ill", "ill", "well", "well"], y_proba=[0.9, 0.8, 0.3, 0.1], pos_label="ill")
    for metric in ("roc_auc", "average_precision", "sensitivity", "precision"):
        assert score_of(result, metric).estimate == 1
    assert 'Positive class  "ill"' in repr(result)


def test_probabilities_where_labels_are_expected():
    with pytest.raises(h.InputError, match="--proba"):
        h.score([0, 1, 0, 1], y_pred=[0.12, 0.87, 0.3, 0.6])


def test_ordinary_class_names(cli):
    names = ["0", "very high", "<=5", "None"]
    pd.DataFrame({"x": np.arange(40) % 4, "y": names * 10}).to_csv("t.csv", index=False)
    printed = cli("tree", "t.csv", "--target", "y", "--cv", 2, "--jobs", 1, "--out", "run").stdout
    assert all(f": {name} (" in printed for name in names)
    assert sorted(h.load("run").confusion_matrix().index) == sorted(names)
    assert [
        line.split(",")[0] for line in cli("predict", "run", "t.csv").stdout.splitlines()[1:5]
    ] == names


def test_integer_class_codes():
    X, y = linear(classes=3)
    assert "classification into 3 classes (assumed)" in repr(h.evaluate("linear", X, y + 1, cv=2))
    assert h.evaluate("linear", X, y + 1, cv=2, task="regression").to_dict()["metric"] == "rmse"


def test_a_category_seen_only_in_the_test_fold():
    frame = pd.DataFrame({"colour": ["teal", *["red", "blue"] * 9, "red"], "y": [0, 1] * 10})
    result = h.evaluate("auto", frame, "y", cv=2)
    for model in ("linear", "knn", "tree", "forest", "boosting"):
        assert result.predictions(model).dropna().row.sort_values().tolist() == list(range(20))


def test_no_branch_matches():
    tree = unpruned(pd.DataFrame({"by": ["van"] * 3 + ["bus"]}), ["yes"] * 3 + ["no"])
    bike = pd.DataFrame({"by": ["bike"]})
    assert (tree.predict(bike).tolist(), tree.predict_proba(bike).tolist()) == (
        ["yes"],
        [[0.25, 0.75]],
    )


@pytest.mark.parametrize("values", [(1700000000, 1700000001), (1e-9, 5e-9)])
def test_double_precision(values):
    frame = pd.DataFrame({"x": values * 2})
    tree = unpruned(frame, ["a", "b"] * 2)
    assert tree.get_n_leaves() == 2
    for line in tree.export_text().splitlines():
        condition, label = line.split(": ")
        assert set(tree.predict(frame.query(condition))) == {label[0]}


def test_rescaled_weights_keep_a_tied_split():
    x = np.random.default_rng(0).integers(5, size=60)
    X, y = np.column_stack([x, 4 - x]), x % 2
    ones, small = (unpruned(X, y, sample_weight=np.full(60, w)) for w in (1, 0.01))
    assert ones.rules().rule.tolist() == small.rules().rule.tolist()
    assert ones.feature_importances_.tolist() == [1, 0]


def test_a_metric_that_failed_is_undefined_and_not_ranked():
    result = h.evaluate(
        [LinearSVC(), LogisticRegression(C=1e-6)], *linear(classes=2), metric="log_loss", cv=3
    )
    score = score_of(result, "log_loss", "LinearSVC")
    assert np.isnan(score.estimate)
    assert "probabilit" in score.note
    assert result.best == "LogisticRegression"


class Right(ClassifierMixin, BaseEstimator):
    """Right on so many rows of each ten; X holds the row's number and its class."""

    def __init__(self, times=10):
        self.times = times

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self if self.times else Broken().fit(X, y)

    def predict(self, X):
        return np.where(X[:, 0] % 10 < self.times, X[:, 1], 1 - X[:, 1])


def test_tuning_never_picks_a_failed_candidate():
    X = np.column_stack([np.arange(40), np.arange(40) % 2])
    tuned = h.Tuned(Right(), {"times": [0, 7, 8]}, metric="accuracy", cv=KFold(2)).fit(X, X[:, 1])
    assert (tuned.best_params_, tuned.best_score_) == ({"times": 8}, approx(0.8))
    assert "out of cheese" in tuned.cv_results_["failure"][0]
    with pytest.raises(h.InputError, match="out of cheese"):
        h.Tuned(Right(), {"times": [0, None]}, metric="accuracy").fit(X, X[:, 1])


def test_bias_and_variance_are_not_rounded():
    parts = decompose_squared_error(column([0.2, 0.6]), np.array([0.5]), np.array([0.5]))
    assert [parts[name][0] for name in ("loss", "bias", "variance")] == approx([0.05, 0.01, 0.04])


def test_zero_one_parts_add_up():
    parts = decompose_error_rate(column([1, 1, 1, 0]), np.array([0]), np.array([0]))
    assert [parts[name][0] for name in ("loss", "bias", "variance")] == [0.75, 1, -0.25]


def test_constant_predictions_have_an_r2():
    assert score_of(h.score([1, 2, 6], y_pred=[3, 3, 3], task="regression"), "r2").estimate == 0
    models = {"model": [DummyRegressor(), EchoNumber()]}
    X = column(range(12))
    tuned = h.Tuned(h.Prepared(DummyRegressor(), scale=None), models, metric="r2", cv=2).fit(
        X, X[:, 0]
    )
    assert np.isfinite(tuned.cv_results_["mean_test_score"]).all()
    assert tuned.best_score_ == 1


def test_a_roc_curve_with_ties_has_diagonals():
    result = h.score([1, 1, 1, 0, 1, 0, 0, 0], y_proba=[0.75] * 4 + [0.25] * 4)
    line = result.plot("roc").axes[0].lines[0]
    assert line.get_drawstyle() == "default"
    assert (
        np.trapezoid(line.get_ydata(), line.get_xdata()) == approx(0.75) == result.selected.estimate
    )


def test_each_class_name_stands_beside_its_own_count():
    order = ["small", "medium", "large"]
    y = pd.Series(pd.Categorical(np.repeat(order, [5, 3, 1]), order, ordered=True))
    result = h.score(y, y_pred=y)
    assert list(result.confusion_matrix().sum(axis=1).items()) == [
        ("small", 5),
        ("medium", 3),
        ("large", 1),
    ]
    assert "small 5 0 0 medium 0 3 0 large 0 0 1" in " ".join(repr(result).split())
    assert "| small | 5 | 0 | 0 |\n| medium | 0 | 3 | 0 |" in result.to_markdown()
    ax = result.plot("confusion_matrix").axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == order
    assert [t.get_text()[0] for t in ax.texts if len(set(t.get_position())) == 1] == ["5", "3", "1"]


def test_one_class_does_not_look_like_chance():
    score = score_of(h.score([1, 1, 1], y_pred=[1, 1, 1]), "mcc")
    assert np.isnan(score.estimate)
    assert "undefined" in score.note
