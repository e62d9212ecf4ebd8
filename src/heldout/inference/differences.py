"""The difference between two models on the same rows. Its interval and its test always agree.

A row or a period that is hard for both models leaves the ratio alone. And a model whose loss comes
from a few bad rows has a very uncertain difference from a good one, but a ratio that is far from 1.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from heldout.inference.intervals import effect_of_worst_row, method_of, reach_with_one_more
from heldout.inference.scores import Method
from heldout.inference.statistic import Statistic
from heldout.inference.variance import (
    MUCH_OVERFIT,
    WITH_LITTLE_TO_GO_ON,
    WITH_ONE_PASS,
    WITH_REPEATS,
    Variance,
    corrected_t,
    inflation,
    inflation_of_score,
    variance_of,
)
from heldout.tasks.metrics.ranking import ROC_AUC

TRIALS_A_RARE_ROW = 3
"""An AUC rests on about so many trials for each row of the rarer class."""
FEWEST_MISPLACED, FEWEST_GRADES, ROWS_TO_GRADE = 3, 50, 2_000

QUADRATURE_POINTS = 400

LARGEST_REACH = 100
"""Of the logarithm of a loss, so that an interval with no real end does not overflow."""
ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)


@dataclass(frozen=True)
class Difference:
    """First minus second, in the units that users see."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str


@dataclass(frozen=True)
class _Test:
    """An interval of a difference, and the test that goes with it."""

    lower: float
    upper: float
    p_value: float
    method: Method
    is_as_shown: bool = False
    """Whether the ends are in the units that users see. Else no root has been taken yet."""


def difference(first: Statistic, second: Statistic, level: float, plain: bool) -> Difference:
    """Estimate the first score minus the second, with an interval and a two-sided test.

    ``plain`` asks for the published corrected t, wherever it is defined.
    """
    test = _test(first, second, level, plain)
    low, high = first.measure.bounds(first.study.target)
    lower, upper = np.clip([test.lower, test.upper], low - high, high - low)
    divisor = _divisor_for_roots(first, second)
    if not test.is_as_shown:
        lower, upper = lower / divisor, upper / divisor
    return Difference(
        estimate=float((first.estimate - second.estimate) / divisor),
        lower=float(lower),
        upper=float(upper),
        p_value=test.p_value,
        method=test.method.text(first.dependence.description),
    )


def paired_variance(first: Statistic, second: Statistic) -> Variance:
    """Estimate the variance of a difference, more cautiously for proportions of few trials."""
    contrast, trials_unseen = [(1, first), (-1, second)], 1.0
    overfits = first.outcome.overfit, second.outcome.overfit
    both_overfit = min(overfits) >= MUCH_OVERFIT and max(overfits) < 1  # which is for unknown
    factor = inflation(first.study.splits, first.dependence)
    if max(overfits) < MUCH_OVERFIT and _are_smooth_aucs(first, second):
        by_models = max(WITH_REPEATS, inflation_of_score(first), inflation_of_score(second))
        variance = variance_of(contrast, min(factor, by_models), instability_factor=1)
        trials_unseen = 0.5
    elif both_overfit and first.measure is ROC_AUC and factor == WITH_ONE_PASS:
        variance = variance_of(contrast, WITH_LITTLE_TO_GO_ON)
    else:
        variance = variance_of(contrast)
    if not first.trials:
        return variance
    if method_of(first) is not Method.DELONG or variance.value == 0:
        # Models that agree on every row so far may still differ on the next one.
        unseen = trials_unseen * _effect_of_one_trial(first)
        variance = replace(variance, value=variance.value + unseen**2)
    if first.study.splits.kind != "fixed":
        # The variance is learned from the rows of the rarer class, which may be very few.
        n_rows = first.trials / TRIALS_A_RARE_ROW if first.measure is ROC_AUC else first.trials
        variance = replace(variance, degrees=min(variance.degrees, max(1, n_rows - 1)))
    return variance


def _test(first: Statistic, second: Statistic, level: float, plain: bool) -> _Test:
    gap, method = first.estimate - second.estimate, method_of(first)
    if first.units.count < 2:
        return _Test(-np.inf, np.inf, 1.0, method)
    if plain and (
        variance := corrected_t(first.split_scores - second.split_scores, first.study.splits)
    ):
        return _symmetric(gap, variance, level, Method.CORRECTED_T)
    if pairs := _matched_pairs(first, second):
        return _Test(*pairs.interval(level), pairs.p_value(), Method.MCNEMAR)
    takes_paired_t = first.study.splits.kind == "fixed" and not first.dependence.in_time
    if loss_of(first) and loss_of(second) and not takes_paired_t:
        return _by_ratio(first, second, level)

    variance = paired_variance(first, second)
    test = _symmetric(gap, variance, level, Method.VARIANCE if method is Method.WILSON else method)
    if method is Method.DELONG and variance.value > _effect_of_one_trial(first) ** 2:
        return test
    if _are_smooth_aucs(first, second):
        return test
    effect = _effect_of_one_trial(first)
    if not effect and first.measure.needs == "pred":
        effect = effect_of_worst_row(first)
    # Few disagreements understate their own variance. That cannot bring an end back across zero.
    reach = reach_with_one_more(variance.value, variance.quantile(level), effect)
    lower = gap - reach if test.lower <= 0 else test.lower
    upper = gap + reach if test.upper >= 0 else test.upper
    return replace(test, lower=lower, upper=upper)


def _are_smooth_aucs(first: Statistic, second: Statistic) -> bool:
    """Whether their difference is a mean of many small parts, and not of a few disagreements.

    It is for two finely graded rankings, unless both put next to no rows in the wrong order.
    """
    if first.measure is not ROC_AUC or not first.trials:
        return False
    misplaced = (1 - min(first.estimate, second.estimate)) * first.trials / TRIALS_A_RARE_ROW
    rankings = (each.repeats[0].predicted.ranking for each in (first, second))
    n_grades = max(
        len(np.unique(each[:ROWS_TO_GRADE, -1])) for each in rankings if each is not None
    )
    return bool(misplaced >= FEWEST_MISPLACED and n_grades >= FEWEST_GRADES)


def _symmetric(gap: float, variance: Variance, level: float, method: Method) -> _Test:
    half_width = variance.half_width(level)
    return _Test(gap - half_width, gap + half_width, variance.p_value(gap), method)


def _by_ratio(first: Statistic, second: Statistic, level: float) -> _Test:
    ratio = LossRatio(first, second)
    return _Test(*ratio.interval(level), ratio.p_value(), Method.RATIO, is_as_shown=True)


def _effect_of_one_trial(statistic: Statistic) -> float:
    if not statistic.trials:
        return 0.0
    low, high = statistic.measure.bounds(statistic.study.target)
    factor = inflation(statistic.study.splits, statistic.dependence)
    return (high - low) * np.sqrt(factor) / statistic.trials


def _divisor_for_roots(first: Statistic, second: Statistic) -> float:
    """Return what turns a difference of squares into that of their roots, where users see roots.

    √a - √b = (a - b) / (√a + √b), so the test on squares carries over.
    """
    if not first.measure.root:
        return 1.0
    sum_of_roots = np.sqrt(first.estimate) + np.sqrt(second.estimate)
    return 1.0 if sum_of_roots == 0 else sum_of_roots


@dataclass(frozen=True)
class MatchedPairs:
    """Of ``n_rows``, how many only the first model gets right, and how many only the second."""

    only_first: int
    only_second: int
    n_rows: int

    def p_value(self) -> float:
        """Return that of McNemar's (1947) exact test."""
        fewer = min(self.only_first, self.only_second)
        return min(1.0, 2 * float(special.bdtr(fewer, self.only_first + self.only_second, 0.5)))

    def interval(self, level: float) -> tuple[float, float]:
        """Return Fay and Lumbard's (2021) interval of the first share minus the second.

        It leaves out zero exactly where the test rejects it.
        """
        swapped = MatchedPairs(self.only_second, self.only_first, self.n_rows)
        return -swapped._upper_end(level), self._upper_end(level)

    def _upper_end(self, level: float) -> float:
        """The difference is β(2θ - 1), with β the share of rows on which the models disagree, and
        θ the first's share of those. Each gets the cautious side of its Clopper-Pearson
        distribution, and the end is a quantile of the product.
        """
        wins, losses, wanted = self.only_first, self.only_second, (1 + level) / 2
        disagreeing, agreeing = wins + losses, self.n_rows - wins - losses
        is_positive = losses == 0 or special.betainc(wins + 1, losses, 0.5) < wanted
        shape = (disagreeing + 1, agreeing) if is_positive else (disagreeing, agreeing + 1)
        if losses == 0:  # θ is 1
            return float(special.betaincinv(*shape, wanted)) if agreeing else 1.0
        midpoints = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
        beta = special.betaincinv(*shape, midpoints) if shape[1] else np.ones(1)

        def excess(difference: float) -> float:
            theta = np.clip((difference / beta + 1) / 2, 0, 1)
            return float(special.betainc(wins + 1, losses, theta).mean() - wanted)

        return float(optimize.brentq(excess, -1, 1, xtol=1e-12))


def _matched_pairs(first: Statistic, second: Statistic) -> MatchedPairs | None:
    """Count the disagreements, if both scores are a plain share of the same rows."""
    if method_of(first) is not Method.WILSON:
        return None
    first_fraction = first.measure.fraction(first.cases)
    second_fraction = second.measure.fraction(second.cases)
    if first_fraction is None or second_fraction is None:
        return None
    first_hits, first_counted = first_fraction
    second_hits, second_counted = second_fraction
    if (first_counted != second_counted).any() or first_counted.max() > 1:
        return None
    only_first = int((first_hits > second_hits).sum())
    only_second = int((first_hits < second_hits).sum())
    return MatchedPairs(only_first, only_second, int(first_counted.sum()))


def loss_of(statistic: Statistic) -> float:
    """Return the distance from a perfect score, for a metric with no worst one. Else 0."""
    measure, target = statistic.measure, statistic.study.target
    perfect, is_open = measure.perfect(target), np.isinf(measure.bounds(target)).any()
    return abs(statistic.estimate - perfect) if np.isfinite(perfect) and is_open else 0.0


@dataclass(frozen=True)
class LossRatio:
    """Two scores of the same rows, whose losses are both above 0."""

    first: Statistic
    second: Statistic

    def p_value(self) -> float:
        """Test on both sides whether the ratio is 1."""
        return self._variance(1, -1).p_value(self._log_ratio())

    def interval(self, level: float) -> tuple[float, float]:
        """Return the ends of the first score minus the second, in the units that users see.

        They are the extremes over an ellipse around the logarithms of the losses' ratio and of
        their geometric mean. It holds a ratio of 1 exactly if the test does not reject.
        """
        of_ratio, of_mean = self._variance(1, -1), self._variance(0.5, 0.5)
        ratio_reach = min(LARGEST_REACH, of_ratio.half_width(level))
        mean_reach = min(LARGEST_REACH, of_mean.half_width(level))
        tilt = np.arccos(self._correlation(of_ratio, of_mean))

        log_mean = (np.log(loss_of(self.first)) + np.log(loss_of(self.second))) / 2
        log_means = log_mean + mean_reach * np.cos(ANGLES - tilt)
        log_ratios = self._log_ratio() + ratio_reach * np.cos(ANGLES)
        gaps = self._shown(log_means + log_ratios / 2) - self._shown(log_means - log_ratios / 2)
        return float(gaps.min()), float(gaps.max())

    def _log_ratio(self) -> float:
        return float(np.log(loss_of(self.first)) - np.log(loss_of(self.second)))

    def _variance(self, of_first: float, of_second: float) -> Variance:
        """Return the variance of the sum of the losses' logarithms, each times a coefficient."""
        first, second = self.first, self.second
        return variance_of(
            [(of_first / loss_of(first), first), (of_second / loss_of(second), second)]
        )

    def _correlation(self, of_ratio: Variance, of_mean: Variance) -> float:
        """Return the correlation between the logarithms of the ratio and of the mean."""
        covariance = (self._variance(1, 0).value - self._variance(0, 1).value) / 2
        spread = np.sqrt(of_ratio.value * of_mean.value)
        return float(np.clip(covariance / spread, -1, 1)) if spread > 0 else 0.0

    def _shown(self, log_losses: np.ndarray) -> np.ndarray:
        """Return the scores that users see, for the logarithms of losses."""
        measure = self.first.measure
        scores = measure.perfect(self.first.study.target) - measure.sign * np.exp(log_losses)
        return np.array([measure.shown(score) for score in scores])
