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
FEW_SERIES = 5
ERRORS_TO_LEAN = 50
"""So many independent errors count as much for the shape of a range as symmetry does."""
ERRORS_TO_SEE_GROWTH, MOST_TAKEN_BACK = 10, 0.95
UNSEEN_POWER, ERRORS_TO_BEND = 0.15, 50
"""A few origins may hold no turn that all series take together, which costs most at the late steps.
So those may widen by this power of the step, and by half of it with so many independent errors."""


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
            return f"without {count(n_rows, 'row')} whose series had not yet changed"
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
        outlook, share = _outlook(cases.target), (1 + level) / 2
        allowance = UNSEEN_POWER * ERRORS_TO_BEND / (self._n_signs + ERRORS_TO_BEND)
        options = [
            np.outer(self._ends(power, level), self._widening(outlook, power))
            for power in (0, allowance)
        ]
        unsure = special.stdtrit(self._n_sizes, share) / special.ndtri(share)
        below, above = np.max(options, axis=0) * outlook["spread"] * unsure
        return np.maximum(cases.pred - below, outlook["floor"]), cases.pred + above

    def _widening(self, outlook: np.ndarray, further_power: float) -> np.ndarray:
        """Return the factor on each row's expected error. No range narrows with the step."""
        of_step, of_growth = self._powers
        return outlook["step"] ** (of_step + further_power) * outlook["growth"] ** of_growth

    def _ends(self, further_power: float, level: float) -> np.ndarray:
        """Return how far below and above a range reaches at the first step, if it grows so."""
        weights = self._informative.weights
        errors = self._errors / self._widening(_outlook(self._informative.target), further_power)
        both = np.quantile(np.abs(errors), level, weights=weights, method="inverted_cdf")
        if len(errors) * (1 - level) < 2:  # the tail cannot be seen, so it is taken as a Laplace's
            both = max(both, -np.log(1 - level) * np.abs(errors).mean())
        tails = [
            quantile_for_one_more(side * errors, weights, len(errors), (1 + level) / 2)
            for side in (-1, 1)
        ]
        lean = self._n_signs / (self._n_signs + ERRORS_TO_LEAN)
        return lean * np.maximum(tails, 0) + (1 - lean) * both

    def hard_parts(self, cases: Cases) -> dict[Any, np.ndarray]:
        steps = _outlook(cases.target)["step"]
        return {None: steps == steps.max()}

    def promise(self, level: float) -> Iterator[str]:
        yield f"The ranges hold about {percent(level)} of each step's values, over many origins."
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
    def _n_sizes(self) -> float:
        """How many independent errors tell their size."""
        return self._effective_number(self._sizes)

    @cached_property
    def _n_signs(self) -> float:
        """The same for which way the errors go, which those of one origin share far more."""
        return self._effective_number(self._sizes * np.sign(self._errors))

    def _effective_number(self, values: np.ndarray) -> float:
        """Return the number of errors, less what those of one origin share in these values.

        Few origins may happen to be alike, so what they share is taken at its upper quartile.
        """
        outlook = _outlook(self._informative.target)
        origin = np.unique(outlook["origin"], return_inverse=True)[1]
        n_origins, deviations = origin.max() + 1, values - values.mean()
        if n_origins < 3 or not deviations.any():
            return float(n_origins * min(len(np.unique(outlook["series"])), FEW_SERIES) + 2)
        between = (
            (np.bincount(origin, deviations) ** 2).sum()
            * n_origins
            / special.chdtri(n_origins - 1, 0.75)
        )
        return float(max(n_origins, len(origin) / max(1, between / (deviations @ deviations))))

    @cached_property
    def _powers(self) -> tuple[float, float]:
        """That of the step if the errors outgrow the theory; else, below 0, that of its growth."""
        outlook = _outlook(self._informative.target)
        steps, growths = np.log(outlook["step"]), np.log(outlook["growth"])
        if not np.ptp(steps) or not self._sizes.any():
            return 0.0, 0.0
        trust = self._n_sizes / (self._n_sizes + ERRORS_TO_SEE_GROWTH)
        slope = trust * np.polyfit(steps, self._sizes / self._sizes.mean(), 1)[0]
        of_theory = np.polyfit(steps, growths, 1)[0]
        return min(max(slope, 0.0), 1.0), max(
            min(slope, 0.0) / max(of_theory, 1e-9), -MOST_TAKEN_BACK
        )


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
            "A MASE of 1 is the error that repeating the last season, or else the last value, "
            "made in the series' past. Lower is better."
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

    def bags_its_blend(self, n_rows: int) -> bool:
        """However many rows there are, they are of few origins."""
        return True

    def lead_over_blend(self, n_rows: int) -> int:
        return 2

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
            "Each series was smoothed exponentially, by a mean of smoothers under Akaike's "
            "weights. "
            "The other models adjusted that forecast, from lags, recent means and the calendar, "
            "all "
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
