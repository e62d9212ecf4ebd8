"""The penalties of logistic regression, on rows that are taken and checked once.

Each fit starts from zero. One that starts from the last penalty's solution stops elsewhere: on
scikit-learn's digits, its held-out log loss at C=100 is 17% off that of a refit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.foreign.fit import fit
from heldout.foreign.predict import predict
from heldout.learners.shared.family import OnSplit, library_call
from heldout.predictions import Predicted


class LogisticPenalties:
    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) is not LogisticRegression:
            return ()
        return ("C",) if estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky") else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            model = clone(self.members[0]).set_params(warm_start=False)
            training, predictions = data.take(train), []
            for number, member in enumerate(self.members):
                model.C = member.C
                unchecked = config_context(assume_finite=number > 0, skip_parameter_validation=True)
                with unchecked, library_call():
                    predictions.append(predict(fit(model, training), test_rows, data.target))
            return predictions

        return on_split
