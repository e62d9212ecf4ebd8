"""``target-leak``: a column, its missing cells, or a few columns together give the target away."""

from collections.abc import Iterator

import numpy as np

from heldout.checks import formula
from heldout.checks.column_sample import ColumnSample
from heldout.checks.data import batch_effect, repeated_entity
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.reliance import is_nearly_perfect, needed_columns
from heldout.checks.survey import MIN_ROWS, Survey
from heldout.digits import significant
from heldout.errors import quote, quoted, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "target-leak"

# Shares of the target's variance that one column predicts.
ERROR_FROM = 0.96
WARNING_FROM = {"category": 0.75, "number": 0.9}

MIN_LEAD = 3.5
"""Strong, valid predictors reach the level of a warning too, but they come with others nearly as
good. So a warning needs the next best column to leave this many times as much unexplained."""
ROWS_TO_BLAME_A_COLUMN = 100
MOST_TOGETHER = 3
TOGETHER_FROM_FOR_MANY_CLASSES = 0.93


def check(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    if len(survey.rows) < MIN_ROWS or np.count_nonzero(survey.outcome[:, 0] > 0) < 3:
        return
    r2, honest = _r2_of_features(evidence), _honest_r2(evidence)
    plausible = sorted((value for value in r2.values() if value < ERROR_FROM), reverse=True)
    next_best = plausible[1] if len(plausible) > 2 else None
    named: set[str] = set()
    for column in survey.features:
        finding = _leak_by_missing_cells(column, survey)
        if finding is None and r2.get(column, -np.inf) > honest:
            finding = _leak_by_values(column, survey, r2[column], next_best)
        if finding is not None:
            named.add(column.name)
            yield finding

    together = _leak_by_formula(survey) or _leaks_that_lead_together(survey, r2, honest)
    if together is None and not named and honest < formula.NEARLY_ALL:
        together = _leak_behind_score(evidence, r2)
    if together is not None and not named.issuperset(together.columns):
        # That the features all together give the target is what a model is for.
        is_everything = len(together.columns) == len(survey.features_without_identifiers) > 1
        if not is_everything:
            yield together


def _honest_r2(evidence: Evidence) -> float:
    """Return what a column may predict with no leak, since a series' own past comes near it."""
    series = evidence.series
    return -np.inf if series is None else 1 - (1 - series.r2_of_last_value) / MIN_LEAD


def _leak_by_formula(survey: Survey) -> Finding | None:
    if survey.data.task.column_kind != "number":
        return None
    columns = [each for each in survey.features_without_identifiers if each.kind != "category"]
    target = quote(survey.data.target.name)
    if found := formula.bounds(columns, survey.y):
        claim = f"hold {target} closely between them, as a minimum and a maximum do"
    elif found := formula.in_formula(columns, survey.y):
        claim = f"together give {target} almost exactly, by a simple formula"
    else:
        return None
    return _finding_on_several([column.name for column in found], claim)


def _leaks_that_lead_together(
    survey: Survey, r2: dict[ColumnSample, float], honest: float
) -> Finding | None:
    """Report two or three columns far ahead of the rest, none of which has a lead of its own.

    For numbers, several honest measures of one thing, such as its size, often do that. So there
    they must also be on the target's own scale.
    """
    task = survey.data.task
    least = TOGETHER_FROM_FOR_MANY_CLASSES if len(task.output_labels) > 1 else _warning_from(survey)
    leaders = [column for column in r2 if r2[column] >= least]
    others = [value for value in r2.values() if value < least]
    if not 2 <= len(leaders) <= MOST_TOGETHER or not others:
        return None
    if task.column_kind == "number" and not all(
        formula.is_on_scale_of(survey.y, column) for column in leaders
    ):
        return None
    weakest = min(r2[column] for column in leaders)
    if weakest <= honest or 1 - max(others) < MIN_LEAD * (1 - weakest):
        return None
    claim = (
        f"each predict {weakest:.0%} or more of the variation in {quote(survey.data.target.name)} "
        f"on held-out rows; the next best column predicts {max(0, *others):.0%}"
    )
    return _finding_on_several([column.name for column in leaders], claim)


def _leak_behind_score(evidence: Evidence, r2: dict[ColumnSample, float]) -> Finding | None:
    """Report the few columns that a nearly perfect score rests on."""
    if evidence.board is None or not is_nearly_perfect(evidence, ROWS_TO_BLAME_A_COLUMN):
        return None
    needed, board = needed_columns(evidence), evidence.board
    reported_elsewhere = not set(needed) <= {column.name for column in r2}
    if not 1 <= len(needed) <= formula.MOST_COLUMNS or reported_elsewhere:
        return None
    claim = (
        f"{'is' if len(needed) == 1 else 'are'} all that {board.best} needs for a nearly perfect "
        f"{score_text(board, board.best)}"
    )
    if len(needed) > 1:
        return _finding_on_several(needed, claim)
    [column] = [column for column in r2 if column.name in needed]
    return _finding(column, "warning", claim)


def _r2_of_features(evidence: Evidence) -> dict[ColumnSample, float]:
    """Return the held-out R² of each feature, other than those that another check reports."""
    survey = evidence.survey
    entities = repeated_entity.entity_columns(survey)
    reported = [*survey.identifiers, *entities, *batch_effect.batch_columns(evidence)]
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
    if r2 < _warning_from(survey) or next_best is None or 1 - next_best < MIN_LEAD * (1 - r2):
        return None
    comparison = f"the next best column predicts {max(0, next_best):.0%}"
    return _finding(column, "warning", f"{claim}; {comparison}")


def _warning_from(survey: Survey) -> float:
    return WARNING_FROM[survey.data.task.column_kind]


def _leak_by_missing_cells(column: ColumnSample, survey: Survey) -> Finding | None:
    missing = np.isnan(column.values)
    if min(missing.sum(), (~missing).sum()) < 10:
        return None
    if survey.data.task.column_kind == "number":
        return _missing_beyond_a_value(column, survey, missing)
    if survey.data.target.positive is not None:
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


def _finding_on_several(names: list[str], claim: str) -> Finding:
    flags = " ".join(f"--drop {shell_word(name)}" for name in names)
    advice = (
        f"If they are not known before the outcome, leave them out: {flags}. If they are, pass "
        f"--mute {CODE}."
    )
    return Finding(CODE, "warning", f"Columns {quoted(names)} {claim}.", advice, tuple(names))
