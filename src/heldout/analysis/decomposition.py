"""A loss taken apart into bias, variance and noise.

``said`` has one row a round of training and one column a case, with NaN where the round was not
asked about the case. Each function gives the parts of each case, and they add up to its loss.
"""

import numpy as np

Parts = dict[str, np.ndarray]


def squared(said: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None) -> Parts:
    """Geman, Bienenstock and Doursat (1992). Given the truth, the loss is that expected on fresh
    noise, which is independent of the predictions."""
    mean = np.nanmean(said, axis=0)
    variance = np.nanmean((said - mean) ** 2, axis=0)
    if truth is None:
        return _parts(variance, (mean - y) ** 2, np.full(len(y), np.nan))
    noise = (y - truth) ** 2
    return _parts(variance, (mean - truth) ** 2 + noise, noise)


def zero_one(said: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None) -> Parts:
    """Domingos (2000). Variance and noise are net: where the commonest prediction is wrong,
    straying from it helps, and they count against the loss."""
    rounds, cases = np.nonzero(~np.isnan(said))
    classes = int(max(np.nanmax(said), y.max(), 0 if truth is None else truth.max())) + 1
    votes = np.bincount(
        cases * classes + said[rounds, cases].astype(int), minlength=len(y) * classes
    )
    votes = votes.reshape(len(y), classes)
    right = y if truth is None else truth
    loss, astray = (1 - votes[np.arange(len(y)), each] / votes.sum(axis=1) for each in (y, right))
    variance = astray - (votes.argmax(axis=1) != right)
    return _parts(
        variance, loss - variance, loss - astray if truth is not None else np.full(len(y), np.nan)
    )


def _parts(variance: np.ndarray, rest: np.ndarray, noise: np.ndarray) -> Parts:
    return {
        "loss": variance + rest,
        "variance": variance,
        "bias_and_noise": rest,
        "bias": rest - noise,
        "noise": noise,
    }
