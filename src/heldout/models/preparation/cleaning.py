"""From typed columns with missing cells to a complete matrix of numbers with names."""

import calendar
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import TargetEncoder

from heldout.dataset.columns import Column, is_category
from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.splits.choose import inner_splits

MONTHS, WEEKDAYS = tuple(calendar.month_abbr)[1:], tuple(calendar.day_abbr)


@dataclass
class OneHot:
    source: int
    output_of_slot: np.ndarray
    """For each level, then missing, then unseen: its output column, or -1 for none."""
    width: int


class Cleaner:
    """Output columns are the numbers, then target-encoded categories, then 0/1 columns."""

    def __init__(self, impute: str, min_frequency: int, max_categories: int) -> None:
        self.impute, self.min_frequency, self.max_categories = impute, min_frequency, max_categories

    def fit_transform(self, data: Dataset, columns: tuple[Column, ...], seed: int) -> np.ndarray:
        self.dates = [j for j, column in enumerate(columns) if column.kind == "date"]
        parts = [part for j in self.dates for part in _date_columns(columns[j].name)]
        columns, values = (*columns, *parts), self._with_date_parts(data.X)
        categorical = is_category(columns)
        self.numbers = np.flatnonzero(~categorical)
        numbers = values[:, self.numbers]
        gaps = np.isnan(numbers).any(axis=0)
        self.flagged = self.numbers[gaps]
        self.fills = _fills(numbers, self.impute)

        self.one_hot: list[OneHot] = []
        self.many_valued: list[int] = []
        flags = [f"{columns[j].name} is missing" for j in self.flagged]
        for j in np.flatnonzero(categorical).tolist():
            flags += self._learn_levels(j, values[:, j], columns[j])
        encoded, encoded_names = self._learn_target_means(values, data, columns, seed)

        names = [columns[j].name for j in self.numbers] + encoded_names
        matrix = self._assemble(values, encoded)
        self.kept = _informative(matrix)
        self.names = np.array(names + flags, dtype=object)[self.kept]
        self.continuous = self.kept < len(names)
        return self._keep(matrix)

    def transform(self, values: np.ndarray) -> np.ndarray:
        values = self._with_date_parts(values)
        encoded = None
        if self.encoder is not None:
            encoded = self.encoder.transform(values[:, self.many_valued])
        return self._keep(self._assemble(values, encoded))

    def _keep(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if len(self.kept) == matrix.shape[1] else matrix[:, self.kept]

    def _with_date_parts(self, values: np.ndarray) -> np.ndarray:
        parts = [part for j in self.dates for part in _date_parts(values[:, j])]
        return np.column_stack([values, *parts]) if parts else values

    def _learn_levels(self, source: int, codes: np.ndarray, column: Column) -> list[str]:
        levels = len(column.levels)
        counts = np.bincount(_slots(codes, levels), minlength=levels + 2)
        own = counts >= self.min_frequency
        if own[:levels].sum() > self.max_categories:
            self.many_valued.append(source)
            return []
        # Rare levels share a column, which then also serves the levels that training never saw.
        pooled = bool(counts[~own].any())
        output = np.where(own, np.cumsum(own) - 1, own.sum() if pooled else -1)
        self.one_hot.append(OneHot(source, output, int(own.sum()) + pooled))
        names = [f"{column.name} = {column.levels[k]}" for k in np.flatnonzero(own[:levels])]
        names += [f"{column.name} is missing"] * bool(own[levels])
        return names + [f"{column.name} is rare"] * pooled

    def _learn_target_means(
        self, values: np.ndarray, data: Dataset, columns: tuple[Column, ...], seed: int
    ) -> tuple[np.ndarray | None, list[str]]:
        """A training row's mean is taken over other folds, so it does not hold its own target."""
        self.encoder = None
        untimed = Dataset(values, data.target, Roles(groups=data.roles.groups))
        splits = inner_splits(5, untimed, seed) if self.many_valued else None
        if splits is None or np.ptp(data.target.values) == 0:
            return None, []
        present = np.unique(data.target.values).tolist() if data.target.n_classes else []
        kind = "multiclass" if len(present) > 2 else "binary" if len(present) else "continuous"
        self.encoder = TargetEncoder(target_type=kind, cv=list(splits))
        encoded = self.encoder.fit_transform(values[:, self.many_valued], data.target.values)
        self.encoder.cv = 5
        what = [f"share of {data.target.class_names[k]}" for k in present] or ["mean target"]
        what = what[1:] if kind == "binary" else what
        return encoded, [f"{columns[j].name} ({w})" for j in self.many_valued for w in what]

    def _assemble(self, values: np.ndarray, encoded: np.ndarray | None) -> np.ndarray:
        numbers = values[:, self.numbers]
        blocks = [np.where(np.isnan(numbers), self.fills, numbers)]
        if encoded is not None:
            blocks.append(encoded)
        if len(self.flagged):
            blocks.append(np.isnan(values[:, self.flagged]))
        for code in self.one_hot:
            slots = _slots(values[:, code.source], len(code.output_of_slot) - 2)
            blocks.append(code.output_of_slot[slots, None] == np.arange(code.width))
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]


def _slots(codes: np.ndarray, levels: int) -> np.ndarray:
    return np.where(codes >= 0, codes, np.where(np.isnan(codes), levels, levels + 1)).astype(int)


def _date_columns(name: str) -> list[Column]:
    return [
        Column(f"{name} (month)", "category", MONTHS),
        Column(f"{name} (weekday)", "category", WEEKDAYS),
        Column(f"{name} (hour)", "number"),
    ]


def _date_parts(days: np.ndarray) -> list[np.ndarray]:
    whole = np.floor(days)
    month = np.nan_to_num(whole).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    weekday = (whole + 3) % 7  # 1970 began on a Thursday
    return [np.where(np.isnan(days), np.nan, month.astype(int) % 12), weekday, (days - whole) * 24]


def _fills(numbers: np.ndarray, impute: str) -> np.ndarray:
    """A column that is all empty gets 0, and is then dropped as constant."""
    ordered = np.sort(numbers, axis=0)
    present = np.maximum(1, (~np.isnan(numbers)).sum(axis=0))
    if impute == "mean":
        return np.nansum(numbers, axis=0) / present
    each = np.arange(numbers.shape[1])
    return np.nan_to_num(ordered[(present - 1) // 2, each] / 2 + ordered[present // 2, each] / 2)


def _informative(matrix: np.ndarray) -> np.ndarray:
    """The columns that are neither constant nor an earlier column in other units.

    Such twins have the same standardised projection on any direction, which finds them without
    comparing every pair. One column is kept regardless, so that the model has an input.
    """
    varying = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
    if len(varying) < 2:
        return varying if len(varying) else np.arange(min(1, matrix.shape[1]))
    centred = matrix - matrix.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    direction = np.random.default_rng(0).standard_normal(len(matrix))
    with np.errstate(all="ignore"):
        projection = np.abs(direction @ centred)[varying] / lengths[varying]
    order = np.argsort(projection)
    family = np.empty(len(varying), dtype=int)
    family[order] = np.cumsum(~(np.diff(projection[order], prepend=-1) < 1e-11))
    _, first, member_of = np.unique(family, return_index=True, return_inverse=True)
    keep = np.ones(len(varying), dtype=bool)
    for place in np.flatnonzero(first[member_of] != np.arange(len(varying))):
        a, b = varying[place], varying[first[member_of[place]]]
        keep[place] = not abs(centred[:, a] @ centred[:, b]) > (1 - 1e-12) * lengths[a] * lengths[b]
    return varying[keep]
