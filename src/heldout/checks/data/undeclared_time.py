"""``undeclared-time``: dates, or a drift along the rows, under splits that shuffle."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from heldout.checks.association import share_between_groups
from heldout.checks.column_sample import ColumnSample
from heldout.checks.data import repeated_entity
from heldout.checks.evidence import Evidence
from heldout.checks.survey import Survey
from heldout.errors import quote, quoted, shell_word
from heldout.summary.findings import Finding

CODE = "undeclared-time"
TIME_WORDS = {"date", "time", "timestamp", "datetime", "year", "month", "week", "day", "period"}
BIRTH_WORDS = {"birth", "dob", "born", "birthdate", "birthday"}
UNIX_TIMES = (6e8, 4e12)
"""From 1989 in seconds to 2096 in milliseconds."""
N_BLOCKS = 10
HARM = "shuffled splits let the model learn from the future of the rows that it is tested on."


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    unshuffled = board is not None and board.study.splits.kind in ("forward", "fixed")
    if unshuffled or evidence.data.roles.time is not None:
        return
    if time_columns := [column for column in survey.columns if _holds_times(column)]:
        likeliest = max(time_columns, key=_sorted_and_complete)
        others = [column.name for column in time_columns if column is not likeliest]
        matters = _is_sorted(likeliest.values) or survey.held_out_r2(likeliest) > 0.05
        yield Finding(
            CODE,
            "warning" if matters else "note",
            f"Column {quote(likeliest.name)} holds times. {HARM.capitalize()}",
            f"If the model is for later rows, pass --time {shell_word(likeliest.name)} (time=).",
            (likeliest.name, *others),
        )
    elif drifting := _drifting_columns(survey):
        yield Finding(
            CODE,
            "warning" if survey.data.target.name in drifting else "note",
            f"The values of {quoted(drifting, limit=4)} drift along the rows, which may be in "
            f"order of time. If so: {HARM}",
            "If the model is for later rows, test on later ones: --cv forward.",
            tuple(drifting),
        )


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


def _drifting_columns(survey: Survey) -> list[str]:
    """Return the columns, the target among them, that differ between blocks of successive rows."""
    n_rows = len(survey.rows)
    if n_rows < 100 or _has_another_order(survey):
        return []
    block = np.arange(n_rows) * N_BLOCKS // n_rows
    by_chance = 35 / n_rows  # exceeded about once in a million
    drifting = []
    target_drift = max(share_between_groups(values, block) for values in survey.outcome.T)
    if target_drift > max(0.03, by_chance):
        drifting.append(survey.data.target.name)
    for column in survey.features_without_identifiers:
        if column.kind != "number":
            continue
        if share_between_groups(column.values, block) > max(0.15, by_chance):
            ranks = rankdata(column.values, nan_policy="omit")  # which outliers cannot sway
            if share_between_groups(ranks, block) > 0.1:
                drifting.append(column.name)
    return drifting


def _has_another_order(survey: Survey) -> bool:
    """Whether the rows may be sorted by the target or into groups, which looks like a drift."""
    sorted_by_class = np.count_nonzero(np.diff(survey.y)) < 2 * survey.data.target.n_classes
    return bool(
        sorted_by_class
        or _is_sorted(survey.y)
        or survey.data.roles.groups is not None
        or repeated_entity.entity_columns(survey)
    )
