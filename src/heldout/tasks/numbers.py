"""Predicting a number."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from heldout.digits import Estimate, decimals, number, significant, with_interval
from heldout.errors import InputError, quote
from heldout.seeds import at_most
from heldout.tasks.limits import Limits, limits_of
from heldout.tasks.losses import HalfSquaredError, Link, Loss
from heldout.tasks.magnitudes import check_not_tiny
from heldout.tasks.metrics import means
from heldout.tasks.metrics.custom import UserMeasure
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import Ranges
from heldout.tasks.target import Costs, Predicted, Target, target_numbers
from heldout.tasks.task import (
    ROWS_FOR_A_FUNCTION,
    LinearWords,
    Output,
    Parts,
    ScoreOf,
    Task,
    first_best,
    parts_of_loss,
    score_of_constant,
)

NEARLY = 0.01


class Numbers(Task):
    name = "regression"
    column_kind = "number"
    estimator_type = "regressor"
    loss: ClassVar[Loss] = HalfSquaredError()
    link_of_means = Link.NUMBER
    predicts = ("pred",)
    mixed_part = "pred"

    metrics: ClassVar[tuple[Measure, ...]] = (means.RMSE, means.MSE, means.MAE, means.R2)
    key_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")
    plain_metric = means.MAE
    squared_error = means.MSE
    meanings: ClassVar[Mapping[str, str]] = {
        "rmse": "The typical error is the mean absolute one. In RMSE, large errors count more.",
        "mse": "The typical error is the mean absolute one. MSE is the mean of the squared errors.",
        "r2": "R² is the share of the variance of {target} that is predicted: 1 is perfect.",
    }

    conformal = Ranges
    decomposed_loss = "mean squared error"
    analyses = frozenset({"residuals"})

    @classmethod
    def read(
        cls, column: pd.Series, pos_label: Any, costs: Costs | None, classes: Sequence[Any] | None
    ) -> Target:
        name = str(column.name)
        if pos_label is not None or costs is not None:
            raise InputError(
                f"A positive class and costs need classes, but {quote(name)} is taken as a number "
                'to predict. Leave them out, or pass --task classification (task="classification").'
            )
        values = target_numbers(column, f"The target {quote(name)}")
        check_not_tiny(values, column.index, f"The target {quote(name)}")
        return replace(cls.without_rows(name, None, None, None), values=values)

    @classmethod
    def without_rows(cls, name: str, classes: Any, pos_label: Any, costs: Any) -> Target:
        return Target(np.empty(0), name=name, declared_task=None if cls is Numbers else cls.name)

    def encode(self, column: pd.Series, subject: str) -> np.ndarray:
        return target_numbers(column, subject)

    def indicators(self, values: np.ndarray) -> np.ndarray:
        return values[:, None]

    def limits(self, *, in_time: bool) -> Limits | None:
        return limits_of(self.target.values, in_time=in_time)

    def typical(self, weights: np.ndarray | None) -> np.ndarray:
        return np.array([np.average(self.target.values, weights=weights)])

    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        totals = np.bincount(cell_of_row, weights * self.target.values)
        return totals / np.bincount(cell_of_row, weights)

    def average(self, values: np.ndarray, weights: np.ndarray) -> Predicted:
        return Predicted(np.average(values, axis=1, weights=weights))

    def is_best_at_the_mean(self, measure: Measure) -> bool:
        return measure is not means.MAE and not isinstance(measure, UserMeasure)

    def best_constant(self, measure: Measure, weights: np.ndarray) -> float:
        """The mean; for absolute errors the median; for a user's metric its best quantile."""
        target, values = self.target, self.target.values
        mean = float(np.average(values, weights=weights))
        if self.is_best_at_the_mean(measure):
            return mean
        if measure is means.MAE:
            if np.ptp(weights) == 0:
                return float(np.median(values))
            return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
        rows = at_most(ROWS_FOR_A_FUNCTION, np.arange(len(target)))
        options = [mean, *np.unique(np.quantile(values, np.linspace(0, 1, 41)))]
        sample = target.take(rows)
        scores = [score_of_constant(measure, sample, weights[rows], each) for each in options]
        return float(options[first_best(measure, scores)])

    def constant(self, value: float, typical: np.ndarray, n_rows: int, seed: int) -> Predicted:
        return Predicted(np.full(n_rows, value))

    def as_one(self, pred: np.ndarray) -> float:
        return float(pred.mean())

    def default_metric(self, *, leave_one_out: bool) -> Measure:
        return self.metrics[0]

    def mistakes(self, cases: Cases) -> np.ndarray:
        return np.abs(cases.pred - cases.target.values)

    def usual_mistake(self, cases: Cases) -> tuple[float, None]:
        return cases.pred.mean(), None

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        return decompose_squared_error(predictions, self.target.values, truth)

    def mix(self, predictions: Sequence[Predicted], weights: Iterable[float]) -> Predicted:
        pairs = zip(weights, predictions, strict=True)
        return Predicted(np.asarray(sum(weight * np.asarray(each.pred) for weight, each in pairs)))

    def mixing_terms(self, predictions: Sequence[Predicted]) -> np.ndarray:
        errors = np.array([each.pred - self.target.values for each in predictions])
        return errors / (np.abs(errors).max() or 1)  # so that no square overflows

    def mixing_loss(self, means: np.ndarray) -> np.ndarray:
        return means**2

    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(np.mean((first - second) ** 2))

    def variation(self, values: np.ndarray) -> float:
        return float(values.var())

    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        return values

    def as_ranks(self, values: np.ndarray) -> np.ndarray:
        return rankdata(values)[:, None]

    def r2_of_copying(self, sources: np.ndarray, rows: np.ndarray) -> float:
        forms = self.target.values, rankdata(self.target.values)
        return max(1 - self.distance(y[rows], y[sources]) / self.variation(y) for y in forms)

    def output_of(self, predicted: Predicted) -> Output:
        return "value"

    def outputs(self, predicted: Predicted) -> np.ndarray:
        return np.asarray(predicted.pred)[:, None]

    def value_in_words(self, value: Any) -> str:
        return number(float(value), 0) if abs(value) >= 1000 else significant(float(value), 4)

    def how_good(self, score: ScoreOf) -> str | None:
        error = score("mae")
        return (
            f"is typically off by {with_interval(error)} in {self.target.name}" if error else None
        )

    def constant_in_words(self, value: Any) -> str:
        return f"predicts about {significant(float(value), 3)} for every row"

    def baseline_in_words(
        self, own: Estimate, best: Estimate, model: str, error_of_median: float | None
    ) -> str:
        places = min(decimals(own), decimals(best))
        typical = f"That is typically off by {number(own.estimate, places)}"
        if error_of_median is None or error_of_median > (1 - NEARLY) * own.estimate:
            return f"{typical}."
        ahead = f", which is less than {model}" if error_of_median < best.estimate else ""
        return f"{typical}, and the median by {number(error_of_median, places)}{ahead}."

    @property
    def linear_model(self) -> LinearWords:
        return LinearWords(
            "linear regression", "A coefficient is what is added to {target} {change}."
        )


def decompose_squared_error(
    predictions: np.ndarray, y: np.ndarray, truth: np.ndarray | None = None
) -> Parts:
    """Decompose the squared error (Geman, Bienenstock and Doursat, 1992).

    Given the truth, the loss is that expected on fresh noise, which is independent of the
    predictions.
    """
    mean = np.nanmean(predictions, axis=0)
    variance = np.nanmean((predictions - mean) ** 2, axis=0)
    if truth is None:
        return parts_of_loss(variance, (mean - y) ** 2, noise=None)
    noise = (y - truth) ** 2
    return parts_of_loss(variance, (mean - truth) ** 2 + noise, noise)
