"""Stopping boosting and networks on validation rows that honour groups and time."""

from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.dataset.target import Target
from heldout.learners.scikit import ScikitLearner, fit_estimator
from heldout.splits.choose import inner_splits
from heldout.splits.schemes import Holdout

PATIENCE = 15
"""Rounds without a gain, after which training stops."""
FEWEST_TO_VALIDATE, PLENTY_OF_ROWS = 40, 50_000
UNVALIDATED_ROUNDS = 100


class EarlyStoppingLearner(ScikitLearner):
    """With the setting ``early_stopping``, ``max_iter`` is only the most rounds."""

    @property
    def stops_early(self) -> bool:
        return bool(self.settings.get("early_stopping"))

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return None if self.stops_early else self.estimator(seed)

    def fit_rounds(self, rounds: int, data: Dataset, seed: int) -> Any:
        """Fit the estimator for just so many rounds."""
        estimator = self.estimator(seed).set_params(max_iter=rounds, early_stopping=False)
        return fit_estimator(estimator, data)


def validation_split(data: Dataset, seed: int) -> tuple[Dataset, Dataset] | None:
    """Part the rows into training and validation rows, unless they are too few."""
    if len(data) < FEWEST_TO_VALIDATE:
        return None
    splits = inner_splits(Holdout(0.2 if len(data) < PLENTY_OF_ROWS else 0.1), data, seed)
    if splits is None:
        return None
    train, test, values = splits.train(0), splits.test(0), data.target.values
    if data.target.classes is not None:
        # Rows of a class that training lacks move over to it.
        unseen = ~np.isin(values[test], values[train])
        train, test = np.append(train, test[unseen]), test[~unseen]
    return (data.take(train), data.take(test)) if len(test) else None
