"""Holding the score of new rows to what a run promised for such rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import structs

from heldout.analysis.inference.next_period import PastPeriods
from heldout.analysis.inference.promise import against_promise, expected_score
from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.dataset.roles import Roles
from heldout.digits import Estimate
from heldout.metrics.measure import Measure
from heldout.results.run import Run
from heldout.summary.scores import Promise, Score


@dataclass(frozen=True, eq=False)
class Promised:
    """What a run promises by one metric."""

    run: Run
    measure: Measure

    @cached_property
    def mean(self) -> Score:
        """The score to expect over many new rows, groups or periods."""
        return expected_score(self.run.summary, self.measure.name)

    @cached_property
    def past(self) -> PastPeriods | None:
        summary = self.run.summary
        board = Scoreboard(self.run.study, self.measure, Judging(summary.level, summary.seed))
        return None if np.isnan(self.mean.estimate) else PastPeriods.of(board, summary.best)

    def judge(self, score: Estimate, length: float | None, level: float) -> Promise:
        """Judge the score of new rows. ``length`` is their number of distinct times, for a series.

        Periods differ by more than their rows show. So a score is within the promise if past
        stretches of that length varied as much, at this level.
        """
        mean, summary = self.mean, self.run.summary
        verdict = against_promise(score, mean, self.measure.sign)
        promise = Promise(mean.estimate, mean.lower, mean.upper, verdict, summary.id, summary.level)
        ends = self.past and length and self.past.range_of(length, mean, level)
        if not ends:
            return promise
        lower, upper = ends
        verdict = "within" if lower <= score.estimate <= upper else verdict
        return structs.replace(
            promise, lower=lower, upper=upper, verdict=verdict, is_for_so_long=True
        )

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
        return self.judge(board.selected, length, level)
