"""Checks of single cells: similar labels, infinite values and far values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.analyses.checks.columns import ColumnSample
from heldout.analyses.checks.evidence import Evidence, NewRows, row_names
from heldout.analyses.checks.findings import Finding, Severity
from heldout.data.cells import rare_levels
from heldout.data.far_values import FarCells, in_words, rows_of
from heldout.errors import count, quote, quoted, series
from heldout.inference.scoreboard import Scoreboard
from heldout.tasks.target import folded, similar_sets

AS_MISSING = "heldout's own models take such a cell as missing."


def check_similar_labels(evidence: Evidence) -> Iterator[Finding]:
    target = evidence.data.target
    columns = [(target.name, target.class_names)]
    features = evidence.survey.features_without_identifiers
    columns += [(each.name, _nameable(each)) for each in features if each.kind == "category"]
    examples = {}
    for name, labels in columns:
        if similar := similar_sets(labels):
            examples[name] = f"{quote(name)} has {quoted(similar[0])}"
            if len(similar) > 1:
                examples[name] += f" (and {len(similar) - 1} more such)"
    if not examples:
        return
    message = f"{series(examples.values(), limit=3)}. They are kept apart."
    severity: Severity = "note"
    if target.name in examples:
        if evidence.board is not None and _tells_classes_apart(evidence.board):
            message += f" {evidence.board.best} tells these classes apart, so they seem to differ."
        else:
            severity = "warning"
    advice = "If they mean the same, spell them the same."
    yield Finding("similar-labels", severity, message, advice, tuple(examples))


def _nameable(column: ColumnSample) -> list[str]:
    """Return the levels that are not rare, with their other spellings."""
    common = {folded(level) for level in set(column.levels) - rare_levels(column.cells)}
    return [level for level in column.levels if folded(level) in common]


def _tells_classes_apart(board: Scoreboard) -> bool:
    """Whether the model picks among similar classes clearly better than always the commonest does.

    It cannot if they are spellings of one class.
    """
    cases = board.cases(board.best)
    y, pred, names = cases.target.values, cases.predicted.pred, cases.target.class_names
    if pred is None:
        return False
    mistakes, of_commonest = 0, 0
    for similar in similar_sets(names):
        classes = [names.index(name) for name in similar]
        among = np.isin(y, classes) & np.isin(pred, classes)
        mistakes += int((pred[among] != y[among]).sum())
        of_commonest += among.sum() - np.bincount(y[among], minlength=1).max()
    by_chance = 3 * np.sqrt(of_commonest * board.study.splits.times_held_out)
    return bool(of_commonest - mistakes > by_chance)


def check_infinite_values(evidence: Evidence) -> Iterator[Finding]:
    by_column = {}
    for column in evidence.survey.features:
        if column.cells.dtype.kind == "f":
            is_infinite = np.isinf(column.cells.to_numpy(dtype=float, na_value=np.nan))
            if is_infinite.any():
                by_column[column.name] = is_infinite
    if not by_column:
        return
    rows = np.flatnonzero(np.any(list(by_column.values()), axis=0))
    first = evidence.source.row_in_words(rows[0])
    yield Finding(
        "infinite-values",
        "note",
        f"Infinity in {quoted(by_column)} ({count(len(rows), 'row')}, first row {first}) "
        "counts as a missing value in heldout's own models.",
        "If it stands for a very large value, write one.",
        tuple(by_column),
        row_names(evidence.source.index, rows),
    )


def check_far_values(subject: Evidence | NewRows) -> Iterator[Finding]:
    source = subject.source
    return far_values(source.far, source.index, source.kept, are_new=isinstance(subject, NewRows))


def far_values(
    far: FarCells, index: pd.Index, kept: np.ndarray | None = None, *, are_new: bool
) -> Iterator[Finding]:
    if not far:
        return
    if are_new:
        where = in_words(far, index, "the values of training", kept)
        advice = "Check their units. If they are right, refit on rows that reach as far."
    else:
        where = in_words(far, index, "the rest of their columns", kept)
        advice = "If a value is real, pass it as --not-missing (not_missing=)."
    message, rows = f"{where} {AS_MISSING}", row_names(index, rows_of(far))
    yield Finding("far-values", "warning", message, advice, tuple(far), rows)
