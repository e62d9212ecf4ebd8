"""What can be predicted without looking at any feature."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from heldout.dataset.dataset import Dataset
from heldout.dataset.target import Target
from heldout.predictions import BASELINE, LAST_VALUE, Outcome, Predicted, concatenate
from heldout.splits.splits import Splits


def baseline_outcomes(data: Dataset, splits: Splits) -> dict[str, Outcome]:
    target, everything = data.target, np.arange(len(data))
    weights = data.weights

    def typical(train: np.ndarray, rows: int) -> Predicted:
        return _typical(target.take(train), weights[train], rows)

    if _tilted(target, splits):
        held_out = typical(everything, len(splits.rows))
    elif splits.kind != "leave-one-out":
        held_out = concatenate([typical(train, len(test)) for train, test in splits])
    else:
        split, amounts = splits.split_of_prediction, (weights * target.values, weights)
        sums, rows = (each.sum() - np.bincount(split, each[splits.rows]) for each in amounts)
        held_out = Predicted((sums / rows)[split])
    first = splits.train(0)
    training = [(first, typical(first, len(first)))]
    outcomes = {BASELINE: Outcome(held_out, training, typical(everything, len(data)))}
    if data.roles.time is not None:
        pieces = []
        for train, test in splits:
            time = data.roles.time[train]
            pieces.append(typical(train[time == time.max()], len(test)))
        # One row's class as a certainty would only make log loss absurd.
        outcomes[LAST_VALUE] = Outcome(Predicted(concatenate(pieces).pred))
    return outcomes


def baseline_estimator(data: Dataset) -> Any:
    """The baseline as a model, for when no other has a score."""
    target = data.target
    if target.classes is None:
        return DummyRegressor()
    if target.costs is None:
        return DummyClassifier()
    cheapest = target.classes.tolist()[target.decide(target.shares(data.roles.weights))]
    return DummyClassifier(strategy="constant", constant=[cheapest])


def _tilted(target: Target, splits: Splits) -> bool:
    """Taking out rows of one class tilts the shares against it, and every model would seem to beat
    that baseline."""
    if target.classes is None or splits.kind not in ("folds", "leave-one-out"):
        return False
    folds = (target.values[splits.test(j)] for j in range(len(splits)))
    return splits.kind == "leave-one-out" or any(np.ptp(fold) == 0 for fold in folds)


def _typical(target: Target, weights: np.ndarray, rows: int) -> Predicted:
    if target.classes is None:
        return Predicted(np.full(rows, np.average(target.values, weights=weights)))
    shares = target.shares(weights)
    return Predicted(np.full(rows, target.decide(shares)), np.tile(shares, (rows, 1)))
