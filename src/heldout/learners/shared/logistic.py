"""The penalties of logistic regression, on rows that are taken and checked once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.learners.penalised import penalised_path
from heldout.learners.shared.family import CannotShare, OnSplit, library_call
from heldout.model.foreign.fit import fit
from heldout.model.foreign.logistic import STRENGTHS, penalty_of
from heldout.model.foreign.predict import predict
from heldout.tasks.target import Predicted, in_classes_of

MOST_COLUMNS = 500
"""The path multiplies each pair of columns, which for more takes longer than it saves."""
SEARCH_TOLERANCE = 1e-2
"""In standard errors of the coefficients."""


class ExactLogistic(LogisticRegression):
    """Stands for the built-in ``linear``, whose answer is the optimum wherever its fit starts."""


def suits_the_path(data: Dataset) -> bool:
    is_dense_and_narrow = not sparse.issparse(data.X) and data.X.shape[1] <= MOST_COLUMNS
    return is_dense_and_narrow and np.ptp(data.target.values) > 0


class LogisticPath:
    """The built-in's penalties, each of which starts from the solution at the next larger."""

    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return STRENGTHS if type(estimator) is ExactLogistic else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        if not suits_the_path(data):
            plain = [LogisticRegression(**member.get_params()) for member in self.members]
            return LogisticPenalties(plain).open(data)
        penalties = sorted({penalty_of(member) for member in self.members}, reverse=True)

        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            rows = data.take(train).renumbered()
            if not suits_the_path(rows):
                raise CannotShare
            loss, outcomes = rows.task.loss, rows.task.outcomes
            path = penalised_path(loss, rows.X, outcomes, rows.weights, penalties, SEARCH_TOLERANCE)
            by_penalty = {
                penalty: solution.predictor(loss).predict(test_rows, rows.target)
                for penalty, solution in zip(penalties, path, strict=True)
            }
            answers = [by_penalty[penalty_of(member)] for member in self.members]
            return [in_classes_of(data.target, each, rows.target) for each in answers]

        return on_split


class LogisticPenalties:
    """scikit-learn's, each from zero.

    One that starts from the last penalty's solution stops elsewhere: on scikit-learn's digits, its
    held-out log loss at C=100 is 17% off that of a refit.
    """

    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) is not LogisticRegression:
            return ()
        solvers = "auto", "lbfgs", "newton-cg", "newton-cholesky"
        return STRENGTHS if estimator.solver in solvers else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            model = clone(self.members[0]).set_params(warm_start=False)
            training, predictions = data.take(train), []
            for number, member in enumerate(self.members):
                for name in STRENGTHS:
                    setattr(model, name, getattr(member, name))
                unchecked = config_context(assume_finite=number > 0, skip_parameter_validation=True)
                with unchecked, library_call():
                    predictions.append(predict(fit(model, training), test_rows, data.target))
            return predictions

        return on_split
