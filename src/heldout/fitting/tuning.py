"""The options of a search, and learning a calibration and a threshold from held-out predictions."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from heldout.errors import InputError, check_choice
from heldout.model.decision import Calibration, CalibrationMethod, Decision, calibration_inputs
from heldout.model.foreign.logistic import with_c_as_alpha
from heldout.tasks.metrics.budget import threshold_for_share, with_budget
from heldout.tasks.metrics.confusion import (
    BALANCED_ACCURACY,
    all_thresholds,
    best_threshold,
    cells_at,
)
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import Target


@dataclass(frozen=True, eq=False)
class Tuning:
    """The arguments of ``Tuned``, which explains them."""

    grid: Any = None
    cv: Any = 5
    metric: str | Metric = "auto"
    rule: str = "best"
    n_iter: int | None = None
    calibrate: Any = None
    threshold: Any = None
    sensitivity: float | None = None
    top: Any = None
    costs: Any = None
    pos_label: Any = None
    random_state: Any = None

    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def check_decision(self, target: Target, gives_probabilities: bool) -> None:
        """Refuse options that do not fit each other, the target, or the uncalibrated model."""
        check_choice("calibrate", self.calibrate, (None, "sigmoid", "isotonic"))
        if isinstance(self.threshold, Real):
            on_probabilities = gives_probabilities or self.calibrate is not None
            least, most = (0, 1) if on_probabilities else (-np.inf, np.inf)
            if not least <= float(self.threshold) <= most:
                raise InputError(
                    f"A threshold on probabilities is from 0 to 1, not {self.threshold!r}."
                )
        elif self.threshold not in (None, "best"):
            raise InputError(f'threshold must be "best" or a number, not {self.threshold!r}.')
        if self.sensitivity is not None and not 0 < self.sensitivity <= 1:
            raise InputError(
                f"sensitivity must be above 0 and at most 1, not {self.sensitivity!r}."
            )
        if self.top is not None or target.top is not None:
            if self.threshold is not None or self.sensitivity is not None:
                raise InputError(
                    "A budget fixes the decision. Leave out the threshold or sensitivity."
                )
            with_budget(target, self.top)
        if self.threshold is not None and self.sensitivity is not None:
            raise InputError("A threshold and a sensitivity each fix the decision. Give one.")
        if (self.threshold is not None or self.sensitivity is not None) and target.positive is None:
            raise InputError("A threshold or a sensitivity needs two classes.")
        if self.calibrate and "proba" not in target.task.predicts:
            raise InputError(
                f"Calibration is of class probabilities, and this task is {target.task.name}."
            )

    @property
    def learns_decision(self) -> bool:
        return bool(self.calibrate or self.threshold == "best" or self.sensitivity or self.top)

    def fixed_decision(self) -> Decision:
        """The part of the decision that is given, and not learned."""
        if isinstance(self.threshold, Real):
            return Decision(threshold=float(self.threshold))
        return Decision()

    def learn_decision(self, cases: Cases, measure: Measure) -> Decision:
        """Learn the whole decision from held-out predictions."""
        if self.top is not None and not cases.target.n_classes:
            return Decision()  # numbers need no label
        if cases.predicted.ranking is None:
            raise InputError("The model gives no probabilities or scores to calibrate or to cut.")
        calibration, threshold = None, self.fixed_decision().threshold
        if self.calibrate:
            calibration = _learn_calibration(cases, self.calibrate)
            calibrated = Decision(calibration).apply(cases.predicted, cases.target)
            cases = replace(cases, predicted=calibrated)
        if self.top is not None:
            assert cases.target.top is not None
            threshold = threshold_for_share(cases, cases.target.top)
        elif self.sensitivity is not None:
            threshold = _highest_threshold(cases, self.sensitivity)
        elif self.threshold == "best":
            of_labels = measure if measure.needs == "pred" else BALANCED_ACCURACY
            threshold = best_threshold(of_labels, cases)
        return Decision(calibration, threshold)


def _highest_threshold(cases: Cases, sensitivity: float) -> float:
    thresholds = all_thresholds(cases)
    found, missed, _, _ = cells_at(cases, thresholds)
    reached = found >= sensitivity * (found + missed) * (1 - 1e-12)
    return float(thresholds[reached].max())


def _learn_calibration(cases: Cases, method: CalibrationMethod) -> Calibration:
    fit_curve = _platt if method == "sigmoid" else _isotonic
    pairs = zip(calibration_inputs(cases.predicted, method), cases.task.outcomes.T, strict=True)
    curves = [fit_curve(scores, outcomes == 1, cases.weights) for scores, outcomes in pairs]
    return Calibration(method, curves)


def _platt(scores: np.ndarray, in_class: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit Platt's (1999) sigmoid, with his softened targets, which keep the slope finite."""
    inside, outside = weights[in_class].sum(), weights[~in_class].sum()
    soft = np.where(in_class, (inside + 1) / (inside + 2), 1 / (outside + 2))
    # Each row appears as both labels, weighted by its soft target.
    X, y = np.tile(scores, 2)[:, None], np.repeat([0, 1], len(scores))
    both_weights = np.tile(weights, 2) * np.append(1 - soft, soft)
    line = with_c_as_alpha(LogisticRegression(C=1e6, tol=1e-7)).fit(X, y, both_weights)
    return np.array([line.coef_[0, 0], line.intercept_[0]])


def _isotonic(scores: np.ndarray, in_class: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit rising steps, kept off 0 and 1 by half a row, since no sample shows certainty."""
    least = 0.5 / (len(scores) + 1)
    steps = IsotonicRegression(y_min=least, y_max=1 - least).fit(scores, in_class, weights)
    return np.array([steps.X_thresholds_, steps.y_thresholds_])
