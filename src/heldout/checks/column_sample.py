"""One column as the checks see it: a sample of its values, and what its name suggests."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import kstest

from heldout.dataset.cells import column_kinds, comparable
from heldout.dataset.column import ColumnKind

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

    @cached_property
    def words(self) -> list[str]:
        """The words of its name. ``PatientID`` and ``patient_id`` have the same."""
        spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", self.name)
        return re.findall(r"[^\W\d_]+", spaced.lower())

    @property
    def subject(self) -> str | None:
        """The last word of its name that is not such as "id": "patient" for ``patient_id``."""
        return next((word for word in reversed(self.words) if word not in KEY_WORDS), None)

    @property
    def is_named_like_key(self) -> bool:
        if not self.words:
            return False
        last = self.words[-1]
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
        if not self.words:
            return False
        word = self.subject or self.words[-1]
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
        known = self.values[~np.isnan(self.values)]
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
        known = self.values[~np.isnan(self.values)]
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
        return bool(self.is_named_like_key or is_sorted or has_few_gaps or self._is_drawn(known))

    def _is_drawn(self, known: np.ndarray) -> bool:
        """Whether long numbers all differ and are spread evenly, as no measurements are."""
        if np.ptp(known) < SMALLEST_RANGE_OF_KEYS or self.counts.max() > 1:
            return False
        return _are_spread_evenly(known) and not self.has_the_size_of_timestamps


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
