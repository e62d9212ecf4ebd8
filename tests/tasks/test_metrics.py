"""Each metric against scikit-learn's."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

from heldout.inference.units import bootstrap_draws
from heldout.tasks.catalogue import built_in_metrics
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Predicted, Target


def against_rest(cell, other):
    def rate(y, pred, sample_weight):
        tables = sk.multilabel_confusion_matrix(y, pred, sample_weight=sample_weight)
        rates = tables[:, *cell] / (tables[:, *cell] + tables[:, *other])
        return rates[1] if len(rates) == 2 else rates.mean()

    return rate


def averaged(function):
    return lambda y, said, **kw: function(
        y, said, average="binary" if y.max() == 1 else "macro", **kw
    )


def of_positive(function, **many):
    return lambda y, p, **kw: (
        function(y, p[:, 1], **kw) if y.max() == 1 else function(y, p, **many, **kw)
    )


COSTS = np.arange(16.0).reshape(4, 4) * (1 - np.eye(4))
PEERS = {
    "accuracy": sk.accuracy_score,
    "error": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "sensitivity": averaged(sk.recall_score),
    "specificity": against_rest((0, 0), (0, 1)),
    "precision": averaged(sk.precision_score),
    "npv": against_rest((0, 0), (1, 0)),
    "f1": averaged(sk.f1_score),
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "roc_auc": of_positive(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": of_positive(sk.average_precision_score),
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "cost": lambda y, pred, sample_weight: np.average(COSTS[y, pred], weights=sample_weight),
    "rmse": sk.root_mean_squared_error,
    "mse": sk.mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
}


def random_cases(classes, weighted, rows=150):
    rng = np.random.default_rng(classes)
    weights = rng.exponential(size=rows) if weighted else np.ones(rows)
    if not classes:
        y = 1e6 + rng.normal(size=rows)
        return Cases(Target(y), Predicted(y + rng.normal(size=rows)), weights)
    y = rng.integers(classes, size=rows)
    votes = rng.integers(1, 6, size=(rows, classes)) + 2.0 * np.eye(classes)[y]  # with many ties
    proba = votes / votes.sum(axis=1, keepdims=True)
    target = Target(y, np.arange(classes), 1 if classes == 2 else None, COSTS[:classes, :classes])
    return Cases(target, Predicted(proba.argmax(axis=1), proba), weights)


def test_every_metric_has_a_peer():
    beside_their_tasks = {
        *("concordance", "harrell_c", "poisson_deviance", "rps", "quadratic_kappa"),
        *("wape", "mape", "rmsle", "mase"),
    }
    assert set(PEERS) | beside_their_tasks == set(built_in_metrics())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "classes"),
    [
        (n, k)
        for n in PEERS
        for k in (0, 2, 4)
        if random_cases(k, False).task.can_score(built_in_metrics()[n])
    ],
)
def test_equals_scikit_learn_on_all_rows_and_on_each_draw(name, classes, weighted):
    cases, measure = random_cases(classes, weighted), built_in_metrics()[name]
    said = cases.pred if measure.needs == "pred" else cases.predicted.proba
    peer = partial(PEERS[name], cases.target.values, said)
    assert measure.shown(measure.value(cases)) == pytest.approx(peer(sample_weight=cases.weights))

    unit, draws = np.arange(len(cases)) // 3, bootstrap_draws(50, 4, seed=0)
    expected = [peer(sample_weight=cases.weights * counts[unit]) for counts in draws.counts.T]
    assert list(map(measure.shown, measure.over(cases, unit, draws))) == pytest.approx(expected)


def test_auc_counts_pairs_within_folds_only():
    cases = random_cases(2, weighted=True)
    fold = np.arange(len(cases)) % 4
    y, p, w = cases.target.values, cases.predicted.proba[:, 1], cases.weights
    aucs = [
        sk.roc_auc_score(y[fold == f], p[fold == f], sample_weight=w[fold == f]) for f in range(4)
    ]
    pairs = [w[(fold == f) & (y == 1)].sum() * w[(fold == f) & (y == 0)].sum() for f in range(4)]
    by_fold = Cases(cases.target, cases.predicted, w, fold)
    assert built_in_metrics()["roc_auc"].value(by_fold) == pytest.approx(
        np.average(aucs, weights=pairs)
    )


def test_a_class_that_is_never_predicted_is_named_and_not_counted_as_zero():
    target = Target(np.array([0, 0, 1, 1, 2]), np.array(["a", "b", "c"]))
    cases = Cases(target, Predicted(np.array([0, 0, 1, 0, 1])), np.ones(5))
    assert built_in_metrics()["precision"].value(cases) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert (
        built_in_metrics()["precision"]
        .remark(cases)
        .endswith('2 of 3 classes: no row is predicted "c"')
    )
