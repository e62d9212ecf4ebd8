"""What a run remembers of its training rows, so that new rows can be held against them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heldout.dataset.cells import (
    cell_hashes,
    column_kinds,
    combined,
    comparable,
    named_columns,
    row_hashes,
)
from heldout.dataset.columns import Column, ColumnKind, learn_schema
from heldout.dataset.dataset import Dataset, Source
from heldout.dataset.features import take_rows

BINS, LEVELS, SAMPLE, MOST_COLUMNS = 10, 30, 20_000, 500


@dataclass(frozen=True)
class Histogram:
    """Counts by bin, then of other categories where there are categories, then of missing cells."""

    kind: ColumnKind
    bins: list[Any]
    """The upper edges of all bins but the last, or the commonest categories."""
    counts: list[int]

    def places(self, cells: pd.Series) -> np.ndarray:
        """Where in ``counts`` each cell would count."""
        return _places(comparable(cells, self.kind), self.bins)


@dataclass(frozen=True, eq=False)
class Profile:
    features: list[str]
    """Their names in their order, where they have names."""
    kinds: dict[str, ColumnKind]
    compared: list[str]
    """The features by which rows are told apart: all but identifiers."""
    histograms: dict[str, Histogram]
    target: Histogram
    typical: list[float]
    """The weighted class shares, or the mean: what the baseline predicts."""
    repeats: float
    """The share of the training rows that equal another."""
    last_time: str | float | None
    rows: np.ndarray
    groups: np.ndarray
    """These two are hashes."""


def profile_of(data: Dataset, source: Source, identifiers: Collection[str]) -> Profile:
    kinds, target, time = column_kinds(data.X), data.target, data.roles.time
    schema = learn_schema(data.X[:0])
    compared = [name for name in kinds if name not in identifiers]
    sample = np.random.default_rng(0).permutation(len(data))[:SAMPLE]
    columns = named_columns(take_rows(data.X, sample)) if kinds else {}
    rows, copies = np.unique(
        labelled_hashes(data, {n: kinds[n] for n in compared}), return_counts=True
    )
    return Profile(
        schema.names if schema.named else [],
        kinds,
        compared,
        {
            n: _histogram(columns[n], kinds[n])
            for n in compared[:MOST_COLUMNS]
            if kinds[n] != "date"
        },
        _histogram(pd.Series(target.labels[sample]), _target_kind(data)),
        target.shares(data.weights).tolist()
        if target.n_classes
        else [float(np.average(target.values, weights=data.weights))],
        float(copies[copies > 1].sum() / len(data)),
        None if time is None else str(time.max()) if time.dtype.kind == "M" else float(time.max()),
        rows,
        group_hashes(source),
    )


def labelled_hashes(data: Dataset, kinds: dict[str, ColumnKind]) -> np.ndarray:
    labels = cell_hashes(comparable(pd.Series(data.target.labels), _target_kind(data)))
    return combined([row_hashes(data.X, kinds), labels], len(data))


def group_hashes(source: Source) -> np.ndarray:
    """One for each group code."""
    labels: Any = [] if source.group_labels is None else source.group_labels
    return cell_hashes(comparable(pd.Series(labels, dtype=object), "category"))


def _target_kind(data: Dataset) -> ColumnKind:
    return "category" if data.target.n_classes else "number"


def _histogram(cells: pd.Series, kind: ColumnKind) -> Histogram:
    values = comparable(cells, kind)
    if isinstance(values, pd.Categorical):
        bins = values.value_counts().nlargest(LEVELS).index.tolist()
    else:
        known = np.sort(values[~np.isnan(values)])
        bins = (
            np.unique(known[np.arange(1, BINS) * len(known) // BINS]).tolist() if len(known) else []
        )
    return Histogram(
        kind, bins, np.bincount(_places(values, bins), minlength=len(bins) + 2).tolist()
    )


def _places(values: np.ndarray | pd.Categorical, bins: list[Any]) -> np.ndarray:
    if not isinstance(values, pd.Categorical):
        return np.where(np.isnan(values), len(bins) + 1, np.searchsorted(bins, values))
    known = Column("", "category", tuple(bins))
    listed = np.array([known.code_of(level) for level in values.categories], int)
    return np.append(np.where(listed < 0, len(bins), listed), len(bins) + 1)[values.codes]
