"""What estimators that wrap another have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags

from heldout.dataset.fit_input import ROLE_REQUESTS


class Wrapper(MetaEstimatorMixin, BaseEstimator):
    """A classifier or a regressor, whichever its ``model`` is."""

    __metadata_request__fit = ROLE_REQUESTS
    model: Any
    classes_: np.ndarray
    predict: Callable[..., np.ndarray]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as for any scikit-learn estimator."""
        scorer = accuracy_score if is_classifier(self) else r2_score
        return float(scorer(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.model)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        tags.target_tags.required = True
        return tags
