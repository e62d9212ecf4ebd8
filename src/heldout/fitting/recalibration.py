"""Recalibrating a fitted model to new rows, by no more than they support.

The intercept comes first and then the slope, as in the closed test of Vergouwe and others (2017).
"""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from scipy import optimize, special

from heldout.model.decision import Calibration, Decision, Line
from heldout.plain_data import Setting
from heldout.seeds import at_most
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link
from heldout.tasks.metrics.means import MAE
from heldout.tasks.metrics.measure import Cases, Measure, effective_size

BY_CHANCE, MOST_ROWS = 0.05, 20_000
LARGEST_INTERCEPT, SLOPES = 8, (0.05, 5)
"""A few rows can drive a line on a log scale to infinity. One on the number has no limit."""


@dataclass(frozen=True, eq=False)
class Recalibration:
    decision: Decision
    settings: dict[str, Setting]
    """What was changed, and by how much."""


def recalibrate(cases: Cases, earlier: Decision, measure: Measure, limits: Limits) -> Recalibration:
    """Learn from predictions that have not been through the ``earlier`` decision."""
    cases = cases.take(at_most(MOST_ROWS, np.arange(len(cases))))
    task, n_rows = cases.task, effective_size(cases.weights)
    n_intercepts = len(task.outcome_names) if cases.target.n_classes else 1
    link = task.link_to_recalibrate
    centre, unit = 0.0, 1.0
    if link is Link.NUMBER:
        centre, unit = (
            float(cases.pred.mean()),
            float(np.abs(cases.pred - cases.target.values).mean()) or 1.0,
        )

    def decision_at(point: np.ndarray) -> Decision:
        intercepts, slope = point[:n_intercepts], float(np.append(point, 1)[n_intercepts])
        if link is None:
            return structs.replace(
                earlier, calibration=_moved(earlier.calibration, intercepts, slope)
            )
        intercept, before = unit * float(intercepts[0]) + centre * (1 - slope), earlier.line
        if before is not None:
            intercept, slope = intercept + slope * before.intercept, slope * before.slope
        return Decision(line=Line(intercept, slope, link, limits))

    def deviance(point: np.ndarray) -> float:
        moved = replace(cases, predicted=decision_at(point).apply(cases.predicted, cases.target))
        if (own := task.deviance(moved)) is not None:
            return own * n_rows / cases.weights.sum()
        loss = measure.value(moved)
        if link is None:
            return 2 * n_rows * loss
        # The size of the errors is unknown too. Absolute ones follow Laplace's law.
        return (2 if measure is MAE else 1) * n_rows * float(np.log(max(loss, 1e-300)))

    best, changed = np.zeros(n_intercepts), "nothing"
    least = deviance(best)
    bounds = [(-LARGEST_INTERCEPT, LARGEST_INTERCEPT)] * n_intercepts
    price = special.chdtri(n_intercepts, BY_CHANCE)
    moved = optimize.minimize(deviance, best, method="L-BFGS-B", bounds=bounds)
    slopes = (0, None) if link is Link.NUMBER else SLOPES
    both = optimize.minimize(
        deviance, np.append(moved.x, 1), method="L-BFGS-B", bounds=[*bounds, slopes]
    )
    for name, fit, cost in (
        ("the intercept", moved, price),
        ("the intercept and the slope", both, price + special.chdtri(1, BY_CHANCE)),
    ):
        if fit.fun + cost < least:
            best, changed, least = fit.x, name, fit.fun + cost
    if changed == "nothing":
        return Recalibration(earlier, {"recalibrated": changed})
    settings: dict[str, Setting] = {
        "recalibrated": changed,
        "slope": float(np.append(best, 1)[n_intercepts]),
    }
    if len(best) == n_intercepts:
        del settings["slope"]
    if n_intercepts == 1:
        sign = -1 if cases.target.positive == 0 else 1
        settings["intercept"] = sign * (
            unit * float(best[0]) + centre * (1 - np.append(best, 1)[1])
        )
    return Recalibration(decision_at(best), settings)


def _moved(earlier: Calibration | None, intercepts: np.ndarray, slope: float) -> Calibration:
    """Put a line on the log odds behind any earlier curves."""
    if earlier is None:
        return Calibration("sigmoid", [np.array([slope, intercept]) for intercept in intercepts])
    pairs = zip(earlier.curves, intercepts, strict=True)
    if earlier.method == "sigmoid":
        return Calibration(
            "sigmoid", [slope * curve + [0, intercept] for curve, intercept in pairs]
        )
    curves = [
        np.array([x, special.expit(shift + slope * special.logit(y))]) for (x, y), shift in pairs
    ]
    return Calibration("isotonic", curves)
