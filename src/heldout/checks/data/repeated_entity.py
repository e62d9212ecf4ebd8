"""``repeated-entity``: several rows of one patient or customer, and no group declared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import mode

from heldout.analysis.skill import room
from heldout.checks.association import quantile_bins, share_between_groups
from heldout.checks.change import matters, refuting, shown_score
from heldout.checks.column_sample import ColumnSample
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.survey import Survey
from heldout.dataset.cells import named_columns
from heldout.dataset.dataset import Dataset
from heldout.digits import significant
from heldout.errors import quote, shell_word
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Finding

CODE = "repeated-entity"
MIN_ENTITIES = 8
MAX_COLUMNS_REPORTED = 2
ALIKE_FROM = 0.6
"""The share of a feature's variance that lies between entities, if their own rows are alike."""
WARNING_FROM, ERROR_FROM = 0.5, 1.0
"""How much larger the errors by group must be, where only the targets of a value are alike."""
TARGET_ALIKE_FROM = 0.3
SMOOTH_FROM = 0.9
"""Where nearby numbers explain so much, what equal ones add is only a finer measurement."""
FEATURES_TO_COMPARE = 12


def check(evidence: Evidence) -> Iterator[Finding]:
    for column in entity_columns(evidence.survey):
        if finding := _finding_on(column, evidence):
            yield finding


def _finding_on(column: ColumnSample, evidence: Evidence) -> Finding | None:
    survey, board = evidence.survey, evidence.board
    finding = Finding(
        CODE,
        "warning" if column.names_individuals else "note",
        f"Column {quote(column.name)} has {len(column.counts):,} values with about "
        f"{significant(column.counts.mean(), 2)} rows each, which shuffled splits put on both "
        "sides.",
        f"If the model is for new ones, pass --group {shell_word(column.name)} (groups=). If not, "
        f"pass --mute {CODE}.",
        (column.name,),
    )
    are_entities = is_of_entities(column, survey)
    if board is None or evidence.chosen is None:
        return finding if are_entities or column.looks_like_key else None
    by_group = evidence.refitted(_with_groups_declared(column, evidence.data))
    if np.isnan(by_group.statistic(board.best).estimate):
        return finding if are_entities else None
    scores = (
        f"By row, {board.best} scores {score_text(board, board.best)}; by group, "
        f"{score_text(by_group, board.best)}."
    )
    finding = replace(finding, message=f"{finding.message} {scores}")
    if not _is_clearly_worse(by_group, board):
        return finding if are_entities else None
    # Any useful category, such as a town, scores somewhat worse by group. That alone is no fault.
    refit = refuting(board, by_group, board.best, f"On new values of {quote(column.name)}")
    scores_apart = board.selected.estimate, shown_score(by_group, board.best)
    if refit and (are_entities or matters(board, *scores_apart, ERROR_FROM)):
        return replace(finding, severity="error", refit=refit)
    if are_entities or column.looks_like_key or matters(board, *scores_apart, WARNING_FROM):
        return replace(finding, severity="warning")
    return finding


def is_of_entities(column: ColumnSample, survey: Survey) -> bool:
    """Whether the rows that share a value are of one thing, by being alike or by its name."""
    return column.names_individuals or _rows_are_alike(column, survey, 1)


def entity_columns(survey: Survey) -> list[ColumnSample]:
    """Return the columns that seem to name things with several rows each, the likeliest first."""
    if survey.data.roles.declared_groups is not None or survey.data.roles.time is not None:
        return []
    columns = [column for column in survey.columns if _names_entities(column, survey)]

    def likeliness(column: ColumnSample) -> tuple[bool, ...]:
        return column.names_individuals, is_of_entities(column, survey), column.is_named_like_key

    columns.sort(key=likeliness, reverse=True)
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
        or (n_entities >= 20 and _targets_are_alike(column, survey))
    )


def _targets_are_alike(column: ColumnSample, survey: Survey) -> bool:
    return _share_beyond_order(survey.outcome[:, 0], column, survey) >= TARGET_ALIKE_FROM


def _rows_are_alike(column: ColumnSample, survey: Survey, fewest_features: int) -> bool:
    """Whether rows with the same value in this column are alike in most other features.

    Rows of one entity are. Rows that only share a measurement are alike in a few.
    """
    others = [other for other in survey.features_without_identifiers if other is not column]
    numbers = [other for other in others if other.kind != "category"]
    if len(numbers) >= fewest_features:
        compared = [other.values for other in numbers[:FEATURES_TO_COMPARE]]
    else:  # of a category, whether a row has its commonest value
        compared = [_as_numbers(other) for other in others[:FEATURES_TO_COMPARE]]
    if len(compared) < fewest_features:
        return False
    shares = [_share_beyond_order(values, column, survey) for values in compared]
    return bool(np.quantile(shares, 0.25) >= ALIKE_FROM)


def _as_numbers(column: ColumnSample) -> np.ndarray:
    if column.kind != "category":
        return column.values
    return (column.values == mode(column.values, nan_policy="omit").mode).astype(float)


def _share_beyond_order(values: np.ndarray, column: ColumnSample, survey: Survey) -> float:
    """Return the share of their variance that lies between the column's values.

    For a column of numbers, it is the share of what nearby numbers leave unexplained.
    """
    share = share_between_groups(values, column.codes[survey.rows])
    if column.kind != "number" or share < TARGET_ALIKE_FROM:
        return share
    bands = quantile_bins(np.nan_to_num(column.values), max(2, len(column.counts) // 4))
    of_bands = share_between_groups(values, bands)
    return 0.0 if of_bands > SMOOTH_FROM else (share - of_bands) / (1 - of_bands)
