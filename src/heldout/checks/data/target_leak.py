"""``target-leak``: a column, or whether it is missing, predicts the target almost perfectly."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.column_sample import ColumnSample
from heldout.checks.data import batch_effect, repeated_entity
from heldout.checks.evidence import Evidence
from heldout.checks.survey import MIN_ROWS, Survey
from heldout.digits import significant
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "target-leak"

# Shares of the target's variance that one column predicts.
ERROR_FROM = 0.96
WARNING_FROM_FOR_CLASSES = 0.75
WARNING_FROM_FOR_NUMBERS = 0.9

MIN_LEAD = 3.5
"""Strong, valid predictors reach the level of a warning too, but they come with others nearly as
good. So a warning needs the next best column to leave this many times as much unexplained."""


def check(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    if len(survey.rows) < MIN_ROWS or np.count_nonzero(survey.outcome[:, 0] > 0) < 3:
        return
    r2 = _r2_of_features(survey)
    plausible = sorted((value for value in r2.values() if value < ERROR_FROM), reverse=True)
    next_best = plausible[1] if len(plausible) > 2 else None
    for column in survey.features:
        finding = _leak_by_missing_cells(column, survey)
        if finding is None and column in r2:
            finding = _leak_by_values(column, survey, r2[column], next_best)
        if finding is not None:
            yield finding


def _r2_of_features(survey: Survey) -> dict[ColumnSample, float]:
    """Return the held-out R² of each feature, other than those that another check reports."""
    entities = repeated_entity.entity_columns(survey)
    reported = [*survey.identifiers, *entities, *batch_effect.batch_columns(survey)]
    groups = repeated_entity.as_groups(entities[0]) if entities else None
    return {
        column: survey.held_out_r2(column, groups)
        for column in survey.features
        if column not in reported
    }


def _leak_by_values(
    column: ColumnSample, survey: Survey, r2: float, next_best: float | None
) -> Finding | None:
    target = survey.data.target
    claim = (
        f"alone predicts {min(r2, 1):.0%} of the variation in {quote(target.name)} on held-out rows"
    )
    if r2 >= ERROR_FROM:
        return _finding(column, "error", claim)
    warning_from = WARNING_FROM_FOR_CLASSES if target.n_classes else WARNING_FROM_FOR_NUMBERS
    if r2 >= warning_from and next_best is not None and 1 - next_best >= MIN_LEAD * (1 - r2):
        comparison = f"the next best column predicts {max(0, next_best):.0%}"
        return _finding(column, "warning", f"{claim}; {comparison}")
    return None


def _leak_by_missing_cells(column: ColumnSample, survey: Survey) -> Finding | None:
    missing = np.isnan(column.values)
    if min(missing.sum(), (~missing).sum()) < 10:
        return None
    if survey.data.target.classes is None:
        return _missing_beyond_a_value(column, survey, missing)
    if survey.data.target.n_classes == 2:
        return _missing_in_one_class(column, survey, missing)
    # Among many classes it is common, and no leak, that some measurement does not apply to one.
    return None


def _missing_beyond_a_value(
    column: ColumnSample, survey: Survey, missing: np.ndarray
) -> Finding | None:
    """Report a column that is missing for the low values of the target only, or for the high."""
    share = missing.mean()
    is_balanced = share * (1 - share) > 0.09  # between a tenth and nine tenths
    lower, higher = sorted((survey.y[missing], survey.y[~missing]), key=np.median)
    boundary = np.quantile(lower, 0.98)
    if not (is_balanced and boundary < np.quantile(higher, 0.02)):
        return None
    name = quote(survey.data.target.name)
    claim = f"is empty on one side of {name} = {significant(boundary, 4)}, and filled on the other"
    return _finding(column, "warning", claim)


def _missing_in_one_class(
    column: ColumnSample, survey: Survey, missing: np.ndarray
) -> Finding | None:
    """Report a column that is filled, or empty, in most rows of one class and few of the other."""
    y, class_names = survey.y, survey.data.target.class_names
    for state, in_state in (("filled", ~missing), ("empty", missing)):
        label = int(y[in_state].mean() > y.mean())
        share = in_state[y == label].mean()
        other_share = in_state[y != label].mean()
        if share - other_share >= 0.85 or (share >= 0.6 and other_share <= 0.01):
            claim = (
                f"is {state} in {share:.0%} of the {quote(class_names[label])} rows, and in "
                f"{other_share:.0%} of the {quote(class_names[1 - label])} rows"
            )
            return _finding(column, "error" if share - other_share >= 0.95 else "warning", claim)
    return None


def _finding(column: ColumnSample, severity: Severity, claim: str) -> Finding:
    advice = (
        f"If it is not known before the outcome, leave it out: --drop {shell_word(column.name)}. "
        f"If it is, pass --mute {CODE}."
    )
    return Finding(CODE, severity, f"Column {quote(column.name)} {claim}.", advice, (column.name,))
