"""One column as the checks see it, and quick measures of how closely it goes with another.

An *outcome* is the target as a centred matrix: its ranks, or a 0/1 column for each class.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import kstest, rankdata
from sklearn.feature_selection import r_regression

from heldout.data.cells import column_kinds, comparable
from heldout.data.column import ColumnKind

KEY_WORDS = {"id", "uuid", "guid", "key", "no", "nr", "num", "number", "code", "name", "index"}
INDIVIDUALS = {
    *("patient", "subject", "participant", "person", "individual", "donor", "respondent", "id"),
    *("customer", "client", "user", "account", "member", "household", "family", "borrower"),
    *("speaker", "writer", "author", "student", "pupil", "employee", "player", "driver"),
    *("animal", "mouse", "rat", "specimen", "entity", "mrn", "pid", "subj", "cust"),
}
RUN_TOGETHER_KEY = re.compile(r"(row|pat|user|cust|subj?|p|u)id")
TIMESTAMPS = ((6e8, 2.6e9), (6e11, 2.6e12))
"""From 1989 to 2052, in seconds and in milliseconds."""
SMALLEST_RANGE_OF_KEYS = 1e7
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

WINDOWS = (1, 3, 12)
"""Neighbours on each side: few to follow a sharp boundary, many to average out noise."""


@dataclass(frozen=True, eq=False)
class ColumnSample:
    """A column, and its values in the rows that were sampled."""

    name: str
    kind: ColumnKind
    cells: pd.Series
    """All of its rows, or none if it is a column of a sparse matrix."""
    values: np.ndarray
    """The sample, as floats, with codes for categories."""
    levels: list[str]
    """The categories in the sample."""
    is_feature: bool

    @property
    def known(self) -> np.ndarray:
        """The values that are not missing."""
        return self.values[~np.isnan(self.values)]

    @cached_property
    def words(self) -> list[str]:
        return words_in(self.name)

    @property
    def last_word(self) -> str:
        return self.words[-1] if self.words else ""

    @property
    def subject(self) -> str | None:
        """The last word of its name that is not such as "id": "patient" for ``patient_id``."""
        return next((word for word in reversed(self.words) if word not in KEY_WORDS), None)

    @property
    def is_named_like_key(self) -> bool:
        last = self.last_word
        # After other words, as in "pixel_row", "row" is a position.
        is_row_number = self.words in (["row"], ["unnamed"])
        return last in KEY_WORDS or is_row_number or bool(RUN_TOGETHER_KEY.fullmatch(last))

    @property
    def looks_like_key(self) -> bool:
        """Whether it is named like a key, or all its values are such as ``P0042``."""
        if self.is_named_like_key:
            return True
        patterns = {re.sub(r"\d+", "0", level) for level in self.levels[:200]}
        return len(patterns) == 1 and bool(re.fullmatch(r"[^\W\d]*[-_ #]?0", patterns.pop()))

    @property
    def names_individuals(self) -> bool:
        """True for ``patient`` and ``customer_id``, false for ``patient_age`` and ``store_id``."""
        word = self.subject or self.last_word
        return word in INDIVIDUALS or word.removesuffix("id") in INDIVIDUALS

    @cached_property
    def is_discrete(self) -> bool:
        """Whether its values could name things: text or whole numbers."""
        if self.kind == "number":
            return not (np.nan_to_num(self.values) % 1).any()
        return self.kind == "category"

    @cached_property
    def codes(self) -> np.ndarray:
        """For all rows, the number of the cell's value, or -1 where it is missing."""
        return pd.factorize(self.cells)[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many of all rows hold each distinct value."""
        return np.bincount(self.codes[self.codes >= 0])

    @property
    def has_the_size_of_timestamps(self) -> bool:
        least, most = np.nanmin(self.values), np.nanmax(self.values)
        return any(first < least and most < last for first, last in TIMESTAMPS)

    @cached_property
    def is_like_timestamps(self) -> bool:
        """Whether its numbers are Unix times, or dates such as 20241231.

        Amounts may be as large, but are neither sorted nor spread evenly.
        """
        known = self.known
        if self.kind != "number" or not len(known) or not np.ptp(known):
            return False
        if self.has_the_size_of_timestamps:
            return bool((np.diff(known) >= 0).all()) or _are_spread_evenly(known)
        if not (self.is_discrete and known.min() > 1900_00_00 and known.max() < 2100_00_00):
            return False
        dates = pd.to_datetime(known.astype(int).astype(str), format="%Y%m%d", errors="coerce")
        return bool(dates.notna().all())

    @cached_property
    def is_identifier(self) -> bool:
        """Whether it seems to name its rows."""
        known = self.known
        if len(known) < 20 or not self.is_discrete or not len(self.cells):
            return False
        if len(np.unique(known)) < 0.7 * len(known):  # the sample rules most columns out quickly
            return False
        min_distinct_share = 0.7 if self.is_named_like_key else 0.95
        if len(self.counts) < min_distinct_share * self.counts.sum():
            return False
        if self.kind == "category":
            return True
        steps = np.diff(known)
        is_sorted = (steps > 0).all() or (steps < 0).all()
        has_few_gaps = np.ptp(known) < 1.5 * len(self.cells)
        if self.is_named_like_key or is_sorted or has_few_gaps:
            return True
        # Long numbers that all differ and are spread evenly are drawn, as no measurements are.
        if np.ptp(known) < SMALLEST_RANGE_OF_KEYS or self.counts.max() > 1:
            return False
        return _are_spread_evenly(known) and not self.has_the_size_of_timestamps


def words_in(name: str) -> list[str]:
    """Return the words of a name. ``PatientID`` and ``patient_id`` have the same."""
    return re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def _are_spread_evenly(values: np.ndarray) -> bool:
    """Even numbers span 3.46 standard deviations. Of 50 normal ones, few span under 3.7."""
    if len(values) < 50 or np.ptp(values) > 3.7 * values.std():
        return False
    return bool(kstest(values, "uniform", (values.min(), np.ptp(values))).pvalue > 1e-3)


def sample_column(
    name: str, cells: pd.Series, rows: np.ndarray, is_feature: bool
) -> ColumnSample | None:
    """Sample a column at these rows. Returns None if it is of no kind that a model can use.

    Text that consists of ISO dates counts as dates.
    """
    sample = cells.take(rows)
    kind = column_kinds(sample.to_frame(name)).get(name)
    if kind is None:
        return None
    values = comparable(sample, kind)
    if not isinstance(values, pd.Categorical):
        return ColumnSample(name, kind, cells, values, [], is_feature)
    levels = values.categories.tolist()
    if levels and all(ISO_DATE.match(level) for level in levels[:50]):
        dates = pd.to_datetime(sample, format="ISO8601", errors="coerce", utc=True)
        if dates.count() == sample.count():
            days = np.asarray(comparable(dates, "date"))
            return ColumnSample(name, "date", cells, days, [], is_feature)
    codes = np.where(values.codes < 0, np.nan, values.codes)
    return ColumnSample(name, kind, cells, codes, levels, is_feature)


def neighbours_r2(
    values: np.ndarray, categorical: bool, outcome: np.ndarray, fold: np.ndarray
) -> float:
    """Return the cross-validated R² of predicting the outcome from rows with similar values.

    A row's neighbours are those with an equal value. If they are few and the column is numeric, a
    window of the nearest rows on each side is added, and the best size of window counts.
    """
    order = np.argsort(values, kind="stable")
    values = np.nan_to_num(values[order], nan=np.inf, posinf=np.inf)
    outcome = outcome[order]
    fold = fold[order]
    windows = np.array([0] if categorical else WINDOWS)[:, None]
    errors = np.zeros(len(windows))
    for number in range(fold.max() + 1):
        held_out = fold == number
        train_values, test_values = values[~held_out], values[held_out]
        start = np.searchsorted(train_values, test_values, "left")
        end = np.searchsorted(train_values, test_values, "right")
        needs_more = (end - start < 2 * windows) & np.isfinite(test_values)
        widening = np.where(needs_more, windows, 0)
        start = np.maximum(start - widening, 0)
        end = np.minimum(end + widening, len(train_values))

        running = np.vstack([np.zeros(outcome.shape[1]), outcome[~held_out].cumsum(axis=0)])
        predictions = (running[end] - running[start]) / np.maximum(end - start, 1)[..., None]
        errors += ((predictions - outcome[held_out]) ** 2).sum(axis=(1, 2))
    total = (outcome**2).sum()
    return float(1 - errors.min() / total) if total else 0.0


def line_r2(x: np.ndarray, y: np.ndarray) -> float:
    """Return the leave-one-out R² of a straight line. A missing ``x`` predicts the mean.

    A row's leave-one-out residual is its ordinary residual over one minus its leverage.
    """
    known = ~np.isnan(x)
    if known.sum() < 3 or not np.ptp(x[known]) or not np.ptp(y):
        return 0.0
    x = x[known] - x[known].mean()
    x = x / np.abs(x).max()
    centred_y = y[known] - y[known].mean()
    fitted = x * (x @ centred_y) / (x @ x)
    leverage = 1 / len(x) + x**2 / (x @ x)
    residuals = y - y.mean()
    residuals[known] = (centred_y - fitted) / np.maximum(1 - leverage, 1e-9)
    return float(1 - (residuals**2).mean() / y.var())


def max_correlations(X: Any, outcome: np.ndarray) -> np.ndarray:
    """Return each column's largest absolute correlation with a column of the outcome."""
    if not X.shape[1]:
        return np.empty(0)
    X = X.astype(float)
    cells = X if isinstance(X, np.ndarray) else X.data
    cells[~np.isfinite(cells)] = 0
    with np.errstate(all="ignore"):
        return np.abs([r_regression(X, y) for y in outcome.T]).max(axis=0)


def share_between_groups(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the share of the variance that lies between groups, beyond what chance puts there."""
    known = ~np.isnan(values)
    values = values[known]
    _, groups = np.unique(groups[known], return_inverse=True)
    sizes = np.bincount(groups)
    degrees = len(values) - len(sizes)
    if degrees < 10 or not np.ptp(values):
        return 0.0
    group_means = np.bincount(groups, values) / sizes
    variance_within = ((values - group_means[groups]) ** 2).sum() / degrees
    return float(1 - variance_within / values.var(ddof=1))


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return each value's bin, of about equally full ones. Equal values share a bin."""
    return (rankdata(values, "min") - 1) * n_bins // len(values)
