"""``repeated-entity``: several rows of one patient or customer, and no group declared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.skill import room
from heldout.checks.association import quantile_bins, share_between_groups
from heldout.checks.column_sample import ColumnSample
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.survey import Survey
from heldout.dataset.cells import named_columns
from heldout.dataset.dataset import Dataset
from heldout.digits import significant
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "repeated-entity"
MIN_ENTITIES = 8
MAX_COLUMNS_REPORTED = 2
ALIKE_FROM = 0.6
"""The share of a feature's variance that lies between entities, if their own rows are alike."""


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    for column in entity_columns(evidence.survey):
        message = (
            f"Column {quote(column.name)} has {len(column.counts):,} values with about "
            f"{significant(column.counts.mean(), 2)} rows each, which shuffled splits put on both "
            "sides."
        )
        of_individuals = column.names_individuals
        severity: Severity | None = "warning" if of_individuals else None
        if board is not None and evidence.chosen is not None:
            by_group = evidence.refitted(_with_groups_declared(column, evidence.data))
            if not np.isnan(by_group.score(board.best, board.measure).estimate):
                message += (
                    f" By row, {board.best} scores {score_text(board, board.best)}; by group, "
                    f"{score_text(by_group, board.best)}."
                )
                if _is_clearly_worse(by_group, board):
                    severity = _severity_of_a_loss(column, evidence.survey)
            if severity is None and column.looks_like_key:
                severity = "note" if _rows_are_alike(column, evidence.survey, 1) else None
        elif severity is None and column.looks_like_key:
            severity = "note"
        if severity is not None:
            advice = (
                f"If the model is for new ones, pass --group {shell_word(column.name)} "
                f"(groups=). If not, pass --mute {CODE}."
            )
            yield Finding(CODE, severity, message, advice, (column.name,))


def entity_columns(survey: Survey) -> list[ColumnSample]:
    """Return the columns that seem to name things with several rows each, the likeliest first."""
    if survey.data.roles.declared_groups is not None or survey.data.roles.time is not None:
        return []
    columns = [column for column in survey.columns if _names_entities(column, survey)]
    columns.sort(
        key=lambda column: (column.names_individuals, column.is_named_like_key), reverse=True
    )
    return columns[:MAX_COLUMNS_REPORTED]


def as_groups(column: ColumnSample) -> np.ndarray:
    """Return a group number for each row. A row whose cell is missing is a group of its own."""
    groups = column.codes.copy()
    missing = groups < 0
    groups[missing] = len(column.counts) + np.arange(missing.sum())
    return groups


def _with_groups_declared(column: ColumnSample, data: Dataset) -> Dataset:
    """Return the data as if this column were declared as the group.

    A group is not a feature. But a user's pipeline may ask for the column by name, so it is made
    constant instead of being dropped. Numbers that may be a measurement stay as they are, or
    their loss would pass for the effect of the groups.
    """
    X = data.X
    may_measure = column.kind == "number" and not (
        column.is_named_like_key or column.names_individuals
    )
    if column.is_feature and not may_measure:
        position = list(named_columns(X)).index(column.name)
        X = X.copy()
        cells = X.iloc if isinstance(X, pd.DataFrame) else X
        cells[:, position] = column.cells.dropna().iloc[0]
    return replace(data, X=X, roles=replace(data.roles, groups=as_groups(column), of_copies=False))


def _severity_of_a_loss(column: ColumnSample, survey: Survey) -> Severity:
    """Any useful category, such as a town, scores worse by group. That alone is no fault."""
    if column.names_individuals:
        return "error"
    return "warning" if column.looks_like_key or _rows_are_alike(column, survey, 1) else "note"


def _is_clearly_worse(by_group: Scoreboard, by_row: Scoreboard) -> bool:
    """Whether the score by row lies beyond the interval by group, and by enough to matter."""
    model, measure = by_row.best, by_row.measure
    row_score, group_score = by_row.score(model, measure), by_group.score(model, measure)
    if measure.greater_is_better:
        beyond_interval = row_score.estimate > group_score.upper
    else:
        beyond_interval = row_score.estimate < group_score.lower
    if not beyond_interval:
        return False
    change = by_group.statistic(model).estimate - by_row.statistic(model).estimate
    is_negligible = abs(change / room(by_row)) < 0.05
    return not is_negligible


def _names_entities(column: ColumnSample, survey: Survey) -> bool:
    if not column.is_discrete or not len(column.cells) or column in survey.identifiers:
        return False
    counts = column.counts
    n_entities = len(counts)
    if n_entities < MIN_ENTITIES or counts.mean() < 1.3 or counts.max() > counts.sum() / 3:
        return False
    return (
        column.names_individuals
        or (n_entities >= 15 and column.looks_like_key)
        or (n_entities >= 50 and column.kind == "category")
        or (n_entities >= 20 and _rows_are_alike(column, survey, 3))
    )


def _rows_are_alike(column: ColumnSample, survey: Survey, fewest_features: int) -> bool:
    """Whether rows with the same value in this column are alike in most other features.

    Rows of one entity are. Rows that only share a measurement are alike in a few, or no more so
    than the rows with nearly the same value.
    """
    others = [
        other for other in survey.features if other is not column and other.kind != "category"
    ]
    if len(others) < fewest_features:
        return False
    groups = column.codes[survey.rows]
    shares = np.array([share_between_groups(other.values, groups) for other in others[:12]])
    if column.kind == "number" and np.quantile(shares, 0.25) >= ALIKE_FROM:
        bands = quantile_bins(np.nan_to_num(column.values), len(column.counts) // 4)
        of_bands = np.array([share_between_groups(other.values, bands) for other in others[:12]])
        shares = (shares - of_bands) / np.maximum(1 - of_bands, 1e-9)
    return bool(np.quantile(shares, 0.25) >= ALIKE_FROM)
