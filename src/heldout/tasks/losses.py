"""What a learner minimises, and the link from its raw outputs to a prediction."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax

from heldout.plain_data import require
from heldout.tasks.target import Predicted

SQUARED_ERROR, BINOMIAL, MULTINOMIAL = range(3)
"""How compiled code, which cannot take an object, is told the loss."""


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


class Loss(ABC):
    """What a linear, additive or boosted learner minimises, as a function of its raw outputs.

    ``raw`` and ``outcomes`` are rows by outputs. The design is that of scikit-learn's losses.
    """

    link: ClassVar[Link]
    is_quadratic: ClassVar[bool] = False
    """Whether its minimum has a closed form, which does not depend on the target's units."""
    compiled: ClassVar[int | None] = None
    """Its number in ``compiled_losses``, which has it again for the inner loop of boosting."""

    @abstractmethod
    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the raw outputs that suit all rows before any feature is looked at."""

    @abstractmethod
    def value_and_mean(
        self, raw: np.ndarray, outcomes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's loss, and its expected outcomes.

        The gradient by ``raw`` is those less the real outcomes.
        """

    @abstractmethod
    def curvature(self, mean: np.ndarray) -> np.ndarray:
        """Return the second derivative by each raw output, from the expected outcomes."""

    def softened(self, outcomes: np.ndarray) -> np.ndarray:
        """Return outcomes that no finite raw outputs fit perfectly, so that a fit stays finite."""
        return outcomes

    def value(self, raw: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        return self.value_and_mean(raw, outcomes)[0]


class HalfSquaredError(Loss):
    link = Link.NUMBER
    is_quadratic = True
    compiled = SQUARED_ERROR

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights @ outcomes / weights.sum()

    def value_and_mean(
        self, raw: np.ndarray, outcomes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return ((raw - outcomes) ** 2).sum(axis=1) / 2, raw

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return np.ones(mean.shape)


class MultinomialLoss(Loss):
    """The log loss of many classes, with an output for each."""

    link = Link.SOFTMAX
    compiled = MULTINOMIAL

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each class gains half a row, so that none is certain."""
        return np.log(weights @ outcomes + 0.5)

    def value_and_mean(
        self, raw: np.ndarray, outcomes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own, largest = np.einsum("ij,ij->i", raw, outcomes), raw.max(axis=1)
        exponentials = np.exp(raw - largest[:, None])
        total = exponentials.sum(axis=1)
        return np.log(total) + largest - own, exponentials / total[:, None]

    def curvature(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def softened(self, outcomes: np.ndarray) -> np.ndarray:
        """As in Platt (1999), the outcomes are drawn toward even by one row."""
        n_classes = max(2, outcomes.shape[1])
        return outcomes + (1 / n_classes - outcomes) * 2 / (len(outcomes) + 2)


class BinomialLoss(MultinomialLoss):
    """The log loss of two classes, with one output: the log odds of the second."""

    link = Link.LOGIT
    compiled = BINOMIAL

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts = weights @ outcomes
        return np.log((counts + 0.5) / (weights.sum() - counts + 0.5))

    def value_and_mean(
        self, raw: np.ndarray, outcomes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        log_total = np.maximum(raw[:, 0], 0) + np.log1p(np.exp(-np.abs(raw[:, 0])))
        return log_total - raw[:, 0] * outcomes[:, 0], expit(raw)
