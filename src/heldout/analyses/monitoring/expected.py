"""The score to expect on rows without labels.

Targets are drawn again and again from what the predictions make likely, and scored. That assumes
that a prediction means what it did in training.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import WHAT_CHANGED, Analysis, Plot
from heldout.analyses.checks.test_rows import are_beyond_chance
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import metric_title, shade_promise
from heldout.data.features import Features
from heldout.data.profile import Profile
from heldout.digits import Estimate, decimals, metric_name, number, significant, with_interval
from heldout.drawing import BLUE, dots
from heldout.errors import series
from heldout.inference.study import Study
from heldout.plain_data import Number, PositiveCount
from heldout.seeds import at_most
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import Conformal, Outcomes
from heldout.tasks.target import Predicted, concatenate

if TYPE_CHECKING:
    from heldout.analyses.summary import MonitoringSummary

MOST_ROWS = 20_000
FEWEST_DRAWS, MOST_DRAWS, ROWS_IN_ALL_DRAWS = 60, 400, 1_000_000
BINS = 10


@dataclass(frozen=True)
class Expected:
    """A score that is estimated without labels."""

    estimate: Number
    lower: Number
    upper: Number


class MonitoredPeriod(Struct, frozen=True):
    period: str
    rows: PositiveCount
    sizes: dict[str, float]
    """Of each column's shift."""
    shifted: list[str]
    """The largest first."""
    mean_prediction: float
    expected: Expected


UNKNOWN = Expected(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Prospect:
    """What training knows of its model's score."""

    conformal: Conformal
    outcomes: Outcomes
    measure: Measure
    optimism: float
    """What the held-out predictions' own score has over the promise."""
    level: float
    training_units: int

    def expected(
        self, predicted: Predicted, weights: np.ndarray, promise: Estimate, n_groups: int | None
    ) -> Expected:
        """Estimate the score. Its interval allows for these rows' luck, and for training's."""
        if predicted.lacking(self.measure.needs) or not weights.any():
            return UNKNOWN
        rows = at_most(MOST_ROWS, np.arange(len(weights)))
        predicted, weights = predicted.take(rows), weights[rows]
        values = self._drawn_scores(predicted, weights)
        if not len(values):
            return UNKNOWN
        low, high = self.measure.bounds(self.conformal.cases.target)
        shown = np.array([self.measure.shown(value) for value in values])
        middle = self.measure.shown(float(values.mean()))
        of_draws = np.quantile(shown, [(1 - self.level) / 2, (1 + self.level) / 2])
        estimate = float(np.clip(middle - self.optimism, low, high))

        # The uncertainty of a loss grows with it, so that is carried over as a ratio.
        is_ratio = np.isinf(high) and min(promise.lower, estimate, of_draws[0]) > 0
        to_scale, from_scale = (np.log, np.exp) if is_ratio else (np.positive, np.positive)
        by_luck = np.abs(to_scale(of_draws) - to_scale(middle))
        of_training = np.abs(to_scale([promise.lower, promise.upper]) - to_scale(promise.estimate))
        if n_groups is not None:  # whose rows miss together
            by_luck = np.maximum(by_luck, of_training * np.sqrt(self.training_units / n_groups))
        reach = np.hypot(by_luck, of_training * np.sqrt(self._thinness(predicted)))
        lower, upper = np.clip(from_scale(to_scale(estimate) + reach * [-1, 1]), low, high)
        return Expected(estimate, float(lower), float(upper))

    def _drawn_scores(self, predicted: Predicted, weights: np.ndarray) -> np.ndarray:
        draw, rng = self.outcomes(predicted), np.random.default_rng(0)
        n_draws = int(np.clip(ROWS_IN_ALL_DRAWS // len(weights), FEWEST_DRAWS, MOST_DRAWS))
        targets = (replace(self.conformal.cases.target, values=draw(rng)) for _ in range(n_draws))
        values = np.array([self.measure.value(Cases(each, predicted, weights)) for each in targets])
        return values[np.isfinite(values)]

    def _thinness(self, predicted: Predicted) -> float:
        """Return how much less the held-out rows count for, once weighted to these predictions."""
        cases = self.conformal.cases
        before, now = (
            cases.task.outputs(each).max(axis=1) for each in (cases.predicted, predicted)
        )
        edges = np.unique(np.quantile(before, np.arange(1, BINS) / BINS))
        old, new = (
            np.bincount(np.searchsorted(edges, each), minlength=len(edges) + 1) / len(each)
            for each in (before, now)
        )
        return float((new**2 / np.maximum(old, 1 / BINS**2)).sum())


def positions_in_training(X: Features, profile: Profile) -> np.ndarray:
    """Return where each row stood in the training data, or -1.

    Unless more rows equal a training row than chance explains, none counts as one.
    """
    nowhere = np.full(X.shape[0], -1)
    if not len(profile.unlabelled_rows):
        return nowhere
    known, first, copies = np.unique(profile.unlabelled_rows, return_index=True, return_counts=True)
    hashes = profile.hashes_of(X)
    place = np.searchsorted(known, hashes).clip(max=len(known) - 1)
    is_known = known[place] == hashes
    repeats = copies[copies > 1].sum() / copies.sum()
    if not are_beyond_chance(is_known, repeats, len(known)):
        return nowhere
    return np.where(is_known, first[place], -1)


def with_held_out_predictions(
    predicted: Predicted, position: np.ndarray, study: Study, model: str
) -> tuple[Predicted, np.ndarray]:
    """Give each training row the first prediction that the run made for it, if it made any.

    Also return which predictions are now by a model that was not trained on their row.
    """
    is_new = position < 0
    if is_new.all():
        return predicted, is_new
    tested, first = np.unique(study.splits.rows, return_index=True)
    was_tested = np.isin(position, tested)
    places = np.arange(len(position))
    places[was_tested] = len(position) + first[np.searchsorted(tested, position[was_tested])]
    both = concatenate([predicted, study.outcomes[model].held_out])
    return both.take(places), is_new | was_tested


def expected_by_period(summary: MonitoringSummary) -> Section | None:
    if not summary.periods:
        return None
    places = min(decimals(each.expected) for each in summary.periods)
    rows = [
        [
            each.period,
            number(each.rows, 0),
            significant(each.mean_prediction, 3),
            "-" if isnan(each.expected.estimate) else with_interval(each.expected, places),
            series(each.shifted, limit=3),
        ]
        for each in summary.periods
    ]
    header = ["period", "rows", "mean", f"expected {metric_name(summary.metric)}", "shifted"]
    text = "Each period is held against all training rows, so a season alone can be a shift."
    return Section("By period", TextTable(header, rows, "lrrrl"), [text], figures=["expected"])


def _draw(summary: MonitoringSummary, ax: Any) -> Any:
    names, scores = zip(*((each.period, each.expected) for each in summary.periods), strict=True)
    ax = dots(ax, metric_title(summary), list(names), scores, [BLUE] * len(names))
    shade_promise(summary, ax)
    return ax


EXPECTED = Analysis(
    WHAT_CHANGED,
    lambda summary: [expected_by_period(summary)],
    figures={
        "expected": Plot(
            "Expected by period",
            "The score to expect if the target depends on the features as it did; the band is the "
            "promise.",
            _draw,
            lambda summary: any(not isnan(each.expected.estimate) for each in summary.periods),
        ),
    },
    verbs=("monitor",),
)
