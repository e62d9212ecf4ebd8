"""What the target tends to be, given a prediction, as the held-out rows show."""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.special import logit, softmax

from heldout.explain.conformal import Conformal
from heldout.metrics.measure import Cases
from heldout.predictions import Predicted
from heldout.splits.splits import at_most

Draw = Callable[[np.random.Generator], np.ndarray]
"""Draws a target for each of some predictions."""
Outcomes = Callable[[Predicted], Draw]

MOST_CELLS = 200_000
KNOTS = np.array([-4.0, -2.0, 0.0, 2.0, 4.0])
"""In log odds, or for scores in half standard deviations."""
LEAST_PROBABILITY = 1e-4
PENALTY_IN_ROWS = 4.0
"""Holds probabilities as they are, unless the rows show otherwise."""
NEARBY = 0.1
"""The share of the held-out rows, on either side of a prediction, whose errors it may have."""


def outcomes_of(conformal: Conformal) -> Outcomes:
    cases = conformal.cases
    cases = cases.take(at_most(MOST_CELLS // max(2, cases.target.n_classes), np.arange(len(cases))))
    if cases.target.classes is None:
        return _of_numbers(cases, conformal.scale)
    return _of_classes(cases, min(conformal.n_rows, len(cases)))


def _of_numbers(cases: Cases, scale: Callable[[np.ndarray], np.ndarray]) -> Outcomes:
    """A row takes the error of a held-out row with a like prediction, scaled to its own."""
    order = np.argsort(cases.pred, kind="stable")
    ordered, weights = cases.pred[order], cases.weights[order]
    errors = (cases.target.values[order] - ordered) / scale(ordered)
    cumulative = np.append(0, np.cumsum(weights) / weights.sum())

    def given(predicted: Predicted) -> Draw:
        pred = np.asarray(predicted.pred)
        first, last = (
            cumulative[np.searchsorted(ordered, pred, side)] for side in ("left", "right")
        )
        size = scale(pred)

        def draw(rng: np.random.Generator) -> np.ndarray:
            place = np.abs(rng.uniform(first - NEARBY, last + NEARBY))
            place = 1 - np.abs(1 - place)  # reflected at both ends, so that every row has its share
            donors = np.searchsorted(cumulative[1:-1], place, "right")
            return pred + size * errors[donors]

        return draw

    return given


def _of_classes(cases: Cases, n_rows: float) -> Outcomes:
    """Recalibrate by a logistic model: a broken line of the log odds, and a shift a class."""
    scores = cases.predicted.score
    finite = np.zeros(1) if scores is None else scores[np.isfinite(scores)]
    centre, spread = finite.mean(), finite.std() or 1.0

    def terms(predicted: Predicted) -> tuple[np.ndarray, np.ndarray]:
        if predicted.proba is not None:
            proba = predicted.proba.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            offset, odds = np.log(proba), logit(proba)
        elif predicted.score is not None:
            odds = (2 * (predicted.score - centre) / spread).clip(-10, 10)
            offset = np.zeros(odds.shape)
        else:
            odds = np.eye(cases.target.n_classes)[predicted.pred]
            offset = np.zeros(odds.shape)
        return offset, np.dstack([odds, np.maximum(odds[..., None] - KNOTS, 0)])

    def chances(point: np.ndarray, offset: np.ndarray, basis: np.ndarray) -> np.ndarray:
        slopes, shifts = np.split(point, [basis.shape[2]])
        return softmax(offset + basis @ slopes + shifts, axis=1)

    offset, basis = terms(cases.predicted)
    is_own = np.eye(cases.target.n_classes)[cases.target.values]
    weights = cases.weights[:, None] * n_rows / cases.weights.sum()

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = chances(point, offset, basis)
        residuals = weights * (fitted - is_own)
        loss = (
            -(weights * is_own * np.log(fitted + 1e-300)).sum()
            + PENALTY_IN_ROWS * point @ point / 2
        )
        gradient = np.append(np.tensordot(residuals, basis), residuals.sum(axis=0))
        return loss, gradient + PENALTY_IN_ROWS * point

    start = np.zeros(basis.shape[2] + cases.target.n_classes)
    point, _, _ = optimize.fmin_l_bfgs_b(loss_and_gradient, start)

    def given(predicted: Predicted) -> Draw:
        cumulative = chances(point, *terms(predicted)).cumsum(axis=1)[:, :-1]
        return lambda rng: (rng.random((len(cumulative), 1)) > cumulative).sum(axis=1)

    return given
