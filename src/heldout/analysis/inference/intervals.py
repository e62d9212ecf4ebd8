"""The interval of a score, matched to the way that the rows were split.

A score has two estimates of its variance: between folds, which sees how unstable the learner is,
and over rows, which is steadier. Each gives an interval on its own degrees of freedom, and the
interval reported is their union.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from heldout.analysis.inference.ranges import within_bounds
from heldout.analysis.inference.statistic import Statistic
from heldout.metrics.measure import effective_size
from heldout.splits.splits import Splits

FLOOR = {"leave-one-out": 2.0, "fixed": 1.0}
DEFAULT_FLOOR = 1.5
"""Refitted models make the rows' errors depend on each other, so the variance over rows alone is
too small, and is multiplied by this."""
FEWEST_DEGREES, FEW_DEGREES, ENOUGH_DEGREES = 3, 8, 50
HEAVY_TAILS = 4
"""The mean square of the losses over their squared mean. Normal errors, squared, give 3."""


@dataclass(frozen=True)
class Term:
    variance: float
    degrees: float
    trials: float | None = None

    def quantile(self, level: float) -> float:
        return float(special.stdtrit(self.degrees, (1 + level) / 2))

    def reach(self, level: float) -> float:
        return self.quantile(level) * float(np.sqrt(self.variance))


@dataclass(frozen=True)
class Spread:
    """How uncertain an estimate is."""

    terms: tuple[Term, ...]
    method: str
    shape: Literal["bounded", "symmetric", "symmetric inside"] = "bounded"

    def reach(self, level: float) -> float:
        return max(term.reach(level) for term in self.terms)


def sample_variance(values: np.ndarray) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else 0.0


def fold_term(scores: np.ndarray, splits: Splits, units: int) -> Term:
    """Nadeau and Bengio's (2003) variance of the mean of scores on overlapping training sets."""
    defined = max(1, int(np.isfinite(scores).sum()))
    variance = sample_variance(scores) * (1 / defined + splits.test_share)
    return Term(variance, max(1, min(defined, units) - 1))


def floor_of(splits: Splits) -> float:
    return FLOOR.get(splits.kind, DEFAULT_FLOOR)


def has_fold_term(splits: Splits) -> bool:
    return splits.kind not in ("leave-one-out", "holdout") and len(splits) > 1


def has_corrected_t(splits: Splits, scores: np.ndarray) -> bool:
    return has_fold_term(splits) and np.isfinite(scores).sum() > 1


def row_term(first: Statistic, second: Statistic | None = None) -> Term:
    """The variance that comes from which units were sampled: of a score, or of a difference."""
    units, floor = first.units.count, floor_of(first.study.splits)
    if first.influence is None:
        drawn = first.drawn if second is None else first.drawn - second.drawn
        return Term(floor * sample_variance(drawn) * units / max(1, units - 1), max(1, units - 1))
    other = 0 if second is None or second.influence is None else second.influence
    squares = (first.influence - other) ** 2
    degrees = np.inf if first.textbook and first.trials is not None else max(1, units - 1)
    if first.trials is None or first.units.clustered:
        degrees = min(degrees, tail_degrees(squares))
    return Term(floor * float(squares.sum()), degrees)


def tail_degrees(squares: np.ndarray) -> float:
    """Satterthwaite's (1946) degrees of freedom of a variance that is the sum of these squares.

    They are few where a few units make up most of it: heavy tails, or a few large groups.
    """
    if not squares.any():
        return np.inf
    unevenness = len(squares) * (squares / squares.sum()).var()
    return max(FEWEST_DEGREES, 2 / unevenness) if unevenness > 0 else np.inf


def cautions(statistic: Statistic) -> list[str]:
    """Where the benchmark finds that the interval covers less than it should.

    With heavy tails it misses on the samples that happen to hold no extreme row. Those have more
    degrees of freedom, so the shape of their losses has to give them away.
    """
    low, high = statistic.measure.bounds(statistic.study.target)
    if np.isfinite(high - low) or statistic.influence is None:
        return []
    degrees = tail_degrees(statistic.influence**2)
    lopsided = degrees < min(FEW_DEGREES, statistic.units.count / 10)
    numbers = statistic.study.target.classes is None
    if not (lopsided or (numbers and degrees < ENOUGH_DEGREES and _has_heavy_tails(statistic))):
        return []
    return [
        f"a few {statistic.units.noun} make up much of the error, so new data may be worse than "
        "the interval"
    ]


def _has_heavy_tails(statistic: Statistic) -> bool:
    measure, cases = statistic.measure, statistic.cases
    fraction = measure.fraction(cases)
    assert fraction is not None
    perfect = measure.bounds(cases.target)[measure.sign > 0]
    loss = fraction[0] - perfect * fraction[1]
    mean, mean_square = (np.average(loss**power, weights=cases.weights) for power in (1, 2))
    return bool(mean_square > HEAVY_TAILS * mean**2)


def method_of(statistic: Statistic) -> str:
    splits, noun = statistic.study.splits, statistic.units.noun
    if has_fold_term(splits):
        return "corrected t with a floor"
    if splits.kind != "fixed":
        return f"inflated variance over {noun}"
    if statistic.influence is None:
        return f"bootstrap of {noun}"
    if statistic.textbook and statistic.trials is not None:
        return "DeLong" if statistic.measure.ranks else "Wilson"
    return f"variance over {noun}"


def spread_of(statistic: Statistic, *, plain: bool = False) -> Spread:
    """``plain`` asks for the published corrected t, with no floor, wherever it is defined."""
    splits, units, method = statistic.study.splits, statistic.units, method_of(statistic)
    if plain and has_corrected_t(splits, statistic.split_scores):
        term = fold_term(statistic.split_scores, splits, len(splits))
        return Spread((term,), "corrected t", "symmetric")
    rows, trials = row_term(statistic), statistic.trials
    counted = trials is not None and statistic.influence is not None and not statistic.measure.ranks
    if counted and not units.clustered and statistic.study.roles.weights is None:
        rows = Term(0.0, rows.degrees)  # the trials say it all
    if trials and units.clustered and rows.variance < 1e-20:
        # With no variance to say how alike the rows of a unit are, they count as one.
        trials = min(trials, statistic.trials_of_units, units.count)
    terms = [Term(rows.variance, rows.degrees, trials and trials / floor_of(splits))]
    if has_fold_term(splits):
        terms.append(fold_term(statistic.pseudo_values, splits, units.count))
    return Spread(tuple(terms), method, "symmetric inside" if method == "DeLong" else "bounded")


def interval(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """The ends as users see them, around an estimate that is before any root."""
    measure, study, reach = statistic.measure, statistic.study, spread.reach(level)
    low, high = bounds = measure.bounds(study.target)
    inside = reach > 0 and low < estimate - reach and estimate + reach < high
    if statistic.units.count < 2:
        ends = [bounds]
    elif spread.shape == "symmetric" or (spread.shape == "symmetric inside" and inside):
        ends = [(max(low, estimate - reach), min(high, estimate + reach))]
    else:
        rows = min(effective_size(statistic.pools[0].weights), statistic.units.count)
        first, *others = spread.terms
        ends = [
            within_bounds(
                estimate,
                t.variance,
                t.quantile(level),
                bounds,
                t.trials,
                rows / floor_of(study.splits),
            )
            for t in (first, *(other for other in others if other.variance > 1e-24 * estimate**2))
        ]
    return measure.shown(min(end[0] for end in ends)), measure.shown(max(end[1] for end in ends))
