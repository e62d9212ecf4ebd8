"""The columns as the checks see them: a sample of the rows, and what each column is like."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from heldout.checks.power import correlations, power
from heldout.dataset.cells import (
    cell_hashes,
    column_kinds,
    combined,
    comparable,
    named_columns,
    row_hashes,
)
from heldout.dataset.columns import ColumnKind
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.splits.splits import at_most

SAMPLE, MOST_COLUMNS, MOST_CLASSES, FEWEST_ROWS = 4_000, 100, 30, 30
KEY_WORDS = {"id", "uuid", "guid", "key", "no", "nr", "num", "number", "code", "name", "index"}


@dataclass(frozen=True, eq=False)
class ColumnSample:
    name: str
    kind: ColumnKind
    cells: pd.Series
    """All of its rows."""
    values: np.ndarray
    """The sample, as floats, with codes for categories."""
    levels: list[str]
    feature: bool

    @cached_property
    def words(self) -> list[str]:
        """Of the name: ``PatientID`` and ``patient_id`` have the same."""
        return re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", self.name).lower())

    @cached_property
    def discrete(self) -> bool:
        """Whether its values could name things: text or whole numbers."""
        whole = self.kind == "number" and not (np.nan_to_num(self.values) % 1).any()
        return whole or self.kind == "category"

    @cached_property
    def codes(self) -> np.ndarray:
        """Of all rows; -1 where missing."""
        return pd.factorize(self.cells)[0]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0])

    @property
    def keyed(self) -> bool:
        """Whether it is named like a key."""
        last = "".join(self.words[-1:])
        return last in {*KEY_WORDS, "unnamed", "row"} or bool(
            re.fullmatch(r"(row|pat|user|cust|sub[j]?|p|u)id", last)
        )


class Survey:
    def __init__(self, data: Dataset, aside: pd.DataFrame | None = None) -> None:
        """``aside`` has columns that are no features, but may still say how rows belong
        together."""
        self.data, self.aside = data, aside
        self.rows = at_most(SAMPLE, np.arange(len(data)))

    @cached_property
    def outcome(self) -> np.ndarray:
        """The sample's target, centred: its ranks, or a 0/1 column for each common class."""
        values = self.data.target.values[self.rows]
        if self.data.target.n_classes:
            common = np.argsort(-np.bincount(values), kind="stable")[:MOST_CLASSES]
            outcome = (values[:, None] == common[: 1 if len(common) == 2 else None]).astype(float)
        else:
            outcome = rankdata(values)[:, None]
        return outcome - outcome.mean(axis=0)

    @cached_property
    def columns(self) -> list[ColumnSample]:
        """Of very many, those that are not plain numbers and those nearest to the target."""
        X = self.data.X
        if sparse.issparse(X):
            wanted = np.argsort(-correlations(X[self.rows], self.outcome))[:MOST_COLUMNS]
            sample = X[self.rows][:, wanted].toarray().astype(float)
            return [
                ColumnSample(f"x{j}", "number", pd.Series(dtype=float), values, [], True)
                for j, values in zip(wanted, sample.T, strict=True)
            ]
        columns = named_columns(X)
        if len(columns) > MOST_COLUMNS:
            sample = pd.DataFrame(take_rows(X, self.rows)).set_axis(list(columns), axis=1)
            plain = sample.select_dtypes("number").dropna(axis=1)
            far = np.argsort(-correlations(plain.to_numpy(dtype=float), self.outcome))[
                MOST_COLUMNS:
            ]
            for name in plain.columns[far]:
                if not re.search(r"id$", name, re.IGNORECASE):
                    del columns[name]
        aside = {} if self.aside is None else named_columns(self.aside)
        seen = (
            self._see(name, cells, name in columns) for name, cells in (aside | columns).items()
        )
        return [column for column in seen if column is not None]

    @property
    def features(self) -> list[ColumnSample]:
        return [column for column in self.columns if column.feature]

    @cached_property
    def identifiers(self) -> list[ColumnSample]:
        return [column for column in self.features if _identifies(column)]

    @cached_property
    def equal_rows(self) -> np.ndarray:
        """A code for each row, the same where all features but identifiers are the same."""
        X, ignored = self.data.X, {column.name for column in self.identifiers}
        kinds = {name: kind for name, kind in column_kinds(X).items() if name not in ignored}
        return pd.factorize(row_hashes(X, kinds))[0]

    @cached_property
    def copies(self) -> np.ndarray:
        """Likewise, where the target is the same too."""
        labels = pd.factorize(self.data.target.values)[0]
        return pd.factorize(self.equal_rows * (labels.max() + 1) + labels)[0]

    @cached_property
    def repeats_by_chance(self) -> bool:
        """Whether the columns have so few values that about as many rows would be equal anyway."""
        columns = [column for column in self.features if column not in self.identifiers]
        rng, n = np.random.default_rng(0), len(self.data)
        shuffled = combined((cell_hashes(rng.choice(c.values, n)) for c in columns), n)
        chance, real = (pd.Series(each).duplicated().sum() for each in (shuffled, self.equal_rows))
        return bool(real <= 1.5 * chance + 2 * np.sqrt(chance))

    def power(self, column: ColumnSample, units: np.ndarray | None = None) -> float:
        """The share of the target's variance that this column alone predicts for other units."""
        units = self.data.roles.groups if units is None else units
        unit = np.arange(len(self.rows)) if units is None else pd.factorize(units[self.rows])[0]
        fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 5
        target = self.data.target
        numbers = None if target.n_classes else target.values[self.rows]
        return power(column.values, column.kind == "category", self.outcome, fold, numbers)

    def _see(self, name: str, cells: pd.Series, feature: bool) -> ColumnSample | None:
        sample = cells.take(self.rows)
        if (kind := column_kinds(sample.to_frame(name)).get(name)) is None:
            return None
        values = comparable(sample, kind)
        if not isinstance(values, pd.Categorical):
            return ColumnSample(name, kind, cells, values, [], feature)
        levels, codes = values.categories.tolist(), values.codes
        if levels and all(re.match(r"\d{4}-\d\d-\d\d", level) for level in levels[:50]):
            dates = pd.to_datetime(sample, format="ISO8601", errors="coerce", utc=True)
            if dates.count() == sample.count():
                return ColumnSample(
                    name, "date", cells, np.asarray(comparable(dates, "date")), [], feature
                )
        return ColumnSample(name, kind, cells, np.where(codes < 0, np.nan, codes), levels, feature)


def _identifies(column: ColumnSample) -> bool:
    known = column.values[~np.isnan(column.values)]
    if len(known) < 20 or not column.discrete or len(np.unique(known)) < 0.7 * len(known):
        return False
    if (
        not len(column.cells)
        or len(column.sizes) < (0.7 if column.keyed else 0.95) * column.sizes.sum()
    ):
        return False
    if column.kind == "category":  # sentences are text to learn from
        return bool(np.mean([level.count(" ") for level in column.levels[:200]]) < 3)
    steps = np.diff(known)
    counts_rows = np.ptp(known) < 1.5 * len(column.cells) or (steps > 0).all() or (steps < 0).all()
    return bool(column.keyed or counts_rows)
