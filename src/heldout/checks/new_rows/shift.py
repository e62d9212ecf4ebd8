"""``test-shift``: columns whose values are not like those that the model was trained on."""

from collections.abc import Iterator, Mapping

import pandas as pd

from heldout.checks.new_rows.evidence import NewRows
from heldout.checks.new_rows.new_column import NewColumn
from heldout.dataset.cells import named_columns
from heldout.dataset.features import Features
from heldout.dataset.likeness import Layout
from heldout.dataset.new_rows import unknown_categories
from heldout.dataset.profile import Profile
from heldout.dataset.roles import Roles
from heldout.errors import quote, series
from heldout.summary.findings import Finding

CODE = "test-shift"
FALSE_ALARMS = 0.002
"""The chance of any finding where no column has shifted."""
ADVICE = (
    "The promised score is for rows like the training rows. Check units and spellings, "
    "or refit on recent data."
)


def check(new: NewRows) -> Iterator[Finding]:
    target, roles = new.data.target, new.data.roles
    columns = new_columns(new.data.X, new.profile, roles)
    trained_on, labels = new.profile.layout, pd.Series(target.labels)
    layout = Layout.of(roles, len(target), like=trained_on)
    columns[target.name] = NewColumn(new.profile.target, labels, trained_on, layout, roles.groups)
    if shifts := shifts_among(columns, FALSE_ALARMS):
        yield Finding(CODE, "warning", _message(shifts), ADVICE, tuple(shifts))


def cautions(X: Features, profile: Profile) -> Iterator[str]:
    """Yield what is amiss with rows that are to be predicted, which may be too few for a test."""
    others = {}
    for name, column in new_columns(X, profile, Roles()).items():
        if caution := _if_empty(name, column) or _if_unknown_category(name, column):
            yield caution
        else:
            others[name] = column
    if shifts := shifts_among(others, FALSE_ALARMS):
        yield _message(shifts)


def new_columns(X: Features, profile: Profile, roles: Roles) -> dict[str, NewColumn]:
    """Without groups or times, the rows are taken to have as many to each as training had."""
    if not profile.histograms:
        return {}
    cells, layout = named_columns(X), Layout.of(roles, X.shape[0], like=profile.layout)
    return {
        name: NewColumn(histogram, cells[name], profile.layout, layout, roles.groups)
        for name, histogram in profile.histograms.items()
    }


def _if_empty(name: str, column: NewColumn) -> str | None:
    histogram = column.histogram
    was_mostly_filled = histogram.counts[histogram.missing_bin] < sum(histogram.counts) / 2
    if was_mostly_filled and (column.bin_of_row == histogram.missing_bin).all():
        return f"Column {quote(name)} is empty, so the model has to do without it."
    return None


def _if_unknown_category(name: str, column: NewColumn) -> str | None:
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


def shifts_among(columns: Mapping[str, NewColumn], false_alarms: float) -> dict[str, float]:
    """Return the size of each shift that chance does not explain, the largest first."""
    shifted = [name for name in columns if columns[name].has_shifted(false_alarms / len(columns))]
    return {
        name: columns[name].size for name in sorted(shifted, key=lambda name: -columns[name].size)
    }
