"""Columns that give the target away, alone or together, and scores that are nearly perfect."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy import sparse

from heldout.analyses.checks.columns import ColumnSample
from heldout.analyses.checks.entities import as_groups, batch_columns, entity_columns
from heldout.analyses.checks.evidence import Evidence, score_text
from heldout.analyses.checks.findings import Finding, Severity
from heldout.analyses.checks.survey import MIN_ROWS, Survey
from heldout.data.cells import named_columns
from heldout.digits import significant
from heldout.errors import quote, quoted, shell_word
from heldout.fitting.crossfit import refit
from heldout.fitting.jobs import single_threaded
from heldout.inference.scoreboard import Scoreboard
from heldout.model.recombination import Recombiner, features_for, one_each
from heldout.seeds import at_most
from heldout.tasks.metrics.ranking import ROC_AUC

# Shares of the target's variance that one column predicts.
ERROR_FROM = 0.96
WARNING_FROM = {"category": 0.75, "number": 0.9}

MIN_LEAD = 3.5
"""Strong, valid predictors reach the level of a warning too, but they come with others nearly as
good. So a warning needs the next best column to leave this many times as much unexplained."""
ROWS_TO_BLAME_A_COLUMN = 100
MOST_TOGETHER = 3
TOGETHER_FROM_FOR_MANY_CLASSES = 0.93

NEARLY_ALL = 0.999
"""A share of the target's variance."""
MOST_COLUMNS = 4
ROWS_PER_COLUMN = 5
MOST_BOUNDS = 10

ROWS_A_FEATURE = 4

ROWS_TO_BE_PERFECT = 20
FEWEST_IN_OTHER_CLASSES = 8
UNEXPLAINED_VARIANCE = 0.001
UNAVOIDED_MISTAKES = 0.02
"""As a share of those made by always guessing the commonest class."""
PERFECT_AUC = 0.999
ROWS_TO_SHUFFLE = 300
NEEDED_FROM = 0.05
"""The share of the target's variation by which shuffling a column must move the predictions."""


def check_target_leak(evidence: Evidence) -> Iterator[Finding]:
    """Look for leaks of each face of the target, such as a time and its event."""
    data = evidence.data
    if data.task.is_plain or data.task.has_order:
        yield from _leaks(evidence)
        return
    named: set[str] = set()
    for rows, face in data.task.faces():
        of_face = replace(data if rows is None else data.take(rows), target=face)
        for finding in _leaks(Evidence(Survey(of_face), evidence.source)) if len(face) else ():
            if not named.issuperset(finding.columns):
                named.update(finding.columns)
                yield finding


def _leaks(evidence: Evidence) -> Iterator[Finding]:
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
    if together is None and not named and honest < NEARLY_ALL:
        together = _leak_behind_score(evidence, r2)
    if together is not None and not named.issuperset(together.columns):
        # That the features all together give the target is what a model is for.
        is_everything = len(together.columns) == len(survey.features_without_identifiers) > 1
        if not is_everything:
            yield together


def _honest_r2(evidence: Evidence) -> float:
    """Return what a column may predict with no leak, since a series' own past comes near it."""
    if evidence.series is None:
        return -np.inf
    r2_of_last_value = evidence.data.task.r2_of_copying(*evidence.series.pairs)
    return 1 - (1 - r2_of_last_value) / MIN_LEAD


def _leak_by_formula(survey: Survey) -> Finding | None:
    if not survey.target_is_number:
        return None
    columns = [each for each in survey.features_without_identifiers if each.kind != "category"]
    target = quote(survey.data.target.name)
    if found := _bounds(columns, survey.y):
        claim = f"hold {target} closely between them, as a minimum and a maximum do"
    elif found := _in_formula(columns, survey.y):
        claim = f"together give {target} almost exactly, by a simple formula"
    else:
        return None
    return _finding(found, claim)


def _leaks_that_lead_together(
    survey: Survey, r2: dict[ColumnSample, float], honest: float
) -> Finding | None:
    """Report two or three columns far ahead of the rest, none of which has a lead of its own.

    For numbers, several honest measures of one thing, such as its size, often do that. So there
    they must also be on the target's own scale.
    """
    least = WARNING_FROM[survey.data.task.column_kind]
    if len(survey.data.task.output_labels) > 1:
        least = TOGETHER_FROM_FOR_MANY_CLASSES
    leaders = [column for column in r2 if r2[column] >= least]
    others = [value for value in r2.values() if value < least]
    if not 2 <= len(leaders) <= MOST_TOGETHER or not others:
        return None
    if survey.target_is_number and not all(_is_on_scale_of(survey.y, column) for column in leaders):
        return None
    weakest = min(r2[column] for column in leaders)
    if weakest <= honest or 1 - max(others) < MIN_LEAD * (1 - weakest):
        return None
    claim = (
        f"each predict {weakest:.0%} or more of the variation in {quote(survey.data.target.name)} "
        f"on held-out rows; the next best column predicts {max(0, *others):.0%}"
    )
    return _finding(leaders, claim)


def _leak_behind_score(evidence: Evidence, r2: dict[ColumnSample, float]) -> Finding | None:
    """Report the few columns that a nearly perfect score rests on."""
    board = evidence.board
    if board is None or not _is_nearly_perfect(evidence, board, ROWS_TO_BLAME_A_COLUMN):
        return None
    needed = _needed_columns(evidence, board)
    reported_elsewhere = any(column not in r2 for column in needed)
    if not 1 <= len(needed) <= MOST_COLUMNS or reported_elsewhere:
        return None
    claim = (
        f"{'is' if len(needed) == 1 else 'are'} all that {board.best} needs for a nearly perfect "
        f"{score_text(board, board.best)}"
    )
    return _finding(needed, claim)


def _r2_of_features(evidence: Evidence) -> dict[ColumnSample, float]:
    """Return the held-out R² of each feature, other than those that another check reports."""
    survey = evidence.survey
    entities = entity_columns(survey)
    reported = [*survey.identifiers, *entities, *batch_columns(evidence)]
    groups = as_groups(entities[0]) if entities else None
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
        return _with_hint_of_exposure(_finding([column], claim, "error"), column, survey)
    least = WARNING_FROM[target.task.column_kind]
    if r2 < least or next_best is None or 1 - next_best < MIN_LEAD * (1 - r2):
        return None
    comparison = f"the next best column predicts {max(0, next_best):.0%}"
    return _with_hint_of_exposure(_finding([column], f"{claim}; {comparison}"), column, survey)


def _with_hint_of_exposure(finding: Finding, column: ColumnSample, survey: Survey) -> Finding:
    """Counts go closely with what they were counted over."""
    y, values = survey.y, column.values
    are_counts = survey.target_is_number and (y >= 0).all() and not (y % 1).any()
    if not (are_counts and column.kind == "number" and (values > 0).all()):
        return finding
    hint = f"If the target was counted over it, pass --exposure {shell_word(column.name)}."
    return replace(finding, advice=f"{finding.advice} {hint}")


def _leak_by_missing_cells(column: ColumnSample, survey: Survey) -> Finding | None:
    missing = np.isnan(column.values)
    if min(missing.sum(), (~missing).sum()) < 10:
        return None
    if survey.target_is_number:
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
    return _finding([column], claim)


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
            return _finding([column], claim, "error" if share - other_share >= 0.95 else "warning")
    return None


def _finding(columns: list[ColumnSample], claim: str, severity: Severity = "warning") -> Finding:
    names = tuple(column.name for column in columns)
    noun, they_are, them = "Columns", "they are", "them"
    if len(names) == 1:
        noun, they_are, them = "Column", "it is", "it"
    flags = " ".join(f"--drop {shell_word(name)}" for name in names)
    advice = (
        f"If {they_are} not known before the outcome, leave {them} out: {flags}. If {they_are}, "
        "pass --mute target-leak."
    )
    return Finding("target-leak", severity, f"{noun} {quoted(names)} {claim}.", advice, names)


def _in_formula(columns: list[ColumnSample], y: np.ndarray) -> list[ColumnSample]:
    """Return a few columns of which the target is a weighted sum, or a product or a ratio."""
    if terms := _in_weighted_sum(columns, [column.values for column in columns], y):
        return terms
    # Products and ratios are sums of logarithms. A row with a zero counts as incomplete.
    with np.errstate(divide="ignore", invalid="ignore"):
        return _in_weighted_sum(columns, [np.log(column.values) for column in columns], np.log(y))


def _bounds(columns: list[ColumnSample], y: np.ndarray) -> list[ColumnSample]:
    """Return a lower and an upper bound that hold the target closely between them, if any do."""
    near = [column for column in columns if _is_on_scale_of(y, column)]
    near.sort(key=lambda column: _mean_square(column.values - y))
    for low, high in permutations(near[:MOST_BOUNDS], 2):
        known = ~np.isnan(low.values + high.values)
        if known.mean() < 0.5:
            continue
        holds = ((low.values <= y) & (y <= high.values))[known].mean() >= 0.99
        if holds and _mean_square((low.values + high.values) / 2 - y) < 0.2 * y.var():
            return [low, high]
    return []


def _is_on_scale_of(y: np.ndarray, column: ColumnSample) -> bool:
    """Say whether the column, just as it is, lies nearer to the target than the mean does."""
    return column.kind == "number" and bool(_mean_square(column.values - y) < y.var())


def _mean_square(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.mean(known**2)) if len(known) else np.inf


def _in_weighted_sum(
    columns: list[ColumnSample], values: list[np.ndarray], y: np.ndarray
) -> list[ColumnSample]:
    """Start from all columns, and leave out the least useful while the fit stays nearly exact.

    Going the other way would miss a difference of two columns that each say little.
    """
    usable = [j for j, each in enumerate(values) if np.isfinite(each + y).mean() >= 0.8]
    if len(usable) < 2:
        return []
    table = np.column_stack([*(values[j] for j in usable), y])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < ROWS_PER_COLUMN * len(usable) or not np.ptp(table[:, -1]):
        return []
    table = table - table.mean(axis=0)
    table /= np.maximum(np.abs(table).max(axis=0), np.finfo(float).tiny)
    table /= np.maximum(np.linalg.norm(table, axis=0), 1)
    correlations = table.T @ table

    kept = list(range(len(usable)))
    exact: list[int] = []
    while kept:
        # The slight ridge lets columns be constant, or copies of each other.
        inverse = np.linalg.inv(correlations[np.ix_(kept, kept)] + 1e-10 * np.eye(len(kept)))
        coefficients = inverse @ correlations[kept, -1]
        if coefficients @ correlations[kept, -1] < NEARLY_ALL:
            break
        exact = kept.copy()
        # Leaving a column out adds this much to the unexplained share.
        del kept[int(np.argmin(coefficients**2 / np.diag(inverse)))]
    return [columns[usable[j]] for j in exact] if 2 <= len(exact) <= MOST_COLUMNS else []


def check_near_perfect_score(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or not _is_nearly_perfect(evidence, board, ROWS_TO_BE_PERFECT):
        return
    is_wide = evidence.data.X.shape[1] > len(evidence.data) / ROWS_A_FEATURE
    if evidence.chosen is None:
        advice = "Make sure that the model never saw these rows, nor a column made from the target."
    elif any(check_target_leak(evidence)):
        return
    elif is_wide:
        advice = (
            "If these columns were picked from more by how well they fit the target, even noise "
            "scores so. Then pass all columns, and let each split pick: --select (Prepared)."
        )
    else:
        advice = (
            "Make sure that all columns are known before the outcome, and that no rows are near "
            "copies of each other."
        )
    message = f"{board.best} is nearly perfect, at {score_text(board, board.best)}."
    severity: Severity = "warning" if is_wide and evidence.chosen else "note"
    yield Finding("near-perfect-score", severity, message, advice)


def _is_nearly_perfect(evidence: Evidence, board: Scoreboard, fewest_rows: int) -> bool:
    """Say whether the chosen model makes almost no error, on rows enough for that to be odd."""
    tested = board.study.target.values[board.study.splits.tested]
    if len(tested) < fewest_rows:
        return False
    cases = board.cases(board.best)
    task, pred = cases.task, cases.predicted.pred
    y = task.plain().values
    unexplained = np.inf if pred is None else task.distance(pred, y)
    if evidence.survey.target_is_number:
        return unexplained < UNEXPLAINED_VARIANCE * task.variation(y)
    if len(tested) - np.bincount(tested).max() < max(FEWEST_IN_OTHER_CLASSES, fewest_rows / 5):
        return False
    if unexplained <= UNAVOIDED_MISTAKES * task.variation(y):
        return True
    has_auc = cases.target.positive is not None and cases.predicted.ranking is not None
    return has_auc and ROC_AUC.value(cases) >= PERFECT_AUC


def _needed_columns(evidence: Evidence, board: Scoreboard) -> list[ColumnSample]:
    """Return the columns whose shuffling changes the chosen model's predictions, most first."""
    chosen, data = evidence.chosen, evidence.data
    if chosen is None or sparse.issparse(data.X):
        return []
    model = evidence.model or refit(board.best, chosen, data, board.judging.seed, evidence.runner)
    rows = at_most(ROWS_TO_SHUFFLE, np.arange(len(data)))
    names = list(named_columns(data.X))
    features = evidence.survey.features
    sets = one_each([names.index(column.name) for column in features], len(names))
    places = np.arange(len(rows))
    donors = np.random.default_rng(0).permutation(places)
    with single_threaded():
        try:
            recombiner = Recombiner(model, [features_for(model, data.take(rows))], data.target)
            before = recombiner.as_they_are(places).pred
            after = recombiner.predict(places, donors, sets).pred
        except Exception:  # a user's model may refuse a row that cannot occur, in any way
            return []
    assert before is not None
    assert after is not None
    moved = {
        column: data.task.distance(before, shuffled)
        for column, shuffled in zip(features, after.reshape(len(features), -1), strict=True)
    }
    least = NEEDED_FROM * data.task.variation(data.task.plain().values[rows])
    return sorted((each for each in moved if moved[each] > least), key=lambda each: -moved[each])
