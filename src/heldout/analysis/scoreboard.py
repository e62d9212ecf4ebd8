"""All scores of a study, each worked out when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from heldout.analysis.inference import selection
from heldout.analysis.inference.intervals import Spread, Term, cautions, interval, spread_of
from heldout.analysis.inference.statistic import Statistic, held_out_cases
from heldout.analysis.inference.units import find_units
from heldout.errors import InputError, check_choice, check_share, check_whole
from heldout.metrics.catalogue import applicable
from heldout.metrics.confusion import confusion_matrix
from heldout.metrics.measure import Cases, Measure
from heldout.predictions import BASELINE, Study

Row = dict[str, Any]


@dataclass(frozen=True)
class Selected:
    """The chosen model's score, corrected for the choice, and ``naive`` before that."""

    estimate: float
    lower: float
    upper: float
    naive: float


@dataclass(frozen=True)
class Judging:
    level: float = 0.95
    seed: int = 0
    interval: str = "auto"
    prefer: str = "best"
    margin: float | None = None

    def __post_init__(self) -> None:
        check_share("level", self.level)
        check_whole("random_state", self.seed, 0)
        check_choice("interval", self.interval, ("auto", "corrected_t"))
        check_choice("prefer", self.prefer, ("best", "simple", "fast"))
        if self.margin is not None and not self.margin > 0:
            raise InputError(f"margin must be a difference greater than zero, not {self.margin!r}.")


class Scoreboard:
    def __init__(self, study: Study, measure: Measure, judging: Judging) -> None:
        self.study, self.measure, self.judging = study, measure, judging
        self.level, self.plain = judging.level, judging.interval == "corrected_t"
        self.units = find_units(study, judging.seed)
        self._cases: dict[str, Cases] = {}
        self._statistics: dict[str, Statistic] = {}

    @property
    def measures(self) -> list[Measure]:
        """The metric that ranks, then all others that apply."""
        others = (m for m in applicable(self.study.target) if m.name != self.measure.name)
        return [self.measure, *others]

    @cached_property
    def quantile(self) -> float:
        """For figures other than the metrics, which have no degrees of freedom of their own."""
        degrees = max(1, self.units.count - 1) if self.units.clustered else np.inf
        return Term(0, degrees).quantile(self.level)

    def cases(self, model: str) -> Cases:
        if model not in self._cases:
            self._cases[model] = held_out_cases(self.study, self.study.outcomes[model])
        return self._cases[model]

    def statistic(self, model: str) -> Statistic:
        """The model's statistic for the metric that ranks."""
        if model not in self._statistics:
            self._statistics[model] = self._new_statistic(model, self.measure, self.cases(model))
        return self._statistics[model]

    @cached_property
    def ranking(self) -> list[str]:
        """All models, best first, and those with no score last."""
        names = list(self.study.outcomes)
        values = np.array([self.statistic(name).estimate for name in names])
        return [names[i] for i in np.argsort(-self.measure.sign * values, kind="stable")]

    @cached_property
    def rivals(self) -> list[str]:
        """The models that the best is chosen from. If none has a score, the baseline stands in;
        but never for fixed predictions, where nothing is left to choose."""
        fixed = self.study.splits.kind == "fixed" and self.study.candidates
        for names in (self.study.candidates, [] if fixed else [BASELINE]):
            scored = [
                n for n in names if n in self.study.outcomes and not self.statistic(n).undefined
            ]
            if scored:
                return scored
        outcomes = self.study.outcomes
        return [n for n in self.study.candidates or [BASELINE] if outcomes[n].failure is None][:1]

    @cached_property
    def best(self) -> str:
        estimates = np.array([[self.statistic(name).estimate] for name in self.rivals])
        return self.rivals[selection.winners(estimates, self.measure.sign, self._preference)[0]]

    @cached_property
    def _preference(self) -> selection.Preference | None:
        if self.judging.prefer == "best":
            return None
        outcomes = [self.study.outcomes[name] for name in self.rivals]
        burden = [
            each.size if self.judging.prefer == "simple" else each.fit_seconds or 0
            for each in outcomes
        ]
        return selection.prefer_least(burden, list(map(self.statistic, self.rivals)), self.level)

    @cached_property
    def selected(self) -> Selected:
        best = self.statistic(self.best)
        if best.undefined:
            return Selected(np.nan, np.nan, np.nan, np.nan)
        rivals = [self.statistic(name) for name in self.rivals]
        estimate, spread = selection.corrected(
            rivals, self.rivals.index(self.best), self.spread(best), self._preference
        )
        shown = self.measure.shown
        ends = interval(best, estimate, spread, self.level)
        return Selected(shown(estimate), *ends, naive=shown(best.estimate))

    def spread(self, statistic: Statistic) -> Spread:
        return spread_of(statistic, plain=self.plain)

    def score(self, model: str, measure: Measure) -> Row:
        if measure is self.measure:
            return self._row(model, self.statistic(model))
        return self._row(model, self._new_statistic(model, measure, self.cases(model)))

    def scores(self) -> list[Row]:
        return [self.score(model, measure) for measure in self.measures for model in self.ranking]

    def class_scores(self, model: str) -> list[Row]:
        """Each class against the rest."""
        cases, rows = self.cases(model), []
        for k, label in enumerate(np.asarray(cases.target.classes).tolist()):
            one_class = replace(cases, target=replace(cases.target, positive=k))
            study = replace(self.study, target=replace(self.study.target, positive=k))
            for measure in (m for m in applicable(cases.target) if m.by_class):
                statistic = Statistic(study, self.units, study.outcomes[model], one_class, measure)
                rows.append({"class": label, **self._row(model, statistic)})
        return rows

    def confusion(self, model: str) -> np.ndarray:
        """Weighted counts, averaged over the repeats, so that a row counts once."""
        return confusion_matrix(self.cases(model)) / self.study.splits.times_held_out

    def _new_statistic(self, model: str, measure: Measure, cases: Cases) -> Statistic:
        return Statistic(self.study, self.units, self.study.outcomes[model], cases, measure)

    def _row(self, model: str, statistic: Statistic) -> Row:
        measure = statistic.measure
        ends, method, note = (np.nan, np.nan), "", statistic.undefined
        if note is None:
            spread = self.spread(statistic)
            ends = interval(statistic, statistic.estimate, spread, self.level)
            method, note = spread.method, "; ".join([*statistic.remarks, *cautions(statistic)])
        return {
            "model": model,
            "metric": measure.name,
            "estimate": measure.shown(statistic.estimate),
            "lower": ends[0],
            "upper": ends[1],
            "train": measure.shown(statistic.training),
            "method": method,
            "note": note,
        }
