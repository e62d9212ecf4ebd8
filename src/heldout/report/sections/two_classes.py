"""The sections that only two classes have."""

import numpy as np

from heldout.digits import Shown, number, significant, with_interval
from heldout.report.page import Section, table_of_numbers
from heldout.summary.result import ResultSummary
from heldout.summary.tables import Diagnostic

DIAGNOSTIC_NAMES: dict[Diagnostic, str] = {
    "lr_positive": "likelihood ratio +",
    "lr_negative": "likelihood ratio -",
    "slope": "calibration slope (ideally 1)",
    "intercept": "its intercept (ideally 0)",
    "in_the_large": "intercept at slope 1 (ideally 0)",
}
SHOWN_THRESHOLDS = (0.1, 0.25, 0.5, 0.75, 0.9)
"""Probabilities, or for scores on another scale, quantiles."""


def diagnostics(summary: ResultSummary) -> Section | None:
    rows = [*(summary.tables.likelihood_ratios or []), *(summary.tables.calibration_line or [])]
    if not rows:
        return None
    facts = [(DIAGNOSTIC_NAMES[row.measure], with_interval(row)) for row in rows]
    notes = dict.fromkeys(row.note for row in rows if row.note)
    text = [f"{note[0].upper()}{note[1:]}." for note in notes]
    return Section("Likelihood ratios and calibration", facts=facts, text=text)


def thresholds(summary: ResultSummary) -> Section | None:
    table = summary.tables.threshold
    if table is None:
        return None
    steps = np.array(table.threshold)
    wanted = np.array(SHOWN_THRESHOLDS)
    if not table.of_probabilities:
        wanted = np.nanquantile(steps, wanted)
    nearest = [int(np.nanargmin(np.abs(steps - threshold))) for threshold in wanted]
    picked = next(row for row, reason in enumerate(table.picked) if reason)
    columns = {
        "sensitivity": table.sensitivity,
        "specificity": table.specificity,
        "precision": table.precision,
        "accuracy": table.accuracy,
    }
    if table.cost is not None:
        columns["cost"] = table.cost
    rows = []
    for row in sorted({picked, *nearest}):
        name = Shown(significant(steps[row], 3) + (" *" if row == picked else ""), steps[row])
        rows.append([name, *(number(column[row], 2) for column in columns.values())])
    caution = f"* The {table.picked[picked]}. Picked here, it will do less well on new rows."
    return Section("Thresholds", table_of_numbers(["threshold", *columns], rows), [caution])
