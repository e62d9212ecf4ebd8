"""How often a run's ranges, or its sets of classes, hold the targets of test rows."""

from dataclasses import replace

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.dataset.target import Target
from heldout.explain.conformal import Conformal
from heldout.metrics.catalogue import find_measure
from heldout.metrics.measure import Cases
from heldout.predictions import Outcome, Predicted
from heldout.summary.explanation import RangeCheck
from heldout.summary.values import Label

LEVELS = (0.8, 0.9, 0.95)
FEWEST_ROWS = 10
"""Of a class, or of the highest fifth, for its own share to be given."""


def range_checks(conformal: Conformal, board: Scoreboard) -> list[RangeCheck]:
    """Check each of the usual levels that the run can promise, on the rows of a test."""
    cases, checks = board.cases(board.best), []
    for level in (level for level in LEVELS if conformal.why_not(level) is None):
        held, sizes = conformal.holds(cases, level)
        size = float(np.average(sizes, weights=cases.weights))
        share, lower, upper = _share(held, board)
        # The run's own held-out rows fixed the level only so closely.
        of_run = board.quantile * np.sqrt(level * (1 - level) / conformal.n_rows)
        falls_short = bool(level - share > np.hypot(upper - share, of_run))
        checks.append(
            RangeCheck(level, share, lower, upper, falls_short, size, *weakest_share(held, cases))
        )
    return checks


def _share(held: np.ndarray, board: Scoreboard) -> tuple[float, float, float]:
    """Return the share with its interval, as the accuracy of a model that is right where held."""
    always = Target(np.ones(len(held), dtype=np.intp), np.array([False, True]), positive=1)
    outcomes = {"held": Outcome(Predicted(held.astype(np.intp)))}
    study = replace(board.study, target=always, outcomes=outcomes)
    accuracy = find_measure("accuracy", always)
    score = Scoreboard(study, accuracy, board.judging).score("held", accuracy)
    return score.estimate, score.lower, score.upper


def weakest_share(held: np.ndarray, cases: Cases) -> tuple[float, Label | None]:
    """Return the lowest share of a class and that class, or that of the highest predictions."""
    target, parts = cases.target, dict[Label | None, np.ndarray]()
    if target.classes is None:
        parts[None] = cases.pred >= np.quantile(cases.pred, 0.8)
    else:
        parts |= {label: target.values == k for k, label in enumerate(target.classes.tolist())}
    shares = [
        (float(np.average(held[rows], weights=cases.weights[rows])), label)
        for label, rows in parts.items()
        if rows.sum() >= FEWEST_ROWS
    ]
    return min(shares, key=lambda share: share[0], default=(np.nan, None))
