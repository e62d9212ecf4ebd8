"""What is declared about the rows: their weights, groups and times."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.column import holds_dates
from heldout.data.features import as_column
from heldout.data.reading.zones import instants, times_of, zones_of
from heldout.errors import InputError, check_whole, quote
from heldout.tasks.magnitudes import check_not_outweighed
from heldout.tasks.target import finite_numbers


@dataclass(frozen=True, eq=False)
class Roles:
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """Integer codes."""
    time: np.ndarray | None = None
    """Numbers or ``datetime64``, which is in UTC if there is a ``zone``."""
    gap: int = 0
    """How many distinct times every split leaves unused between its training and its test rows."""
    position: np.ndarray | None = None
    """Each row's place in its table, where no time is declared and the rows are in time order."""
    zone: str | None = None
    """The time zone in which times are shown."""
    drawn_from: np.ndarray | None = None
    """For a bootstrap sample of whole groups, the row of the table that each row is a copy of."""
    of_copies: bool = False
    """Whether the groups were not declared, and are the sets of rows that copy each other."""

    @property
    def declared_groups(self) -> np.ndarray | None:
        return None if self.of_copies else self.groups

    @property
    def order(self) -> np.ndarray | None:
        """What splits go forward in: the time, or else the positions that stand in for it."""
        return self.position if self.time is None else self.time

    def time_ranks(self) -> np.ndarray:
        """For each row, how many distinct times come before its own."""
        assert self.order is not None
        return np.unique(self.order, return_inverse=True)[1]

    def take(self, rows: np.ndarray) -> "Roles":
        by_row = {name: role for name, role in vars(self).items() if isinstance(role, np.ndarray)}
        return replace(self, **{name: role[rows] for name, role in by_row.items()})

    def in_time_order(self, n_rows: int, gap: int) -> "Roles":
        """These roles with at least this gap. With no time, the order of the rows counts as it."""
        position = np.arange(n_rows) if self.order is None else self.position
        return replace(self, gap=max(self.gap, int(gap)), position=position)

    def in_zone(self, zone: str | None) -> "Roles":
        """These roles in the zone of training. Times that have no zone are on its clock."""
        if zone is None or self.time is None or self.time.dtype.kind != "M":
            return self
        time = self.time if self.zone else instants(times_of(pd.Series(self.time)), zone)
        return replace(self, time=time, zone=zone)

    def fit_parameters(self) -> dict[str, Any]:
        """The declared roles, under the names by which ``fit`` methods take them."""
        gap = self.gap if self.gap or self.position is not None else None
        named = {
            "sample_weight": self.weights,
            "groups": self.groups,
            "time": self.time,
            "gap": gap,
        }
        return {name: role for name, role in named.items() if role is not None}


def read_roles(
    n_rows: int, *, sample_weight: Any = None, groups: Any = None, time: Any = None, gap: Any = None
) -> Roles:
    """Check and encode the roles. A missing cell is an error: no split could honour it."""
    times, zone = (None, None) if time is None else read_times(_whole(time, "time", n_rows))
    roles = Roles(
        None if sample_weight is None else _weights(_whole(sample_weight, "sample_weight", n_rows)),
        None if groups is None else pd.factorize(_whole(groups, "groups", n_rows))[0],
        times,
        zone=zone,
    )
    if gap is None:
        return roles
    check_whole("gap", gap, 0)
    return roles.in_time_order(n_rows, gap)


def _whole(values: Any, role: str, n_rows: int) -> pd.Series:
    column = as_column(values, role, n_rows)
    column = column.rename(role if column.name is None else f"Column {quote(column.name)}")
    missing = column.isna().to_numpy()
    if missing.any():
        raise InputError(
            f"{column.name} is empty in row {column.index[missing.argmax()]}, and every row needs "
            f"its {role}. Fill it in, or remove the row."
        )
    return column


def _weights(column: pd.Series) -> np.ndarray:
    weights = finite_numbers(column, column.name)
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"{column.name} holds the negative weight {weights[row]:g} in row {column.index[row]}. "
            "Weights must be zero or more."
        )
    if not weights.any():
        raise InputError(f"{column.name}: all weights are zero, so no row counts.")
    check_not_outweighed(weights, column.index, column.name)
    return weights


def read_times(column: pd.Series) -> tuple[np.ndarray, str | None]:
    """Return numbers or dates that order the rows, and the zone of the dates if they have one."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.codes if column.cat.ordered else column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "ium":
        return column.to_numpy().astype(np.int64), None
    if column.dtype.kind == "f":
        return finite_numbers(column, column.name), None
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        row = int(dates.isna().to_numpy().argmax())
        raise InputError(
            f"{column.name} must hold dates or numbers to order the rows by, but row "
            f"{column.index[row]} holds {quote(column.iloc[row])}. Write dates like 2024-12-31."
        )
    zones = zones_of(column) if holds_dates(column) else ()
    if len(zones) == 1:
        return instants(times_of(column), zones[0]), zones[0]
    return dates.dt.tz_localize(None).to_numpy(dtype="datetime64[us]"), "UTC" if zones else None
