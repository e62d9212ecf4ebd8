"""``rare-class``: a class with too few rows to learn or to judge."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.errors import count, quote, quoted, series
from heldout.summary.findings import Finding, Severity

CODE = "rare-class"
FEW_ROWS = 10
VERY_FEW_ROWS = 5


def check(evidence: Evidence) -> Iterator[Finding]:
    target = evidence.data.target
    sizes = np.bincount(target.values, minlength=target.n_classes)
    untrained = _absent_from_some_training(evidence, sizes)
    rare = np.flatnonzero(((sizes < FEW_ROWS) | untrained) & (sizes > 0))
    if len(rare) == 0:
        return
    listed = [f"{quote(target.class_names[k])} ({count(sizes[k], 'row')})" for k in rare]
    message = f"There is little to learn from, or to judge by, for {series(listed, limit=5)}."
    if untrained.any():
        names = quoted((target.class_names[k] for k in np.flatnonzero(untrained)), "or", limit=5)
        message += f" Some training folds have no {names}, which then gets a probability of 0."
    advice = "Collect more of them, or merge them with a class that is like them."
    if target.may_be_counts:
        advice += " If the target is a count, pass --task regression."
    is_serious = untrained.any() or sizes[rare].min() < VERY_FEW_ROWS
    severity: Severity = "warning" if is_serious else "note"
    rows = evidence.row_names(np.flatnonzero(np.isin(target.values, rare)))
    yield Finding(CODE, severity, message, advice, (target.name,), rows)


def _absent_from_some_training(evidence: Evidence, sizes: np.ndarray) -> np.ndarray:
    """Say for each class whether the training rows of some split lack it."""
    absent = np.zeros(len(sizes), dtype=bool)
    if evidence.board is None:
        return absent
    splits = evidence.board.study.splits
    if splits.leaves_each_row_out:
        return sizes == 1
    if splits.kind != "fixed":
        for train, _ in splits:
            absent |= np.bincount(evidence.data.target.values[train], minlength=len(sizes)) == 0
    return absent
