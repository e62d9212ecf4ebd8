"""Forecasting the numbers of series, some steps ahead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from scipy import special

from heldout.digits import percent
from heldout.errors import count
from heldout.tasks.limits import Limits
from heldout.tasks.metrics import means
from heldout.tasks.metrics.measure import Cases, Draws, Measure, ratio
from heldout.tasks.numbers import Numbers, decompose_squared_error, losses_by
from heldout.tasks.ranges import Ranges, quantile_for_one_more
from heldout.tasks.target import Predicted, Target
from heldout.tasks.task import LinearWords, Mixing, Parts

LARGEST_ADJUSTMENT = 20.0
"""In typical errors."""
ERRORS_TO_LEAN = 50
"""So many independent errors count as much for the shape of a range as symmetry does."""
ERRORS_TO_BEND = 20
"""So many count as much for how it widens as the smoothing's own theory does."""


class ScaledError(Measure):
    """Hyndman and Koehler's (2006) MASE. Each row has the scale of its series up to its origin."""

    name = "mase"
    greater_is_better = False

    def bounds(self, target: Target) -> tuple[float, float]:
        return means.zero_or_more(target)

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        return ratio(*draws.total(unit, *(cases.weights * part for part in self.fraction(cases))))

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        scale = _outlook(cases.target)["scale"]
        errors = np.abs(cases.pred - cases.target.values)
        return np.where(scale > 0, ratio(errors, scale), 0), (scale > 0).astype(float)

    def remark(self, cases: Cases) -> str:
        if n_rows := int((_outlook(cases.target)["scale"] == 0).sum()):
            return f"without {count(n_rows, 'row')} whose series had not yet changed, and so has no scale"
        return ""

    def why_undefined(self, cases: Cases) -> str:
        return "no series has changed before its origin, so there is no scale for the errors"


MASE = ScaledError()


class StepRanges(Ranges):
    """A range around a forecast, from the held-out errors in units of the expected ones.

    Those grow with the step as the smoothing implies, and then as the held-out errors show. Errors
    from one origin go together, so the range also allows for how few independent ones it rests on.
    """

    headings = "mean width", "at the last step"

    def why_not(self, level: float) -> str | None:
        if (n_errors := len(self._informative)) < 5:
            return f"it takes 5 held-out rows of series that vary, and the run has {n_errors}"
        return None

    def ranges(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        self._check(level)
        held_out, n_independent = self._informative, self._n_independent
        errors = self._errors / self._growth(_outlook(held_out.target)["step"])
        both = np.quantile(np.abs(errors), level, weights=held_out.weights, method="inverted_cdf")
        if len(errors) * (1 - level) < 2:  # the tail cannot be seen, so it is taken as a Laplace's
            both = max(both, -np.log(1 - level) * np.abs(errors).mean())
        share, lean = (1 + level) / 2, n_independent / (n_independent + ERRORS_TO_LEAN)
        tails = [
            max(0, quantile_for_one_more(side * errors, held_out.weights, len(errors), share))
            for side in (-1, 1)
        ]
        below, above = lean * np.array(tails) + (1 - lean) * both
        outlook = _outlook(cases.target)
        unit = outlook["spread"] * self._growth(outlook["step"])
        unit *= special.stdtrit(n_independent, share) / special.ndtri(share)
        return np.maximum(cases.pred - below * unit, outlook["floor"]), cases.pred + above * unit

    def hard_parts(self, cases: Cases) -> dict[Any, np.ndarray]:
        steps = _outlook(cases.target)["step"]
        return {None: steps == steps.max()}

    def promise(self, level: float) -> Iterator[str]:
        yield f"The ranges hold about {percent(level)} of the values at each step, over many origins."
        yield "Those from one origin may miss together."

    @cached_property
    def _informative(self) -> Cases:
        return self.cases.take(np.flatnonzero(_outlook(self.cases.target)["scale"] > 0))

    @cached_property
    def _errors(self) -> np.ndarray:
        cases = self._informative
        return (cases.target.values - cases.pred) / _outlook(cases.target)["spread"]

    @cached_property
    def _sizes(self) -> np.ndarray:
        """Those of the errors, of which no single one is to count for much."""
        sizes = np.abs(self._errors)
        return np.minimum(sizes, np.quantile(sizes, 0.98))

    @cached_property
    def _n_independent(self) -> float:
        """The number of errors, less what those of one origin share (Kish, 1965)."""
        origin = np.unique(_outlook(self._informative.target)["origin"], return_inverse=True)[1]
        deviations, n_origins = self._sizes - self._sizes.mean(), origin.max() + 1
        if n_origins < 3 or not deviations.any():
            n_series = len(np.unique(_outlook(self._informative.target)["series"]))
            return float(n_origins * min(n_series, 5) + 2)
        between = (np.bincount(origin, deviations) ** 2).sum() * n_origins / (n_origins - 1)
        return float(max(n_origins, len(origin) / max(1, between / (deviations @ deviations))))

    @cached_property
    def _power(self) -> float:
        """That of the step which the sizes follow. It is not negative, so that no range narrows."""
        logs = np.log(_outlook(self._informative.target)["step"])
        if not np.ptp(logs) or not self._sizes.any():
            return 0.0
        slope = np.polyfit(logs, self._sizes / self._sizes.mean(), 1)[0]
        return float(
            np.clip(slope * self._n_independent / (self._n_independent + ERRORS_TO_BEND), 0, 1)
        )

    def _growth(self, steps: np.ndarray) -> np.ndarray:
        return steps**self._power


class Forecast(Numbers):
    """A model predicts how far a value lies from its smoothed forecast, in typical errors.

    So series of all sizes are learned from together, and ``Cases.pred`` is the forecast itself.
    """

    name = "forecast"
    losses: ClassVar[Mapping[Measure, str]] = dict.fromkeys(
        (MASE, means.MAE, means.WAPE), "absolute_error"
    )
    is_plain = False
    least_leaf = 10
    metrics = (MASE, *Numbers.metrics)
    key_metrics = ("mase", "mae", "rmse", "wape")
    meanings: ClassVar[Mapping[str, str]] = {
        **Numbers.meanings,
        "mase": (
            "MASE is the error over that of repeating the last season, or with no season the last "
            "value, one step ahead in each series' own history. Lower is better."
        ),
    }
    conformal = StepRanges
    analyses = frozenset({"residuals", "forecast"})

    def plain(self, weights: np.ndarray | None = None) -> Target:
        """It is 0 where the series had not yet changed, and so gave no unit."""
        has_unit = self.target.outlook is not None and self.target.outlook["scale"] > 0
        adjustments = np.where(has_unit, self.target.as_predictions(self.target.values), 0)
        return Target(self.limits_of_plain.hold(adjustments), name=self.prediction_in_words)

    @property
    def limits_of_plain(self) -> Limits:
        return Limits(-LARGEST_ADJUSTMENT, LARGEST_ADJUSTMENT)

    def limits(self, *, in_time: bool) -> Limits:
        return self.limits_of_plain

    def typical_by(self, cell_of_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.plain().task.typical_by(cell_of_row, weights)

    def as_one(self, pred: np.ndarray) -> Any:
        return None

    def mixing(self, predictions: Sequence[Predicted], measure: Measure) -> Mixing:
        """The metric's own loss, if it is a sum over rows."""
        cases = Cases(self.target, predictions[0], np.ones(len(self.target)))
        if measure.greater_is_better or measure.fraction(cases) is None:
            measure = means.MSE
        return np.array([each.pred for each in predictions]), partial(losses_by, measure, cases)

    def decompose(self, predictions: np.ndarray, truth: np.ndarray | None) -> Parts:
        return decompose_squared_error(
            self.target.as_values(predictions), self.target.values, truth
        )

    def faces(self) -> Iterator[tuple[np.ndarray | None, Target]]:
        yield None, replace(self.target, declared_task=None)

    @property
    def prediction_in_words(self) -> str:
        return f"adjustment to the smoothed {self.target.name}"

    def methods(self) -> Iterator[str]:
        yield (
            "Each series was smoothed exponentially, by a mean of smoothers under Akaike's weights. "
            "The other models adjusted that forecast, from lags, recent means and the calendar, all "
            "of which used only the values up to a row's origin."
        )

    def linear_model(self, loss: str | None = None) -> LinearWords:
        return LinearWords(
            "linear regression" if loss is None else "median regression",
            "A coefficient is what is added to the adjustment {change}, in typical errors.",
            last_lines=("{target} = smoothed {target} + typical error × adjustment",),
            sum_name="adjustment",
        )


def _outlook(target: Target) -> np.ndarray:
    assert target.outlook is not None
    return target.outlook
