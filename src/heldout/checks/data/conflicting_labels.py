"""``conflicting-labels``: rows with equal features and different targets."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.dataset.target import spelling
from heldout.errors import quote
from heldout.summary.findings import Finding

CODE = "conflicting-labels"
MANY = 0.02


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, target = evidence.survey, evidence.data.target
    if not survey.features or survey.equal_rows.max() + 1 == len(target):
        return
    equal = survey.equal_rows
    first = np.unique(equal, return_index=True)[1][equal]
    differs = target.values != target.values[first]
    if not differs.any() or survey.repeats_by_chance:
        return
    rows = np.flatnonzero(np.bincount(equal, differs)[equal])
    pair = np.array([first[differs.argmax()], differs.argmax()])
    (a, b), (x, y) = evidence.row_names(pair), map(spelling, target.labels[pair])
    yield Finding(
        CODE,
        "warning" if target.n_classes and len(rows) >= MANY * len(target) else "note",
        f"{len(rows):,} rows have the same features as a row with another target: row {a} is "
        f"{quote(x)}, and row {b} is {quote(y)}. No model can get both right.",
        "Correct the targets if some are wrong, or add the column that tells such rows apart.",
        rows=evidence.row_names(rows),
    )
