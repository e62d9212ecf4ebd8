"""Sections that only two classes have."""

import numpy as np

from heldout.digits import number, with_interval
from heldout.report.page import Section, Summary, Table

NAMES = {
    "lr_positive": "likelihood ratio +",
    "lr_negative": "likelihood ratio -",
    "slope": "calibration slope (ideally 1)",
    "intercept": "its intercept (ideally 0)",
    "in_the_large": "intercept at slope 1 (ideally 0)",
}


def diagnostics(summary: Summary) -> Section | None:
    rows = [
        row
        for kind in ("likelihood_ratios", "calibration_line")
        for row in summary["tables"].get(kind, ())
    ]
    facts = [(NAMES[row["measure"]], with_interval(row)) for row in rows]
    notes = [
        f"{note[0].upper()}{note[1:]}."
        for note in dict.fromkeys(row["note"] for row in rows)
        if note
    ]
    return Section("Likelihood ratios and calibration", facts=facts, text=notes) if rows else None


def thresholds(summary: Summary) -> Section | None:
    table = summary["tables"].get("threshold")
    if table is None:
        return None
    steps = np.array(table["threshold"])
    wanted = (0.1, 0.25, 0.5, 0.75, 0.9)
    marks = wanted if "net_benefit" in table else np.quantile(steps, wanted)
    picked = next(k for k, why in enumerate(table["picked"]) if why)
    places = sorted({picked, *(int(np.abs(steps - mark).argmin()) for mark in marks)})
    metrics = [
        m for m in ("sensitivity", "specificity", "precision", "accuracy", "cost") if m in table
    ]
    rows = [
        [f"{steps[k]:.3g}" + " *" * (k == picked), *(number(table[m][k], 2) for m in metrics)]
        for k in places
    ]
    caution = f"* The {table['picked'][picked]}. Picked here, it will do less well on new rows."
    return Section(
        "Thresholds", Table(["threshold", *metrics], rows, "l" + "r" * len(metrics)), [caution]
    )
