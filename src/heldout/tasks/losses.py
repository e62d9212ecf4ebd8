"""What a learner minimises, and the link from its raw outputs to a prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax

from heldout.plain_data import require
from heldout.tasks.target import Predicted

SQUARED_ERROR, BINOMIAL, MULTINOMIAL, ABSOLUTE_ERROR, POISSON = range(5)
"""How compiled code, which cannot take an object, is told the loss."""
ROUNDED_CORNER = 0.01
"""In the target's typical distance from its median."""
SURE_LOG_HAZARD = 10.0
"""From here on, a risk is 1 to the last digit."""


class Link(StrEnum):
    """What the columns of raw outputs are."""

    NUMBER = "number"
    LOG_NUMBER = "log_number"
    LOG_1P = "log_1p"
    """The logarithm of one more than the number."""
    LOG_HAZARD = "log_hazard"
    """The logarithm of the cumulative hazard at the horizon. The prediction is the risk."""
    PROBABILITIES = "probabilities"
    LOGIT = "logit"
    """One column, for the second of two classes."""
    SOFTMAX = "softmax"
    LOGIT_OF_EACH = "logit_of_each"
    """Each class against the rest."""
    CUMULATIVE = "cumulative"
    """For each class but the last, the log odds of a later one."""

    @property
    def gives_numbers(self) -> bool:
        return self in (Link.NUMBER, Link.LOG_NUMBER, Link.LOG_1P, Link.LOG_HAZARD)

    def predicted(self, raw: np.ndarray) -> Predicted:
        """The predictions. Of equally likely classes, the first is the label."""
        if self.gives_numbers:
            return Predicted(self._numbers(raw[:, 0]))
        proba = self._probabilities(raw)
        return Predicted(proba.argmax(axis=1), proba)

    def check(self, outputs: int, n_classes: int) -> None:
        if self.gives_numbers:
            fits = outputs == 1 and n_classes == 0
        elif self is Link.LOGIT:
            fits = outputs == 1 and n_classes == 2
        elif self is Link.CUMULATIVE:
            fits = outputs == n_classes - 1
        else:
            fits = outputs == n_classes > 0
        require(fits, "the predictor's outputs must be those of the target")

    def _numbers(self, raw: np.ndarray) -> np.ndarray:
        if self is Link.LOG_NUMBER:
            return np.exp(raw)
        if self is Link.LOG_1P:
            return np.expm1(raw)
        if self is Link.LOG_HAZARD:
            return -np.expm1(-np.exp(np.minimum(raw, SURE_LOG_HAZARD)))
        return raw

    def _probabilities(self, raw: np.ndarray) -> np.ndarray:
        if self is Link.PROBABILITIES:
            return raw
        if self is Link.SOFTMAX:
            return softmax(raw, axis=1)
        each = expit(raw)
        if self is Link.LOGIT:
            return np.hstack([1 - each, each])
        if self is Link.CUMULATIVE:
            return np.maximum(-np.diff(each, prepend=1, append=0), 0)
        return each / each.sum(axis=1, keepdims=True)


class Loss(ABC):
    """What a linear, additive or boosted learner minimises, as a function of its raw outputs.

    ``raw`` is rows by outputs, and ``outcomes`` has whatever columns the loss needs of each row.
    ``Z`` is a constant and the features. The design is that of scikit-learn's losses.
    """

    link: ClassVar[Link]
    is_quadratic: ClassVar[bool] = False
    """Whether its minimum has a closed form, which does not depend on the target's units."""
    compiled: ClassVar[int | None] = None
    """Its number in ``compiled_losses``, which has it again for the inner loop of boosting."""
    shares_slopes: ClassVar[bool] = False
    """Whether the outputs differ only in their intercepts."""
    is_likelihood: ClassVar[bool] = True
    """Whether its second derivatives say how uncertain coefficients are."""
    keeps_usual_errors: ClassVar[bool] = False
    """Whether on independent rows those are the errors to give, whatever the residuals say."""
    has_intercept: ClassVar[bool] = True
    """False where it is the same for any intercept, so that ``level`` must set that."""

    @abstractmethod
    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the raw outputs that suit all rows before any feature is looked at."""

    @abstractmethod
    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the weighted loss of all rows, and its derivative by each of ``raw``."""

    @abstractmethod
    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each row's second derivative, or what will do for it in setting steps."""

    def information(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the second derivatives of the total by the parameters of a linear model."""
        return Z.T @ (self.curvature(raw, outcomes, weights)[:, None] * Z)

    def scores(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return each row's part of the first derivatives by those parameters."""
        _, gradient = self.total_and_gradient(raw, outcomes, weights)
        return (gradient[:, :, None] * Z[:, None]).reshape(len(Z), -1)

    def dispersion(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, degrees: float
    ) -> float:
        """Return the factor from the inverse information to the parameters' covariance."""
        return 1.0

    def level(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
        """Return what is to be added to raw outputs that minimise it."""
        return 0.0

    def units(self, outcomes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """Return the outcomes' centre and spread if they have units, and else 0 and 1."""
        return 0.0, 1.0

    def needs_no_penalty(self, X: np.ndarray, outcomes: np.ndarray) -> bool:
        """Whether a linear model of these rows is by custom fitted without one."""
        return False

    def softened(self, outcomes: np.ndarray) -> np.ndarray:
        """Return outcomes that no finite raw outputs fit perfectly, so that a fit stays finite."""
        return outcomes


@dataclass(frozen=True, eq=False)
class Objective:
    """A loss, and what it needs to know of some rows."""

    loss: Loss
    outcomes: np.ndarray
    weights: np.ndarray

    def standardised(self) -> tuple["Objective", float, float]:
        """Take the units out of the outcomes. Also return the centre and the spread they had."""
        centre, spread = self.loss.units(self.outcomes, self.weights)
        return replace(self, outcomes=(self.outcomes - centre) / spread), centre, spread


class HalfSquaredError(Loss):
    link = Link.NUMBER
    is_quadratic = True
    compiled = SQUARED_ERROR

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights @ outcomes / weights.sum()

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        errors = raw - outcomes
        return float(weights @ (errors**2).sum(axis=1) / 2), weights[:, None] * errors

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights

    def dispersion(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, degrees: float
    ) -> float:
        return 2 * self.total_and_gradient(raw, outcomes, weights)[0] / degrees

    def units(self, outcomes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return float(outcomes.mean()), float(outcomes.std() if np.ptp(outcomes) else 1)


class HalfSquaredLogError(HalfSquaredError):
    """Its outcomes are the logarithms."""

    link = Link.LOG_1P


class AbsoluteError(Loss):
    """Its minimum is at the median. The corner at 0 is rounded, so that it has a gradient."""

    link = Link.NUMBER
    compiled = ABSOLUTE_ERROR
    is_likelihood = False

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([weighted_median(outcomes[:, 0], weights)])

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        errors = raw - outcomes
        sizes = np.hypot(errors, ROUNDED_CORNER)
        return float(weights @ sizes[:, 0]), weights[:, None] * errors / sizes

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights

    def units(self, outcomes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        median = weighted_median(outcomes[:, 0], weights)
        return median, float(np.average(np.abs(outcomes[:, 0] - median), weights=weights)) or 1.0


class MultinomialLoss(Loss):
    """The log loss of many classes, with an output for each."""

    link = Link.SOFTMAX
    compiled = MULTINOMIAL

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each class gains half a row, so that none is certain."""
        return np.log(weights @ outcomes + 0.5)

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        log_totals, proba = self._log_totals_and_proba(raw)
        losses = log_totals - np.einsum("ij,ij->i", raw, outcomes)
        return float(weights @ losses), weights[:, None] * (proba - outcomes)

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        _, proba = self._log_totals_and_proba(raw)
        return weights * (proba * (1 - proba)).mean(axis=1)

    def information(
        self, Z: np.ndarray, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        return information_of_classes(Z, self._log_totals_and_proba(raw)[1], weights)

    def softened(self, outcomes: np.ndarray) -> np.ndarray:
        """As in Platt (1999), the outcomes are drawn toward even by one row."""
        n_classes = max(2, outcomes.shape[1])
        return outcomes + (1 / n_classes - outcomes) * 2 / (len(outcomes) + 2)

    def _log_totals_and_proba(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        largest = raw.max(axis=1)
        exponentials = np.exp(raw - largest[:, None])
        total = exponentials.sum(axis=1)
        return np.log(total) + largest, exponentials / total[:, None]


class BinomialLoss(MultinomialLoss):
    """The log loss of two classes, with one output: the log odds of the second."""

    link = Link.LOGIT
    compiled = BINOMIAL

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts = weights @ outcomes
        return np.log((counts + 0.5) / (weights.sum() - counts + 0.5))

    def _log_totals_and_proba(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(raw[:, 0], 0) + np.log1p(np.exp(-np.abs(raw[:, 0]))), expit(raw)


def information_of_classes(Z: np.ndarray, proba: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the second derivatives of the log loss, with a block for each pair of outputs."""
    outputs = range(proba.shape[1])

    def block(a: int, b: int) -> np.ndarray:
        of_rows = proba[:, a] * ((a == b) - proba[:, b])
        return Z.T @ ((weights * of_rows)[:, None] * Z)

    return np.block([[block(a, b) for b in outputs] for a in outputs])


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    if np.ptp(weights) == 0:
        return float(np.median(values))
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
