"""``undeclared-time``: dates, or a drift along the rows, under splits that shuffle."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from heldout.checks.association import share_between_groups
from heldout.checks.change import surely_better
from heldout.checks.column_sample import ColumnSample, sample_column
from heldout.checks.data import repeated_entity
from heldout.checks.evidence import Evidence, against_text
from heldout.checks.survey import Survey
from heldout.errors import InputError, count, quote, quoted, shell_word
from heldout.splits.forward import forward_splits
from heldout.summary.findings import Finding, Severity

CODE = "undeclared-time"
TIME_WORDS = {"date", "time", "timestamp", "datetime", "year", "month", "week", "day", "period"}
BIRTH_WORDS = {"birth", "dob", "born", "birthdate", "birthday"}
UNIX_TIMES = (6e8, 4e12)
"""From 1989 in seconds to 2096 in milliseconds."""
N_BLOCKS = 10
STRONG_DRIFT = 0.3
"""A share of a column's variance that goes with the time."""
FORWARD = "trained on earlier rows"
HARM = "Shuffled splits let the model learn from the future of the rows that it is tested on."


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    unshuffled = board is not None and board.study.splits.kind in ("forward", "fixed")
    if unshuffled or evidence.data.roles.time is not None:
        return
    if time_columns := [column for column in survey.columns if _holds_times(column)]:
        yield _finding_on_times(evidence, time_columns)
    elif drifts := _drifts(survey):
        severity, measured = _try_forward(evidence, np.arange(len(evidence.data))) or ("note", HARM)
        if severity == "warning" or max(drifts.values()) >= STRONG_DRIFT:
            yield Finding(
                CODE,
                severity,
                f"The values of {quoted(drifts, limit=4)} drift along the rows, which may be in "
                f"order of time. {measured}",
                "If the model is for later rows, test on later ones: --cv forward.",
                tuple(drifts),
            )


def _finding_on_times(evidence: Evidence, time_columns: list[ColumnSample]) -> Finding:
    likeliest = max(time_columns, key=_sorted_and_complete)
    others = [column.name for column in time_columns if column is not likeliest]
    all_rows = np.arange(len(evidence.data))
    whole = sample_column(likeliest.name, likeliest.cells, all_rows, likeliest.is_feature)
    assert whole is not None
    tried = _try_forward(evidence, np.nan_to_num(whole.values, nan=np.nanmin(whole.values)))
    severity: Severity
    if tried is None:
        predicts_target = evidence.survey.held_out_r2(likeliest) >= STRONG_DRIFT
        severity, measured = "warning" if predicts_target else "note", HARM
    else:
        severity, measured = tried
    return Finding(
        CODE,
        severity,
        f"Column {quote(likeliest.name)} holds times. {measured}",
        f"If the model is for later rows, pass --time {shell_word(likeliest.name)} (time=).",
        (likeliest.name, *others),
    )


def _try_forward(evidence: Evidence, time: np.ndarray) -> tuple[Severity, str] | None:
    """Predict the latest fifth from the rest, and say what that changes. None if it cannot be done.

    That takes one fit, on as many rows as one of five folds trains on.
    """
    board = evidence.board
    if board is None or evidence.settled is None:
        return None
    roles = replace(evidence.data.roles, time=time)
    try:
        pairs = forward_splits(roles, 1, 0.2, np.random.default_rng(board.judging.seed))
    except InputError:
        return None
    trial = evidence.trial({FORWARD: evidence.settled}, pairs)
    if trial is None or trial.statistic(FORWARD).undefined:
        return None
    sentence = (
        f"Trained only on earlier rows, {board.best} scores "
        f"{against_text(trial, FORWARD, board.best)} when shuffled, on the latest "
        f"{count(len(trial.study.splits.rows), 'row')}"
    )
    if surely_better(trial, board.best, FORWARD):
        return "warning", f"{HARM} {sentence}."
    return "note", f"{sentence}: no clear loss."


def _holds_times(column: ColumnSample) -> bool:
    """Whether a column could say when each row was recorded."""
    known = column.values[~np.isnan(column.values)]
    if len(known) < len(column.values) / 2 or not np.ptp(known):
        return False
    if BIRTH_WORDS.intersection(column.words):
        return False
    if column.kind == "number" and TIME_WORDS.intersection(column.words):
        earliest, latest = UNIX_TIMES
        return _is_sorted(known) or bool(earliest < np.median(known) < latest)
    return column.kind == "date"


def _sorted_and_complete(column: ColumnSample) -> tuple[bool, int]:
    """A key that prefers a sorted column, and then the one with the most values."""
    return _is_sorted(column.values), int(np.count_nonzero(~np.isnan(column.values)))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _drifts(survey: Survey) -> dict[str, float]:
    """Return the columns, the target among them, that differ between blocks of successive rows.

    Each comes with the share of its variance that lies between the blocks.
    """
    n_rows = len(survey.rows)
    if n_rows < 100 or _has_another_order(survey):
        return {}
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


def _has_another_order(survey: Survey) -> bool:
    """Whether the rows may be sorted by the target or into groups, which looks like a drift."""
    sorted_by_class = np.count_nonzero(np.diff(survey.y)) < 2 * survey.data.target.n_classes
    return bool(
        sorted_by_class
        or _is_sorted(survey.y)
        or survey.data.roles.declared_groups is not None
        or repeated_entity.entity_columns(survey)
    )
