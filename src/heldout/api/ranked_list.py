"""Which of some new rows a budget chooses, and how many hits to expect among them."""

from dataclasses import replace
from typing import Any

import numpy as np

from heldout.analyses.lift import at_a_budget, why_no_lift
from heldout.digits import Estimate, Estimated
from heldout.errors import InputError
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.run.run import Run
from heldout.tasks.metrics.budget import hits_within, priorities, read_budget
from heldout.tasks.metrics.measure import Cases


def ranked_list(
    run: Run, cases: Cases, top: Any
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Return each row's rank from 1, whether it is chosen, and the ``estimate`` of the hits."""
    summary, size, n_rows = run.summary, read_budget(top), len(cases)
    study = replace(run.study, outcomes={run.best: run.study.outcomes[run.best]})
    board = Scoreboard(study, run.measure, Judging(summary.level, summary.seed))
    if why := why_no_lift(board, run.best):
        raise InputError(f"These rows cannot be chosen by a budget: {why}.")
    turn = np.random.default_rng(0).permutation(n_rows)  # so that ties favour no end of the table
    rank = np.argsort(np.lexsort((turn, -priorities(cases)))) + 1
    n_chosen = min(n_rows, size if isinstance(size, int) else round(size * n_rows))
    hits = (
        Estimated(0.0, 0.0, 0.0)
        if n_chosen == 0
        else _hits(run, board, n_chosen, n_chosen / n_rows)
    )
    return rank, rank <= n_chosen, {"chosen": n_chosen, **hits._asdict()}


def _hits(run: Run, board: Scoreboard, n_chosen: int, share: float) -> Estimated:
    """Add the luck of these rows to the doubt about the held-out precision at that share."""
    cases = board.cases(run.best)
    measure, own = cases.task.metrics_at_top[0], cases.target.top
    precision: Estimate = at_a_budget(board, run.best, measure, share)
    if own is not None and abs(share / own - 1) < 0.01:
        precision = run.summary.expected_score(measure.name) or precision
    of_rows = np.cov(hits_within(cases, share), aweights=cases.weights)
    luck = board.quantile * np.sqrt(of_rows * n_chosen / share)
    expected, most = n_chosen * precision.estimate, n_chosen * measure.bounds(cases.target)[1]
    below, above = np.hypot(
        luck, np.abs(expected - n_chosen * np.array([precision.lower, precision.upper]))
    )
    return Estimated(expected, float(max(0, expected - below)), float(min(most, expected + above)))
