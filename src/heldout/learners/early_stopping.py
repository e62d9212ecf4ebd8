"""Stopping boosting and networks on validation rows that honour groups and time."""

from typing import Any

from heldout.dataset.dataset import Dataset
from heldout.foreign.fit import fit
from heldout.learners.scikit import ScikitLearner
from heldout.splits.validation import validation_rows
from heldout.tasks.target import Target

PATIENCE = 15
"""Rounds without a gain, after which training stops."""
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
        return fit(estimator, data)


def validation_split(data: Dataset, seed: int) -> tuple[Dataset, Dataset] | None:
    """Part the rows into training and validation rows, unless they are too few."""
    split = validation_rows(data, seed)
    return None if split is None else (data.take(split[0]), data.take(split[1]))
