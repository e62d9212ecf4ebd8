"""How rows are known to the user: by their names, and by the subgroups that they are scored in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.dataset import Source, role_column
from heldout.data.features import Features, find_label, index_of, only_counts_rows
from heldout.errors import FILE_ROW, InputError
from heldout.tasks.target import spelling

MAX_SUBGROUPS = 100

Subgroups = list[pd.Categorical]
"""For each column that parts the rows, the subgroup of each row. Its categories bear the name of
the column, if that has one."""


@dataclass(frozen=True, eq=False)
class RowNames:
    """How the rows of a study are known to the user."""

    index: pd.Index
    file_row: np.ndarray | None = None
    """For a file, the row number that a spreadsheet shows."""
    subgroups: Subgroups = field(default_factory=list)
    positions: np.ndarray | None = None
    """Those in the input, where a report must not show the labels of the index."""
    series: pd.Index | None = None
    """The name of each series, by its number."""
    groups: pd.Index | None = None
    """Likewise of any declared groups, in a run that has just been made."""

    @property
    def in_messages(self) -> pd.Index:
        return self.index if self.file_row is None else pd.Index(self.file_row)


def row_names(source: Source, subgroups: Subgroups, series: list[str] | None = None) -> RowNames:
    """Name the rows of a data set.

    For a file, messages count rows as a spreadsheet does, and predictions as ``read_table`` does.
    """
    names = None if series is None else pd.Index(series, dtype=object)
    labels = source.group_labels
    groups = None if labels is None else pd.Index(labels, name=source.columns.get("groups"))
    if source.index.name == FILE_ROW:
        return RowNames(
            pd.Index(source.kept), source.index.to_numpy(), subgroups, None, names, groups
        )
    positions = None if only_counts_rows(source.index) else source.kept
    return RowNames(source.index, None, subgroups, positions, names, groups)


def read_subgroups(by: Any, X: Features, source: Source) -> Subgroups:
    """Read one column or several. A column that is named here stays a feature.

    With several, a subgroup is called by its column too, as in ``sex = f``.
    """
    columns = [role_column(X, each, "by", index_of(X)).take(source.kept) for each in _listed(by, X)]
    if len(columns) == 1:
        return [_subgroups(columns[0], "")]
    return [_subgroups(column, f"{column.name} = ") for column in columns]


def _listed(by: Any, X: Features) -> list[Any]:
    if by is None:
        return []
    if isinstance(by, pd.DataFrame):
        return [column for _, column in by.items()]
    if not isinstance(by, list | tuple) or len(by) == X.shape[0]:
        return [by]
    has_a_name = any(find_label(X, each) is not None for each in by)
    are_words = len(by) <= X.shape[1] and all(isinstance(each, str) for each in by)
    return list(dict.fromkeys(by)) if has_a_name or are_words else [by]


def _subgroups(column: pd.Series, prefix: str) -> pd.Categorical:
    if column.nunique() > MAX_SUBGROUPS:
        raise InputError(
            f"Scores by subgroup take at most {MAX_SUBGROUPS} values, and this column has "
            f"{column.nunique():,}. Group its values into bands first."
        )
    levels = pd.Categorical(column).remove_unused_categories()
    names = [prefix + name for name in (*map(spelling, levels.categories), "(missing)")]
    categories = pd.Index(list(dict.fromkeys(names)), name=column.name)
    return pd.Categorical(np.array(names, dtype=object)[levels.codes], categories)
