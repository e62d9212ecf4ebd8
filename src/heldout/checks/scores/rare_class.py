"""``rare-class``: a class with too few rows to learn or to judge."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.errors import count, quote, quoted, series
from heldout.summary.findings import Finding

CODE = "rare-class"
FEW = 10


def check(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    if not target.n_classes:
        return
    sizes = np.bincount(target.values, minlength=target.n_classes)
    untrained = np.zeros(target.n_classes, bool)
    if board is not None and board.study.splits.leaves_each_row_out:
        untrained = sizes == 1
    elif board is not None and board.study.splits.kind != "fixed":
        for train, _ in board.study.splits:
            untrained |= np.bincount(target.values[train], minlength=len(sizes)) == 0
    rare = np.flatnonzero(((sizes < FEW) | untrained) & (sizes > 0))
    if not len(rare):
        return
    listed = series(
        (f"{quote(target.class_names[k])} ({count(sizes[k], 'row')})" for k in rare), limit=5
    )
    message = f"There is little to learn from, or to judge by, for {listed}."
    if untrained.any():
        names = quoted((target.class_names[k] for k in np.flatnonzero(untrained)), "or", limit=5)
        message += f" Some training folds have no {names}, which then gets a probability of 0."
    yield Finding(
        CODE,
        "warning" if untrained.any() or sizes[rare].min() < FEW / 2 else "note",
        message,
        "Collect more of them, or merge them with a class that is like them."
        + " If the target is a count, pass --task regression." * target.counts,
        (target.name,),
        evidence.row_names(np.flatnonzero(np.isin(target.values, rare))),
    )
