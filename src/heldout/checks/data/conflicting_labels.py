"""``conflicting-labels``: rows with equal features and different targets."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.errors import quote
from heldout.summary.findings import Finding
from heldout.tasks.target import spelling

CODE = "conflicting-labels"
WARNING_FROM = 0.02
"""A share of the rows."""


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, target = evidence.survey, evidence.data.target
    if not survey.has_equal_rows:
        return
    codes = survey.equal_rows
    _, first_with_code = np.unique(codes, return_index=True)
    first_equal = first_with_code[codes]
    # Numbers that are measured twice differ a little, so only those far apart conflict.
    is_measured = target.task.column_kind == "number"
    tolerance = target.values.std() if is_measured else 0
    differs = np.abs(target.values - target.values[first_equal]) > tolerance
    if not differs.any() or survey.repeats_by_chance:
        return
    rows = np.flatnonzero(np.isin(codes, codes[differs]))

    example = np.array([first_equal[differs.argmax()], differs.argmax()])
    row, other_row = map(evidence.source.row_in_words, example)
    label, other_label = map(spelling, target.labels[example])
    yield Finding(
        CODE,
        "warning" if not is_measured and len(rows) >= WARNING_FROM * len(target) else "note",
        f"{len(rows):,} rows have the same features as a row with another target: row {row} is "
        f"{quote(label)}, and row {other_row} is {quote(other_label)}. No model can get both "
        "right.",
        "Correct the targets if some are wrong, or add the column that tells such rows apart.",
        rows=evidence.row_names(rows),
    )
