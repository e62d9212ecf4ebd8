"""``test-shift``: columns whose values are not like those that the model was trained on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import chi2_contingency

from heldout.checks.new_rows.evidence import NewRows
from heldout.dataset.cells import named_columns
from heldout.dataset.features import Features
from heldout.dataset.new_rows import unknown_categories
from heldout.dataset.profile import Histogram, Profile
from heldout.errors import quote, series
from heldout.summary.findings import Finding

CODE = "test-shift"
FALSE_ALARMS = 0.002
"""The chance of any finding where no column has shifted."""
LEAST_SHIFT = 0.1
"""The least share of the rows that must have changed their bin."""
ADVICE = (
    "The promised score is for rows like the training rows. Check units and spellings, "
    "or refit on recent data."
)


@dataclass(frozen=True, eq=False)
class _NewColumn:
    """The new cells of a column, beside its histogram in training."""

    histogram: Histogram
    cells: pd.Series

    @cached_property
    def bin_of_row(self) -> np.ndarray:
        return self.histogram.bin_of(self.cells)


def check(new: NewRows) -> Iterator[Finding]:
    target = new.data.target
    columns = _new_columns(new.data.X, new.profile)
    columns[target.name] = _NewColumn(new.profile.target, pd.Series(target.labels))
    if shifts := _shifts(columns, new.data.roles.groups):
        yield Finding(CODE, "warning", _message(shifts), ADVICE, tuple(shifts))


def cautions(X: Features, profile: Profile) -> Iterator[str]:
    """Yield what is amiss with rows that are to be predicted, which may be too few for a test."""
    others = {}
    for name, column in _new_columns(X, profile).items():
        if caution := _if_empty(name, column) or _if_unknown_category(name, column):
            yield caution
        else:
            others[name] = column
    if shifts := _shifts(others, groups=None):
        yield _message(shifts)


def _new_columns(X: Features, profile: Profile) -> dict[str, _NewColumn]:
    if not profile.histograms:
        return {}
    cells = named_columns(X)
    return {
        name: _NewColumn(histogram, cells[name]) for name, histogram in profile.histograms.items()
    }


def _if_empty(name: str, column: _NewColumn) -> str | None:
    histogram = column.histogram
    was_mostly_filled = histogram.counts[histogram.missing_bin] < sum(histogram.counts) / 2
    if was_mostly_filled and (column.bin_of_row == histogram.missing_bin).all():
        return f"Column {quote(name)} is empty, so the model has to do without it."
    return None


def _if_unknown_category(name: str, column: _NewColumn) -> str | None:
    histogram = column.histogram
    lists_all_categories = (
        histogram.kind == "category" and histogram.counts[histogram.other_bin] == 0
    )
    unknown = column.bin_of_row == histogram.other_bin
    if not lists_all_categories or not unknown.any():
        return None
    return unknown_categories(name, column.cells[unknown], histogram.bins)


def _message(shifts: Mapping[str, float]) -> str:
    listed = series((f"{quote(name)} ({share:.0%})" for name, share in shifts.items()), limit=6)
    return (
        "These columns are not like the training data, by the share of rows that would have "
        f"to change: {listed}."
    )


def _shifts(columns: Mapping[str, _NewColumn], groups: np.ndarray | None) -> dict[str, float]:
    """Find the columns that have shifted by more than chance explains, the most shifted first.

    Each comes with the share of its rows that changed their bin: the total variation distance.
    """
    shifts = {}
    for name, column in columns.items():
        old = np.array(column.histogram.counts)
        new = np.bincount(column.bin_of_row, minlength=len(old))
        share = np.abs(old / old.sum() - new / new.sum()).sum() / 2
        if share >= LEAST_SHIFT:
            p_value = _p_value(np.array([old, new]), _design_effect(column.bin_of_row, groups))
            if p_value < FALSE_ALARMS / len(columns):
                shifts[name] = share
    return dict(sorted(shifts.items(), key=lambda item: -item[1]))


def _p_value(counts: np.ndarray, design_effect: float) -> float:
    """Test by chi-square whether two rows of counts have the same shares."""
    # The test needs a few expected rows in each cell, so thin bins are pooled.
    thin = _least_expected(counts) < 2
    counts = np.column_stack([counts[:, ~thin], counts[:, thin].sum(axis=1)])
    counts = counts[:, _least_expected(counts) >= 1]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return 1.0
    chi_square, _, degrees, _ = chi2_contingency(counts)
    return special.chdtrc(degrees, chi_square / design_effect)


def _least_expected(counts: np.ndarray) -> np.ndarray:
    """Return the count that each bin is expected to have in the smaller sample."""
    return counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum()


def _design_effect(bin_of_row: np.ndarray, groups: np.ndarray | None) -> float:
    """Estimate how many times more the bins' shares vary than they would for independent rows.

    This is the first-order correction of Rao and Scott (1981).
    """
    if groups is None:
        return 1.0
    counts = pd.crosstab(groups, bin_of_row).to_numpy()
    n_groups, n_bins = counts.shape
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    if n_groups < 2 or n_bins < 2:
        return float(sizes @ sizes / sizes.sum())
    between_groups = ((counts - np.outer(sizes, shares)) ** 2 / shares).sum() / sizes.sum()
    return max(1.0, between_groups * n_groups / (n_groups - 1) / (n_bins - 1))
