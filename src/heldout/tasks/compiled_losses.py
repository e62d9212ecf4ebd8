"""The losses again, compiled for the inner loop of boosting. A test holds them to ``losses``.

``loss`` is a ``Loss.compiled``. ``raw`` and ``outcomes`` are rows by outputs.
"""

import numpy as np

from heldout.compiled import inlined_step, reordering_step, step
from heldout.tasks.losses import ABSOLUTE_ERROR, BINOMIAL, POISSON, ROUNDED_CORNER, SQUARED_ERROR


@step
def find_derivatives(
    loss: int,
    raw: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Fill in each row's weight and negative gradients, and its curvatures. All are weighted."""
    n_outputs = raw.shape[1]
    size = _typical_error(raw, outcomes, weights) if loss == ABSOLUTE_ERROR else 1.0
    for row in range(len(raw)):
        weight = gradients[row, 0] = weights[row]
        if loss == SQUARED_ERROR:
            gradients[row, 1] = weight * (outcomes[row, 0] - raw[row, 0])
            curvatures[row, 0] = weight
        elif loss == BINOMIAL:
            chance = 1 / (1 + np.exp(-raw[row, 0]))
            gradients[row, 1] = weight * (outcomes[row, 0] - chance)
            curvatures[row, 0] = weight * chance * (1 - chance)
        elif loss == ABSOLUTE_ERROR:
            error = outcomes[row, 0] - raw[row, 0]
            # The corner's width, and the steps, shrink with the errors that are left.
            gradients[row, 1] = weight * error / np.sqrt(error**2 + (size / 2) ** 2)
            curvatures[row, 0] = weight * 1.5 / (abs(error) + size)
        elif loss == POISSON:
            observed, expected = outcomes[row, 0], outcomes[row, 1] * np.exp(raw[row, 0])
            gradients[row, 0] = weight * expected
            gradients[row, 1] = weight * (observed - expected)
            # Newton's step is observed / expected - 1. This one is nearer to the ratio's logarithm.
            curvatures[row, 0] = weight * (observed + expected) / 2
        else:
            per_total = 1 / _exponentials(raw[row], _largest(raw, row), curvatures[row])
            for k in range(n_outputs):
                chance = curvatures[row, k] * per_total
                gradients[row, 1 + k] = weight * (outcomes[row, k] - chance)
                curvatures[row, k] = weight * chance * (1 - chance)


@reordering_step
def _exponentials(raw: np.ndarray, largest: float, found: np.ndarray) -> float:
    """Fill in the exponential of each output less the largest, and return their sum."""
    total = 0.0
    for k in range(len(raw)):
        found[k] = _exp_of_negative(raw[k] - largest)
        total += found[k]
    return total


@inlined_step
def _exp_of_negative(x: float) -> float:
    """Raise a short series to the 256th power. Unlike ``exp``, that takes many numbers at once.

    It is off by less than 1e-13.
    """
    x = max(x, -40.0) / 256
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        value *= value
    return value


@reordering_step
def summed_loss(loss: int, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for row in range(len(raw)):
        if loss == SQUARED_ERROR:
            value = (outcomes[row, 0] - raw[row, 0]) ** 2 / 2
        elif loss == BINOMIAL:
            margin = raw[row, 0] * (2 * outcomes[row, 0] - 1)
            value = np.log(1 + np.exp(-abs(margin))) - min(margin, 0.0)
        elif loss == ABSOLUTE_ERROR:
            value = np.sqrt((outcomes[row, 0] - raw[row, 0]) ** 2 + ROUNDED_CORNER**2)
        elif loss == POISSON:
            observed, expected = outcomes[row, 0], outcomes[row, 1] * np.exp(raw[row, 0])
            value = expected - observed
            if observed > 0:
                value += observed * np.log(observed / expected)
        else:
            largest, exponentials, own = _largest(raw, row), 0.0, 0.0
            for k in range(raw.shape[1]):
                exponentials += _exp_of_negative(raw[row, k] - largest)
                own += outcomes[row, k] * raw[row, k]
            value = np.log(exponentials) + largest - own
        total += weights[row] * value
    return total


@step
def _typical_error(raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
    """Return the square of the mean root of the errors, which a few large ones hardly move."""
    roots = total = 0.0
    for row in range(len(raw)):
        roots += weights[row] * np.sqrt(abs(outcomes[row, 0] - raw[row, 0]))
        total += weights[row]
    return (roots / total) ** 2 + 1e-9


@step
def _largest(raw: np.ndarray, row: int) -> float:
    largest = raw[row, 0]
    for k in range(1, raw.shape[1]):
        largest = max(largest, raw[row, k])
    return largest
