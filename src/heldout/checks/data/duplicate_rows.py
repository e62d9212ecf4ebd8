"""``duplicate-rows``: rows that are tested after a copy of them was trained on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.checks.change import LEAST_CHANGE, matters
from heldout.checks.copies import FEW_COPIES
from heldout.checks.evidence import Evidence
from heldout.checks.trials import after_trial
from heldout.errors import count
from heldout.inference.scoreboard import Scoreboard
from heldout.splits.splits import Splits
from heldout.summary.findings import Finding

CODE = "duplicate-rows"
MANY = 0.25
"""A share of the rows. With so many copies, the others are too few to say what the copies do."""
COUNT_AS_ONE = "Each set of copies stays on one side of every split, and adds no certainty."
MAX_SPLITS = 25
WITHOUT_COPIES = "Trained without the copies"
ADVICE = "Unless new data will repeat old rows too, keep one of each: --drop-duplicates."


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    if not survey.has_equal_rows:
        return
    codes = survey.copies
    has_a_copy = np.bincount(codes)[codes] > 1
    if not has_a_copy.any() or survey.copies_are_chance:
        return
    if board is None or board.study.splits.leaves_each_row_out:
        affected = has_a_copy
    else:
        affected = _tested_after_a_copy(codes, board.study.splits)
    are_kept_together = evidence.data.roles.of_copies and not affected.any()
    if are_kept_together:
        affected = has_a_copy
    elif not affected.any():
        return
    rows = np.flatnonzero(affected)
    first, second = map(evidence.source.row_in_words, np.flatnonzero(codes == codes[rows[0]])[:2])
    where = "" if board is None or are_kept_together else " on the other side of a split"
    message = (
        f"{count(len(rows), 'row')} ({affected.mean():.1%}) equal another{where}, as rows {first} "
        f"and {second} do."
    )
    finding = Finding(CODE, "note", message, ADVICE, rows=evidence.row_names(rows))
    if board is None:
        yield finding
    elif are_kept_together:
        yield replace(finding, message=f"{message} {COUNT_AS_ONE}")
    elif affected.mean() >= FEW_COPIES and _may_gain_by_copies(board, affected):
        yield _tried_without_copies(finding, evidence, board)
    else:
        yield replace(finding, message=f"{message} They hardly change the score.")


def _tested_after_a_copy(codes: np.ndarray, splits: Splits) -> np.ndarray:
    """Return which rows some split holds out while it trains on a row with the same code."""
    affected = np.zeros(len(codes), bool)
    for split in range(min(len(splits), MAX_SPLITS)):
        in_training = np.bincount(codes[splits.train(split)], minlength=len(codes)) > 0
        test = splits.test(split)
        affected[test] |= in_training[codes[test]]
    return affected


def _may_gain_by_copies(board: Scoreboard, affected: np.ndarray) -> bool:
    """Whether a trial is worth its fits: the other rows score worse, or are too few to tell."""
    if affected.mean() >= MANY:
        return True
    measure, cases = board.measure, board.cases(board.best)
    others = cases.take(np.flatnonzero(~affected[board.study.splits.rows]))
    if not len(others):
        return True
    of_all, of_others = (measure.shown(measure.value(each)) for each in (cases, others))
    return bool(np.isnan(of_others)) or matters(board, of_all, of_others, LEAST_CHANGE / 2)


def _tried_without_copies(finding: Finding, evidence: Evidence, board: Scoreboard) -> Finding:
    """Refit with the copies of held-out rows left out of training, and say what that changes."""
    codes, trial = evidence.survey.copies, None
    if evidence.settled is not None:
        pairs = [
            (train[~np.isin(codes[train], codes[test])], test)
            for train, test in evidence.trial_splits
        ]
        trial = evidence.trial({WITHOUT_COPIES: evidence.settled}, pairs)
    if trial is None or trial.statistic(WITHOUT_COPIES).undefined:
        return replace(finding, severity="warning")
    return after_trial(finding, board, trial, WITHOUT_COPIES, "with them")
