"""Holding the score of new rows to what a run promised for such rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from heldout.analyses.periods import PastPeriods
from heldout.analysis.inference.promise import against_promise, expected_score, optimism_in
from heldout.dataset.roles import Roles
from heldout.digits import Estimate
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.scores import Promise, Score
from heldout.predictions import Study
from heldout.results.run import Run
from heldout.tasks.metrics.measure import Measure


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
