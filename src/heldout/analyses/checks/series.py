"""Rows in time as series: which rows follow each other, and what the last value already tells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from heldout.analyses.checks.columns import ColumnSample
from heldout.analyses.checks.survey import Survey

ONE_ROW_A_TIME = 0.95
"""The share of the rows that must be the only one of their series at their time."""
FEWEST_TIMES = 3


@dataclass(frozen=True, eq=False)
class Series:
    """The rows of a table in which each series has about one row at each of several times."""

    survey: Survey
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

    @cached_property
    def r2_of_last_value(self) -> float:
        """The share of the target's variation that each series' last value predicts."""
        return self.survey.data.task.r2_of_copying(*self.pairs)


def series_of(survey: Survey) -> Series | None:
    """Return the series of a table whose splits go forward, or None if its rows form none."""
    roles = survey.data.roles
    if roles.order is None or not np.ptp(survey.data.target.values):
        return None
    step = roles.time_ranks()
    if len(step) * ONE_ROW_A_TIME <= step.max() + 1 and roles.groups is None:
        return Series(survey, [], np.zeros_like(step), step)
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
                return Series(survey, keys, of_row, step)
    return None
