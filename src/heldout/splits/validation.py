"""The validation rows that early stopping takes from a training set."""

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.splits.choose import inner_splits
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Pair

FEWEST_TO_VALIDATE, PLENTY_OF_ROWS = 40, 50_000


def validation_rows(data: Dataset, seed: int) -> Pair | None:
    """Part the rows into training and validation rows, unless they are too few."""
    if len(data) < FEWEST_TO_VALIDATE:
        return None
    splits = inner_splits(Holdout(0.2 if len(data) < PLENTY_OF_ROWS else 0.1), data, seed)
    if splits is None:
        return None
    train, test, strata = splits.train(0), splits.test(0), data.task.strata
    unseen = ~np.isin(strata[test], strata[train])  # rows of a class that training lacks move over
    train, test = np.append(train, test[unseen]), test[~unseen]
    return (train, test) if len(test) else None
