"""Predicting a number."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from heldout.digits import Estimate, decimals, number, significant, with_interval
from heldout.errors import InputError, check_choice, count, quote
from heldout.seeds import at_most
from heldout.tasks.limits import Limits, limits_of
from heldout.tasks.losses import (
    AbsoluteError,
    HalfSquaredError,
    HalfSquaredLogError,
    Link,
    Loss,
    Objective,
)
from heldout.tasks.magnitudes import check_not_tiny
from heldout.tasks.metrics import means
from heldout.tasks.metrics.budget import at_top
from heldout.tasks.metrics.custom import UserMeasure
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import Conformal, Ranges
from heldout.tasks.target import Declared, Predicted, Target, target_numbers
from heldout.tasks.task import (
    ROWS_FOR_A_FUNCTION,
    LinearWords,
    Mixing,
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
    losses: ClassVar[Mapping[Measure, str]] = {
        means.MAE: "absolute_error",
        means.WAPE: "absolute_error",
        means.MAPE: "absolute_percentage_error",
        means.RMSLE: "squared_log_error",
    }
    link_of_means = Link.NUMBER
    predicts = ("pred",)
    mixed_part = "pred"

    metrics: ClassVar[tuple[Measure, ...]] = (
        *(means.RMSE, means.MSE, means.MAE, means.R2),
        *means.OF_AMOUNTS,
    )
    key_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")
    plain_metric = means.MAE
    squared_error = means.MSE
    metrics_at_top = at_top("pred")
    hits_are_rows = False
    link_to_recalibrate: ClassVar[Link] = Link.NUMBER
    meanings: ClassVar[Mapping[str, str]] = {
        "rmse": "The typical error is the mean absolute one. In RMSE, large errors count more.",
        "mse": "The typical error is the mean absolute one. MSE is the mean of the squared errors.",
        "r2": "R² is the share of the variance of {target} that is predicted: 1 is perfect.",
        "wape": "WAPE is the sum of the absolute errors, as a share of the sum of {target}.",
        "mape": "MAPE is the mean error as a share of its row's {target}. It favours low guesses.",
        "rmsle": "RMSLE is the RMSE of log(1 + {target}), in which 0.1 is about 10% off.",
    }

    conformal: ClassVar[type[Conformal] | None] = Ranges
    decomposed_loss = "mean squared error"
    analyses = frozenset({"residuals", "sample_size"})

    @classmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        name = str(column.name)
        if declared.pos_label is not None or declared.costs is not None:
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

    def objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        check_choice("loss", loss, (None, *dict.fromkeys(self.losses.values())))
        if loss is None:
            return super().objective(weights)
        measure = next(measure for measure, name in self.losses.items() if name == loss)
        if reason := self.why_not(measure):
            raise InputError(f"The loss {quote(loss)} {reason}.")
        if measure is means.RMSLE:
            return Objective(HalfSquaredLogError(), np.log1p(self.outcomes), weights)
        if measure is means.MAPE:
            by_size = weights / np.abs(self.target.values)
            weights = by_size * weights.sum() / by_size.sum()
        return Objective(AbsoluteError(), self.outcomes, weights)

    def limits(self, *, in_time: bool) -> Limits | None:
        return limits_of(self.target.values, in_time=in_time)

    def typical(self, weights: np.ndarray | None) -> np.ndarray:
        values = self.plain(weights).values
        return np.array([np.average(values, weights=self.weights_of_plain(weights))])

    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        totals = np.bincount(cell_of_row, weights * self.target.values)
        return totals / np.bincount(cell_of_row, weights)

    def average(self, values: np.ndarray, weights: np.ndarray) -> Predicted:
        return Predicted(np.average(values, axis=1, weights=weights))

    def is_best_at_the_mean(self, measure: Measure) -> bool:
        return self.is_plain and measure not in self.losses and not isinstance(measure, UserMeasure)

    def best_constant(self, measure: Measure, weights: np.ndarray) -> float:
        """The mean, or what minimises the metric's own loss; for a user's, the best quantile."""
        target, [mean] = self.target, self.typical(weights)
        if measure in self.losses:
            own = self.objective(weights, self.losses[measure])
            raw = own.loss.start(own.outcomes, own.weights)
            return float(np.asarray(own.loss.link.predicted(raw[None]).pred)[0])
        if not isinstance(measure, UserMeasure):
            return float(mean)
        rows = at_most(ROWS_FOR_A_FUNCTION, np.arange(len(target)))
        options = [mean, *np.unique(np.quantile(self.plain().values, np.linspace(0, 1, 41)))]
        sample = target.take(rows)
        scores = [score_of_constant(measure, sample, weights[rows], each) for each in options]
        return float(options[first_best(measure, scores)])

    def constant(self, value: float, typical: np.ndarray, n_rows: int, seed: int) -> Predicted:
        return Predicted(np.full(n_rows, value))

    def as_one(self, pred: np.ndarray) -> float:
        return float(pred.mean())

    def default_metric(self, *, leave_one_out: bool) -> Measure:
        return self.metrics[0]

    def why_not(self, measure: Measure) -> str | None:
        name, values = quote(self.target.name), self.target.values
        if measure is means.MAPE and not values.all():
            rows = count(int((values == 0).sum()), "row")
            return f'divides by the target, and {name} is 0 in {rows}. "wape" does not mind that'
        if measure is means.RMSLE and (values < 0).any():
            return f"takes logarithms, and {name} is negative in {count((values < 0).sum(), 'row')}"
        return None

    @property
    def listed_metrics(self) -> list[Measure]:
        """Errors in proportion to the target mean little where it has both signs."""
        are_amounts = (self.target.values >= 0).all()
        return [m for m in super().listed_metrics if are_amounts or m not in means.OF_AMOUNTS]

    def mixing(self, predictions: Sequence[Predicted], measure: Measure) -> Mixing:
        """The squared error, unless the metric has a loss of its own."""
        pred, ones = np.array([each.pred for each in predictions]), np.ones(len(self.target))
        if measure in self.losses:
            cases = Cases(self.target, Predicted(), ones)
            return pred, partial(losses_by, measure, cases)
        errors = pred - self.plain().values
        return errors / (np.abs(errors).max() or 1), np.square  # scaled, so that none overflows

    def mistakes(self, cases: Cases) -> np.ndarray:
        return np.abs(cases.pred - cases.target.values)

    def usual_mistake(self, cases: Cases) -> tuple[float, None]:
        return cases.pred.mean(), None

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        return decompose_squared_error(predictions, self.target.values, truth)

    def mix(self, predictions: Sequence[Predicted], weights: Iterable[float]) -> Predicted:
        pairs = zip(weights, predictions, strict=True)
        return Predicted(np.asarray(sum(weight * np.asarray(each.pred) for weight, each in pairs)))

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
        of_median = number(error_of_median, places)
        return f"{typical}, and always predicting the median by {of_median}{ahead}."

    def linear_model(self, loss: str | None = None) -> LinearWords:
        if loss == self.losses[means.RMSLE]:
            return LinearWords(
                "linear regression of the logarithm",
                "A ratio multiplies 1 + {target} {change}. Any interval is that of the ratio.",
                ratio="ratio",
                last_lines=("{target} = exp(log(1 + {target})) - 1",),
                sum_name="log(1 + {target})",
            )
        name, subject = "linear regression", "{target}"
        if loss == self.losses[means.MAE]:
            name, subject = "median regression", "the median of {target}"
        elif loss is not None:
            name, subject = "regression of the percentage error", "the predicted {target}"
        return LinearWords(name, f"A coefficient is what is added to {subject} {{change}}.")


def losses_by(measure: Measure, cases: Cases, pred: np.ndarray) -> np.ndarray:
    """Return each row's loss, for each of several lines of predictions."""
    fractions = (measure.fraction(replace(cases, predicted=Predicted(each))) for each in pred)
    return np.nan_to_num([each[0] for each in fractions if each], nan=np.inf)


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
