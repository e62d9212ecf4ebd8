"""``undeclared-time``: dates, or a drift along the rows, under splits that shuffle."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from heldout.checks.data import repeated_entity
from heldout.checks.evidence import Evidence
from heldout.checks.power import explained
from heldout.checks.survey import ColumnSample, Survey
from heldout.errors import quote, quoted, shell_word
from heldout.summary.findings import Finding

CODE = "undeclared-time"
TIME_WORDS = {"date", "time", "timestamp", "datetime", "year", "month", "week", "day", "period"}
BLOCKS = 10
HARM = "Shuffled splits let the model learn from the future of the rows that it is tested on."


def check(evidence: Evidence) -> Iterator[Finding]:
    survey, board = evidence.survey, evidence.board
    ordered = board is not None and board.study.splits.kind in ("forward", "fixed")
    if ordered or evidence.data.roles.time is not None:
        return
    clocks = [column for column in survey.columns if _is_a_clock(column)]
    if clocks:
        clock = max(
            clocks, key=lambda column: (_in_order(column.values), -np.isnan(column.values).sum())
        )
        matters = _in_order(clock.values) or survey.power(clock) > 0.05
        yield Finding(
            CODE,
            "warning" if matters else "note",
            f"Column {quote(clock.name)} holds times. {HARM}",
            f"If the model is for later rows, pass --time {shell_word(clock.name)} (time=).",
            tuple(dict.fromkeys(column.name for column in (clock, *clocks))),
        )
    elif drifting := _drifting(survey):
        yield Finding(
            CODE,
            "warning" if survey.data.target.name in drifting else "note",
            f"The values of {quoted(drifting, limit=4)} drift along the rows, which may be in "
            f"order of time. If so: {HARM[0].lower()}{HARM[1:]}",
            "If the model is for later rows, test on later ones: --cv forward.",
            tuple(drifting),
        )


def _is_a_clock(column: ColumnSample) -> bool:
    known = column.values[~np.isnan(column.values)]
    if (
        len(known) < len(column.values) / 2
        or not np.ptp(known)
        or {"birth", "dob", "born", "birthdate", "birthday"} & set(column.words)
    ):
        return False
    named = column.kind == "number" and bool(TIME_WORDS & set(column.words))
    return column.kind == "date" or (named and (_in_order(known) or 6e8 < np.median(known) < 4e12))


def _in_order(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _drifting(survey: Survey) -> list[str]:
    """Rows that were sorted, by the target or into groups, differ along the file with no drift."""
    n, target = len(survey.rows), survey.data.target
    y = target.values[survey.rows]
    by_class = np.count_nonzero(np.diff(y)) < 2 * target.n_classes
    if (
        n < 100
        or by_class
        or _in_order(y)
        or survey.data.roles.groups is not None
        or repeated_entity.suspects(survey)
    ):
        return []
    block, chance = np.arange(n) * BLOCKS // n, 35 / n  # about one in a million
    found = [target.name] * (
        max(explained(each, block) for each in survey.outcome.T) > max(0.03, chance)
    )
    numbers = (c for c in survey.features if c.kind == "number" and c not in survey.identifiers)
    return found + [
        c.name
        for c in numbers
        if explained(c.values, block) > max(0.15, chance)
        and explained(rankdata(c.values, nan_policy="omit"), block) > 0.1
    ]
