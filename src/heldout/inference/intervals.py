"""The interval of a score, from its variance and the range of its metric."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.inference.scores import Method
from heldout.inference.statistic import Statistic
from heldout.inference.variance import (
    Variance,
    corrected_t,
    for_an_erratic_fit,
    for_an_unseen_group,
    inflation_of_score,
    variance_of,
)
from heldout.tasks.metrics.confusion import Agreement, confusion_matrix
from heldout.tasks.metrics.measure import Cases, class_sizes, effective_size
from heldout.tasks.metrics.ranking import ROC_AUC

FEWEST_MISTAKES, FEWEST_HITS = 5, 10
NORMAL_TAILS = 3
"""The mean square of the losses over their squared mean, for squared normal errors."""
UNSEEN_EXTREME = 2
"""A unit that has not been seen may lose so many times as much as the worst that has."""
LARGEST_UNSEEN_SHARE = 0.3
"""Of the whole loss. Once a unit holds half of that, the variance shows the tail by itself."""
SKEWNESS_FACTOR = 3
"""The bad side of an unbounded loss is longer by this many standard errors times its skewness."""


@dataclass(frozen=True)
class Spread:
    """How uncertain a score is."""

    variance: Variance
    method: Method
    trials: float | None = None
    """For a metric that is like a proportion, the independent trials that it rests on."""
    is_erratic: bool = False
    """Whether fits differ so much that the final one may score at the very end of the range."""

    def widened(self, variance: float) -> "Spread":
        return replace(self, variance=replace(self.variance, value=self.variance.value + variance))


def spread_of(statistic: Statistic, *, plain: bool = False) -> Spread:
    """Estimate the uncertainty of a score.

    ``plain`` asks for the published corrected t, wherever it is defined.
    """
    splits, units = statistic.study.splits, statistic.units
    if plain and (variance := corrected_t(statistic.split_scores, splits)):
        return Spread(variance, Method.CORRECTED_T)
    factor, method, trials = inflation_of_score(statistic), method_of(statistic), statistic.trials
    variance = variance_of([(1, statistic)], factor)
    if trials is not None and method is Method.WILSON:
        binomial = statistic.estimate * (1 - statistic.estimate) / trials
        return Spread(replace(variance, value=binomial), method, trials)
    if trials is not None:
        if units.clustered and variance.value < 1e-20:
            # With no variance to say how alike the rows of a unit are, they count as one.
            trials = min(trials, statistic.trials_of_units, units.count)
        trials /= factor
    between_fits = for_an_erratic_fit(statistic)
    spread = Spread(variance, method, trials, is_erratic=between_fits > 0)
    return spread.widened(between_fits + for_an_unseen_group(statistic))


def interval(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """Return the interval's ends as users see them. ``estimate`` is before any root is taken."""
    measure, half_width = statistic.measure, spread.variance.half_width(level)
    low, high = measure.bounds(statistic.study.target)
    if statistic.units.count < 2:
        lower, upper = low, high
    elif spread.method is Method.CORRECTED_T or _is_delongs(
        statistic, estimate, spread, half_width
    ):
        # As published, these two are symmetric.
        lower, upper = max(low, estimate - half_width), min(high, estimate + half_width)
    else:
        lower, upper = _within_range(statistic, estimate, spread, level)
    return measure.shown(lower), measure.shown(upper)


def method_of(statistic: Statistic) -> Method:
    """Name the method that fits the splits, the units and the metric."""
    if statistic.study.splits.kind != "fixed":
        return Method.VARIANCE_WITH_REFITS
    if statistic.shifts(statistic.units).by_draw:
        return Method.BOOTSTRAP
    if not statistic.is_textbook_case or statistic.trials is None:
        return Method.VARIANCE
    if statistic.measure is ROC_AUC:
        return Method.DELONG
    return Method.VARIANCE if statistic.measure.ranks else Method.WILSON


def effect_of_worst_row(statistic: Statistic) -> float:
    """Return how far one more row of the worst kind would move a mean of bounded losses, or 0."""
    worst = statistic.measure.worst_row(statistic.study.target)
    return 0.0 if worst is None else worst / _effective_rows(statistic)


def cautions(statistic: Statistic, lower: float, upper: float) -> list[str]:
    """Return what a reader must know of the interval, beyond its method."""
    study, found = statistic.study, []
    if study.splits.estimate == "optimism":
        honest = statistic.measure.shown(statistic.by_632_plus)
        if honest < lower if statistic.measure.greater_is_better else honest > upper:
            found.append("too optimistic, since the model memorises its training rows")
    has_few_origins = study.target.outlook is not None and statistic.units.noun != "origins"
    if has_few_origins or (study.roles.time is not None and not statistic.dependence.in_time):
        found.append("the interval is for these times, and others may differ")
    if isinstance(statistic.measure, Agreement) and _has_few_hits(statistic):
        found.append("few rows of one class are predicted right, so the interval may be too narrow")
    return found


def _is_delongs(statistic: Statistic, estimate: float, spread: Spread, half_width: float) -> bool:
    """Whether DeLong's symmetric interval holds, as it does unless mistakes are few."""
    if spread.method is not Method.DELONG:
        return False
    from_bound = min(estimate, 1 - estimate)
    rarest = min(size for size in class_sizes(statistic.cases) if size > 0)
    return 0 < half_width < from_bound and from_bound * rarest >= FEWEST_MISTAKES


def _within_range(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """Make an interval inside the metric's range, whose bad side allows for what is rare."""
    measure, variance = statistic.measure, spread.variance
    bounds, quantile = measure.bounds(statistic.study.target), variance.quantile(level)
    n_rows = min(_effective_rows(statistic), statistic.units.count)
    n_rows /= inflation_of_score(statistic)
    lower, upper = within_bounds(estimate, variance.value, quantile, bounds, spread.trials, n_rows)
    if not np.isfinite(bounds[1] - bounds[0]):
        longer = quantile + SKEWNESS_FACTOR * max(0.0, -measure.sign * variance.skewness)
        wide = within_bounds(estimate, variance.value, longer, bounds, None, n_rows)
        unseen = reach_with_one_more(variance.value, quantile, _effect_of_unseen_extreme(statistic))
        if measure.greater_is_better:
            return min(wide[0], estimate - unseen), upper
        return lower, max(wide[1], estimate + unseen)
    if spread.is_erratic:  # Wilson's interval never reaches a bound
        lower = max(bounds[0], min(lower, estimate - variance.half_width(level)))
        upper = min(bounds[1], max(upper, estimate + variance.half_width(level)))
    if isinstance(measure, Agreement) and statistic.cases.period is None:
        lower = max(
            lower, min(estimate, _least_agreement(measure, statistic.cases, n_rows, quantile))
        )
    if effect := effect_of_worst_row(statistic):
        reach = reach_with_one_more(variance.value, quantile, effect)
        upper = min(bounds[1], max(upper, estimate + reach))
    return lower, upper


def _least_agreement(measure: Agreement, cases: Cases, n_rows: float, quantile: float) -> float:
    """Return how far below chance it can be, if the rarer classes are as common as they may be.

    Where a class and its predictions are both rare, even missing all its rows is little worse.
    """
    counts, margins = confusion_matrix(cases), []
    for shares in (counts.sum(axis=1) / counts.sum(), counts.sum(axis=0) / counts.sum()):
        most = np.array([wilson(share, n_rows, quantile)[1] for share in shares])
        most[shares.argmax()] -= most.sum() - 1
        if most[shares.argmax()] < 0.5:
            return -1.0
        margins.append(most)
    return measure.least(*margins)


def _effective_rows(statistic: Statistic) -> float:
    """Kish's size of the rows that are ever held out."""
    tested, weights = statistic.units.of_row >= 0, statistic.study.roles.weights
    return float(tested.sum()) if weights is None else effective_size(weights[tested])


def _has_few_hits(statistic: Statistic) -> bool:
    """Whether one of two classes is predicted right for only a few rows."""
    cases = statistic.repeats[0]
    if cases.target.positive is None:
        return False
    counts = confusion_matrix(replace(cases, weights=np.ones(len(cases))))
    return bool(counts.diagonal().min() < FEWEST_HITS)


def _effect_of_unseen_extreme(statistic: Statistic) -> float:
    """Return how far a unit that is worse than any so far would move a mean of unbounded losses.

    It is 0 unless their tails are heavier than those of squared normal errors. With such tails, a
    sample that happens to hold no extreme row has both too good a score and too small a variance.
    """
    measure, cases, units = statistic.measure, statistic.cases, statistic.units
    fraction, perfect = measure.fraction(cases), measure.perfect(cases.target)
    if fraction is None or not np.isfinite(perfect):
        return 0.0
    losses = np.abs(fraction[0] - perfect * fraction[1]) * cases.weights
    of_units = np.bincount(units.of_row[statistic.study.splits.rows], losses, units.count)
    if not of_units.any():
        return 0.0
    shares = of_units / of_units.sum()
    heaviness = np.clip(units.count * shares @ shares / NORMAL_TAILS - 1, 0, 1)
    share = min(UNSEEN_EXTREME * shares.max(), LARGEST_UNSEEN_SHARE)
    return float(share * heaviness * abs(statistic.estimate - perfect))


def wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    """Return Wilson's (1927) score interval. The number of trials need not be whole."""
    if trials <= 0:
        return 0.0, 1.0
    shrinkage = quantile**2 / trials
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    lower = max(0, min(centre - half_width, share))
    upper = min(1, max(centre + half_width, share))
    return float(lower), float(upper)


def within_bounds(
    estimate: float,
    variance: float,
    quantile: float,
    bounds: tuple[float, float],
    trials: float | None,
    rows: float,
) -> tuple[float, float]:
    """Return Wilson's interval between two bounds, a log-scale one from one, or a symmetric one.

    Between two bounds the effective size is the smaller of ``trials`` and what the variance
    implies; where there is neither, as for a perfect score, it is ``rows``.
    """
    low, high = bounds
    if np.isfinite(low) and np.isfinite(high):
        share = float(np.clip((estimate - low) / (high - low), 0, 1))
        variance_of_one_trial = share * (1 - share) * (high - low) ** 2
        sizes = [] if trials is None else [trials]
        if variance_of_one_trial > 0 and variance > 1e-20 * variance_of_one_trial:
            sizes.append(variance_of_one_trial / variance)
        lower, upper = wilson(share, min(sizes, default=rows), quantile)
        return low + lower * (high - low), low + upper * (high - low)
    half_width = quantile * np.sqrt(variance)
    if not np.isfinite(low) and not np.isfinite(high):
        return estimate - half_width, estimate + half_width
    bound = low if np.isfinite(low) else high
    distance = estimate - bound
    if distance == 0:
        return max(low, estimate - half_width), min(high, estimate + half_width)
    factor = np.exp(min(half_width / abs(distance), 50))
    lower, upper = sorted([bound + distance / factor, bound + distance * factor])
    return float(lower), float(upper)


def reach_with_one_more(variance: float, quantile: float, effect: float) -> float:
    """Return how far an estimate may lie below the truth, if rare events each add ``effect``.

    A truth that is higher by d has d / effect more such events, and so a variance greater by
    d · effect. This is the d that lies ``quantile`` of its own standard errors away. With no event
    seen it is the score interval's end for a Poisson count of zero.
    """
    shift = quantile**2 * effect / 2
    return float(shift + np.sqrt(quantile**2 * variance + shift**2))
