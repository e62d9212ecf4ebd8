"""What a run remembers of its training rows, so that new rows can be held against them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft
from scipy.stats import rankdata

from heldout.data.cells import (
    cell_hashes,
    column_kinds,
    combined,
    comparable,
    named_columns,
    row_hashes,
)
from heldout.data.column import Column, ColumnKind
from heldout.data.dataset import Dataset, Source
from heldout.data.features import Features, column_names, has_names, numbered, take_rows
from heldout.data.input_spec import InputSpec
from heldout.data.roles import Roles
from heldout.data.text import count_terms
from heldout.tasks.limits import Limits

BINS = 10
MOST_CATEGORIES = 100
ONLY_GAPS_COUNT = ("date", "text")
"""Dates and texts change anyway, so they get no bins."""
MOST_ROWS = 20_000
MOST_COLUMNS = 500
"""Histograms are made of at most so many rows, and for at most so many columns."""

MOST_KNOWN = 3_000
TRIAL_SHARE = 0.2
LEAST_KNOWN_SHARE = 1 / 3
"""A text is strange if fewer of its words are known."""

FINE_STEP = 1e-3
"""The edges of bins may all be round by chance, so their own rounding counts only if it is fine."""
WIDEST_STEP = 1 / 8
"""As a share of the range of training. A coarser grid is a change of the column."""

MOST_STEPS = 1_000
"""More distinct times are joined into so many steps."""


@dataclass(frozen=True)
class Layout:
    """How many rows there are, and how many of them share a group or a time."""

    rows: int
    rows_a_group: float = 1.0
    """The mean over the rows of the size of their group."""
    rows_a_time: float = 1.0

    @classmethod
    def of(cls, roles: Roles, n_rows: int, like: "Layout | None" = None) -> "Layout":
        """Describe some rows. Where they have no groups or no times, they are ``like`` others."""
        like = like or cls(n_rows)
        rows_a_group, rows_a_time = like.rows_a_group, like.rows_a_time
        if roles.groups is not None:
            sizes = np.bincount(roles.groups)
            rows_a_group = float(sizes @ sizes / n_rows)
        if roles.time is not None:
            rows_a_time = n_rows / len(np.unique(roles.time))
        return cls(n_rows, min(rows_a_group, n_rows), min(rows_a_time, n_rows))


@dataclass(frozen=True)
class Likeness:
    """What each further row of a group, and each row a time, adds to the design effect.

    That is how many times more a mean varies than it would over independent rows (Kish, 1965).
    The defaults are for rows of which nothing was measured: a group counts as one row.
    """

    in_group: float = 1.0
    in_time: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, roles: Roles) -> "Likeness":
        """Measure it for each column of a matrix, and return the largest."""
        values = values[:, np.ptp(values, axis=0) > 0]
        layout, in_group, in_time = Layout.of(roles, len(values)), 0.0, 0.0
        if not values.shape[1]:
            return cls(in_group, in_time)
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        if roles.groups is not None and layout.rows_a_group > 1:
            in_group = (_effect_of_groups(values, roles.groups) - 1) / (layout.rows_a_group - 1)
        if roles.order is not None:
            in_time = (_effect_of_time(values, roles.time_ranks()) - 1) / layout.rows_a_time
        return cls(float(np.clip(in_group, 0, 1)), float(max(0, in_time)))

    def design_effect(self, layout: Layout) -> float:
        effect = 1 + self.in_group * (layout.rows_a_group - 1) + self.in_time * layout.rows_a_time
        return min(effect, layout.rows)


@dataclass(frozen=True)
class Novelty:
    known: list[int]
    """Short hashes of the commonest words, or levels."""
    usual: float
    """The share of strange rows among later ones, or among those of other groups."""
    rows: int
    """Those that ``usual`` was measured on."""

    @classmethod
    def of(cls, cells: pd.Series, kind: ColumnKind, roles: Roles) -> "Novelty":
        rows, hashes = _parts(cells, kind)
        is_tried = _as_new_rows(len(cells), roles)
        strange = _strange(rows, hashes, _commonest(hashes[~is_tried[rows]]), len(cells))[is_tried]
        return cls(_commonest(hashes).tolist(), float(strange.mean()), len(strange))

    def share_in(self, cells: pd.Series, kind: ColumnKind) -> float:
        """Return the share of these rows that are strange."""
        return float(_strange(*_parts(cells, kind), np.array(self.known), len(cells)).mean())


@dataclass(frozen=True)
class Histogram:
    """Counts by bin, then of other categories where there are categories, then of missing cells."""

    kind: ColumnKind
    bins: list[Any]
    """The upper edges of all bins but the last, or the commonest categories."""
    counts: list[int]
    likeness: Likeness = field(default_factory=Likeness)
    likeness_of_gaps: Likeness = field(default_factory=Likeness)
    novelty: Novelty | None = None
    """For a text, and for a category of which new rows may bring levels that are not listed."""

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.bins) + 2:
            raise ValueError("A histogram's counts do not fit its bins")

    @property
    def other_bin(self) -> int:
        """Where the categories count that ``bins`` does not list."""
        return len(self.bins)

    @property
    def missing_bin(self) -> int:
        return len(self.bins) + 1

    @property
    def largest(self) -> float | None:
        """The size of the largest number, if it is of numbers."""
        return max(map(abs, self.bins), default=None) if self.kind == "number" else None

    def bin_of(self, cells: pd.Series) -> np.ndarray:
        """Return the position in ``counts`` at which each cell would count."""
        values = _values(cells, self.kind)
        if self.kind == "number" and len(self.bins) > 1:
            inner = np.array(self.counts[1:-2])
            has_no_ties = len(inner) == BINS and inner.max() < 1.25 * inner.min() + 3
            values = _without_rounding(np.asarray(values), self.bins, is_continuous=has_no_ties)
        return _bin_of(values, self.bins)

    def share_far_outside(self, cells: pd.Series) -> float:
        """Return the share of the numbers that lie beyond the range by more than its width."""
        if self.kind != "number" or len(self.bins) < 3:
            return 0.0
        values, least, most = np.asarray(comparable(cells, self.kind)), self.bins[0], self.bins[-1]
        return float(np.mean(np.abs(values - (least / 2 + most / 2)) > 1.5 * (most - least)))


@dataclass(frozen=True, eq=False)
class Profile:
    """Hashes and counts of the training rows. It holds no row."""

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
    """The distinct hashes of the rows, each with its target."""
    groups: np.ndarray
    """The hash of each group's label."""
    unlabelled_rows: np.ndarray
    """The hash of each row without its target, in the rows' order; or none, if not known."""
    layout: Layout
    limits: Limits
    """What a number to predict can be."""

    def spec(self, width: int) -> InputSpec:
        """Return the name and the kind of each feature, of which there are ``width``."""
        if not self.features and not self.kinds:
            return InputSpec((), named=False, unlisted=width)
        names = self.features or numbered(width)
        columns = (Column(name, self.kinds.get(name, "category")) for name in names)
        return InputSpec(tuple(columns), named=bool(self.features))

    def hashes_of(self, X: Features) -> np.ndarray:
        """Hash the features of new rows as those of training were."""
        return row_hashes(X, {name: self.kinds[name] for name in self.compared})


def profile_of(data: Dataset, source: Source, identifiers: Collection[str]) -> Profile:
    """Profile the training rows. ``identifiers`` names the columns that only number them."""
    kinds = column_kinds(data.X)
    compared = {name: kind for name, kind in kinds.items() if name not in identifiers}
    sample = np.random.default_rng(0).permutation(len(data))[:MOST_ROWS]
    unlabelled, roles = row_hashes(data.X, compared), data.roles.take(sample)
    distinct_rows, copies = np.unique(with_labels(unlabelled, data), return_counts=True)
    names = list(compared)[:MOST_COLUMNS]
    columns = named_columns(take_rows(data.X, sample)) if names else {}
    return Profile(
        features=column_names(data.X) if has_names(data.X) else [],
        kinds=kinds,
        compared=list(compared),
        histograms={name: _histogram(columns[name], kinds[name], roles) for name in names},
        target=_histogram(pd.Series(data.target.labels[sample]), data.task.column_kind, roles),
        typical=data.task.typical(data.weights).tolist(),
        repeats=float(copies[copies > 1].sum() / len(data)),
        last_time=_last_time(data.roles.time),
        rows=distinct_rows,
        groups=group_hashes(source),
        unlabelled_rows=unlabelled,
        layout=Layout.of(data.roles, len(data)),
        limits=data.task.limits(in_time=data.roles.order is not None) or Limits(),
    )


def with_labels(hashes: np.ndarray, data: Dataset) -> np.ndarray:
    """Combine the hash of each row's features with that of its target."""
    labels = cell_hashes(comparable(pd.Series(data.target.labels), data.task.column_kind))
    return combined([hashes, labels], len(data))


def group_hashes(source: Source) -> np.ndarray:
    """Hash each group's label, in the order of the group codes."""
    labels: Any = [] if source.group_labels is None else source.group_labels
    return cell_hashes(comparable(pd.Series(labels, dtype=object), "category"))


def _last_time(time: np.ndarray | None) -> str | float | None:
    if time is None:
        return None
    return str(time.max()) if time.dtype.kind == "M" else float(time.max())


def _histogram(cells: pd.Series, kind: ColumnKind, roles: Roles) -> Histogram:
    values = _values(cells, kind)
    if kind in ONLY_GAPS_COUNT:
        bins = []
    elif isinstance(values, pd.Categorical):
        bins = values.value_counts().nlargest(MOST_CATEGORIES).index.tolist()
    else:
        bins = _quantile_edges(values)
    bin_of_row = _bin_of(values, bins)
    counts = np.bincount(bin_of_row, minlength=len(bins) + 2)
    likeness = of_gaps = Likeness(0.0)
    are_independent = roles.groups is None and roles.order is None
    if not are_independent:
        likeness = Likeness.of(_summaries(bin_of_row, kind, len(bins) + 1), roles)
        of_gaps = Likeness.of((bin_of_row[:, None] == len(bins) + 1).astype(float), roles)
    may_be_new = kind == "text" or (kind == "category" and (counts[-2] or not are_independent))
    novelty = Novelty.of(cells, kind, roles) if may_be_new else None
    return Histogram(kind, bins, counts.tolist(), likeness, of_gaps, novelty)


def _summaries(bin_of_row: np.ndarray, kind: ColumnKind, missing_bin: int) -> np.ndarray:
    """Return what a shift would move: the commonest levels' shares, or the centre and spread."""
    if kind == "category":
        return (bin_of_row[:, None] == np.arange(min(BINS, missing_bin))).astype(float)
    is_known = bin_of_row != missing_bin
    ranks = np.zeros(len(bin_of_row))
    ranks[is_known] = rankdata(bin_of_row[is_known]) - (is_known.sum() + 1) / 2
    return np.column_stack([ranks, np.abs(ranks)])


def _effect_of_groups(values: np.ndarray, groups: np.ndarray) -> float:
    sizes = np.bincount(groups)
    sums = np.array([np.bincount(groups, column) for column in values.T])
    # What centring on the rows' own mean has taken away. With one group that is everything.
    left = 1 - sizes @ sizes / len(values) ** 2
    return float((sums**2).sum(axis=1).max() / len(values) / left) if left else float(len(values))


def _effect_of_time(values: np.ndarray, rank: np.ndarray) -> float:
    """Sum the autocovariances of the steps' sums, while they stay positive (Geyer, 1992)."""
    n_steps = min(MOST_STEPS, rank.max() + 1)
    if n_steps < 2:
        return float(len(values))
    step = rank * n_steps // (rank.max() + 1)
    sums = np.array([np.bincount(step, column) for column in values.T])
    covariances = fft.irfft(np.abs(fft.rfft(sums, 2 * n_steps)) ** 2)[:, : n_steps // 2 * 2]
    pairs = np.minimum.accumulate((covariances[:, ::2] + covariances[:, 1::2]).clip(0), axis=1)
    total = np.maximum(2 * pairs.sum(axis=1) - covariances[:, 0], covariances[:, 0])
    # Centring on the series' own mean has lowered each of the covariances that were summed.
    n_summed = np.maximum(1, 4 * np.count_nonzero(pairs, axis=1) - 1)
    return float((total / np.maximum(1 - n_summed / n_steps, 0.25)).max() / len(values))


def _values(cells: pd.Series, kind: ColumnKind) -> np.ndarray | pd.Categorical:
    return np.where(cells.isna(), np.nan, 0) if kind in ONLY_GAPS_COUNT else comparable(cells, kind)


def _quantile_edges(values: np.ndarray) -> list[float]:
    """Cut at the deciles, and at the ends of the range.

    Where one value, such as 0, fills several deciles, the others get their own quartiles too.
    """
    known = np.sort(values[~np.isnan(values)])
    if len(known) == 0:
        return []
    deciles = known[np.arange(1, BINS) * len(known) // BINS]
    edges = [np.nextafter(known[0], -np.inf), *deciles, known[-1]]
    is_repeated = np.diff(deciles) == 0
    others = known[~np.isin(known, deciles[1:][is_repeated])]
    if is_repeated.any() and len(others):
        edges += others[np.arange(1, 4) * len(others) // 4].tolist()
    return np.unique(np.maximum(edges, -np.finfo(float).max)).tolist()


def _bin_of(values: np.ndarray | pd.Categorical, bins: list[Any]) -> np.ndarray:
    other_bin, missing_bin = len(bins), len(bins) + 1
    if not isinstance(values, pd.Categorical):
        return np.where(np.isnan(values), missing_bin, np.searchsorted(bins, values))
    listed = Column("", "category", tuple(bins))
    codes = np.array([listed.code_of(category) for category in values.categories], dtype=int)
    bin_of_category = np.where(codes < 0, other_bin, codes)
    # A missing cell has the code -1, which picks the last entry.
    return np.append(bin_of_category, missing_bin)[values.codes]


def _parts(cells: pd.Series, kind: ColumnKind) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the hash of each distinct word of each text, or of each level."""
    if kind == "text":
        counted = count_terms(cells.astype("string"))
        is_word = np.array([" " not in term for term in counted.terms], dtype=bool)
        rows, words = counted.counts[:, is_word].nonzero()
        parts = pd.Series(counted.terms[is_word][words], dtype=object)
    else:
        rows = np.flatnonzero(cells.notna())
        parts = cells.iloc[rows]
    return rows, (cell_hashes(comparable(parts, "category")) >> np.uint64(32)).astype(np.int64)


def _commonest(hashes: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(hashes, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_KNOWN]])


def _strange(rows: np.ndarray, hashes: np.ndarray, known: np.ndarray, n_rows: int) -> np.ndarray:
    n_known = np.bincount(rows, np.isin(hashes, known), n_rows)
    return n_known < LEAST_KNOWN_SHARE * np.bincount(rows, minlength=n_rows)


def _as_new_rows(n_rows: int, roles: Roles) -> np.ndarray:
    """Return which rows stand in for new ones: the latest, or those of some groups."""
    if roles.order is not None and roles.groups is None:
        return roles.order >= np.sort(roles.order)[int((1 - TRIAL_SHARE) * n_rows)]
    unit = np.arange(n_rows) if roles.groups is None else pd.factorize(roles.groups)[0]
    place = np.random.default_rng(0).permutation(unit.max() + 1)[unit]
    return place < TRIAL_SHARE * (unit.max() + 1)


def _without_rounding(values: np.ndarray, bins: list[float], *, is_continuous: bool) -> np.ndarray:
    """Return the values as they may have been before they, or those of training, were rounded.

    Those of a continuous column are spread evenly over their step. Otherwise a value goes on the
    edge from which it differs only by the rounding.
    """
    edges = np.array([np.nextafter(bins[0], np.inf), *bins[1:]])  # from the least value on
    widest = WIDEST_STEP * edges[-1] - WIDEST_STEP * edges[0]
    step, of_edges = _step(values), _step(edges)
    step = step if step <= widest else 0.0
    if is_continuous and step > of_edges:
        spread = values + np.random.default_rng(0).uniform(-step / 2, step / 2, len(values))
        inside = np.clip(spread, edges[0], edges[-1])
        return np.where(np.abs(inside - values) <= step / 2, inside, values)
    slack = max(step, of_edges if of_edges <= FINE_STEP else 0) / 2
    nearest = edges[np.searchsorted(edges[:-1] / 2 + edges[1:] / 2, np.nan_to_num(values))]
    of_six_digits = np.minimum(6e-6 * np.abs(nearest), widest / 100)
    return np.where(np.abs(values - nearest) < np.maximum(slack, of_six_digits), nearest, values)


def _step(values: np.ndarray) -> float:
    """Return the step that these numbers are rounded to, such as 0.01 or 5, or else 0."""
    distinct = np.unique(values[np.abs(values) < 1e15])
    places = next((d for d in range(10) if np.array_equal(distinct, distinct.round(d))), None)
    if places is None:
        return 0.0
    units = (distinct * 10.0**places).round()
    is_a_grid = len(units) >= 5 and np.abs(units).max() < 2**53
    return float(np.gcd.reduce(units.astype(np.int64)) if is_a_grid else 1) / 10.0**places
