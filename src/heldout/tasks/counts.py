"""Predicting a count, which may have been counted over more or less time, area or people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import kl_div

from heldout.errors import InputError, quote
from heldout.seeds import at_most
from heldout.tasks.limits import Limits
from heldout.tasks.losses import POISSON, Link, Loss, Objective
from heldout.tasks.magnitudes import check_not_huge, check_not_tiny
from heldout.tasks.metrics import means
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.numbers import Numbers, decompose_squared_error
from heldout.tasks.ranges import ROWS_FOR_THE_SCALE, Outcomes, Ranges, quantile_for_one_more
from heldout.tasks.target import Declared, Predicted, Target, finite_numbers, refuse_rows
from heldout.tasks.task import LinearWords, Mixing, Parts

LARGEST_LOG_RATE = 200.0
LEAST_TAIL = 1e-12


class PoissonLoss(Loss):
    """Half the deviance. Its outcomes are the count and the exposure."""

    link = Link.LOG_NUMBER
    compiled = POISSON

    def start(self, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Where nothing was counted, half an event stands in."""
        counted, exposure = weights @ outcomes
        return np.log([(counted or 0.5 * weights.mean()) / (exposure or 1.0)])

    def total_and_gradient(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        counts, expected = outcomes[:, 0], self._expected(raw, outcomes)
        return float(weights @ kl_div(counts, expected)), (weights * (expected - counts))[:, None]

    def curvature(self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights * self._expected(raw, outcomes)

    def dispersion(
        self, raw: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, degrees: float
    ) -> float:
        """Pearson's, as in a quasi-Poisson regression, but never less than a Poisson's."""
        expected = self._expected(raw, outcomes)
        return max(1.0, float(weights @ ((outcomes[:, 0] - expected) ** 2 / expected)) / degrees)

    def _expected(self, raw: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        return outcomes[:, 1] * np.exp(raw[:, 0].clip(-LARGEST_LOG_RATE, LARGEST_LOG_RATE))


def _deviance(cases: Cases) -> np.ndarray:
    deviance = 2 * kl_div(cases.target.values, cases.pred)
    return np.where(np.isfinite(deviance), deviance, np.nan)


POISSON_DEVIANCE = means.RowMean(
    "poisson_deviance",
    _deviance,
    means.zero_or_more,
    why_nan="an expected count is negative, or is 0 where something was counted",
)


class CountRanges(Ranges):
    """Whole numbers, from a negative binomial distribution around the expected count.

    Each end moves out until it holds on the held-out rows, so the ranges do not rest on that shape.
    """

    def ranges(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        self._check(level)
        around, cases, share = self._around(cases.pred), self.cases, self._quantile_for(level)
        counts, held_out = cases.target.values, self._around(cases.pred)
        below, above = (
            -quantile_for_one_more(-tail, cases.weights, self.n_rows, share) * (1 - 1e-9)
            for tail in (held_out.cdf(counts), held_out.sf(counts - 1))
        )
        below, above = np.clip([below, above], LEAST_TAIL, 1 - share)
        return around.ppf(below), around.isf(above)

    def outcomes(self) -> Outcomes:
        def given(predicted: Predicted) -> Any:
            around = self._around(np.asarray(predicted.pred))
            return lambda rng: around.rvs(len(np.asarray(predicted.pred)), rng).astype(float)

        return given

    def _around(self, expected: np.ndarray) -> Any:
        return _negative_binomial(expected, self._typical, *self._overdispersion)

    @cached_property
    def _typical(self) -> float:
        return float(self.cases.pred.mean())

    @cached_property
    def _overdispersion(self) -> np.ndarray:
        """The likeliest parameters of ``_negative_binomial`` on the held-out rows."""
        cases = self.cases.take(at_most(ROWS_FOR_THE_SCALE, np.arange(len(self.cases))))

        def log_loss(point: np.ndarray) -> float:
            around = _negative_binomial(cases.pred, self._typical, *point)
            return -float(np.average(around.logpmf(cases.target.values), weights=cases.weights))

        return optimize.minimize(log_loss, [0.0, 0.5], bounds=[(-9, 30), (0, 1)]).x


def _negative_binomial(mean: np.ndarray, typical: float, log_excess: float, power: float) -> Any:
    """The variance is the mean times 1 + excess · (mean / typical) to the power."""
    mean = np.maximum(mean, LEAST_TAIL)
    excess = np.maximum(np.exp(log_excess) * (mean / typical) ** power, 1e-6)
    return stats.nbinom(mean / excess, 1 / (1 + excess))


class Counts(Numbers):
    """With an exposure, models predict the rate, and ``Cases.pred`` is the expected count."""

    name = "count"
    loss = PoissonLoss()
    losses: ClassVar[Mapping[Measure, str]] = {}
    is_plain = False
    least_leaf = 10
    link_to_recalibrate = Link.LOG_NUMBER

    metrics = (POISSON_DEVIANCE, means.RMSE, means.MSE, means.MAE, means.R2, *means.OF_AMOUNTS)
    key_metrics = ("poisson_deviance", "mae", "rmse")
    meanings: ClassVar[Mapping[str, str]] = {
        **Numbers.meanings,
        "poisson_deviance": (
            "The Poisson deviance weighs each error by how much such a count varies by chance. "
            "Lower is better."
        ),
    }
    conformal = CountRanges
    analyses = frozenset({"residuals"})

    @classmethod
    def read(cls, column: pd.Series, declared: Declared) -> Target:
        target = super().read(column, declared)
        refuse_rows(
            (target.values < 0) | (target.values % 1 != 0),
            column,
            f"The target {quote(target.name)} must hold counts: whole numbers from 0 on",
            "For a rate, give its count as the target, and what it was divided by as --exposure "
            "(exposure=). For an amount, pass --task regression.",
        )
        if declared.exposure is None:
            return target
        return replace(target, exposure=read_exposure(declared.exposure))

    def check_learnable(self, *, is_assumed: bool) -> None:
        if not self.target.values.any():
            raise InputError(f"The target {quote(self.target.name)} is 0 in every row.")
        self.plain().task.check_learnable(is_assumed=is_assumed)

    @property
    def exposure(self) -> np.ndarray:
        return self.target.as_values(np.ones(len(self.target)))

    def objective(self, weights: np.ndarray, loss: str | None = None) -> Objective:
        """Overdispersed rows weigh less, so that a penalty means the same on any counts."""
        super().objective(weights, loss)
        outcomes = np.column_stack([self.target.values, self.exposure])
        level = np.tile(self.loss.start(outcomes, weights), (len(outcomes), 1))
        dispersion = self.loss.dispersion(level, outcomes, weights, weights.sum())
        return Objective(self.loss, outcomes, weights / dispersion)

    def plain(self, weights: np.ndarray | None = None) -> Target:
        return Target(self.target.as_predictions(self.target.values), name=self._rate_in_words)

    def weights_of_plain(self, weights: np.ndarray | None) -> np.ndarray | None:
        if self.target.exposure is None:
            return weights
        return self.exposure / self.exposure.mean() * (1 if weights is None else weights)

    @property
    def limits_of_plain(self) -> Limits:
        """No rate is as low as half an event in all rows, since one of 0 is infinitely wrong."""
        return Limits(lower=0.5 / float(self.exposure.sum()))

    def limits(self, *, in_time: bool) -> None:
        return None

    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counted = np.bincount(cell_of_row, weights * self.target.values)
        return self.limits_of_plain.hold(
            counted / np.bincount(cell_of_row, weights * self.exposure)
        )

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        return decompose_squared_error(predictions * self.exposure, self.target.values)

    def mixing(self, predictions: Sequence[Predicted], measure: Measure) -> Mixing:
        """The deviance, whichever metric ranks."""
        expected = np.array([each.pred for each in predictions]) * self.exposure
        return expected, lambda mean: kl_div(self.target.values, mean)

    @property
    def description(self) -> str:
        return "counts" if self.target.exposure is None else "counts, with an exposure"

    @property
    def prediction_in_words(self) -> str:
        return f"expected {self._rate_in_words}"

    @property
    def _rate_in_words(self) -> str:
        name = self.target.name
        return name if self.target.exposure is None else f"{name} per unit of exposure"

    def constant_in_words(self, value: Any) -> str:
        if self.target.exposure is None:
            return super().constant_in_words(value)
        return "expects the same rate in every row"

    def methods(self) -> Iterator[str]:
        offset = "" if self.target.exposure is None else ", in proportion to each row's exposure"
        yield f"The predictions were expected counts{offset}."

    def linear_model(self, loss: str | None = None) -> LinearWords:
        times = "" if self.target.exposure is None else "exposure × "
        return LinearWords(
            "Poisson regression",
            "A rate ratio multiplies the expected {target} {change}. Any interval is that of the "
            "rate ratio, and allows for overdispersion.",
            ratio="rate ratio",
            last_lines=(f"expected {{target}} = {times}exp(log rate)",),
            sum_name="log rate",
        )


def read_exposure(column: pd.Series) -> np.ndarray:
    subject = "exposure" if column.name is None else f"The exposure {quote(column.name)}"
    exposure = finite_numbers(column, subject)
    advice = "Nothing can be counted without exposure, so correct or remove that row."
    refuse_rows(exposure <= 0, column, f"{subject} must be above 0", advice)
    check_not_huge(exposure, column.index, subject)
    check_not_tiny(exposure, column.index, subject)
    return exposure
