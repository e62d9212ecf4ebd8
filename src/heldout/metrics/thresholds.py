"""The confusion matrix of two classes at every threshold."""

import numpy as np

from heldout.dataset.target import Target
from heldout.metrics.confusion import Cells
from heldout.metrics.measure import Cases, Draws, Measure
from heldout.predictions import Predicted


def positive_scores(cases: Cases) -> np.ndarray:
    assert cases.predicted.ranking is not None
    return cases.predicted.ranking[:, cases.target.positive]


def cells_at(cases: Cases, thresholds: np.ndarray) -> Cells:
    """A row is called positive if its score is at least the threshold."""
    scores = positive_scores(cases)
    order = np.argsort(scores)
    below = np.searchsorted(scores[order], thresholds)
    positive, weights = (cases.target.values == cases.target.positive)[order], cases.weights[order]
    fn, tn = (np.append(0, np.cumsum(weights * kind)) for kind in (positive, ~positive))
    return Cells(fn[-1] - fn[below], fn[below], tn[-1] - tn[below], tn[below])


def all_thresholds(cases: Cases) -> np.ndarray:
    """Ascending, from calling every row positive to calling none, midway between the scores."""
    scores = np.unique(positive_scores(cases))
    middle = scores[:-1] / 2 + scores[1:] / 2
    between = np.where(middle > scores[:-1], middle, scores[1:])
    return np.concatenate([scores[:1], between, [np.nextafter(scores[-1], np.inf)]])


def of_cells(measure: Measure, target: Target, cells: Cells) -> np.ndarray:
    """A built-in metric of labels at each threshold: four cases, each weighing what its cell
    does."""
    assert target.positive is not None
    yes, no = target.positive, 1 - target.positive
    four = Target(np.array([yes, yes, no, no]), target.classes, yes, target.costs)
    cases = Cases(four, Predicted(np.array([yes, no, yes, no])), np.ones(4))
    return measure.over(cases, np.arange(4), Draws(np.array(cells)))


def labels_at(predicted: Predicted, positive: int, threshold: float) -> np.ndarray:
    assert predicted.ranking is not None
    return np.where(predicted.ranking[:, positive] >= threshold, positive, 1 - positive)


def best_threshold(measure: Measure, cases: Cases) -> float:
    """Of several that are as good, the middle one."""
    thresholds, positive = all_thresholds(cases), cases.target.positive
    assert positive is not None
    if measure.max_draws is None:
        values = of_cells(measure, cases.target, cells_at(cases, thresholds))
    else:  # a user's function, which must see rows
        thresholds = np.unique(np.quantile(thresholds, np.linspace(0, 1, 101), method="nearest"))
        labels = (Predicted(labels_at(cases.predicted, positive, t)) for t in thresholds)
        values = np.array(
            [measure.value(Cases(cases.target, each, cases.weights)) for each in labels]
        )
    merit = np.nan_to_num(measure.sign * values, nan=-np.inf)
    best = np.flatnonzero(merit >= merit.max() - 1e-12)
    return float(thresholds[best[len(best) // 2]])
