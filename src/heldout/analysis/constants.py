"""The best that can be predicted, by a given metric, without looking at any feature."""

from dataclasses import replace

import numpy as np

from heldout.analysis.inference.bootstrap_632 import no_information
from heldout.dataset.target import Target
from heldout.metrics import means
from heldout.metrics.custom import UserMeasure
from heldout.metrics.measure import Cases, Measure
from heldout.predictions import Predicted
from heldout.splits.splits import at_most

AT_RANDOM = -1
"""In place of a class: guess each class as often as it occurs."""
MOST_ROWS, MOST_ROWS_TO_PAIR = 5_000, 300
"""A user's function is called on a sample of the rows."""
CLEARLY_BETTER = 1e-9


def is_best_at_the_mean(measure: Measure) -> bool:
    """Whether, of all constants, a metric of numbers is known to favour the mean."""
    return measure is not means.MAE and not isinstance(measure, UserMeasure)


def best_number(measure: Measure, target: Target, weights: np.ndarray) -> float:
    """Return the mean; for absolute errors the median; for a user's metric its best quantile."""
    values = target.values
    mean = float(np.average(values, weights=weights))
    if is_best_at_the_mean(measure):
        return mean
    if measure is means.MAE:
        if np.ptp(weights) == 0:
            return float(np.median(values))
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
    rows = at_most(MOST_ROWS, np.arange(len(target)))
    options = [mean, *np.unique(np.quantile(values, np.linspace(0, 1, 41)))]
    scores = [_score(measure, target.take(rows), weights[rows], each) for each in options]
    return float(options[_first_best(measure, scores)])


def best_class(measure: Measure, target: Target, weights: np.ndarray) -> int:
    """Return the class that scores best if it is always predicted, or ``AT_RANDOM``.

    Guessing at random is best for a few metrics, such as the mean F1 of several classes. Where it
    makes no difference, the class is the likeliest or the cheapest.
    """
    shares = target.shares(weights)
    usual = int(target.decide(shares))
    if measure.needs != "pred" or measure is means.COST:
        return usual
    if isinstance(measure, means.RowMean):
        return int(shares.argmax())
    if isinstance(measure, UserMeasure):
        rows = at_most(MOST_ROWS, np.arange(len(target)))
        target, weights = target.take(rows), weights[rows]
    else:  # one weighted case for each class says it all
        target, weights = replace(target, values=np.arange(len(shares))), shares
    options = [usual, *np.flatnonzero(shares).tolist()]
    scores = [_score(measure, target, weights, option) for option in options]
    return [*options, AT_RANDOM][
        _first_best(measure, [*scores, _guessing(measure, target, weights)])
    ]


def class_predictions(label: int, shares: np.ndarray, n_rows: int, seed: int) -> Predicted:
    """Predict one class, or ``AT_RANDOM``, for some rows. The probabilities are the shares."""
    labels = np.full(n_rows, label)
    if label == AT_RANDOM:
        labels = np.random.default_rng([seed, 5]).choice(len(shares), n_rows, p=shares)
    return Predicted(labels, np.tile(shares, (n_rows, 1)))


def _score(measure: Measure, target: Target, weights: np.ndarray, constant: float) -> float:
    return measure.value(Cases(target, Predicted(np.full(len(target), constant)), weights))


def _guessing(measure: Measure, target: Target, weights: np.ndarray) -> float:
    cases = Cases(target, Predicted(target.values), weights)
    if isinstance(measure, UserMeasure):
        cases = cases.take(at_most(MOST_ROWS_TO_PAIR, np.arange(len(cases))))
    return no_information(measure, cases)


def _first_best(measure: Measure, scores: list[float]) -> int:
    merits = np.nan_to_num(measure.sign * np.array(scores), nan=-np.inf, neginf=-np.inf)
    return int(np.argmax(merits >= merits.max() - CLEARLY_BETTER * max(1, abs(merits.max()))))
