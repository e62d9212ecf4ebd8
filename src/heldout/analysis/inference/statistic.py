"""One metric of one model, as a function of its held-out predictions."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from heldout.analysis.inference.bootstrap_632 import blend, no_information
from heldout.analysis.inference.units import Units
from heldout.errors import count
from heldout.metrics.measure import Cases, Draws, Measure, mean_of_defined, ratio
from heldout.metrics.ranking import ROC_AUC, delong_influence, folds_with_pairs
from heldout.predictions import Outcome, Predicted, Study


def cases_of(study: Study, rows: np.ndarray, predicted: Predicted) -> Cases:
    weights = np.ones(len(rows)) if study.roles.weights is None else study.roles.weights[rows]
    return Cases(study.target.take(rows), predicted, weights)


def held_out_cases(study: Study, outcome: Outcome) -> Cases:
    """All held-out predictions, with their folds unless no fold has two classes to compare."""
    splits = study.splits
    cases = cases_of(study, splits.rows, outcome.held_out)
    if study.target.classes is None or splits.kind == "leave-one-out" or len(splits) == 1:
        return cases
    by_fold = replace(cases, fold=splits.split_of_prediction)
    return by_fold if folds_with_pairs(by_fold)[1] else cases


class Statistic:
    """Predictions are pooled within a repeat and scored, and the repeats are averaged.

    All values here are before any root is taken.
    """

    def __init__(
        self, study: Study, units: Units, outcome: Outcome, cases: Cases, measure: Measure
    ) -> None:
        self.study, self.units, self.outcome = study, units, outcome
        self.cases, self.measure = cases, measure
        self.spans = study.splits.repeat_spans()
        self.pools = [cases.take(span) for span in self.spans]

    @cached_property
    def undefined(self) -> str | None:
        """Why there is no estimate, if there is none."""
        if self.outcome.failure is not None:
            return f"failed: {self.outcome.failure}"
        reason = self.outcome.held_out.lacking(self.measure.needs)
        if reason is None and np.isnan(self._by_repeat).all():
            reason = self.measure.why_undefined(self.pools[0])
        if reason is None and np.isnan(self._blended(self._held_out)):
            reason = "it has no value on the training rows, which the .632 estimates need"
        return reason and f"undefined: {reason}"

    @cached_property
    def estimate(self) -> float:
        return np.nan if self.undefined else float(self._blended(self._held_out))

    @cached_property
    def remarks(self) -> list[str]:
        remarks = [self.measure.remark(self.cases)]
        if not remarks[0] and self.measure.by_class and self.cases.target.positive is None:
            of_some = next(filter(None, map(self.measure.remark, self.pools)), "")
            remarks = [of_some and f"in some repeats, {of_some}"]
        lost = np.isnan(self._by_repeat)
        if lost.any():
            why = self.measure.why_undefined(self.pools[int(lost.argmax())])
            remarks.append(
                f"from {(~lost).sum()} of {count(len(lost), 'repeat')}; in the rest {why}"
            )
        if self.measure.ranks and self.cases.fold is None and len(self.study.splits) > 1:
            remarks.append("pooled over splits, which is pessimistic")
        return [remark for remark in remarks if remark]

    @cached_property
    def training(self) -> float:
        if self.undefined or not self.outcome.training:
            return np.nan
        scores = [self.measure.value(cases_of(self.study, *said)) for said in self.outcome.training]
        return float(mean_of_defined(np.array(scores)))

    @cached_property
    def split_scores(self) -> np.ndarray:
        splits = self.study.splits
        parts = (self.cases.take(splits.span(j)) for j in range(len(splits)))
        return np.array([self.measure.value(part) for part in parts])

    @cached_property
    def pseudo_values(self) -> np.ndarray:
        """Each fold's share in its repeat's score: Tukey's jackknife over the folds.

        For a mean over equal folds these are the fold scores. Unlike fold scores they stay
        defined and tame for F1 or R² on small folds, and give large folds their weight.
        """
        splits, values = self.study.splits, []
        fold = splits.fold[splits.split_of_prediction]
        for span, pool, whole in zip(self.spans, self.pools, self._by_repeat, strict=True):
            k = fold[span][-1] + 1
            without = np.zeros(1)
            if k > 1:
                without = self.measure.over(pool, fold[span], Draws(1 - np.eye(k, dtype=np.uint8)))
            values.append(k * whole - (k - 1) * without)
        return np.concatenate(values)

    @cached_property
    def drawn(self) -> np.ndarray:
        """The estimate on each bootstrap draw of the units, each unit with all its repeats."""
        return self.over(self.units.first_draws(self.measure.max_draws))

    def over(self, draws: Draws) -> np.ndarray:
        bundle = self.units.bundle_of_row
        unit = bundle[self.study.splits.rows]
        pooled = zip(self.pools, self.spans, strict=True)
        by_repeat = np.array([self.measure.over(p, unit[s], draws) for p, s in pooled])
        return self._blended(self._averaged(by_repeat), draws)

    @cached_property
    def influence(self) -> np.ndarray | None:
        """How far each unit moves the estimate, scaled so that the squares add up to its
        cluster-robust variance. None where that takes the bootstrap."""
        units, unit = self.units.count, self.units.of_row[self.study.splits.rows]
        two_classes = self.cases.target.positive is not None
        if self.measure is ROC_AUC and self.study.splits.kind == "fixed" and two_classes:
            return np.bincount(unit, delong_influence(self.cases), units)
        fraction = self.measure.fraction(self.cases)
        if fraction is None:
            return None
        numerator, denominator = (part * self.cases.weights for part in fraction)
        residual = (
            numerator - numerator.sum() / denominator.sum() * denominator
        ) / denominator.sum()
        return np.bincount(unit, residual, units) * np.sqrt(units / max(1, units - 1))

    @property
    def textbook(self) -> bool:
        """Whether these are fixed predictions on independent rows of equal weight."""
        plain_rows = not self.units.clustered and self.study.roles.weights is None
        return self.study.splits.kind == "fixed" and plain_rows

    @cached_property
    def trials(self) -> float | None:
        """Repeats do not multiply the trials, but they may reach rows that others did not."""
        sizes = [self.measure.trials(pool) for pool in self.pools]
        if sizes[0] is None:
            return None
        tested = (self.units.of_row >= 0).sum()
        return float(np.mean(np.array(sizes)) * tested * len(sizes) / len(self.cases))

    @cached_property
    def trials_of_units(self) -> float:
        """The trials, were the rows of one class in one unit a single row."""
        target, unit = self.cases.target, self.units.of_row[self.study.splits.rows]
        key = unit * target.n_classes + target.values if target.n_classes else unit
        return self.measure.trials(self.cases.take(np.unique(key, return_index=True)[1])) or 0.0

    @cached_property
    def _by_repeat(self) -> np.ndarray:
        return np.array([self.measure.value(pool) for pool in self.pools])

    @cached_property
    def _held_out(self) -> np.ndarray:
        return self._averaged(self._by_repeat)

    def _averaged(self, by_repeat: np.ndarray) -> np.ndarray:
        """A user's overlapping splits make repeats of unequal sizes, which count by those."""
        sizes = np.array([len(pool) for pool in self.pools], float)
        if self.study.splits.kind == "bootstrap" or not np.ptp(sizes):
            return mean_of_defined(by_repeat)
        return ratio(sizes @ np.nan_to_num(by_repeat), sizes @ ~np.isnan(by_repeat))

    @cached_property
    def _apparent(self) -> tuple[Cases, float]:
        assert self.outcome.apparent is not None
        cases = cases_of(self.study, np.arange(self.study.splits.n_rows), self.outcome.apparent)
        return cases, no_information(self.measure, cases)

    def _blended(self, held_out: np.ndarray, draws: Draws | None = None) -> np.ndarray:
        estimate = self.study.splits.estimate
        if estimate == "oob":
            return held_out
        cases, chance = self._apparent
        if draws is None:
            apparent = np.array(self.measure.value(cases))
        else:
            apparent = self.measure.over(cases, self.units.bundle_of_row, draws)
        flip = -self.measure.sign
        blended = blend(flip * apparent, flip * held_out, flip * chance, plus=estimate == ".632+")
        return np.clip(flip * blended, *self.measure.bounds(self.study.target))
