"""One metric of one model, as a function of its held-out predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heldout.data.splits import Splits
from heldout.errors import count
from heldout.inference.study import Outcome, Study
from heldout.inference.units import Dependence, Units
from heldout.tasks.metrics.measure import Cases, Draws, Measure, mean_of_defined, ratio
from heldout.tasks.metrics.ranking import ROC_AUC, delong_influence, folds_with_pairs
from heldout.tasks.target import Predicted, concatenate

MANY_GROUPS = 30
"""From so many on, taking some out hardly tilts the model against them."""
SAMPLES_FOR_OVERFIT = 5
MOST_TO_LEAVE_OUT = 100
"""Up to so many groups or blocks are left out in turn. A formula understates what a few can do."""

Index = Callable[[np.ndarray, Predicted], float | np.ndarray]
"""From some rows and their predictions to one figure, or to several."""


@dataclass(frozen=True, eq=False)
class Shifts:
    """How far each unit, or each bootstrap draw, moves an estimate.

    They are scaled so that their squares add up to its variance.
    """

    values: np.ndarray
    by_draw: bool = False


def cases_of(study: Study, rows: np.ndarray, predicted: Predicted) -> Cases:
    """Set the predictions for some rows beside those rows' truth and weights."""
    weights = np.ones(len(rows)) if study.roles.weights is None else study.roles.weights[rows]
    return Cases(study.target.take(rows), predicted, weights)


def overfit_of(study: Study, model: str) -> float:
    """Return the share of the held-out squared error that training rows lack, or 1 if unknown."""
    outcome, measure = study.outcomes[model], study.target.task.squared_error
    if not outcome.training or outcome.held_out.lacking(measure.needs):
        return 1.0
    samples = outcome.training[:SAMPLES_FOR_OVERFIT]
    training = np.mean([measure.value(cases_of(study, *each)) for each in samples])
    held_out = measure.value(cases_of(study, study.as_far_as(model).splits.rows, outcome.held_out))
    return max(0.0, 1 - float(training) / held_out) if held_out > 0 else 1.0


def held_out_cases(study: Study, outcome: Outcome, dependence: Dependence) -> Cases:
    """Return all held-out predictions, and say which of them may be compared with each other.

    With a time, those are the rows of one period, since new rows will be of one too. Independent
    rows are compared within a fold, since each fold's model has its own scale. With groups all rows
    are pooled: a fold holds few groups, and new rows will be of many.
    """
    splits = study.splits
    cases = cases_of(study, splits.rows, outcome.held_out)
    fold = None
    if dependence.period_of_split is not None:
        fold = dependence.period_of_split[splits.split_of_prediction]
        cases = replace(cases, period=fold)
    elif study.roles.declared_groups is None and splits.kind != "leave-one-out" and len(splits) > 1:
        fold = splits.split_of_prediction
    if fold is None or not any(measure.ranks for measure in cases.task.metrics):
        return cases
    by_fold = replace(cases, fold=fold)
    return by_fold if folds_with_pairs(by_fold)[1] else replace(cases, period=None)


class Statistic:
    """One metric of one model: its estimate, and what its variance is estimated from.

    Predictions are pooled within a repeat and scored, and the repeats are averaged. All values here
    are before any root is taken.
    """

    def __init__(
        self, study: Study, dependence: Dependence, outcome: Outcome, cases: Cases, measure: Measure
    ) -> None:
        self.study = study
        self.dependence = dependence
        self.units = dependence.units
        self.outcome = outcome
        self.cases = cases
        self.measure = measure
        self.repeat_spans = study.splits.repeat_spans()
        self.repeats = [cases.take(span) for span in self.repeat_spans]
        self._shifts: dict[Units, Shifts] = {}

    @cached_property
    def undefined(self) -> str | None:
        """Why there is no estimate, or None if there is one."""
        if self.outcome.failure is not None:
            return f"failed: {self.outcome.failure}"
        if lacking := self.outcome.held_out.lacking(self.measure.needs):
            return f"undefined: {lacking}"
        if np.isnan(self.repeat_scores).all():
            return f"undefined: {self.measure.why_undefined(self.repeats[0])}"
        if np.isnan(self._blended(self._held_out_score)):
            return "undefined: it has no value on the training rows, which this bootstrap needs"
        return None

    @cached_property
    def estimate(self) -> float:
        return np.nan if self.undefined else float(self._blended(self._held_out_score))

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader must know about the estimate."""
        remarks = [self._metric_remark(), self._remark_on_undefined_repeats()]
        if self.is_tilted:
            remarks.append("pooled over splits, which is pessimistic")
        return [remark for remark in remarks if remark]

    @property
    def is_tilted(self) -> bool:
        """Whether it ranks rows across fits, each of which leans away from what it held out."""
        is_pooled = self.cases.fold is None and len(self.study.splits) > 1
        groups = None if self.study.roles.of_copies else self.dependence.groups
        return self.measure.ranks and is_pooled and (groups is None or groups.count < MANY_GROUPS)

    def within_splits(self) -> "Statistic":
        """Return it with each row compared only with those that the same fit held out."""
        cases = replace(self.cases, fold=self.study.splits.split_of_prediction)
        return Statistic(self.study, self.dependence, self.outcome, cases, self.measure)

    @cached_property
    def training(self) -> float:
        """The mean score of the fits on their own training rows."""
        if self.undefined or not self.outcome.training:
            return np.nan
        scores = [
            self.measure.value(cases_of(self.study, rows, predictions))
            for rows, predictions in self.outcome.training
        ]
        return float(mean_of_defined(np.array(scores)))

    @cached_property
    def split_scores(self) -> np.ndarray:
        splits = self.study.splits
        by_split = (self.cases.take(splits.span(j)) for j in range(len(splits)))
        return np.array([self.measure.value(cases) for cases in by_split])

    @cached_property
    def drawn(self) -> np.ndarray:
        """The estimate on each bootstrap draw of the units, each unit with all its repeats."""
        return self.over(self.units.first_draws(self.measure.max_draws), self.units)

    def over(self, draws: Draws, units: Units) -> np.ndarray:
        """Return the estimate on each of these draws of the units."""
        bundle = units.bundle_of_row[self.study.splits.rows]
        by_repeat = [
            self.measure.over(cases, bundle[span], draws)
            for cases, span in zip(self.repeats, self.repeat_spans, strict=True)
        ]
        return self._blended(self._mean_over_repeats(np.array(by_repeat)), draws, units)

    def shifts(self, units: Units) -> Shifts:
        """Return how the estimate would move if other units of this kind had been sampled."""
        if units not in self._shifts:
            self._shifts[units] = self._new_shifts(units)
        return self._shifts[units]

    def _new_shifts(self, units: Units) -> Shifts:
        n_units, unit = units.count, units.of_row[self.study.splits.rows]
        if units.clustered and 1 < n_units <= MOST_TO_LEAVE_OUT:
            without_each = self.over(Draws(1 - np.eye(n_units, dtype=np.uint8)), units)
            return Shifts(_deviations(-without_each) * np.sqrt((n_units - 1) / n_units))
        bessel = np.sqrt(n_units / max(1, n_units - 1))
        two_classes = self.cases.target.positive is not None
        if self.measure is ROC_AUC and self.study.splits.kind == "fixed" and two_classes:
            return Shifts(np.bincount(unit, delong_influence(self.cases), n_units))
        fraction = self.measure.fraction(self.cases)
        if fraction is None:
            drawn = self.drawn
            if units is not self.units:
                drawn = self.over(units.first_draws(self.measure.max_draws), units)
            n_defined = max(2, np.isfinite(drawn).sum())
            return Shifts(_deviations(drawn) * bessel / np.sqrt(n_defined - 1), by_draw=True)
        numerator, denominator = (part * self.cases.weights for part in fraction)
        pooled = numerator.sum() / denominator.sum()
        residual = (numerator - pooled * denominator) / denominator.sum()
        return Shifts(np.bincount(unit, residual, n_units) * bessel)

    @property
    def is_textbook_case(self) -> bool:
        """Whether these are fixed predictions on independent rows of equal weight."""
        plain_rows = not self.units.clustered and self.study.roles.weights is None
        return self.study.splits.kind == "fixed" and plain_rows

    @cached_property
    def trials(self) -> float | None:
        """The number of trials of a metric that is like a proportion, and None for any other.

        Repeats do not multiply the trials, but they may reach rows that others did not.
        """
        by_repeat = [self.measure.trials(cases) for cases in self.repeats]
        if by_repeat[0] is None:
            return None
        n_tested = (self.units.of_row >= 0).sum()
        return float(np.mean(np.array(by_repeat)) * n_tested * len(by_repeat) / len(self.cases))

    @cached_property
    def trials_of_units(self) -> float:
        """The number of trials if the rows of one class in one unit count as a single row."""
        strata = self.cases.task.strata
        key = self.units.of_row[self.study.splits.rows] * (strata.max() + 1) + strata
        _, one_of_each = np.unique(key, return_index=True)
        return self.measure.trials(self.cases.take(one_of_each)) or 0.0

    @cached_property
    def repeat_scores(self) -> np.ndarray:
        return np.array([self.measure.value(cases) for cases in self.repeats])

    @cached_property
    def _held_out_score(self) -> np.ndarray:
        return self._mean_over_repeats(self.repeat_scores)

    def _mean_over_repeats(self, by_repeat: np.ndarray) -> np.ndarray:
        """Average the repeats that have a score.

        A user's overlapping splits make repeats of unequal sizes, which are weighted by those.
        """
        sizes = np.array([len(cases) for cases in self.repeats], float)
        if self.study.splits.kind == "bootstrap" or np.ptp(sizes) == 0:
            return mean_of_defined(by_repeat)
        return ratio(sizes @ np.nan_to_num(by_repeat), sizes @ ~np.isnan(by_repeat))

    def _metric_remark(self) -> str:
        """Return the metric's own remark on all predictions, or else on one repeat's."""
        if remark := self.measure.remark(self.cases):
            return remark
        if self.measure.by_class and self.cases.target.positive is None:
            for cases in self.repeats:
                if remark := self.measure.remark(cases):
                    return f"in some repeats, {remark}"
        return ""

    def _remark_on_undefined_repeats(self) -> str:
        undefined = np.isnan(self.repeat_scores)
        if not undefined.any():
            return ""
        reason = self.measure.why_undefined(self.repeats[int(undefined.argmax())])
        return (
            f"from {(~undefined).sum()} of {count(len(undefined), 'repeat')}; in the rest {reason}"
        )

    @cached_property
    def _apparent_cases(self) -> Cases:
        """The predictions of a fit on all rows, for those same rows."""
        assert self.outcome.apparent is not None
        return cases_of(self.study, np.arange(self.study.splits.n_rows), self.outcome.apparent)

    @cached_property
    def _chance_score(self) -> float:
        return self.cases.task.chance_score(self.measure, self._apparent_cases)

    @cached_property
    def _optimism_corrected(self) -> float:
        def score(rows: np.ndarray, predicted: Predicted) -> float:
            return self.measure.value(cases_of(self.study, rows, predicted))

        return float(optimism_corrected(score, self.study.splits, self.outcome))

    def _blended(
        self, held_out: np.ndarray, draws: Draws | None = None, units: Units | None = None
    ) -> np.ndarray:
        """Combine the held-out score with the apparent one, if the splits ask for that."""
        kind = self.study.splits.estimate
        if kind == "oob":
            return held_out
        if kind == "optimism":  # taken to vary with the units as the out-of-bag score does
            corrected = self._optimism_corrected + (held_out - self._held_out_score)
            return np.clip(corrected, *self.measure.bounds(self.study.target))
        if draws is None or units is None:
            apparent = np.array(self.measure.value(self._apparent_cases))
        else:
            apparent = self.measure.over(self._apparent_cases, units.bundle_of_row, draws)
        return self._mixed(apparent, held_out, plus=kind == ".632+")

    @property
    def by_632_plus(self) -> float:
        """The bootstrap estimate that allows for a model's memorising its training rows."""
        apparent = np.array(self.measure.value(self._apparent_cases))
        return float(self._mixed(apparent, self._held_out_score, plus=True))

    def _mixed(self, apparent: np.ndarray, held_out: np.ndarray, *, plus: bool) -> np.ndarray:
        to_loss = -self.measure.sign
        loss = by_632(
            to_loss * apparent, to_loss * held_out, to_loss * self._chance_score, plus=plus
        )
        return np.clip(to_loss * loss, *self.measure.bounds(self.study.target))


def _deviations(values: np.ndarray) -> np.ndarray:
    """Each value less the mean, and 0 for one that is undefined."""
    return np.nan_to_num(values - mean_of_defined(values))


def optimism_corrected(index: Index, splits: Splits, outcome: Outcome) -> np.ndarray:
    """Return the apparent index less its optimism.

    That is the mean gap between each round's index on its own sample and on the original rows.
    """
    assert outcome.apparent is not None
    gaps = []
    for j, (sample, of_sample) in enumerate(outcome.training):
        drawn, first_copy = np.unique(sample, return_index=True)
        of_others = outcome.held_out.take(splits.span(j))
        of_all = concatenate([of_sample.take(first_copy), of_others])
        gaps.append(index(sample, of_sample) - index(np.append(drawn, splits.test(j)), of_all))
    return index(np.arange(splits.n_rows), outcome.apparent) - mean_of_defined(np.array(gaps))


def by_632(
    apparent: np.ndarray, out_of_bag: np.ndarray, chance: float, *, plus: bool
) -> np.ndarray:
    """Return the .632 estimate of a loss, or with ``plus`` the .632+ one.

    The arguments are the loss on the training rows, out of bag, and with no information.
    """
    plain = 0.368 * apparent + 0.632 * out_of_bag
    if not plus:
        return plain
    excess = np.minimum(out_of_bag, chance) - apparent
    overfitting = np.nan_to_num(ratio(np.maximum(excess, 0), chance - apparent))
    return plain + excess * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
