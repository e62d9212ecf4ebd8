"""Metrics that are a weighted mean over rows; and R² and WAPE, which are ratios of two."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.tasks.metrics.measure import Cases, Draws, Measure, effective_size, ratio
from heldout.tasks.target import Needs, Target

LEAST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss counts a smaller probability as this one, 2.2e-16, as scikit-learn does."""


@dataclass(frozen=True)
class RowMean(Measure):
    """The weighted mean of a score or a loss that each row has by itself."""

    name: str
    per_row: Callable[[Cases], np.ndarray]
    bounds_for: Callable[[Target], tuple[float, float]]
    needs: Needs = "pred"
    greater_is_better: bool = False
    root: bool = False
    is_proportion: bool = False
    """Whether each row scores 0 or 1."""
    why_nan: str = "no row has any weight"

    def bounds(self, target: Target) -> tuple[float, float]:
        return self.bounds_for(target)

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        total, weight = draws.total(unit, cases.weights * self.per_row(cases), cases.weights)
        return ratio(total, weight)

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        return self.per_row(cases).astype(float), np.ones(len(cases))

    def trials(self, cases: Cases) -> float | None:
        return effective_size(cases.weights) if self.is_proportion else None

    def worst_row(self, target: Target) -> float | None:
        low, high = self.bounds(target)
        return high - low if np.isfinite(high) and not self.is_proportion else None

    def why_undefined(self, cases: Cases) -> str:
        return self.why_nan

    def remark(self, cases: Cases) -> str:
        if self.per_row is _log_loss and (_proba_of_actual(cases) < LEAST_PROBABILITY).any():
            return f"a probability of 0 for the actual class counts as {LEAST_PROBABILITY:.1e}"
        return ""


class ExplainedVariance(Measure):
    """One minus the squared error over the variance, which is taken within any periods."""

    name = "r2"
    is_within_periods = True

    def bounds(self, target: Target) -> tuple[float, float]:
        return -np.inf, 1.0

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        [error] = draws.total(unit, cases.weights * _squared_error(cases))
        spread, y = np.zeros(len(draws)), _centred(cases)  # centred, so that no digits are lost
        for rows in cases.by_period():
            weights = cases.weights[rows]
            weight, sum_of_y, sum_of_squares = draws.total(
                unit[rows], weights, weights * y[rows], weights * y[rows] ** 2
            )
            within = sum_of_squares - ratio(sum_of_y**2, weight)
            spread += np.where(within > 1e-12 * sum_of_squares, within, 0)
        return 1 - ratio(error, spread)

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        spread = _centred(cases) ** 2
        return spread - _squared_error(cases), spread

    def why_undefined(self, cases: Cases) -> str:
        where = "all rows" if cases.period is None else "the rows of each period"
        return f"the target has the same value in {where}"


class WeightedPercentageError(Measure):
    """The sum of the absolute errors, as a share of the sum of the targets' sizes."""

    name = "wape"
    greater_is_better = False

    def bounds(self, target: Target) -> tuple[float, float]:
        return zero_or_more(target)

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        return ratio(*draws.total(unit, *(cases.weights * part for part in self.fraction(cases))))

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        return _absolute_error(cases), np.abs(cases.target.values)

    def why_undefined(self, cases: Cases) -> str:
        return "the target is 0 in all rows"


def _centred(cases: Cases) -> np.ndarray:
    """Each target less the mean of its period."""
    y = cases.target.values.astype(float)
    for rows in cases.by_period():
        y[rows] -= np.average(y[rows], weights=cases.weights[rows])
    return y


def zero_to_one(target: Target) -> tuple[float, float]:
    return 0.0, 1.0


def zero_or_more(target: Target) -> tuple[float, float]:
    return 0.0, np.inf


def _is_right(cases: Cases) -> np.ndarray:
    return cases.pred == cases.target.values


def _is_wrong(cases: Cases) -> np.ndarray:
    return cases.pred != cases.target.values


def _cost(cases: Cases) -> np.ndarray:
    assert cases.target.costs is not None
    return cases.target.costs[cases.target.values, cases.pred]


def _cost_bounds(target: Target) -> tuple[float, float]:
    assert target.costs is not None
    return float(target.costs.min()), float(target.costs.max())


def _proba_of_actual(cases: Cases) -> np.ndarray:
    assert cases.predicted.proba is not None
    return cases.predicted.proba[np.arange(len(cases)), cases.target.values]


def _log_loss(cases: Cases) -> np.ndarray:
    return -np.log(np.clip(_proba_of_actual(cases), LEAST_PROBABILITY, 1))


def _brier(cases: Cases) -> np.ndarray:
    """Sum the squared errors over the classes. Two classes get half, which is (p - y)²."""
    proba = cases.predicted.proba
    assert proba is not None
    total = np.einsum("ij,ij->i", proba, proba) - 2 * _proba_of_actual(cases) + 1
    total = np.maximum(total, 0)
    return total / 2 if cases.target.n_classes == 2 else total


def _brier_bounds(target: Target) -> tuple[float, float]:
    return (0.0, 1.0) if target.n_classes == 2 else (0.0, 2.0)


def _squared_error(cases: Cases) -> np.ndarray:
    return (cases.pred - cases.target.values) ** 2


def _absolute_error(cases: Cases) -> np.ndarray:
    return np.abs(cases.pred - cases.target.values)


def _percentage_error(cases: Cases) -> np.ndarray:
    return ratio(_absolute_error(cases), np.abs(cases.target.values))


def _squared_log_error(cases: Cases) -> np.ndarray:
    has_logarithm = np.where(cases.pred > -1, cases.pred, np.nan)
    return (np.log1p(has_logarithm) - np.log1p(cases.target.values)) ** 2


ACCURACY = RowMean("accuracy", _is_right, zero_to_one, greater_is_better=True, is_proportion=True)
ERROR = RowMean("error", _is_wrong, zero_to_one, is_proportion=True)
LOG_LOSS = RowMean("log_loss", _log_loss, zero_or_more, needs="proba")
BRIER = RowMean("brier", _brier, _brier_bounds, needs="proba")
COST = RowMean("cost", _cost, _cost_bounds)
RMSE = RowMean("rmse", _squared_error, zero_or_more, root=True)
MSE = RowMean("mse", _squared_error, zero_or_more)
MAE = RowMean("mae", _absolute_error, zero_or_more)

R2 = ExplainedVariance()

WAPE = WeightedPercentageError()
MAPE = RowMean("mape", _percentage_error, zero_or_more, why_nan="the target is 0 in a row")
RMSLE = RowMean(
    "rmsle", _squared_log_error, zero_or_more, root=True, why_nan="a prediction is -1 or less"
)
OF_AMOUNTS = (WAPE, MAPE, RMSLE)
