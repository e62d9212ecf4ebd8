"""Checks of a declared time: labels that overlap, and a score that worsens.

Then the last training labels reach into the test period. From one time to the next, such a target
changes by what enters its window, and changes back when that leaves: one window later.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import kendalltau

from heldout.analyses.checks.evidence import (
    Evidence,
    after_trial,
    lies_beyond,
    matters,
    shown_score,
)
from heldout.analyses.checks.findings import Finding
from heldout.analyses.checks.series import Series
from heldout.analyses.periods import PeriodScore, period_scores
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.errors import count, quote
from heldout.inference.scoreboard import Scoreboard

OVERLAPPING_LABELS = "overlapping-labels"
LONGEST_WINDOW, MOST_ROWS = 400, 200_000
LEAST_REVERSAL = 0.15
"""The correlation of changes one window apart is -0.5 for a sum, and less for "any event"."""
STANDS_OUT = 2
"""Seasons also reverse changes, but at many lags. A window's must be so many times any other."""

WORSENING_SCORE = "worsening-score"
FEWEST_PERIODS = 3
LEAST_CHANGE = 0.2
ON_WORSENING_SCORE = (
    "Unless that is seasonal, expect the latest score or worse. Look for what has "
    "changed, and refit often on recent rows."
)


def check_overlapping_labels(evidence: Evidence) -> Iterator[Finding]:
    board, series = evidence.board, evidence.series
    if board is None or series is None or board.study.splits.kind not in ("forward", "holdout"):
        return
    window = _window_of(series)
    if window is None or evidence.data.roles.gap >= window - 1:
        return
    name = evidence.data.target.name
    finding = Finding(
        OVERLAPPING_LABELS,
        "note",
        f"Each value of {quote(name)} seems to sum up {window} times, so the last training labels "
        "overlap the period that is tested.",
        f"If it looks ahead, leave a gap: --gap {window} (cv=ForwardChaining(gap={window})). If "
        f"it looks back, pass --mute {OVERLAPPING_LABELS}.",
        (name,),
    )
    step, how, trial = series.step, f"With a gap of {window}", None
    if evidence.settled is not None:
        splits = board.study.splits
        pairs = [(train[step[train] < step[test].min() - window], test) for train, test in splits]
        trial = evidence.trial({how: evidence.settled}, pairs)
    if trial is None or trial.statistic(how).undefined:
        yield finding
    else:
        yield after_trial(finding, board, trial, how, "without one")


def _window_of(series: Series) -> int | None:
    """Return the one lag at which the changes of the target clearly reverse, if there is one."""
    target, (earlier, later) = series.survey.data.target, series.pairs
    values = target.task.as_numbers(target.values)
    changes, own = (values[later] - values[earlier])[:MOST_ROWS], series.of_row[later][:MOST_ROWS]
    longest = min(LONGEST_WINDOW, (series.step.max() + 1) // 2)
    if longest < 4 or not np.ptp(changes):
        return None
    changes = changes - changes.mean()
    correlations = np.array(
        [changes[lag:] @ (changes[:-lag] * (own[lag:] == own[:-lag])) for lag in range(1, longest)]
    ) / (changes @ changes)
    place = 1 + int(correlations[1:].argmin())  # any noise reverses at a lag of 1
    others = np.abs(np.delete(correlations, [0, place])).max()
    by_chance = 4.5 * np.sqrt((1 + 2 * correlations[0] ** 2) / len(changes))
    least = max(LEAST_REVERSAL, by_chance, STANDS_OUT * others)
    return place + 1 if -correlations[place] > least else None


def check_worsening_score(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None:
        return
    periods = [score for score in _periods(board) if np.isfinite(score.estimate)]
    if len(periods) < FEWEST_PERIODS or not _worsens(board, periods):
        return
    first, latest = periods[0], periods[-1]
    when = count(latest.rows, "row") if board.study.roles.time is None else latest.period
    overall = shown_score(board, board.best)
    places, column = decimals(latest), evidence.source.columns.get("time")
    yield Finding(
        WORSENING_SCORE,
        "warning",
        f"The score worsens over time. In the latest period ({when}), {board.best} scores "
        f"{metric_name(board.measure.name)} {with_interval(latest)}, against "
        f"{number(first.estimate, places)} in the first and {number(overall, places)} over all.",
        ON_WORSENING_SCORE,
        (column,) if column else (),
    )


def _periods(board: Scoreboard) -> list[PeriodScore]:
    """Score each period. Forward splits with no declared time go by the order of the rows."""
    study = board.study
    if study.roles.time is None and study.splits.kind == "forward":
        best = board.best
        roles = replace(study.roles, time=np.arange(study.splits.n_rows))
        study = replace(study, roles=roles, outcomes={best: study.outcomes[best]})
        board = Scoreboard(study, board.measure, board.judging)
    return period_scores(board)


def _worsens(board: Scoreboard, periods: list[PeriodScore]) -> bool:
    """Whether the latest period is much worse than is usual, by a steady decline or a break."""
    estimates = np.array([score.estimate for score in periods])
    latest, earlier = periods[-1], estimates[:-1]
    if not matters(board, float(np.median(earlier)), latest.estimate, LEAST_CHANGE):
        return False
    goodness = board.measure.sign * estimates
    if kendalltau(np.arange(len(periods)), goodness, alternative="less").pvalue < 0.01:
        return True
    # A break leaves the latest period's whole interval worse than most periods before it.
    best_case = latest.upper if board.measure.greater_is_better else latest.lower
    return lies_beyond(board, best_case, *np.quantile(earlier, [0.25, 0.75]))
