"""``duplicate-rows``: rows that are tested after a copy of them was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.subgroups import subgroup_scores
from heldout.checks.evidence import Evidence
from heldout.digits import metric_name, with_interval
from heldout.errors import count
from heldout.splits.splits import Splits
from heldout.summary.findings import Finding, Severity

CODE = "duplicate-rows"
WARNING_FROM = 0.02
"""A share of the rows."""
MAX_SPLITS = 25
MIN_PREDICTIONS_TO_SCORE = 20


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    if not survey.has_equal_rows:
        return
    codes = survey.copies
    if board is None or board.study.splits.leaves_each_row_out:
        affected = np.bincount(codes)[codes] > 1
    else:
        affected = _tested_after_a_copy(codes, board.study.splits)
    if not affected.any() or survey.repeats_by_chance:
        return

    rows = np.flatnonzero(affected)
    first, second = evidence.row_names(np.flatnonzero(codes == codes[rows[0]]))[:2]
    where = "" if board is None else " on the other side of a split"
    message = (
        f"{count(len(rows), 'row')} ({affected.mean():.1%}) equal another{where}, as rows {first} "
        f"and {second} do."
    )
    severity: Severity = "note"
    if affected.mean() >= WARNING_FROM:
        severity = "warning"
        if board is not None:
            message += _score_of_other_rows(board, affected)
    advice = "Unless new data will repeat old rows too, keep one of each: --drop-duplicates."
    yield Finding(CODE, severity, message, advice, rows=evidence.row_names(rows))


def _tested_after_a_copy(codes: np.ndarray, splits: Splits) -> np.ndarray:
    """Return which rows some split holds out while it trains on a row with the same code."""
    affected = np.zeros(len(codes), bool)
    for split in range(min(len(splits), MAX_SPLITS)):
        in_training = np.bincount(codes[splits.train(split)], minlength=len(codes)) > 0
        test = splits.test(split)
        affected[test] |= in_training[codes[test]]
    return affected


def _score_of_other_rows(board: Scoreboard, affected: np.ndarray) -> str:
    """Return a sentence with the score on the rows that are not affected, if they are enough."""
    if np.count_nonzero(~affected[board.study.splits.rows]) < MIN_PREDICTIONS_TO_SCORE:
        return ""
    subgroup = pd.Categorical.from_codes(np.where(affected, -1, 0), ["unique"])
    [score] = subgroup_scores(board, subgroup, [board.measure])
    return (
        f" On the other rows, {board.best} scores {metric_name(board.measure.name)} "
        f"{with_interval(score)}."
    )
