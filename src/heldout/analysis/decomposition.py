"""A loss taken apart into bias, variance and noise.

``predictions`` has a row for each round of training and a column for each case, with NaN where the
round did not predict the case. ``truth`` is the target without its noise, where that is known. Each
function gives the parts of each case, and they add up to its loss.
"""

import numpy as np

Parts = dict[str, np.ndarray]


def squared(predictions: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None) -> Parts:
    """Decompose the squared error (Geman, Bienenstock and Doursat, 1992).

    Given the truth, the loss is that expected on fresh noise, which is independent of the
    predictions.
    """
    mean = np.nanmean(predictions, axis=0)
    variance = np.nanmean((predictions - mean) ** 2, axis=0)
    if truth is None:
        return _parts(variance, (mean - y) ** 2, noise=None)
    noise = (y - truth) ** 2
    return _parts(variance, (mean - truth) ** 2 + noise, noise)


def zero_one(predictions: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None) -> Parts:
    """Decompose the error rate (Domingos, 2000).

    Variance and noise are net: where the commonest prediction is wrong, straying from it helps, and
    they count against the loss.
    """
    right = y if truth is None else truth
    n_classes = int(max(np.nanmax(predictions), y.max(), right.max())) + 1
    votes = _votes(predictions, n_classes)
    loss, loss_without_noise = _error_rate(votes, y), _error_rate(votes, right)
    bias = votes.argmax(axis=1) != right
    variance = loss_without_noise - bias
    noise = None if truth is None else loss - loss_without_noise
    return _parts(variance, loss - variance, noise)


def _votes(predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """Count the rounds that predict each class: a row for each case, and a column a class."""
    n_cases = predictions.shape[1]
    rounds, cases = np.nonzero(~np.isnan(predictions))
    cell = cases * n_classes + predictions[rounds, cases].astype(int)
    return np.bincount(cell, minlength=n_cases * n_classes).reshape(n_cases, n_classes)


def _error_rate(votes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return 1 - votes[np.arange(len(classes)), classes] / votes.sum(axis=1)


def _parts(variance: np.ndarray, bias_and_noise: np.ndarray, noise: np.ndarray | None) -> Parts:
    if noise is None:
        noise = np.full(len(variance), np.nan)
    return {
        "loss": variance + bias_and_noise,
        "variance": variance,
        "bias_and_noise": bias_and_noise,
        "bias": bias_and_noise - noise,
        "noise": noise,
    }
