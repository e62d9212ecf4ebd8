"""What can be predicted without looking at any feature."""

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.dataset.target import Target
from heldout.predictions import BASELINE, LAST_VALUE, Outcome, Predicted, concatenate
from heldout.splits.splits import Splits


def baseline_outcomes(data: Dataset, splits: Splits) -> dict[str, Outcome]:
    """Predict the training rows' mean or class shares; with a time, also those of the last rows."""
    everything, first = np.arange(len(data)), splits.train(0)
    baseline = Outcome(
        held_out=_held_out(data, splits),
        training=[(first, _typical(data, first, len(first)))],
        apparent=_typical(data, everything, len(data)),
    )
    if data.roles.time is None:
        return {BASELINE: baseline}
    by_split = []
    for train, test in splits:
        time = data.roles.time[train]
        by_split.append(_typical(data, train[time == time.max()], len(test)))
    # One row's class as a certainty would only make log loss absurd.
    last_value = Outcome(Predicted(concatenate(by_split).pred))
    return {BASELINE: baseline, LAST_VALUE: last_value}


def _held_out(data: Dataset, splits: Splits) -> Predicted:
    if _tilted(data.target, splits):
        return _typical(data, np.arange(len(data)), len(splits.rows))
    if splits.kind != "leave-one-out":
        return concatenate([_typical(data, train, len(test)) for train, test in splits])

    def training_sums(values: np.ndarray) -> np.ndarray:
        return values.sum() - np.bincount(splits.split_of_prediction, values[splits.rows])

    means = training_sums(data.weights * data.target.values) / training_sums(data.weights)
    return Predicted(means[splits.split_of_prediction])


def _tilted(target: Target, splits: Splits) -> bool:
    """Whether a split takes out rows of one class only.

    That tilts the shares against the class, and every model would seem to beat such a baseline.
    """
    if target.classes is None or splits.kind not in ("folds", "leave-one-out"):
        return False
    folds = (target.values[splits.test(j)] for j in range(len(splits)))
    return splits.kind == "leave-one-out" or any(np.ptp(fold) == 0 for fold in folds)


def _typical(data: Dataset, train: np.ndarray, n_rows: int) -> Predicted:
    target, weights = data.target.take(train), data.weights[train]
    if target.classes is None:
        return Predicted(np.full(n_rows, np.average(target.values, weights=weights)))
    shares = target.shares(weights)
    return Predicted(np.full(n_rows, target.decide(shares)), np.tile(shares, (n_rows, 1)))
