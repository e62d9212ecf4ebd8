"""The penalties of logistic regression along a path."""

from collections.abc import Sequence
from numbers import Real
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


class LogisticPath:
    """From the strongest penalty to the weakest, each fit starting where the last ended."""

    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) is not LogisticRegression or not isinstance(estimator.C, Real):
            return ()
        return ("C",) if estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky") else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        path = sorted({member.C for member in self.members})

        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            model = clone(self.members[0]).set_params(warm_start=True)
            training, predictions = data.take(train), {}
            for step, C in enumerate(path):
                model.C = C
                # The first fit checks the rows and the lowest C, which vouches for the rest.
                unchecked = config_context(
                    assume_finite=step > 0, skip_parameter_validation=step > 0
                )
                with unchecked, library_call():
                    fit(model, training)
                    # Where the solver struggles, warm starts get further than a refit would.
                    if model.warm_start and 2 * model.n_iter_.max() >= model.max_iter:
                        model.warm_start = False
                        if step > 0:
                            fit(model, training)
                    predictions[C] = predict(model, test_rows, data.target)
            return [predictions[member.C] for member in self.members]

        return on_split
