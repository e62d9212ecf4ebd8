"""From a predictor's output to calibrated probabilities and a label."""

from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np
from scipy.special import expit, logit

from heldout.plain_data import Setting, as_setting, require, require_numbers
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link
from heldout.tasks.metrics.confusion import labels_at
from heldout.tasks.target import Predicted, Target

CalibrationMethod = Literal["sigmoid", "isotonic"]
LEAST = 1e-9
"""A line takes no count or risk as nearer to its end."""
SURE = 0.9999
"""A sigmoid takes no probability as nearer to 0 or 1 than this is to 1."""


class Calibration(msgspec.Struct, frozen=True, eq=False):
    """A curve from score to probability for each class; of two classes, only for the second."""

    method: CalibrationMethod
    curves: list[np.ndarray]
    """A sigmoid's slope and intercept, or the scores and probabilities of isotonic knots."""

    def probabilities(self, predicted: Predicted) -> np.ndarray:
        inputs = calibration_inputs(predicted, self.method)
        columns = []
        for scores, curve in zip(inputs, self.curves, strict=True):
            if self.method == "sigmoid":
                columns.append(expit(curve[0] * scores + curve[1]))
            else:
                columns.append(np.interp(scores, curve[0], curve[1]))
        if len(columns) == 1:
            columns.insert(0, 1 - columns[0])
        proba = np.column_stack(columns) + 1e-300
        return proba / proba.sum(axis=1, keepdims=True)

    def check(self, target: Target) -> None:
        wanted = len(target.task.outcome_names) if "proba" in target.task.predicts else 0
        require(0 < len(self.curves) == wanted, "each class must have a calibration curve")
        for curve in self.curves:
            shape = (2,) if self.method == "sigmoid" else (2, None)
            require_numbers("a calibration curve", curve, shape)
            require(curve.size > 0, "a calibration curve must have a knot")


class Line(msgspec.Struct, frozen=True):
    """Moves and stretches predictions of a number, on the scale of a link."""

    intercept: float
    slope: float
    link: Link
    limits: Limits = msgspec.field(default_factory=Limits)

    def apply(self, pred: np.ndarray) -> np.ndarray:
        raw = pred
        if self.link is not Link.NUMBER:
            raw = np.maximum(pred, LEAST)
            raw = np.log(
                -np.log1p(-np.minimum(raw, 1 - LEAST)) if self.link is Link.LOG_HAZARD else raw
            )
        moved = self.link.predicted((self.intercept + self.slope * raw)[:, None])
        return self.limits.hold(moved.pred)


class Decision(msgspec.Struct, frozen=True, eq=False):
    """Calibrates, and then labels by a threshold or else by the least expected cost."""

    calibration: Calibration | None = None
    threshold: float | None = None
    line: Line | None = None
    """Of numbers, where they were recalibrated."""

    def apply(self, predicted: Predicted, target: Target) -> Predicted:
        if self.line is not None and predicted.pred is not None:
            return Predicted(self.line.apply(predicted.pred))
        if self.calibration is not None:
            predicted = Predicted(proba=self.calibration.probabilities(predicted))
        if self.threshold is not None and target.positive is not None:
            return replace(predicted, pred=labels_at(predicted, target.positive, self.threshold))
        if predicted.proba is not None and (predicted.pred is None or target.costs is not None):
            return replace(predicted, pred=target.decide(predicted.proba))
        return predicted

    def settings(self) -> dict[str, Setting]:
        """What a report lists of it."""
        return {} if self.threshold is None else {"threshold": as_setting(self.threshold)}

    def check(self, target: Target) -> None:
        if self.calibration is not None:
            self.calibration.check(target)
        if self.line is not None:
            is_of_numbers = not target.n_classes and self.line.link.gives_numbers
            require(
                is_of_numbers and np.isfinite(self.line.intercept + self.line.slope),
                "the line is wrong",
            )
        if self.threshold is not None:
            require(not np.isnan(self.threshold), "the threshold must be a number")


def calibration_inputs(predicted: Predicted, method: CalibrationMethod) -> np.ndarray:
    """The scores that the curves are functions of, one row for each curve."""
    assert predicted.ranking is not None
    columns = np.clip(predicted.ranking, -1e6, 1e6)
    if predicted.proba is not None and method == "sigmoid":
        columns = logit(np.clip(columns, 1 - SURE, SURE))
    return columns.T[1:] if columns.shape[1] == 2 else columns.T
