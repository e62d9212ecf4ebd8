"""Checks of time: one that shuffled splits ignore, labels that overlap, a score that worsens."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.stats import kendalltau, rankdata

from heldout.analyses.checks.columns import ColumnSample, sample_column, share_between_groups
from heldout.analyses.checks.entities import entity_columns, is_of_entities
from heldout.analyses.checks.evidence import (
    Evidence,
    lies_beyond,
    matters,
    rescored,
    shown_score,
)
from heldout.analyses.checks.findings import Finding, Severity
from heldout.analyses.checks.survey import Survey
from heldout.analyses.periods import PeriodScore, period_scores
from heldout.data.schemes import forward_splits
from heldout.digits import decimals, metric_name, number, with_interval
from heldout.errors import InputError, count, quote, quoted, shell_word
from heldout.inference.scoreboard import Scoreboard
from heldout.series.label_window import window_by_reversal

TIME_WORDS = {"date", "time", "timestamp", "datetime", "year", "month", "week", "day", "period"}
BIRTH_WORDS = {"birth", "dob", "born", "birthdate", "birthday"}
DAYS_OF_A_LIFE = 40 * 365
"""Dates in no order that span more are taken for those of births, and not of records."""
FEWEST_SORTED_TIMES, ROWS_IN_A_RUN = 10, 5_000
N_BLOCKS = 10
STRONG_DRIFT = 0.3
"""A share of a column's variance that goes with the time."""
FORWARD = "Trained only on earlier rows"
HARM = "Shuffled splits let the model learn from the future of the rows that it is tested on."

FEWEST_PERIODS = 3
LEAST_WORSENING = 0.2


def check_undeclared_time(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    unshuffled = board is not None and board.study.splits.kind in ("forward", "fixed")
    if unshuffled or evidence.data.roles.time is not None:
        return
    if time_columns := [column for column in survey.columns if _holds_times(column)]:
        yield _finding_on_times(evidence, time_columns)
    elif evidence.source.has_frequencies:
        return  # a table of counts is sorted, and its rows were not gathered in that order
    elif finding := _finding_on_numbers(evidence) or _finding_on_order(evidence):
        yield finding


def _finding_on_times(evidence: Evidence, time_columns: list[ColumnSample]) -> Finding:
    likeliest = max(time_columns, key=lambda column: (_is_sorted(column.values), len(column.known)))
    others = [column for column in time_columns if column is not likeliest]
    finding = _note_on([likeliest, *others], "holds times")
    if tried := _tried_forward(finding, evidence, _all_values(likeliest)):
        return tried
    predicts_target = evidence.survey.held_out_r2(likeliest) >= STRONG_DRIFT
    severity: Severity = "warning" if predicts_target else "note"
    return replace(finding, severity=severity, message=f"{finding.message} {HARM}")


def _finding_on_numbers(evidence: Evidence) -> Finding | None:
    """Report numbers that run as times do."""
    survey = evidence.survey
    columns = [column for column in survey.columns if _may_count_times(column, survey)]
    if not columns:
        return None
    column = max(columns, key=lambda column: column.is_like_timestamps)
    finding = _note_on([column], "may hold times")
    time = _all_values(column) if column.is_like_timestamps else np.arange(len(survey.data))
    is_sure = column.is_like_timestamps or _is_a_series(survey)
    tried = _tried_forward(finding, evidence, time, is_a_guess=not is_sure)
    return tried or replace(finding, message=f"{finding.message} {HARM}")


def _finding_on_order(evidence: Evidence) -> Finding | None:
    """Report rows whose values drift, or whose targets are like their neighbours'."""
    survey = evidence.survey
    if len(survey.rows) < 100 or _is_sorted_by_target(survey) or _has_entities(survey):
        return None
    if drifts := _drifts(survey):
        message = f"The values of {quoted(drifts, limit=4)} drift along the rows"
    elif _follow_each_other(_first_targets(survey)):
        message = f"Each value of {quote(survey.data.target.name)} is like those of the nearby rows"
    else:
        return None
    finding = Finding(
        "undeclared-time",
        "note",
        f"{message}, which may be in order of time.",
        "If the model is for later rows, test on later ones: --cv forward.",
        tuple(drifts or [survey.data.target.name]),
    )
    order = np.arange(len(survey.data))
    tried = _tried_forward(finding, evidence, order, is_a_guess=not _is_a_series(survey))
    finding = tried or replace(finding, message=f"{finding.message} {HARM}")
    is_strong = max(drifts.values(), default=0) >= STRONG_DRIFT
    return finding if finding.severity != "note" or is_strong else None


def _note_on(columns: list[ColumnSample], claim: str) -> Finding:
    """The first of the columns is the likeliest time."""
    names = tuple(column.name for column in columns)
    advice = (
        f"If the model is for later rows, pass --time {shell_word(names[0])} (time=). If not, "
        "pass --mute undeclared-time."
    )
    return Finding("undeclared-time", "note", f"Column {quote(names[0])} {claim}.", advice, names)


def _all_values(column: ColumnSample) -> np.ndarray:
    rows = np.arange(len(column.cells))
    whole = sample_column(column.name, column.cells, rows, column.is_feature)
    assert whole is not None
    return np.nan_to_num(whole.values, nan=np.nanmin(whole.values))


def _tried_forward(
    finding: Finding, evidence: Evidence, time: np.ndarray, *, is_a_guess: bool = False
) -> Finding | None:
    """Predict the latest fifth from the rest, and say what that changes. None if it cannot be done.

    That takes one fit, on as many rows as one of five folds trains on. Where it is only a guess
    that the order is one of time, the refit may be as wrong as the run, and is no error.
    """
    board = evidence.board
    if board is None or evidence.settled is None:
        return None
    roles = replace(evidence.data.roles, time=time)
    try:
        pairs = forward_splits(roles, 1, 0.2, np.random.default_rng(board.judging.seed))
    except InputError:
        return None
    tried = evidence.retried(finding, FORWARD, pairs, "when shuffled, on the latest {rows}")
    if tried is None or tried.severity == "note":
        return tried
    if is_a_guess:
        tried = replace(tried, severity="warning", refit=None)
    return replace(tried, message=f"{tried.message} {HARM}")


def _holds_times(column: ColumnSample) -> bool:
    """Whether a column says when each row was recorded, by its type or by its name and values."""
    known = column.known
    if len(known) < len(column.values) / 2 or not np.ptp(known):
        return False
    if BIRTH_WORDS.intersection(column.words):
        return False
    if column.kind == "number" and TIME_WORDS.intersection(column.words):
        return _is_sorted(known) or column.has_the_size_of_timestamps or column.is_like_timestamps
    return column.kind == "date" and (_is_sorted(known) or np.ptp(known) < DAYS_OF_A_LIFE)


def _may_count_times(column: ColumnSample, survey: Survey) -> bool:
    """Whether it is like timestamps, or counts up along the rows and names no entities."""
    if column.kind != "number" or not len(column.cells) or np.isnan(column.values).mean() > 0.5:
        return False
    if column.is_like_timestamps:
        return True
    counts_up = (np.diff(column.values) >= 0).all() and column.is_discrete
    if not counts_up or len(column.counts) < FEWEST_SORTED_TIMES or _is_sorted_by_target(survey):
        return False
    if survey.data.roles.declared_groups is not None or column.is_named_like_key:
        return False
    return not (column.is_identifier or is_of_entities(column, survey))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _drifts(survey: Survey) -> dict[str, float]:
    """Return the columns, the target among them, that differ between blocks of successive rows.

    Each comes with the share of its variance that lies between the blocks.
    """
    n_rows = len(survey.rows)
    block = np.arange(n_rows) * N_BLOCKS // n_rows
    by_chance = 35 / n_rows  # exceeded about once in a million
    drifts = {}
    target_drift = max(share_between_groups(values, block) for values in survey.outcome.T)
    if target_drift > max(0.03, by_chance):
        drifts[survey.data.target.name] = target_drift
    for column in survey.features_without_identifiers:
        if column.kind != "number":
            continue
        drift = share_between_groups(column.values, block)
        if drift > max(0.15, by_chance):
            ranks = rankdata(column.values, nan_policy="omit")  # which outliers cannot sway
            if share_between_groups(ranks, block) > 0.1:
                drifts[column.name] = drift
    return drifts


def _first_targets(survey: Survey) -> np.ndarray:
    """Return the ranks of the first targets; of classes, by whether they are the commonest."""
    target = survey.data.target
    return rankdata(target.task.as_numbers(target.task.plain().values[:ROWS_IN_A_RUN]))


def _follow_each_other(values: np.ndarray) -> bool:
    """Whether the correlation of each value with the next is far beyond chance."""
    values = values - values.mean()
    return bool(values[1:] @ values[:-1] > 5 / np.sqrt(len(values)) * (values @ values))


def _is_a_series(survey: Survey) -> bool:
    """Whether the target wanders from row to row, as in time.

    In a file that is sorted by some column it only trends. In one that lists the rows of each
    thing together, most measurements stay the same from one row to the next.
    """
    ranks = _first_targets(survey)
    if not _follow_each_other(ranks - uniform_filter1d(ranks, max(1, len(ranks) // N_BLOCKS))):
        return False
    numbers = [each for each in survey.features if each.kind == "number" and len(each.cells)]
    stays = [np.mean(np.diff(each.codes) == 0) for each in numbers if len(each.counts) > N_BLOCKS]
    return not stays or bool(np.median(stays) < 0.25)


def _is_sorted_by_target(survey: Survey) -> bool:
    """Whether it is sorted by class or by size, or has all rows of the least value at one end."""
    y, is_least = survey.y, survey.y == survey.y.min()
    sorted_by_class = np.count_nonzero(np.diff(y)) < 2 * survey.data.target.n_classes
    has_least_at_one_end = is_least.mean() > 0.1 and _is_sorted(1.0 * is_least)
    return bool(sorted_by_class or _is_sorted(y) or has_least_at_one_end)


def _has_entities(survey: Survey) -> bool:
    """Whether the rows may be sorted into groups, which looks like a drift."""
    columns = entity_columns(survey)
    in_runs = (np.count_nonzero(np.diff(each.codes)) < 0.8 * len(each.codes) for each in columns)
    return survey.data.roles.declared_groups is not None or any(in_runs)


def check_overlapping_labels(evidence: Evidence) -> Iterator[Finding]:
    board, series = evidence.board, evidence.series
    if board is None or series is None or board.study.splits.kind not in ("forward", "holdout"):
        return
    task, order = evidence.data.task, np.lexsort((series.step, series.of_row))
    if task.target.outlook is not None:  # which has left such labels out
        return
    values = task.as_numbers(task.plain().values)[order]
    window = window_by_reversal(values, series.of_row[order], series.step.max() + 1)
    if window is None or evidence.data.roles.gap >= window - 1:
        return
    name = evidence.data.target.name
    finding = Finding(
        "overlapping-labels",
        "note",
        f"Each value of {quote(name)} seems to sum up {window} times, so the last training labels "
        "overlap the period that is tested.",
        f"If it looks ahead, leave a gap: --gap {window} (cv=ForwardChaining(gap={window})). If "
        "it looks back, pass --mute overlapping-labels.",
        (name,),
    )
    step, how, splits = series.step, f"With a gap of {window}", board.study.splits
    pairs = ((train[step[train] < step[test].min() - window], test) for train, test in splits)
    yield evidence.retried(finding, how, pairs, "without one") or finding


def check_worsening_score(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None:
        return
    periods = [score for score in _periods(board) if np.isfinite(score.estimate)]
    if len(periods) < FEWEST_PERIODS or not _worsens(board, periods):
        return
    first, latest = periods[0], periods[-1]
    when = count(latest.rows, "row") if board.study.roles.time is None else latest.period
    overall = shown_score(board, board.best)
    places, column = decimals(latest), evidence.source.columns.get("time")
    yield Finding(
        "worsening-score",
        "warning",
        f"The score worsens over time. In the latest period ({when}), {board.best} scores "
        f"{metric_name(board.measure.name)} {with_interval(latest)}, against "
        f"{number(first.estimate, places)} in the first and {number(overall, places)} over all.",
        "Unless that is seasonal, expect the latest score or worse. Look for what has changed, and "
        "refit often on recent rows.",
        (column,) if column else (),
    )


def _periods(board: Scoreboard) -> list[PeriodScore]:
    """Score each period. Forward splits with no declared time go by the order of the rows."""
    study = board.study
    if study.roles.time is None and study.splits.kind == "forward":
        roles = replace(study.roles, time=np.arange(study.splits.n_rows))
        board = rescored(board, roles=roles, outcomes={board.best: study.outcomes[board.best]})
    return period_scores(board)


def _worsens(board: Scoreboard, periods: list[PeriodScore]) -> bool:
    """Whether the latest period is much worse than is usual, by a steady decline or a break."""
    estimates = np.array([score.estimate for score in periods])
    latest, earlier = periods[-1], estimates[:-1]
    if not matters(board, float(np.median(earlier)), latest.estimate, LEAST_WORSENING):
        return False
    goodness = board.measure.sign * estimates
    if kendalltau(np.arange(len(periods)), goodness, alternative="less").pvalue < 0.01:
        return True
    # A break leaves the latest period's whole interval worse than most periods before it.
    best_case = latest.upper if board.measure.greater_is_better else latest.lower
    return lies_beyond(board, best_case, *np.quantile(earlier, [0.25, 0.75]))
