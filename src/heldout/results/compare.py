"""The chosen model of one run against those of others, on the same rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heldout.analysis.inference.comparison import with_verdicts
from heldout.analysis.inference.multiplicity import EachAgainstOne
from heldout.analysis.inference.promise import optimism_in
from heldout.analysis.inference.two_runs import FIRST, SECOND, corrected_difference, paired_study
from heldout.digits import metric_name
from heldout.errors import InputError, count, quote
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.scores import Comparison
from heldout.plain_data import FORMAT
from heldout.results.changes import changes_between
from heldout.results.run import Run
from heldout.summary.comparison import ComparedRun, ComparisonSummary

NamedRun = tuple[str, Run]


def compare_runs(runs: Sequence[NamedRun], margin: float | None) -> ComparisonSummary:
    """Compare the first with each of the others, by its own metric, costs and positive class."""
    (name, first), *others = runs
    measure, level, family = first.measure, first.summary.level, EachAgainstOne(len(others))
    boards = [_paired_board(runs[0], other) for other in others]
    compared, comparisons, notes = [_compared(runs[0], boards[0], FIRST, [])], [], []
    for (other_name, other), board in zip(others, boards, strict=True):
        optimism = (
            optimism_in(first.summary, measure.name),
            optimism_in(other.summary, measure.name),
        )
        statistics = board.statistic(FIRST), board.statistic(SECOND)
        gap = corrected_difference(*statistics, optimism, family.level_of_each(level))
        ends, p_value = (gap.estimate, gap.lower, gap.upper), family.adjusted(gap.p_value)
        comparisons.append(Comparison(name, other_name, *ends, p_value, "cannot tell", gap.method))
        changes = list(changes_between(first, other))
        compared.append(_compared((other_name, other), board, SECOND, changes))
        if len(first.study.splits) != len(other.study.splits):
            shared = count(len(board.study.splits), "split")
            notes.append(f"{name} and {other_name} are compared on the {shared} that both have.")
    if any(run.summary.chosen_from > 1 for _, run in runs):
        notes.append("Each score is corrected for its model's having been chosen within its run.")
    if any(run.summary.splits.uses_training_scores for _, run in runs):
        notes.append("The scores are out of bag, and do not use the training score.")
    return ComparisonSummary(
        format=FORMAT,
        kind="compare",
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        level=level,
        margin=margin,
        rows=first.summary.rows,
        runs=compared,
        comparisons=with_verdicts(comparisons, measure.sign, level, margin),
        notes=notes,
    )


def _paired_board(first: NamedRun, second: NamedRun) -> Scoreboard:
    (_, own), (_, other) = first, second
    try:
        study = paired_study(own.study, own.best, other.study, other.best)
        _check_same_index(own, other, study.splits.tested)
    except InputError as error:
        raise InputError(
            f"{quote(first[0], 200)} and {quote(second[0], 200)} cannot be paired: {error}."
        ) from None
    board = Scoreboard(study, own.measure, Judging(own.summary.level, own.summary.seed))
    for side, (name, _) in ((FIRST, first), (SECOND, second)):
        if why := board.statistic(side).undefined:
            raise InputError(f"The {metric_name(own.measure.name)} of {quote(name, 200)} is {why}.")
    return board


def _check_same_index(first: Run, second: Run, rows: np.ndarray) -> None:
    """Rows that are only numbered may be any other run's."""
    own, other = (run.row_names.index.to_flat_index()[rows] for run in (first, second))
    is_numbered = own.equals(pd.Index(rows)) or other.equals(pd.Index(rows))
    if not (is_numbered or own.equals(other) or own.map(str).equals(other.map(str))):
        raise InputError("their rows have different labels in the index")


def _compared(named: NamedRun, board: Scoreboard, side: str, changes: list[str]) -> ComparedRun:
    name, run = named
    estimate = board.measure.shown(board.statistic(side).estimate)
    estimate -= optimism_in(run.summary, board.measure.name)
    return ComparedRun(name, run.best, estimate, changes, run.summary.errors)
