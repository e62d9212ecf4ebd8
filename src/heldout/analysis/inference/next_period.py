"""How a single later period may score, which is far less sure than the mean over many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.analysis.inference.units import FEWEST_ROWS_A_PERIOD
from heldout.analysis.inference.variance import Variance
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.subgroups import MOST_PERIODS
from heldout.dataset.roles import Roles
from heldout.digits import Estimate
from heldout.summary.scores import NextPeriod

USUAL_STRETCHES, FEWEST_STRETCHES, MOST_STRETCHES = 5, 2, 200
MOST_CORRELATION = 0.9


@dataclass(frozen=True, eq=False)
class PastPeriods:
    """One model's held-out predictions along the time. A length is a number of distinct times."""

    board: Scoreboard
    model: str

    @classmethod
    def of(cls, board: Scoreboard, model: str) -> "PastPeriods | None":
        """Return None unless the model was scored on later rows than it was trained on."""
        is_forward = board.study.splits.kind in ("forward", "holdout") and board.dependence.in_time
        return cls(board, model) if is_forward and not board.statistic(model).undefined else None

    @cached_property
    def _age(self) -> np.ndarray:
        """For each prediction, how many tested times come after its own."""
        time, rows = self.board.study.roles.time, self.board.study.splits.rows
        step = np.unique(rows if time is None else time[rows], return_inverse=True)[1]
        return step.max() - step

    @property
    def n_times(self) -> int:
        return int(self._age.max()) + 1

    @property
    def rows_a_time(self) -> float:
        return len(self._age) / self.n_times

    @property
    def length_of_split(self) -> float:
        """That of the periods within which the promised score compares rows."""
        period = self.board.dependence.period_of_split
        return self.n_times / (1 if period is None else period.max() + 1)

    def length_of(self, roles: Roles, n_rows: int) -> float:
        """Return the length of some new rows. Without times, they are taken to be as dense."""
        if roles.time is None or self.board.study.roles.time is None:
            return max(1.0, n_rows / self.rows_a_time)
        return len(np.unique(roles.time))

    def next_period(self, promise: Estimate, level: float) -> NextPeriod | None:
        """Describe one time if that has rows enough for a score, and else a listed period."""
        n_listed = np.clip(len(self._age) // FEWEST_ROWS_A_PERIOD, USUAL_STRETCHES, MOST_PERIODS)
        length = 1 if self.rows_a_time >= FEWEST_ROWS_A_PERIOD else max(1, self.n_times // n_listed)
        ends = self.range_of(length, promise, level)
        return ends and NextPeriod(*ends, round(length * self.rows_a_time))

    def range_of(
        self, length: float, promise: Estimate, level: float
    ) -> tuple[float, float] | None:
        """Return where the score of a later stretch of this length lies, or None if none can tell.

        It is the t prediction interval of the scores of past stretches, a loss on a log scale. It
        is moved by what the promise allows for the choice of the model, and holds the promise's
        own interval.
        """
        longest, shortest = self.n_times // USUAL_STRETCHES, -(-self.n_times // MOST_STRETCHES)
        past = max(shortest, min(round(length), longest))
        scores = self._scores_of_stretches(past)
        if len(scores) < FEWEST_STRETCHES:
            return None
        measure = self.board.measure
        low, high = measure.bounds(self.board.study.target)
        perfect = high if measure.greater_is_better else low
        losses = np.abs(scores - perfect)
        is_log = np.isinf(high - low) and np.isfinite(perfect) and losses.min() > 0
        values = np.log(losses) if is_log else scores
        reach = _variance_of_next(values, length / past).half_width(level)
        ends = values.mean() + np.array([-reach, reach])
        if is_log:
            ends = perfect - measure.sign * np.exp(np.minimum(ends, 300))
        optimism = measure.shown(self.board.statistic(self.model).estimate) - promise.estimate
        shown = [measure.shown(end) - optimism for end in np.clip(ends, low, high)]
        lower, upper = np.clip(
            [np.fmin(min(shown), promise.lower), np.fmax(max(shown), promise.upper)], low, high
        )
        return float(lower), float(upper)

    def _scores_of_stretches(self, length: int) -> np.ndarray:
        """Score each whole stretch of this length, counted back from the latest time."""
        cases, stretch = self.board.cases(self.model), self._age // length
        order = np.argsort(stretch, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(stretch))[:-1])[: self.n_times // length]
        scores = np.array([self.board.measure.value(cases.take(np.sort(rows))) for rows in parts])
        return scores[np.isfinite(scores)]


def _variance_of_next(values: np.ndarray, n_new: float) -> Variance:
    """Return the variance of the mean of so many further values, less the mean of these.

    Values that follow each other count for fewer, by (1 + r)/(1 - r) for their correlation r.
    """
    deviations, n_old = values - values.mean(), len(values)
    correlation = deviations[1:] @ deviations[:-1] / (deviations @ deviations or 1)
    correlation = float(np.clip(correlation, 0, MOST_CORRELATION))
    effect = (1 + correlation) / (1 - correlation)
    degrees = max(n_old / effect, min(n_old, USUAL_STRETCHES)) - 1
    of_one = values.var(ddof=1) * (n_old - 1) / max(n_old - effect, n_old / 2 - 0.5)
    of_new = min(effect, max(1, n_new)) / n_new
    return Variance(of_one * (of_new + min(1, effect / n_old)), degrees)
