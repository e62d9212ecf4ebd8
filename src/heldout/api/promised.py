"""What a run promises, and whether new rows keep it or a requirement is met."""

import operator
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from math import isnan

import numpy as np
from msgspec import structs

from heldout.analyses.periods import PastPeriods
from heldout.analyses.summary import ResultSummary
from heldout.data.roles import Roles
from heldout.digits import Estimate, decimals, number, significant
from heldout.errors import InputError, quote
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.scores import Promise, PromiseVerdict, Score
from heldout.inference.study import Study
from heldout.run.run import Run
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.target import Target

CONVERSIONS: dict[tuple[str, str], Callable[[float], float]] = {
    ("accuracy", "error"): lambda value: 1 - value,
    ("error", "accuracy"): lambda value: 1 - value,
    ("rmse", "mse"): lambda value: value**2,
    ("mse", "rmse"): lambda value: value**0.5,
}
"""From one metric to another that says the same."""

SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
PATTERN = re.compile(
    r"(?P<metric>\w+)\s*(?P<sign>>=|<=|>|<)\s*(?P<bar>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)"
)


def against_promise(score: Estimate, promise: Estimate, sign: int) -> PromiseVerdict:
    """Say how a score on new rows stands to the promised one. ``sign`` is 1 if higher is better.

    A score outside the promised range is ``better`` or ``worse`` only if chance cannot explain the
    gap. The two uncertainties add in squares, each taken on the side that faces the other score
    (Newcombe, 1998).
    """
    if promise.lower <= score.estimate <= promise.upper:
        return "within"
    score_is_higher = score.estimate > promise.estimate
    low, high = (promise, score) if score_is_higher else (score, promise)
    by_chance = np.hypot(low.upper - low.estimate, high.estimate - high.lower)
    if high.estimate - low.estimate > by_chance:
        return "better" if score_is_higher == (sign > 0) else "worse"
    return "cannot tell"


def expected_score(summary: ResultSummary, metric: str) -> Score:
    """Return the score to expect of the chosen model, which is undefined if the run lacks it.

    It is corrected for the choice. A check's refit has a score only by the metric that ranks, and
    so by one that says the same.
    """
    undefined = Score(summary.best, metric, np.nan, np.nan, np.nan, np.nan, method="", note="")
    score = next((each for each in summary.scores_of_best() if each.metric == metric), undefined)
    selected = summary.selected
    if metric == summary.metric:
        return structs.replace(
            score, estimate=selected.estimate, lower=selected.lower, upper=selected.upper
        )
    convert = CONVERSIONS.get((summary.metric, metric))
    if convert is None and summary.was_refitted:
        return structs.replace(
            undefined, note="a check has shown the run's own scores to be too good"
        )
    if convert is None or np.isnan(astuple(selected)).any():
        return score
    lower, estimate, upper = sorted(
        map(convert, (selected.lower, selected.estimate, selected.upper))
    )
    return structs.replace(score, estimate=estimate, lower=lower, upper=upper)


def optimism_in(summary: ResultSummary, metric: str) -> float:
    """Return the chosen model's score on the leaderboard, less what the choice leaves of it."""
    own = (each for each in summary.scores if (each.model, each.metric) == (summary.best, metric))
    naive = next((each.estimate for each in own), np.nan)
    expected = (
        summary.expected_score(metric) if summary.was_refitted else expected_score(summary, metric)
    )
    return 0.0 if expected is None else float(np.nan_to_num(naive - expected.estimate))


@dataclass(frozen=True, eq=False)
class Promised:
    """What a run promises by one metric, for new rows that have weights or have none."""

    run: Run
    measure: Measure
    has_weights: bool

    @cached_property
    def mean(self) -> Score:
        """The score to expect over many new rows, groups or periods."""
        summary = self.run.summary
        stored = expected_score(summary, self.measure.name)
        if self.has_weights or summary.roles.sample_weight is None or np.isnan(stored.estimate):
            return stored
        weighted = self._board_of(self.run.study).statistic(summary.best).estimate
        own = self._board.score(summary.best, self.measure)
        correction = stored.estimate - self.measure.shown(weighted)
        ends = np.clip(np.add([own.estimate, own.lower, own.upper], correction), *self._bounds)
        return structs.replace(own, estimate=ends[0], lower=ends[1], upper=ends[2])

    @property
    def optimism(self) -> float:
        """What the held-out predictions' own score has over the promise."""
        return optimism_in(self.run.summary, self.measure.name)

    @cached_property
    def past(self) -> PastPeriods | None:
        is_promised = not np.isnan(self.mean.estimate)
        return PastPeriods.of(self._board, self.run.best) if is_promised else None

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.measure.bounds(self.run.study.target)

    @cached_property
    def _board(self) -> Scoreboard:
        """The held-out predictions, on the same footing as the new rows."""
        study = self.run.study
        if not self.has_weights:
            study = replace(study, roles=replace(study.roles, weights=None))
        return self._board_of(study)

    def _board_of(self, study: Study) -> Scoreboard:
        """A bootstrap is scored out of bag, since a stored run has no other predictions."""
        study = replace(study, splits=replace(study.splits, estimate="oob"))
        return Scoreboard(
            study, self.measure, Judging(self.run.summary.level, self.run.summary.seed)
        )

    def for_so_long(self, length: float | None, level: float) -> Score:
        """Return the promise for a stretch of so many distinct times; for None, that of the mean.

        Periods differ by more than their rows show, so its ends come from past stretches.
        """
        ends = self.past.range_of(length, self.mean, level) if self.past and length else None
        return structs.replace(self.mean, lower=ends[0], upper=ends[1]) if ends else self.mean

    def judge(self, score: Estimate, length: float | None, level: float) -> Promise:
        """Judge the score of new rows. Outside the promise, it must also be beyond chance."""
        promise, summary = self.for_so_long(length, level), self.run.summary
        verdict = against_promise(score, self.mean, self.measure.sign)
        if promise.lower <= score.estimate <= promise.upper:
            verdict = "within"
        ends, is_for_so_long = (promise.lower, promise.upper), promise is not self.mean
        return Promise(promise.estimate, *ends, verdict, summary.id, summary.level, is_for_so_long)

    def length_of(self, roles: Roles, n_rows: int) -> float | None:
        return self.past.length_of(roles, n_rows) if self.past else None

    def judge_test(self, board: Scoreboard) -> Promise:
        """Judge a test's score, taken within periods as long as those of the promise."""
        roles, n_rows, level = board.study.roles, board.study.splits.n_rows, self.run.summary.level
        length = self.length_of(roles, n_rows)
        n_periods = round(length / self.past.length_of_split) if self.past and length else 1
        if roles.time is not None and n_periods > 1 and self.measure.is_within_periods:
            step = np.unique(roles.time, return_inverse=True)[1]
            score = board.score_within(step * n_periods // (step.max() + 1))
            if not np.isnan(score.estimate):
                promise = self.judge(score, length, level)
                return structs.replace(promise, within_periods=score.estimate)
        return self.judge(self._with_unnamed_groups(board), length, level)

    def _with_unnamed_groups(self, board: Scoreboard) -> Estimate:
        """Return a test's score. Rows that name no groups are as unsure as training's would be."""
        score, mean, summary = board.selected, self.mean, self.run.summary
        if summary.roles.groups is None or board.study.roles.declared_groups is not None:
            return score
        factor = np.sqrt(len(self.run.study.splits.tested) / board.study.splits.n_rows)
        below, above = factor * (mean.estimate - mean.lower), factor * (mean.upper - mean.estimate)
        lower, upper = score.estimate - below, score.estimate + above
        return replace(score, lower=min(score.lower, lower), upper=max(score.upper, upper))


@dataclass(frozen=True)
class Requirement:
    metric: str
    sign: str
    bar: float

    @classmethod
    def parse(cls, text: str, target: Target) -> "Requirement":
        """Read a text such as ``roc_auc>=0.8``, whose metric must apply to the target."""
        match = PATTERN.fullmatch(text.strip())
        if match is None:
            raise InputError(
                '--require takes a metric, a sign and a number, such as "roc_auc>=0.8"; not '
                f"{quote(text)}."
            )
        return cls(find_measure(match["metric"], target).name, match["sign"], float(match["bar"]))

    def judge(self, summary: ResultSummary) -> tuple[bool, str]:
        """Return whether the chosen model meets the requirement, and a sentence that says so."""
        score = expected_score(summary, self.metric)
        side, end = ("lower", score.lower) if ">" in self.sign else ("upper", score.upper)
        met = SIGNS[self.sign](end, self.bar)
        if isnan(end):
            reason = score.note or "the interval is unbounded"
        else:
            reason = f"the {side} end of the interval is {number(end, decimals(score) + 1)}"
        outcome = "met" if met else "not met"
        sentence = f"{self.metric} {self.sign} {significant(self.bar)} is {outcome}: {reason}."
        if met and summary.errors:
            sentence += f" But do not trust it: see the error {summary.errors[0].code}."
        return met, sentence
