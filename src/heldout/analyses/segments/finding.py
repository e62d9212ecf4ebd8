"""Finding segments on one half of the held-out rows, and confirming them on the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import special

from heldout.analyses.checks.survey import Survey
from heldout.analyses.segments.rules import Binned, Rule, Search, binned, expression, holds
from heldout.analyses.subgroups import scores_by_part
from heldout.inference.scoreboard import Scoreboard, half_width, sandwich_variance
from heldout.inference.variance import FEW_GROUPS
from heldout.plain_data import Count, Number
from heldout.seeds import at_most
from heldout.tasks.metrics.measure import Measure, ratio

Fault = Literal["worse", "too high", "too low"]
MEAN_ERROR = "mean error"
CHANCE_OF_WORSE, CHANCE_OF_A_DIRECTION = 0.025, 0.01
"""Of confirming a segment where there is none. The search for each ends at its first failure."""
LEAST_RATIO, LEAST_ERROR = 1.25, 0.2
"""What matters: of two losses; and a mean error, as a share of the root mean squared one.
A segment must seem to reach that, and surely reach half of it."""
FEWEST_ROWS, LEAST_SHARE, MOST_ROWS_TO_SEARCH, MOST_OF_A_KIND = 10, 0.02, 20_000, 3


class Segment(Struct, frozen=True):
    """``rows`` counts all that were held out. The scores are of the half that confirmed it."""

    rule: str
    rows: Count
    estimate: Number
    lower: Number
    upper: Number
    elsewhere: Number
    fault: Fault
    metric: str


def find_segments(board: Scoreboard, survey: Survey) -> list[Segment]:
    """Return where the chosen model does worse, and then where it is off in one direction."""
    if len(board.study.splits.tested) < 6 * FEWEST_ROWS or board.units.count < 6:
        return []
    halves = _Halves(board, survey)
    return [*_worse(halves), *_off(halves)] if halves.bins else []


@dataclass(frozen=True, eq=False)
class _Halves:
    """Amounts and flags are given for each held-out prediction, in the order of the splits."""

    board: Scoreboard
    survey: Survey

    @property
    def rows(self) -> np.ndarray:
        return self.board.study.splits.rows

    @cached_property
    def confirms(self) -> np.ndarray:
        """For each row of the table. A group, or a block of time, is in one half."""
        units = self.board.units
        turns = np.random.default_rng([self.board.judging.seed, 5]).permutation(units.count)
        return turns[units.of_row] % 2 == 0

    @cached_property
    def searched(self) -> np.ndarray:
        tested = self.board.study.splits.tested
        return at_most(MOST_ROWS_TO_SEARCH, tested[~self.confirms[tested]])

    @cached_property
    def bins(self) -> dict[Binned, np.ndarray]:
        columns = binned(self.survey.features_without_identifiers, self.searched)
        return {column: column.bins(self.searched) for column in columns}

    def best_rule(self, amounts: np.ndarray, weights: np.ndarray) -> tuple[Rule, float]:
        sums, sizes = (
            np.bincount(self.rows, each)[self.searched] for each in (amounts * weights, weights)
        )
        counts, fewest = sizes > 0, max(FEWEST_ROWS, round(LEAST_SHARE * len(sizes)))
        if counts.sum() < 2 * fewest:
            return {}, 0
        means, bins = sums[counts] / sizes[counts], {c: b[counts] for c, b in self.bins.items()}
        means = means.clip(*np.quantile(means, [0.005, 0.995], method="nearest"))
        return Search(bins, means, sizes[counts] / sizes[counts].mean(), fewest).best_rule()

    def inside(self, rule: Rule) -> np.ndarray:
        return holds(rule, np.arange(len(self.confirms)))[self.rows]

    def n_rows(self, inside: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.rows[inside])))

    def is_higher(
        self,
        amounts: np.ndarray,
        own: np.ndarray,
        others: np.ndarray | None,
        by: float,
        chance: float,
    ) -> bool:
        """Test whether the mean under one set of weights is ``by`` above another's, or 0."""
        sides = [own] if others is None else [own, others]
        unit = self.board.units.of_row[self.rows]
        n_units = min(np.count_nonzero(np.bincount(unit, side)) for side in sides)
        if n_units < 3 or self.n_rows(own > 0) < FEWEST_ROWS:
            return False
        gap, influence = _mean(amounts, own)
        if others is not None:
            mean, of_others = _mean(amounts, others)
            gap, influence = gap - mean, influence - of_others
        # The claim is of these fits, so how much a refit would vary does not count.
        variance = sandwich_variance(self.board, influence) / self.board.inflation
        reach = special.stdtrit(n_units - 1, 1 - chance) * np.sqrt(
            variance * n_units / (n_units - 1)
        )
        return bool(gap - reach > by)


def _mean(amounts: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the weighted mean, and each amount's influence on it."""
    shares = weights / weights.sum()
    mean = float(shares @ amounts)
    return mean, shares * (amounts - mean)


def _measure_of_rows(board: Scoreboard) -> Measure | None:
    """Return the metric that ranks if it is a mean over rows, or else the task's nearest."""
    cases = board.cases(board.best)
    for measure in (board.measure, cases.task.squared_error, cases.task.plain_metric):
        is_usable = not (measure.by_class or cases.predicted.lacking(measure.needs))
        if is_usable and measure.fraction(cases) is not None:
            return measure
    return None


def _worse(halves: _Halves) -> Iterator[Segment]:
    board = halves.board
    cases, measure = board.cases(board.best), _measure_of_rows(board)
    if measure is None or (fraction := measure.fraction(cases)) is None:
        return
    weights, confirms = np.array(fraction[1], float), halves.confirms[halves.rows]
    losses = -measure.sign * np.nan_to_num(ratio(*fraction))
    if not np.isfinite(losses).all():
        return
    losses -= losses.min()
    roots = np.sqrt(losses)  # which a few wild errors do not decide
    for _ in range(MOST_OF_A_KIND):
        rule, merit = halves.best_rule(roots, weights)
        if not merit > 0:
            return
        inside = halves.inside(rule)
        own, others = weights * (confirms & inside), weights * (confirms & ~inside)
        least = (LEAST_RATIO**0.25 - 1) * np.average(roots, weights=weights)
        if not halves.is_higher(roots, own, others, least, CHANCE_OF_WORSE):
            return
        half = pd.Categorical.from_codes(_codes(halves, confirms & inside), ["inside"])
        [(_, _, score)] = scores_by_part(board, board.study, half, [measure])
        is_elsewhere = confirms & ~inside
        if _mean(losses, own)[0] < LEAST_RATIO * _mean(losses, fraction[1] * is_elsewhere)[0]:
            return
        elsewhere = measure.shown(fraction[0][is_elsewhere].sum() / fraction[1][is_elsewhere].sum())
        has_few_units = board.units.clustered and board.units.count < FEW_GROUPS
        if has_few_units and score.lower <= elsewhere <= score.upper:  # other groups may differ
            return
        scores = score.estimate, score.lower, score.upper, elsewhere
        yield Segment(expression(rule), halves.n_rows(inside), *scores, "worse", measure.name)
        weights[inside] = 0


def _codes(halves: _Halves, inside: np.ndarray) -> np.ndarray:
    codes = np.full(len(halves.confirms), -1)
    codes[halves.rows[inside]] = 0
    return codes


def _off(halves: _Halves) -> Iterator[Segment]:
    cases = halves.board.cases(halves.board.best)
    if (errors := cases.task.signed_errors(cases)) is None or not np.isfinite(errors).all():
        return
    weights, confirms = cases.weights.copy(), halves.confirms[halves.rows]
    least = LEAST_ERROR * np.sqrt(np.average(errors**2, weights=weights))
    for _ in range(MOST_OF_A_KIND):
        found = {sign: halves.best_rule(sign * errors, weights) for sign in (1, -1)}
        sign = max(found, key=lambda each: found[each][1])
        rule, merit = found[sign]
        if not merit > 0:
            return
        inside = halves.inside(rule)
        own, others = weights * (confirms & inside), weights * (confirms & ~inside)
        for against in (None, others):
            if not halves.is_higher(sign * errors, own, against, least / 2, CHANCE_OF_A_DIRECTION):
                return
        mean, influence = _mean(errors, cases.weights * (confirms & inside))
        if sign * mean < least:
            return
        reach = half_width(halves.board, influence)
        elsewhere, _ = _mean(errors, cases.weights * (confirms & ~inside))
        scores = mean, mean - reach, mean + reach, elsewhere
        fault: Fault = "too high" if sign > 0 else "too low"
        yield Segment(expression(rule), halves.n_rows(inside), *scores, fault, MEAN_ERROR)
        weights[inside] = 0
