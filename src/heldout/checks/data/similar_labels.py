"""``similar-labels``: classes or categories that differ only in case, spaces or a full stop."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.column_sample import ColumnSample
from heldout.checks.evidence import Evidence
from heldout.dataset.cells import rare_levels
from heldout.errors import quote, quoted, series
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Finding, Severity
from heldout.tasks.target import folded, similar_sets

CODE = "similar-labels"


def check(evidence: Evidence) -> Iterator[Finding]:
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
    yield Finding(CODE, severity, message, advice, tuple(examples))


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
