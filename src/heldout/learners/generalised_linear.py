"""``linear`` under a loss that scikit-learn has no estimator for: Cox, Poisson, ordered, median."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import TINY_TABLE, OwnLearner, Traits, check_positive
from heldout.learners.penalised import Solution, fit_penalised, validation_splits
from heldout.model.model import Learned

PENALTIES = (10_000, 3_000, 1_000, 300, 100, 30, 10, 3, 1, 0.1, 0.01)
NO_PENALTY = 1e-7
"""Just enough to share an effect out among columns that add up to a constant."""
MOST_DENSE_CELLS = 20_000_000


class GeneralisedLinearLearner(OwnLearner):
    """With ``alpha`` at None, it chooses that penalty on inner splits."""

    name = "generalised_linear"
    complexity = "alpha"
    follows_loss = True
    defaults: ClassVar[dict[str, Any]] = {"alpha": None, "loss": None}

    @property
    def traits(self) -> Traits:
        return Traits(restrains_itself=self.parameters()["alpha"] is None)

    def fit(self, data: Dataset, seed: int) -> Learned:
        settings, X = self.parameters(), _dense(data.X)
        objective, penalty = data.task.objective(data.weights, settings["loss"]), settings["alpha"]
        if penalty is None and objective.loss.needs_no_penalty(X, objective.outcomes):
            penalty = 0
        if penalty not in (None, 0):
            check_positive("alpha", penalty)

        # A ridge solution lies in the span of the rows, which for a wide table is the smaller one.
        span = np.linalg.qr(X.T)[0] if X.shape[1] > len(X) else None
        basis = X if span is None else X @ span
        penalty = NO_PENALTY if penalty == 0 else penalty
        # Few rows want much more of a penalty once a third of them is held out.
        splits = partial(validation_splits, data, 10 if len(data) <= TINY_TABLE else 3)
        solution, penalty = fit_penalised(objective, basis, penalty, PENALTIES, splits)
        if span is not None:
            solution = Solution(span @ solution.coefficients, solution.intercepts)

        chosen = {"alpha": 0 if penalty == NO_PENALTY else penalty}
        predictor = solution.predictor(objective.loss)
        return self.learned(predictor, **(chosen if settings["alpha"] is None else {}))


def _dense(X: Any) -> np.ndarray:
    if not sparse.issparse(X):
        return X
    if X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        raise InputError(
            f"For this task, linear takes a sparse matrix of at most {MOST_DENSE_CELLS:,} cells."
        )
    return X.toarray()
