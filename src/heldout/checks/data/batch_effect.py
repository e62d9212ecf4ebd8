"""``batch-effect``: where, when or by whom a row was collected predicts its target."""

import re
from collections.abc import Iterator

import numpy as np
from scipy import special
from scipy.stats import contingency, rankdata

from heldout.checks.evidence import Evidence
from heldout.checks.survey import FEWEST_ROWS, KEY_WORDS, ColumnSample, Survey
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding

CODE = "batch-effect"
BATCHES = {
    *("batch", "lot", "run", "plate", "chip", "lane", "session", "wave", "cohort", "study", "day"),
    *("site", "centre", "center", "hospital", "clinic", "lab", "laboratory", "facility", "source"),
    *(
        "operator",
        "technician",
        "rater",
        "interviewer",
        "machine",
        "scanner",
        "instrument",
        "device",
    ),
}
STRONG, CONFOUNDED = 0.55, 0.9
"""Cramér's V."""


def check(evidence: Evidence) -> Iterator[Finding]:
    for column, strength in batches(evidence.survey):
        flag = shell_word(column.name)
        yield Finding(
            CODE,
            "error" if strength >= CONFOUNDED else "warning",
            f"The target goes with {quote(column.name)} (Cramér's V {strength:.2f}, where 1 is a "
            "perfect match), so a model can score by telling the batches apart, even without "
            "that column.",
            f"Test on whole batches: --group {flag} (groups=). If each class was collected by "
            "itself, only new data with mixed batches can mend it.",
            (column.name,),
        )


def batches(survey: Survey) -> list[tuple[ColumnSample, float]]:
    target = survey.data.target
    y = target.values[survey.rows]
    found = []
    for column in survey.columns if len(y) >= FEWEST_ROWS else ():
        dated = column.kind == "date" and target.n_classes
        known = ~np.isnan(column.values)
        if (dated or _is_a_batch(column)) and known.mean() > 0.9:
            cell = np.floor(column.values[known])
            if len(np.unique(cell)) > len(cell) / 4:
                if column.kind == "category":
                    continue
                cell = _bins(cell, 10)
            strength = _cramers_v(cell, y[known] if target.n_classes else _bins(y[known], 4))
            found += [(column, strength)] * (strength >= STRONG)
    return found


def _is_a_batch(column: ColumnSample) -> bool:
    """By its name, or by values such as ``site A``."""
    words = [word for word in column.words if word not in KEY_WORDS][-1:]
    starts = {re.split(r"[\W\d_]", level.lower())[0] for level in column.levels[:50]}
    return column.discrete and bool(BATCHES & {*words, *(starts if len(starts) == 1 else ())})


def _bins(values: np.ndarray, bins: int) -> np.ndarray:
    return (rankdata(values, "min") - 1) * bins // len(values)


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """With Bergsma's (2013) correction for small samples; 0 where chance could explain it."""
    table, n = contingency.crosstab(first, second).count, len(first)
    if min(table.shape) < 2:
        return 0.0
    chi_square, _, degrees, _ = contingency.chi2_contingency(table, correction=False)
    if special.chdtrc(degrees, chi_square) > 1e-4:
        return 0.0
    smaller = min(size - (size - 1) ** 2 / (n - 1) for size in table.shape)
    return float(np.sqrt(min(1, (chi_square / n - degrees / (n - 1)) / (smaller - 1))))
