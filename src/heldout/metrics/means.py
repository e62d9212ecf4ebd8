"""Metrics that are a weighted mean over rows, and R², which is a ratio of two."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.dataset.target import Target
from heldout.metrics.measure import Cases, Draws, Measure, effective_size, ratio
from heldout.predictions import Needs

LEAST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss counts a smaller probability as this one, 2.2e-16, as scikit-learn does."""


@dataclass(frozen=True)
class RowMean(Measure):
    name: str
    per_row: Callable[[Cases], np.ndarray]
    fits: Callable[[Target], bool]
    limits: Callable[[Target], tuple[float, float]]
    needs: Needs = "pred"
    greater_is_better: bool = False
    root: bool = False
    counts_rows: bool = False
    """Whether each row scores 0 or 1."""

    def applies(self, target: Target) -> bool:
        return self.fits(target)

    def bounds(self, target: Target) -> tuple[float, float]:
        return self.limits(target)

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        return ratio(*draws.total(unit, cases.weights * self.per_row(cases), cases.weights))

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        return self.per_row(cases).astype(float), np.ones(len(cases))

    def trials(self, cases: Cases) -> float | None:
        return effective_size(cases.weights) if self.counts_rows else None

    def why_undefined(self, cases: Cases) -> str:
        return "no row has any weight"

    def remark(self, cases: Cases) -> str:
        if self.per_row is _log_loss and (_chance_of_actual(cases) < LEAST_PROBABILITY).any():
            return f"a probability of 0 for the actual class counts as {LEAST_PROBABILITY:.1e}"
        return ""


class R2(Measure):
    name = "r2"

    def applies(self, target: Target) -> bool:
        return _numbers(target)

    def bounds(self, target: Target) -> tuple[float, float]:
        return -np.inf, 1.0

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        w, centred = cases.weights, cases.target.values - cases.target.values.mean()
        rows, first, second, error = draws.total(
            unit, w, w * centred, w * centred**2, w * _squared_error(cases)
        )
        spread = second - ratio(first**2, rows)
        return 1 - ratio(error, np.where(spread > 1e-12 * second, spread, 0))

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        y = cases.target.values
        spread = (y - np.average(y, weights=cases.weights)) ** 2
        return spread - _squared_error(cases), spread

    def why_undefined(self, cases: Cases) -> str:
        return "the target has the same value in all rows"


def _classes(target: Target) -> bool:
    return target.classes is not None


def _numbers(target: Target) -> bool:
    return target.classes is None


def _share(target: Target) -> tuple[float, float]:
    return 0.0, 1.0


def _positive(target: Target) -> tuple[float, float]:
    return 0.0, np.inf


def _right(cases: Cases) -> np.ndarray:
    return cases.pred == cases.target.values


def _cost(cases: Cases) -> np.ndarray:
    assert cases.target.costs is not None
    return cases.target.costs[cases.target.values, cases.pred]


def _cost_range(target: Target) -> tuple[float, float]:
    assert target.costs is not None
    return float(target.costs.min()), float(target.costs.max())


def _chance_of_actual(cases: Cases) -> np.ndarray:
    assert cases.predicted.proba is not None
    return cases.predicted.proba[np.arange(len(cases)), cases.target.values]


def _log_loss(cases: Cases) -> np.ndarray:
    return -np.log(np.clip(_chance_of_actual(cases), LEAST_PROBABILITY, 1))


def _brier(cases: Cases) -> np.ndarray:
    """Summed over the classes, and halved for two, where that is the usual (p - y)²."""
    proba = cases.predicted.proba
    assert proba is not None
    total = np.einsum("ij,ij->i", proba, proba) - 2 * _chance_of_actual(cases) + 1
    return np.maximum(total, 0) * _brier_range(cases.target)[1] / 2


def _brier_range(target: Target) -> tuple[float, float]:
    return 0.0, 1.0 if target.n_classes == 2 else 2.0


def _squared_error(cases: Cases) -> np.ndarray:
    return (cases.pred - cases.target.values) ** 2


ACCURACY = RowMean("accuracy", _right, _classes, _share, greater_is_better=True, counts_rows=True)
ERROR = RowMean("error", lambda cases: ~_right(cases), _classes, _share, counts_rows=True)
LOG_LOSS = RowMean("log_loss", _log_loss, _classes, _positive, needs="proba")
BRIER = RowMean("brier", _brier, _classes, _brier_range, needs="proba")
COST = RowMean("cost", _cost, lambda target: target.costs is not None, _cost_range)
RMSE = RowMean("rmse", _squared_error, _numbers, _positive, root=True)
MSE = RowMean("mse", _squared_error, _numbers, _positive)
MAE = RowMean("mae", lambda cases: np.abs(cases.pred - cases.target.values), _numbers, _positive)
