"""How often a run's ranges, or its sets of classes, hold the targets of test rows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import HOW_GOOD, Analysis
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import RoleColumns, interval_heading
from heldout.digits import Shown, percent, share
from heldout.errors import series
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import Outcome
from heldout.plain_data import Label, Level, Number
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Predicted, Target, spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import FinalTestSummary

LEVELS = (0.8, 0.9, 0.95)
FEWEST_ROWS = 10
"""Of a class, or of the highest fifth, for its own share to be given."""
CAVEATS = {
    "groups": "That is over the rows of many new groups: those of one group may miss together, and "
    "far more often.",
    "time": "They come from the errors of past periods, and hold only while later ones are like "
    "those. Check them with heldout test.",
    "sample_weight": "Rows count by their weights.",
}


class RangeCheck(Struct, frozen=True):
    """How often the ranges, or the sets of classes, of one level held a test row's target."""

    level: Level
    estimate: Number
    lower: Number
    upper: Number
    falls_short: bool
    """Whether that is below the level by more than the chance in the test and in the run."""
    size: float
    """The mean width of a range, or the mean number of classes in a set."""
    weakest: Number
    """The same share in the class where it is lowest, or in the fifth of highest predictions."""
    weakest_class: Label | None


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
        weakest = _weakest_share(held, cases, conformal.hard_parts(cases))
        checks.append(RangeCheck(level, share, lower, upper, falls_short, size, *weakest))
    return checks


def _share(held: np.ndarray, board: Scoreboard) -> tuple[float, float, float]:
    """Return the share with its interval, as the accuracy of a model that is right where held."""
    always = Target(
        np.ones(len(held), dtype=np.intp),
        np.array([False, True]),
        positive=1,
        outlook=board.study.target.outlook,
    )
    outcomes = {"held": Outcome(Predicted(held.astype(np.intp)))}
    study = replace(board.study, target=always, outcomes=outcomes)
    accuracy = find_measure("accuracy", always)
    score = Scoreboard(study, accuracy, board.judging).score("held", accuracy)
    return score.estimate, score.lower, score.upper


def _weakest_share(
    held: np.ndarray, cases: Cases, parts: dict[Any, np.ndarray]
) -> tuple[float, Any]:
    """Return the lowest share that is held in one of some parts of the cases, and that part."""
    shares = [
        (float(np.average(held[rows], weights=cases.weights[rows])), label)
        for label, rows in parts.items()
        if rows.sum() >= FEWEST_ROWS
    ]
    return min(shares, key=lambda share: share[0], default=(np.nan, None))


def ranges(summary: FinalTestSummary) -> Section | None:
    conformal = summary.bound_task.conformal
    if not summary.ranges or conformal is None:
        return None
    rows = []
    for check in summary.ranges:
        weakest = share(check.weakest)
        if check.weakest_class is not None:
            weakest = Shown(f"{weakest} of {spelling(check.weakest_class)}", check.weakest)
        size = conformal.size_in_words(check.size)
        ends = f"{share(check.lower, 1)} to {share(check.upper, 1)}"
        interval = Shown(ends, lower=check.lower, upper=check.upper)
        rows.append([percent(check.level), share(check.estimate, 1), interval, size, weakest])
    header = ["should hold", "held", interval_heading(summary), *conformal.headings]
    text = []
    if short := [percent(check.level) for check in summary.ranges if check.falls_short]:
        text.append(f"At {series(short)}, the {conformal.noun} hold less often than they should.")
    return Section(f"How often the {conformal.noun} held", TextTable(header, rows, "lrrrr"), text)


def promise(conformal: Conformal, level: float, roles: RoleColumns) -> str:
    """Say for which new rows the ranges of this level hold."""
    caveats = [CAVEATS[role] for role in roles.declared()]
    return " ".join([*conformal.promise(level), *caveats])


RANGES = Analysis(HOW_GOOD, lambda summary: [ranges(summary)], verbs=("test",))
