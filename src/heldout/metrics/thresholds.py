"""The confusion matrix of two classes at every threshold."""

import numpy as np

from heldout.dataset.target import Target
from heldout.metrics.confusion import Cells
from heldout.metrics.measure import Cases, Draws, Measure
from heldout.predictions import Predicted


def positive_scores(cases: Cases) -> np.ndarray:
    """Return each row's probability or score for the positive class."""
    assert cases.predicted.ranking is not None
    return cases.predicted.ranking[:, cases.target.positive]


def cells_at(cases: Cases, thresholds: np.ndarray) -> Cells:
    """Return the confusion matrix at each threshold. A score at or above it predicts positive."""
    scores = positive_scores(cases)
    order = np.argsort(scores)
    is_positive = cases.target.values[order] == cases.target.positive
    weights = cases.weights[order]
    running_positive = np.append(0, np.cumsum(weights * is_positive))
    running_negative = np.append(0, np.cumsum(weights * ~is_positive))
    n_below = np.searchsorted(scores[order], thresholds)
    fn, tn = running_positive[n_below], running_negative[n_below]
    return Cells(tp=running_positive[-1] - fn, fn=fn, fp=running_negative[-1] - tn, tn=tn)


def all_thresholds(cases: Cases) -> np.ndarray:
    """Return the thresholds midway between the scores, ascending, and one at each end.

    The first predicts that every row is positive, and the last that none is.
    """
    scores = np.unique(positive_scores(cases))
    middle = scores[:-1] / 2 + scores[1:] / 2
    between = np.where(middle > scores[:-1], middle, scores[1:])
    return np.concatenate([scores[:1], between, [np.nextafter(scores[-1], np.inf)]])


def of_cells(measure: Measure, target: Target, cells: Cells) -> np.ndarray:
    """Return a built-in metric of labels for each of these confusion matrices.

    Each matrix is scored as a draw of four cases, one for each cell, counted by the cell's weight.
    """
    assert target.positive is not None
    yes, no = target.positive, 1 - target.positive
    actual = Target(np.array([yes, yes, no, no]), target.classes, yes, target.costs)
    predicted = Predicted(np.array([yes, no, yes, no]))
    cases = Cases(actual, predicted, np.ones(4))
    return measure.over(cases, np.arange(4), Draws(np.array(cells)))


def labels_at(predicted: Predicted, positive: int, threshold: float) -> np.ndarray:
    """Return the class that each row is predicted to be at this threshold."""
    assert predicted.ranking is not None
    return np.where(predicted.ranking[:, positive] >= threshold, positive, 1 - positive)


def best_threshold(measure: Measure, cases: Cases) -> float:
    """Return the threshold with the best score; of several equally good, the middle one."""
    thresholds = all_thresholds(cases)
    if measure.max_draws is None:
        values = of_cells(measure, cases.target, cells_at(cases, thresholds))
    else:  # a user's function must be called for each threshold, so fewer are tried
        thresholds = np.unique(np.quantile(thresholds, np.linspace(0, 1, 101), method="nearest"))
        values = np.array([_value_at(measure, cases, threshold) for threshold in thresholds])
    goodness = np.nan_to_num(measure.sign * values, nan=-np.inf)
    best = np.flatnonzero(goodness >= goodness.max() - 1e-12)
    return float(thresholds[best[len(best) // 2]])


def _value_at(measure: Measure, cases: Cases, threshold: float) -> float:
    assert cases.target.positive is not None
    labels = labels_at(cases.predicted, cases.target.positive, threshold)
    return measure.value(Cases(cases.target, Predicted(labels), cases.weights))
