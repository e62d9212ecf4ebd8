"""``worsening-score``: the latest period scores worse than the mean of all periods promises."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import kendalltau

from heldout.analyses.periods import PeriodScore, period_scores
from heldout.checks.change import lies_beyond, matters, shown_score
from heldout.checks.evidence import Evidence
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.errors import count
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Finding

CODE = "worsening-score"
FEWEST_PERIODS = 3
LEAST_CHANGE = 0.2
ADVICE = (
    "Unless that is seasonal, expect the latest score or worse. Look for what has "
    "changed, and refit often on recent rows."
)


def check(evidence: Evidence) -> Iterator[Finding]:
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
        CODE,
        "warning",
        f"The score worsens over time. In the latest period ({when}), {board.best} scores "
        f"{metric_name(board.measure.name)} {with_interval(latest)}, against "
        f"{number(first.estimate, places)} in the first and {number(overall, places)} over all.",
        ADVICE,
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
