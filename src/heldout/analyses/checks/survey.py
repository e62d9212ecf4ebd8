"""The facts about a data set that several checks need: its columns, equal rows and series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.analyses.checks.columns import (
    ColumnSample,
    line_r2,
    max_correlations,
    neighbours_r2,
    sample_column,
)
from heldout.data.cells import cell_hashes, column_kinds, combined, named_columns, row_hashes
from heldout.data.dataset import Dataset
from heldout.data.features import take_rows
from heldout.seeds import at_most

SAMPLE_ROWS = 4_000
MAX_COLUMNS = 100
MIN_ROWS = 30
"""With fewer rows than this, no check judges how well a column predicts the target."""

ROWS_TO_JUDGE = 100
FEWEST_SETS = 20
ROWS_TO_COMPARE_WITH = 20_000

ONE_ROW_A_TIME = 0.95
"""The share of the rows that must be the only one of their series at their time."""
FEWEST_TIMES = 3


@dataclass(frozen=True, eq=False)
class Series:
    """The rows of a table in which each series has about one row at each of several times."""

    keys: list[ColumnSample]
    """The columns that together name a series. There are none for groups, or for one series."""
    of_row: np.ndarray
    step: np.ndarray
    """For each row, how many distinct times come before its own."""

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a next one in their series, and those next ones."""
        order = np.lexsort((self.step, self.of_row))
        follows = np.diff(self.of_row[order]) == 0
        return order[:-1][follows], order[1:][follows]


class Survey:
    """A data set as the checks see it, mostly through a sample of its rows.

    ``aside`` has columns that are not features, but may still say how rows belong together.
    """

    def __init__(self, data: Dataset, aside: pd.DataFrame | None = None) -> None:
        self.data = data
        self.aside = aside
        self.rows = at_most(SAMPLE_ROWS, np.arange(len(data)))
        self.target_is_number = data.task.column_kind == "number"

    @cached_property
    def y(self) -> np.ndarray:
        """The plain target of the sampled rows: numbers, or the positions of classes."""
        return self.data.task.plain().values[self.rows]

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
        weakest = self._weakest_columns(list(features)) if len(features) > MAX_COLUMNS else []
        for name in (*weakest, *self.data.typing.of_the_time):
            features.pop(name, None)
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
        ignored = {*(column.name for column in self.identifiers), *self.data.typing.of_the_time}
        kinds = {name: kind for name, kind in column_kinds(X).items() if name not in ignored}
        return pd.factorize(row_hashes(X, kinds))[0]

    @cached_property
    def first_equal(self) -> np.ndarray:
        """For each row, the first one with its code in ``equal_rows``."""
        return np.unique(self.equal_rows, return_index=True)[1][self.equal_rows]

    @property
    def has_equal_rows(self) -> bool:
        """Whether any two rows have the same features, apart from identifiers."""
        if not self.features or self.data.target.outlook is not None:  # a period is no copy
            return False
        return self.equal_rows.max() + 1 < len(self.data)

    @cached_property
    def copies(self) -> np.ndarray:
        """A code for each row, which is the same where ``equal_rows`` and the target both are."""
        labels = pd.factorize(self.data.target.values)[0]
        return pd.factorize(self.equal_rows * (labels.max() + 1) + labels)[0]

    @cached_property
    def repeats_by_chance(self) -> bool:
        """Whether the columns are so coarse that different cases have equal rows."""
        columns, codes = self.features_without_identifiers, self.equal_rows
        if _as_if_independent(columns, codes):
            return True
        y = self.data.target.values
        is_among_other_targets = np.isin(codes, codes[y != y[self.first_equal]])
        if is_among_other_targets.mean() >= 0.5:
            return True
        is_sparse = not all(len(column.cells) for column in columns)
        return not is_sparse and _repeat_only_in_crowds(columns, codes)

    @cached_property
    def copies_are_chance(self) -> bool:
        """Whether rows that are equal in their targets too are still different cases."""
        if are_all_repeated(self.copies) or not self.repeats_by_chance:
            return False
        if _repeat_fine_values(self.features_without_identifiers, self.copies):
            return False
        return not _repeat_a_fine_target(self.copies, self.equal_rows, self.data.target.values)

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
        if categorical or not self.target_is_number:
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


def series_of(survey: Survey) -> Series | None:
    """Return the series of a table whose splits go forward, or None if its rows form none."""
    roles = survey.data.roles
    if roles.order is None or not np.ptp(survey.data.target.values):
        return None
    step = roles.time_ranks()
    if (outlook := survey.data.target.outlook) is not None:
        return Series([], outlook["series"], step)
    if len(step) * ONE_ROW_A_TIME <= step.max() + 1 and roles.groups is None:
        return Series([], np.zeros_like(step), step)
    named = [each for each in survey.columns if each.is_discrete and len(each.cells)]
    named.sort(key=lambda column: (column.kind != "category", len(column.counts)))
    categories = [column for column in named if column.kind == "category"]
    fewest, most = ONE_ROW_A_TIME * len(step) / (step.max() + 1), len(step) // FEWEST_TIMES
    singles = ([column] for column in named if fewest <= len(column.counts) + 1 <= most + 1)
    for keys in ([], *singles, categories):
        of_row = np.zeros_like(step) if keys or roles.groups is None else roles.groups
        for column in keys:
            if of_row.max() < most:
                of_row = pd.factorize(of_row * (len(column.counts) + 1) + column.codes)[0]
        if fewest <= of_row.max() + 1 <= most:
            n_cells = len(pd.unique(of_row * (step.max() + 1) + step))
            if n_cells >= ONE_ROW_A_TIME * len(step):
                return Series(keys, of_row, step)
    return None


def are_all_repeated(copies: np.ndarray) -> bool:
    """Say whether each of many distinct rows is there a multiple of the same number of times."""
    sizes = np.bincount(copies)
    return bool(len(sizes) >= FEWEST_SETS and np.gcd.reduce(sizes) > 1)


def _repeat_a_fine_target(copies: np.ndarray, equal_rows: np.ndarray, y: np.ndarray) -> bool:
    """Say whether many rows repeat a target that otherwise differs, even for equal features."""
    n_distinct = copies.max() + 1
    is_fine = len(np.unique(y)) > 0.9 * n_distinct and n_distinct >= 2 * (equal_rows.max() + 1)
    return bool(is_fine and FEWEST_SETS <= n_distinct < 0.8 * len(copies))


def _repeat_fine_values(columns: list[ColumnSample], copies: np.ndarray) -> bool:
    """Say whether most repeated rows have two measurements that no other row has.

    So many copies of a few rows would otherwise make their own columns look coarse.
    """
    _, first, sizes = np.unique(copies, return_index=True, return_counts=True)
    n_own = np.zeros(len(first))
    for column in columns:
        if column.kind == "number" and len(column.cells) and len(column.counts) > len(first) / 2:
            codes = column.codes[first]
            is_a_default = column.cells.iloc[first].fillna(0).eq(0).to_numpy()
            n_own += (np.bincount(codes + 1)[codes + 1] == 1) & ~is_a_default
    return bool(len(first) >= FEWEST_SETS and (sizes - 1) @ (n_own >= 2) > (sizes - 1).sum() / 2)


def _as_if_independent(columns: list[ColumnSample], codes: np.ndarray) -> bool:
    """Whether about as many rows would be equal if each column were drawn by itself."""
    rng, n_rows = np.random.default_rng(0), len(codes)
    drawn = (cell_hashes(rng.choice(column.values, n_rows)) for column in columns)
    by_chance = pd.Series(combined(drawn, n_rows)).duplicated().sum()
    observed = n_rows - (codes.max() + 1)
    return bool(observed <= 1.5 * by_chance + 2 * np.sqrt(by_chance))


def _repeat_only_in_crowds(columns: list[ColumnSample], codes: np.ndarray) -> bool:
    """Whether the rows that repeat are those with many near misses.

    Related columns make far more rows equal than independent ones would. But chance repeats a row
    only where similar rows crowd, while copying repeats lonely rows just as often.
    """
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    repeated = _crowding(columns, codes, at_most(ROWS_TO_JUDGE, first[sizes > 1]))
    if np.median(repeated) < 0.1 * np.mean(sizes > 1):
        return False
    if sizes.mean() >= 2:  # too few rows are single to show what a lonely one is like
        return True
    single = _crowding(columns, codes, at_most(ROWS_TO_JUDGE, first[sizes == 1]))
    is_lonely = repeated <= np.quantile(single, 0.25)
    return bool(is_lonely.sum() < 4 or is_lonely.mean() < 0.1)


def _crowding(columns: list[ColumnSample], codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return for each row how many others would equal it, if their differing cells were redrawn."""
    others = at_most(ROWS_TO_COMPARE_WITH, np.arange(len(codes)))
    chance = (codes[rows, None] != codes[others]).astype(np.float32)
    for column in columns:
        own = column.codes[rows]
        share = np.bincount(column.codes + 1)[own + 1] / len(codes)
        differs = own[:, None] != column.codes[others]
        np.multiply(chance, share[:, None].astype(np.float32), out=chance, where=differs)
    return chance.sum(axis=1) * len(codes) / len(others)
