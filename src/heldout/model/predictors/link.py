"""From the raw outputs of a predictor to numbers or probabilities."""

from enum import StrEnum

import numpy as np
from scipy.special import expit, softmax

from heldout.model.validation import require
from heldout.predictions import Predicted


class Link(StrEnum):
    """What the columns of raw outputs are."""

    NUMBER = "number"
    LOG_NUMBER = "log_number"
    PROBABILITIES = "probabilities"
    LOGIT = "logit"
    """One column, for the second of two classes."""
    SOFTMAX = "softmax"
    LOGIT_OF_EACH = "logit_of_each"
    """Each class against the rest."""

    def predicted(self, raw: np.ndarray) -> Predicted:
        """The predictions. Of equally likely classes, the first is the label."""
        if self is Link.NUMBER:
            return Predicted(raw[:, 0])
        if self is Link.LOG_NUMBER:
            return Predicted(np.exp(raw[:, 0]))
        proba = self._probabilities(raw)
        return Predicted(proba.argmax(axis=1), proba)

    def check(self, outputs: int, n_classes: int) -> None:
        if self in (Link.NUMBER, Link.LOG_NUMBER):
            fits = outputs == 1 and n_classes == 0
        elif self is Link.LOGIT:
            fits = outputs == 1 and n_classes == 2
        else:
            fits = outputs == n_classes > 0
        require(fits, "the predictor's outputs must be those of the target")

    def _probabilities(self, raw: np.ndarray) -> np.ndarray:
        if self is Link.PROBABILITIES:
            return raw
        if self is Link.SOFTMAX:
            return softmax(raw, axis=1)
        each = expit(raw)
        if self is Link.LOGIT:
            return np.hstack([1 - each, each])
        return each / each.sum(axis=1, keepdims=True)
