"""``batch-effect``: where, when or by whom a row was collected predicts its target."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from scipy import special
from scipy.stats import contingency

from heldout.analyses.checks.columns import ColumnSample, quantile_bins
from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.findings import Finding, Severity
from heldout.analyses.checks.survey import MIN_ROWS, Survey
from heldout.errors import quote, shell_word
from heldout.tasks.target import folded

BATCH_EFFECT = "batch-effect"
RUNS = {"batch", "lot", "run", "plate", "chip", "lane", "session", "wave", "cohort", "study", "day"}
PLACES = {"site", "centre", "center", "hospital", "clinic", "lab", "laboratory", "facility"}
PEOPLE = {"operator", "technician", "rater", "interviewer"}
INSTRUMENTS = {"machine", "scanner", "instrument", "device", "source"}
BATCH_WORDS = RUNS | PLACES | PEOPLE | INSTRUMENTS

# Values of Cramér's V.
WARNING_FROM = 0.55
ERROR_FROM = 0.9
NOTE_FROM, LEAK_FROM = 0.7, 0.98
"""For a feature that nothing else marks as a batch. A closer match is reported as a leak."""
MOST_BATCHES, MOST_GUESSES = 60, 2


def check_batch_effect(evidence: Evidence) -> Iterator[Finding]:
    sure = batch_columns(evidence)
    for column, strength in sure.items():
        yield _finding(column, strength, "error" if strength >= ERROR_FROM else "warning", "so")
    possible = [
        (column, strength)
        for column, strength in _strengths(evidence, _may_be_batches).items()
        if column not in sure and (not column.is_feature or NOTE_FROM <= strength < LEAK_FROM)
    ]
    for column, strength in sorted(possible, key=lambda pair: -pair[1])[:MOST_GUESSES]:
        is_likely = not column.is_feature and column.kind == "category"
        condition = "so if that says where, when or by whom a row was collected,"
        yield _finding(column, strength, "warning" if is_likely else "note", condition)


def batch_columns(evidence: Evidence) -> dict[ColumnSample, float]:
    """Return the dates, and the columns named like batches, that go closely with the target."""
    has_classes = evidence.data.task.column_kind == "category"
    return _strengths(
        evidence,
        lambda column, _: _names_batches(column) or (column.kind == "date" and has_classes),
    )


def _strengths(
    evidence: Evidence, is_wanted: Callable[[ColumnSample, Survey], bool]
) -> dict[ColumnSample, float]:
    """Return Cramér's V of each such column that goes closely with the target.

    The key of a series is known in advance, and its later rows are what the model is for.
    """
    survey = evidence.survey
    if len(survey.rows) < MIN_ROWS:
        return {}
    keys = evidence.series.keys if evidence.series else []
    strengths = {
        column: _strength(column, survey.y, survey.data.task.column_kind == "category")
        for column in survey.columns
        if column not in keys and is_wanted(column, survey)
    }
    return {column: strength for column, strength in strengths.items() if strength >= WARNING_FROM}


def _finding(column: ColumnSample, strength: float, severity: Severity, so: str) -> Finding:
    return Finding(
        BATCH_EFFECT,
        severity,
        f"The target is associated with {quote(column.name)} (Cramér's V {strength:.2f}, where 1 "
        f"is a perfect match), {so} a model can score by telling the batches apart, even without "
        "that column.",
        f"Test on whole batches: --group {shell_word(column.name)} (groups=). If no batch has "
        "unlike targets, only new data with mixed batches can fix it. If they are no batches, "
        f"pass --mute {BATCH_EFFECT}.",
        (column.name,),
    )


def _may_be_batches(column: ColumnSample, survey: Survey) -> bool:
    """Whether it has a few codes, which are not just the classes under other spellings."""
    known = column.values[~np.isnan(column.values)]
    if not column.is_discrete or len(np.unique(known)) > min(MOST_BATCHES, len(known) / 4):
        return False
    names = [folded(name) for name in survey.data.target.class_names if not name.isdigit()]
    levels = [folded(level) for level in column.levels]
    return not (names and all(any(name in level for level in levels) for name in names))


def _names_batches(column: ColumnSample) -> bool:
    """Whether its name is that of a batch, or all its values are such as ``site A``."""
    first_words = {re.split(r"[\W\d_]", level.lower())[0] for level in column.levels[:50]}
    values_say_so = len(first_words) == 1 and first_words <= BATCH_WORDS
    return column.is_discrete and (column.subject in BATCH_WORDS or values_say_so)


def _strength(column: ColumnSample, y: np.ndarray, has_classes: bool) -> float:
    """Return Cramér's V of batch and target, or 0 if the column cannot be read as batches."""
    known = ~np.isnan(column.values)
    if known.mean() <= 0.9:
        return 0.0
    batch = np.floor(column.values[known])
    if len(np.unique(batch)) > len(batch) / 4:
        if column.kind == "category":
            return 0.0
        batch = quantile_bins(batch, 10)
    return _cramers_v(batch, y[known] if has_classes else quantile_bins(y[known], 4))


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """Return Cramér's V with Bergsma's (2013) correction, or 0 if chance could explain it."""
    table = contingency.crosstab(first, second).count
    if min(table.shape) < 2:
        return 0.0
    chi_square, _, degrees, _ = contingency.chi2_contingency(table, correction=False)
    if special.chdtrc(degrees, chi_square) > 1e-4:
        return 0.0
    n_rows = len(first)
    phi_square = chi_square / n_rows - degrees / (n_rows - 1)
    smaller_side = min(side - (side - 1) ** 2 / (n_rows - 1) for side in table.shape)
    return float(np.sqrt(min(1, phi_square / (smaller_side - 1))))
