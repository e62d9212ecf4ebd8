"""``repeated-entity``: several rows of one patient or customer, and no group declared."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.analysis.skill import room
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.power import explained
from heldout.checks.survey import KEY_WORDS, ColumnSample, Survey
from heldout.dataset.cells import named_columns
from heldout.dataset.dataset import Dataset
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "repeated-entity"
BEINGS = {
    *("patient", "subject", "participant", "person", "individual", "donor", "respondent", "id"),
    *("customer", "client", "user", "account", "member", "household", "family", "borrower"),
    *("speaker", "writer", "author", "student", "pupil", "employee", "player", "driver"),
    *("animal", "mouse", "rat", "specimen", "entity", "mrn", "pid", "subj", "cust"),
}
FEWEST, ALIKE, MOST_SUSPECTS = 8, 0.6, 2


def check(evidence: Evidence) -> Iterator[Finding]:
    data, board = evidence.data, evidence.board
    for column in suspects(evidence.survey):
        message = (
            f"Column {quote(column.name)} has {len(column.sizes):,} values with about "
            f"{column.sizes.mean():.2g} rows each, which shuffled splits put on both sides."
        )
        severity: Severity | None = "warning" if _is_a_being(column) else None
        if board is not None and evidence.chosen is not None:
            trial = evidence.refitted({board.best: evidence.chosen}, _declared(column, data))
            by_group, by_row = (each.score(board.best, board.measure) for each in (trial, board))
            if not np.isnan(by_group.estimate):
                message += (
                    f" By row, {board.best} scores {score_text(board, board.best)}; by group, "
                    f"{score_text(trial, board.best)}."
                )
                sign = board.measure.sign
                fall = trial.statistic(board.best).estimate - board.statistic(board.best).estimate
                best_end = by_group.upper if sign > 0 else by_group.lower
                beyond = sign * (by_row.estimate - best_end) > 0
                if beyond and not abs(fall / room(board)) < 0.05:
                    severity = "error" if _is_a_being(column) else "warning"
        elif column.keyed or _coded(column):
            severity = severity or "note"
        advice = (
            f"If the model is for ones it has not met, pass --group {shell_word(column.name)} "
            f"(groups=). If not, pass --mute {CODE}."
        )
        if severity is not None:
            yield Finding(CODE, severity, message, advice, (column.name,))


def suspects(survey: Survey) -> list[ColumnSample]:
    """Columns that name things with several rows each, the likeliest first."""
    if survey.data.roles.groups is not None or survey.data.roles.time is not None:
        return []
    found = [
        column
        for column in survey.columns
        if column.discrete
        and len(column.cells)
        and column not in survey.identifiers
        and _names_things(column, survey)
    ]
    return sorted(found, key=lambda c: (not _is_a_being(c), not c.keyed))[:MOST_SUSPECTS]


def as_groups(column: ColumnSample) -> np.ndarray:
    """A row that names nobody is a group of its own."""
    return np.where(
        column.codes < 0, len(column.sizes) + np.cumsum(column.codes < 0) - 1, column.codes
    )


def _declared(column: ColumnSample, data: Dataset) -> Dataset:
    """As if it were the group, which is no feature. A user's pipeline may ask for it by name, so
    it is made constant, and not dropped."""
    X = data.X
    if column.feature:
        j, X = list(named_columns(X)).index(column.name), X.copy()
        cells = X.iloc if isinstance(X, pd.DataFrame) else X
        cells[:, j] = column.cells.dropna().iloc[0]
    return replace(data, X=X, roles=replace(data.roles, groups=as_groups(column)))


def _names_things(column: ColumnSample, survey: Survey) -> bool:
    sizes = column.sizes
    if len(sizes) < FEWEST or sizes.mean() < 1.3 or sizes.max() > sizes.sum() / 3:
        return False
    if _is_a_being(column) or (len(sizes) >= 15 and (column.keyed or _coded(column))):
        return True
    if column.kind == "category" and len(sizes) >= 50:
        return True
    others = [c for c in survey.features if c is not column and c.kind != "category"][:12]
    if len(sizes) < 20 or len(others) < 3:
        return False
    # Rows of one thing are alike in most columns; rows that share a measurement, in a few.
    cell = column.codes[survey.rows]
    return bool(np.quantile([explained(other.values, cell) for other in others], 0.25) >= ALIKE)


def _is_a_being(column: ColumnSample) -> bool:
    """``patient`` and ``customer_id`` are, and ``patient_age`` and ``store_id`` are not."""
    words = [word for word in column.words if word not in KEY_WORDS] or column.words
    return bool(words) and (words[-1] in BEINGS or words[-1].removesuffix("id") in BEINGS)


def _coded(column: ColumnSample) -> bool:
    """Whether its values are like ``P0042``."""
    shapes = {re.sub(r"\d+", "0", level) for level in column.levels[:200]}
    return len(shapes) == 1 and bool(re.fullmatch(r"[^\W\d]*[-_ #]?0", shapes.pop()))
