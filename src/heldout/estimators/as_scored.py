"""A fitted estimator of a rate or a risk, as what its run scored."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from heldout.data.dataset import role_column
from heldout.data.features import as_features, find_label, index_of
from heldout.errors import InputError
from heldout.tasks.counts import read_exposure


class AsScored(RegressorMixin, BaseEstimator):
    """Holds the predictions of ``estimator`` within limits, and multiplies them by any exposure.

    ``exposure`` is the name of its column, True if it was given as an array, or None.
    """

    def __init__(
        self, estimator: Any, limits: tuple[float, float], exposure: str | bool | None
    ) -> None:
        self.estimator = estimator
        self.limits = limits
        self.exposure = exposure

    def fit(self, X: Any, y: Any) -> None:
        raise InputError("This model takes more than X and y to fit. Refit it with evaluate.")

    def predict(self, X: Any, exposure: Any = None) -> np.ndarray:
        X = features = as_features(X)
        label = find_label(X, self.exposure) if isinstance(self.exposure, str) else None
        if label is not None and label not in getattr(self.estimator, "feature_names_in_", ()):
            features = X.drop(columns=label)
        predictions = np.clip(self.estimator.predict(features), *self.limits)
        if self.exposure is None:
            return predictions
        if exposure is None and label is None:
            raise InputError(
                "These rows need their exposure: its column of training, or exposure=."
            )
        cells = role_column(X, label if exposure is None else exposure, "exposure", index_of(X))
        return predictions * read_exposure(cells)

    def __sklearn_is_fitted__(self) -> bool:
        return True
