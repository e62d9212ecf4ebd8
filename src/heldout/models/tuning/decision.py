"""From a model's output to calibrated probabilities and a label."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from heldout.dataset.target import Target
from heldout.errors import InputError, check_choice
from heldout.metrics.confusion import BALANCED_ACCURACY
from heldout.metrics.measure import Cases, Measure
from heldout.metrics.thresholds import all_thresholds, best_threshold, cells_at, labels_at
from heldout.predictions import Predicted


@dataclass
class Decision:
    calibrate: str | None = None
    curves: list[np.ndarray] | None = None
    """For each class (of two, the second only): slope and intercept, or the isotonic knots."""
    threshold: float | None = None

    def apply(self, said: Predicted, target: Target) -> Predicted:
        if self.curves is not None:
            inputs = _inputs(said, self.calibrate)
            columns = [
                expit(a * x + b) if self.calibrate == "sigmoid" else np.interp(x, a, b)
                for x, (a, b) in zip(inputs, self.curves, strict=True)
            ]
            proba = (
                np.column_stack([1 - columns[0], *columns] if len(columns) == 1 else columns)
                + 1e-300
            )
            said = Predicted(proba=proba / proba.sum(axis=1, keepdims=True))
        if self.threshold is not None and target.positive is not None:
            return replace(said, pred=labels_at(said, target.positive, self.threshold))
        if said.proba is not None and (said.pred is None or target.costs is not None):
            return replace(said, pred=target.decide(said.proba))
        return said


@dataclass(frozen=True)
class Wishes:
    """The options of ``Tuned`` that bear on the decision."""

    calibrate: str | None
    threshold: Any
    sensitivity: float | None

    def check(self, target: Target, probabilities: bool) -> None:
        check_choice("calibrate", self.calibrate, (None, "sigmoid", "isotonic"))
        if not (self.threshold in (None, "best") or isinstance(self.threshold, Real)):
            raise InputError(f'threshold must be "best" or a number, not {self.threshold!r}.')
        limit = 0.5 if probabilities else np.inf
        if isinstance(self.threshold, Real) and not abs(float(self.threshold) - 0.5) <= limit:
            raise InputError(
                f"A threshold on probabilities is from 0 to 1, not {self.threshold!r}."
            )
        if self.sensitivity is not None and not 0 < self.sensitivity <= 1:
            raise InputError(
                f"sensitivity must be above 0 and at most 1, not {self.sensitivity!r}."
            )
        cuts = [wish for wish in (self.threshold, self.sensitivity) if wish is not None]
        if len(cuts) > 1:
            raise InputError("A threshold and a sensitivity each fix the decision. Give one.")
        if cuts and target.n_classes != 2:
            raise InputError("A threshold or a sensitivity needs two classes.")
        if self.calibrate and target.classes is None:
            raise InputError("Calibration is of class probabilities, and this task is regression.")

    @property
    def need_predictions(self) -> bool:
        return bool(self.calibrate or self.threshold == "best" or self.sensitivity)

    def fixed(self) -> Decision:
        return Decision(
            threshold=float(self.threshold) if isinstance(self.threshold, Real) else None
        )

    def learn(self, cases: Cases, measure: Measure) -> Decision:
        """From held-out predictions."""
        decision = self.fixed()
        if cases.predicted.ranking is None:
            raise InputError("The model gives no probabilities or scores to calibrate or to cut.")
        if self.calibrate:
            inputs, first = _inputs(cases.predicted, self.calibrate), cases.target.n_classes == 2
            fit_curve = _platt if self.calibrate == "sigmoid" else _isotonic
            curves = [
                fit_curve(x, cases.target.values == k, cases.weights)
                for k, x in enumerate(inputs, first)
            ]
            decision = replace(decision, calibrate=self.calibrate, curves=curves)
            cases = replace(cases, predicted=decision.apply(cases.predicted, cases.target))
        if self.sensitivity is not None:
            thresholds = all_thresholds(cases)
            tp, fn, _, _ = cells_at(cases, thresholds)
            reached = tp >= self.sensitivity * (tp + fn) * (1 - 1e-12)
            decision.threshold = float(thresholds[reached].max())
        elif self.threshold == "best":
            decision.threshold = best_threshold(
                measure if measure.needs == "pred" else BALANCED_ACCURACY, cases
            )
        return decision


def _inputs(said: Predicted, method: str | None) -> np.ndarray:
    """One row for each curve."""
    assert said.ranking is not None
    columns = np.clip(said.ranking, -1e6, 1e6)
    if said.proba is not None and method == "sigmoid":
        columns = logit(np.clip(columns, 1e-4, 1 - 1e-4))
    return columns.T[1:] if columns.shape[1] == 2 else columns.T


def _platt(x: np.ndarray, hit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's (1999) sigmoid, with his softened targets, which keep the slope finite."""
    hits, misses = weights[hit].sum(), weights[~hit].sum()
    soft = np.where(hit, (hits + 1) / (hits + 2), 1 / (misses + 2))
    both = np.tile(weights, 2) * np.append(1 - soft, soft)
    line = LogisticRegression(C=1e6, tol=1e-7).fit(
        np.tile(x, 2)[:, None], np.repeat([0, 1], len(x)), both
    )
    return np.array([line.coef_[0, 0], line.intercept_[0]])


def _isotonic(x: np.ndarray, hit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Kept off 0 and 1 by half a row, since no finite sample shows certainty."""
    least = 0.5 / (len(x) + 1)
    steps = IsotonicRegression(y_min=least, y_max=1 - least).fit(x, hit, weights)
    return np.array([steps.X_thresholds_, steps.y_thresholds_])
