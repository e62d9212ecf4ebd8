"""Equal rows: keeping copies together, and finding those that are tested twice or disagree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.analyses.checks.evidence import LEAST_CHANGE, Evidence, matters, row_names
from heldout.analyses.checks.findings import Finding
from heldout.analyses.checks.survey import Survey
from heldout.data.dataset import Dataset
from heldout.data.splits import Splits
from heldout.errors import count, quote
from heldout.inference.scoreboard import Scoreboard
from heldout.tasks.target import spelling

FEW_COPIES = 0.02
"""A share of the rows. Fewer change neither a score nor its interval."""
FEWEST_DISTINCT_ROWS = 10

MANY = 0.25
"""A share of the rows. With so many copies, the others are too few to say what the copies do."""
MAX_SPLITS = 25

WARNING_FROM = 0.02
"""A share of the rows."""


def with_copies_together(data: Dataset, least_share: float = FEW_COPIES) -> Dataset:
    """Return the data with each set of copies as a group, if that share of its rows have a copy.

    Declared groups or times already say which rows belong together.
    """
    if data.roles.groups is not None or data.roles.order is not None:
        return data
    survey = Survey(data)
    if not survey.has_equal_rows:
        return data
    sizes = np.bincount(survey.copies)
    share = sizes[sizes > 1].sum() / len(data)
    if share == 0 or share < least_share or len(sizes) < FEWEST_DISTINCT_ROWS:
        return data
    return data if survey.copies_are_chance else as_sets_of_copies(data, survey.copies)


def as_sets_of_copies(data: Dataset, copies: np.ndarray) -> Dataset:
    return replace(data, roles=replace(data.roles, groups=copies, of_copies=True))


def check_duplicate_rows(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    if not survey.has_equal_rows or evidence.source.has_frequencies:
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
    advice = "Unless new data will repeat old rows too, keep one of each: --drop-duplicates."
    named = row_names(evidence.source.index, rows)
    finding = Finding("duplicate-rows", "note", message, advice, rows=named)
    if board is None:
        yield finding
    elif are_kept_together:
        remark = "Each set of copies stays on one side of every split, and adds no certainty."
        yield replace(finding, message=f"{message} {remark}")
    elif affected.mean() >= FEW_COPIES and _may_gain_by_copies(board, affected):
        pairs = (
            (train[~np.isin(codes[train], codes[test])], test)
            for train, test in evidence.trial_splits
        )
        tried = evidence.retried(finding, "Trained without the copies", pairs, "with them")
        yield tried or replace(finding, severity="warning")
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


def check_conflicting_labels(evidence: Evidence) -> Iterator[Finding]:
    survey, target = evidence.survey, evidence.data.target
    is_drawn_by_chance = survey.target_is_number and not target.task.is_plain  # as counts are
    if not survey.has_equal_rows or is_drawn_by_chance or evidence.source.has_frequencies:
        return
    codes, first_equal = survey.equal_rows, survey.first_equal
    # Numbers that are measured twice differ a little, so only those far apart conflict.
    is_measured = survey.target_is_number
    tolerance = target.values.std() if is_measured else 0
    differs = np.abs(target.values - target.values[first_equal]) > tolerance
    if not differs.any() or survey.repeats_by_chance:
        return
    rows = np.flatnonzero(np.isin(codes, codes[differs]))

    example = np.array([first_equal[differs.argmax()], differs.argmax()])
    row, other_row = map(evidence.source.row_in_words, example)
    label, other_label = map(spelling, target.labels[example])
    yield Finding(
        "conflicting-labels",
        "warning" if not is_measured and len(rows) >= WARNING_FROM * len(target) else "note",
        f"{len(rows):,} rows have the same features as a row with another target: row {row} is "
        f"{quote(label)}, and row {other_row} is {quote(other_label)}. No model can get both "
        "right.",
        "Correct the targets if some are wrong, or add the column that tells such rows apart.",
        rows=row_names(evidence.source.index, rows),
    )
