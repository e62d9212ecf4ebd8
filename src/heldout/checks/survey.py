"""The facts about a data set that several checks need, each computed once."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.checks.association import line_r2, max_correlations, neighbours_r2
from heldout.checks.coarse_rows import (
    are_all_repeated,
    are_equal_by_chance,
    repeat_a_fine_target,
    repeat_fine_values,
)
from heldout.checks.column_sample import ColumnSample, sample_column
from heldout.dataset.cells import column_kinds, named_columns, row_hashes
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.seeds import at_most

SAMPLE_ROWS = 4_000
MAX_COLUMNS = 100
MIN_ROWS = 30
"""With fewer rows than this, no check judges how well a column predicts the target."""


class Survey:
    """A data set as the checks see it, mostly through a sample of its rows.

    ``aside`` has columns that are not features, but may still say how rows belong together.
    """

    def __init__(self, data: Dataset, aside: pd.DataFrame | None = None) -> None:
        self.data = data
        self.aside = aside
        self.rows = at_most(SAMPLE_ROWS, np.arange(len(data)))

    @cached_property
    def y(self) -> np.ndarray:
        """The target of the sampled rows: numbers, or the positions of classes."""
        return self.data.target.values[self.rows]

    @cached_property
    def outcome(self) -> np.ndarray:
        """``y`` as a centred matrix: its ranks, or a 0/1 column for each common class."""
        outcome = self.data.task.as_ranks(self.y)
        return outcome - outcome.mean(axis=0)

    @cached_property
    def columns(self) -> list[ColumnSample]:
        """The columns to check. Of very many numeric ones, only those closest to the target."""
        if sparse.issparse(self.data.X):
            return self._sparse_columns()
        features = named_columns(self.data.X)
        if len(features) > MAX_COLUMNS:
            for name in self._weakest_columns(list(features)):
                del features[name]
        aside = {} if self.aside is None else named_columns(self.aside)
        samples = [
            sample_column(name, cells, self.rows, is_feature=name in features)
            for name, cells in (aside | features).items()
        ]
        return [column for column in samples if column is not None]

    @property
    def features(self) -> list[ColumnSample]:
        return [column for column in self.columns if column.is_feature]

    @cached_property
    def identifiers(self) -> list[ColumnSample]:
        """The features that seem to name their rows."""
        return [column for column in self.features if column.is_identifier]

    @property
    def features_without_identifiers(self) -> list[ColumnSample]:
        return [column for column in self.features if not column.is_identifier]

    @cached_property
    def equal_rows(self) -> np.ndarray:
        """A code for each row, which is the same where all features but identifiers are."""
        X = self.data.X
        ignored = {column.name for column in self.identifiers}
        kinds = {name: kind for name, kind in column_kinds(X).items() if name not in ignored}
        return pd.factorize(row_hashes(X, kinds))[0]

    @property
    def has_equal_rows(self) -> bool:
        """Whether any two rows have the same features, apart from identifiers."""
        return bool(self.features) and self.equal_rows.max() + 1 < len(self.data)

    @cached_property
    def copies(self) -> np.ndarray:
        """A code for each row, which is the same where ``equal_rows`` and the target both are."""
        labels = pd.factorize(self.data.target.values)[0]
        return pd.factorize(self.equal_rows * (labels.max() + 1) + labels)[0]

    @cached_property
    def repeats_by_chance(self) -> bool:
        """Whether the columns are so coarse that different cases have equal rows."""
        columns = self.features_without_identifiers
        return are_equal_by_chance(columns, self.equal_rows, self.data.target.values)

    @cached_property
    def copies_are_chance(self) -> bool:
        """Whether rows that are equal in their targets too are still different cases."""
        if are_all_repeated(self.copies) or not self.repeats_by_chance:
            return False
        if repeat_fine_values(self.features_without_identifiers, self.copies):
            return False
        return not repeat_a_fine_target(self.copies, self.equal_rows, self.data.target.values)

    def held_out_r2(self, column: ColumnSample, groups: np.ndarray | None = None) -> float:
        """Return the share of the target's variance that this column alone predicts.

        Whole groups are held out: those given here, or else the declared ones, or else the copies.
        """
        if groups is None:
            groups = self.data.roles.groups
        if groups is None and self.has_equal_rows and not self.copies_are_chance:
            groups = self.copies
        unit = np.arange(len(self.rows)) if groups is None else pd.factorize(groups[self.rows])[0]
        fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 5
        categorical = column.kind in ("category", "text")
        r2 = neighbours_r2(column.values, categorical, self.outcome, fold)
        if categorical or self.data.task.column_kind == "category":
            return r2
        return max(r2, line_r2(column.values, self.y))

    def _sparse_columns(self) -> list[ColumnSample]:
        sample = self.data.X[self.rows]
        closest = np.argsort(-max_correlations(sample, self.outcome))[:MAX_COLUMNS]
        dense = sample[:, closest].toarray().astype(float)
        return [
            ColumnSample(f"x{j}", "number", pd.Series(dtype=float), values, [], is_feature=True)
            for j, values in zip(closest, dense.T, strict=True)
        ]

    def _weakest_columns(self, names: list[str]) -> list[str]:
        """Return the complete numeric columns beyond those closest to the target, except ids."""
        sample = pd.DataFrame(take_rows(self.data.X, self.rows)).set_axis(names, axis=1)
        numeric = sample.select_dtypes("number").dropna(axis=1)
        closest_first = np.argsort(-max_correlations(numeric.to_numpy(dtype=float), self.outcome))
        weakest = numeric.columns[closest_first[MAX_COLUMNS:]]
        return [name for name in weakest if not name.lower().endswith("id")]
