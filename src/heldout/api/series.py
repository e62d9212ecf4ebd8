"""Planning a run on series: their history, each row's past, and splits that roll the origin."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse
from scipy.stats import f_oneway, rankdata

from heldout.analyses.checks.entities import identifiers_among
from heldout.analyses.checks.series import series_flags
from heldout.analyses.checks.survey import Survey, series_of
from heldout.data.cells import column_kinds
from heldout.data.column import finite_floats
from heldout.data.dataset import Dataset, Source, role_column
from heldout.data.features import Features, as_frame, column_names, find_label, index_of
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.zones import clocks_in, in_zone
from heldout.data.schemes import ForwardChaining
from heldout.data.splits import Splits
from heldout.data.text_cells import typed_target
from heldout.errors import InputError, check_whole, count, quote
from heldout.plain_data import AnyValue
from heldout.series.history import (
    History,
    Timing,
    check_keys,
    check_one_row_each,
    number_series,
    numbers_of,
    plain_cells,
)
from heldout.series.label_window import window_by_reversal, window_by_runs
from heldout.series.origins import fitting_splits, latest_rows, steps_and_pairs
from heldout.series.past import Past, past_of
from heldout.series.spacing import find_spacing
from heldout.tasks.forecast import Forecast
from heldout.tasks.numbers import Numbers
from heldout.tasks.survival import Survival
from heldout.tasks.target import Target

MOST_COLUMNS_WITH_A_PAST = 20
CALENDAR = (("month", "M", "365D"), ("day_of_week", "D", "7D"), ("hour", "h", "24h"))
"""Each part, its unit and its cycle."""
CALENDAR_BY_CHANCE = 1e-3
NOT_FOR_SERIES = {
    "groups": "--group (groups=) asks about new groups, and a forecast is of the same series",
    "frequency": "a series has one row at each time, and so no --frequency (frequency=)",
    "event": "a time to an event is not forecast; give a yes/no target instead of --event (event=)",
    "exposure": "a forecast takes no --exposure (exposure=); leave that column as a feature",
}


@dataclass(frozen=True, eq=False)
class SeriesOptions:
    """What a user has said of the series."""

    keys: pd.DataFrame
    """The columns that name them, of which a single series has none."""
    horizon: Any
    season: int | None
    gap: int | None


@dataclass(frozen=True, eq=False)
class Panel:
    data: Dataset
    """With each row's past among its features."""
    source: Source
    splits: Splits
    history: History
    final_rows: np.ndarray
    """Those that the model which is handed over learns from."""


def asks_for_series(series: Any, season: Any, declared: Mapping[str, Any]) -> bool:
    """Say whether the options ask for a forecast, and refuse those that do not go with one."""
    has_own_horizon = declared["horizon"] is not None and declared["event"] is None
    if (
        has_own_horizon
        and series is None
        and declared["time"] is None
        and declared["task"] != Survival.name
    ):
        raise InputError(
            "A horizon is for a forecast, which needs --time (time=). Survival needs the column "
            "that "
            "says whether each time ended in the event: --event (event=)."
        )
    if declared["task"] == Survival.name and series is None:
        return False
    if (
        series is None
        and season is None
        and not has_own_horizon
        and declared["task"] != Forecast.name
    ):
        return False
    if declared["time"] is None:
        raise InputError("A forecast needs the time of each row: --time COL (time=).")
    for role, why_not in NOT_FOR_SERIES.items():
        if declared[role] is not None:
            raise InputError(f"These options do not go together: {why_not}.")
    return True


def key_columns(X: Features, series: Any, other_roles: list[Any]) -> tuple[pd.DataFrame, list[Any]]:
    """Return the columns that ``series`` names or is, and the labels of those that ``X`` has."""
    if sparse.issparse(X):
        raise InputError("A forecast needs a dense table, and this is a sparse matrix.")
    are_names = isinstance(series, list | tuple) and len(series) != X.shape[0]
    given = list(series) if are_names else [] if series is None else [series]
    columns = [role_column(X, each, "series", index_of(X)) for each in given]
    keys = {str(cells.name or "series"): cells for cells in columns}
    labels = [label for each in given if (label := find_label(X, each)) is not None]
    for label in {find_label(X, role) for role in other_roles}.intersection(labels):
        raise InputError(
            f"Column {quote(label)} names the series, so it cannot be the target or the time too."
        )
    return pd.DataFrame(keys, index_of(X)), labels


def task_of_series(task: str, X: Features, y: Any, *, has_classes: bool) -> str:
    """Numbers are forecast as such, unless they have only two values or are declared otherwise."""
    if task == Numbers.name:
        return Forecast.name
    if task != "auto" or has_classes:
        return task
    cells = typed_target(role_column(X, y, "y", index_of(X)), "auto", ReadOptions())[0].dropna()
    are_numbers = pd.to_numeric(cells, errors="coerce").notna().all() and cells.dtype != "category"
    return Forecast.name if are_numbers and cells.nunique() > 2 else task


def plan_panel(data: Dataset, source: Source, options: SeriesOptions, cv: Any) -> Panel:
    """Give each row its step and its past, and split the rows."""
    target, task = data.target, data.task
    if target.n_classes > 2 and not task.has_order:
        raise InputError(
            f"A forecast is of numbers, or of classes that are two or have an order, and "
            f"{quote(target.name)} has {target.n_classes} classes. Give their --order (order=)."
        )
    history, series, periods, notes = _history_of(data, source, options, cv)
    timing = history.timing
    steps, pairs = steps_and_pairs(cv, data, periods, timing)
    past = Past(history, series, periods, steps, task.name == Forecast.name)
    splits = fitting_splits(pairs, past)
    own = _named(data.X)
    made = past.features(numbers_in(own, history.columns))
    for name in made.keys() & set(column_names(own)):
        raise InputError(f"A forecast makes a column {quote(name)} of its own. Rename yours.")
    given = data.typing.given
    typing = replace(
        data.typing,
        given=None if given is None else _named(given).assign(**made),
        of_the_time=tuple(made),
    )
    roles = replace(data.roles, gap=max(timing.gap, timing.least_lag - 1))
    data = Dataset(own.assign(**made), replace(target, outlook=past.outlook), roles, typing=typing)
    if n_new := sum(len(test) for _, test in pairs) - len(splits.rows):
        notes.append(not_begun(n_new))
    source = with_series(replace(source, notes=(*source.notes, *notes)), history)
    return Panel(
        data,
        source,
        splits,
        structs.replace(history, made=tuple(made)),
        latest_rows(np.arange(len(data)), periods),
    )


def not_begun(n_rows: int) -> str:
    return (
        f"The scores leave out {count(n_rows, 'row')} of series that had not begun by the origin."
    )


def with_series(source: Source, history: History) -> Source:
    """Name the columns of the series among those that have a role."""
    keys = history.keys.value
    return replace(source, columns=source.columns | {"series": ", ".join(keys)}) if keys else source


def _history_of(
    data: Dataset, source: Source, options: SeriesOptions, cv: Any
) -> tuple[History, np.ndarray, np.ndarray, list[str]]:
    """Also return the series and the period of each row, and notes."""
    keys, time, zone = options.keys.take(source.kept), data.roles.time, data.roles.zone
    assert time is not None
    check_keys(keys)
    series, cells = number_series(keys)
    name = source.columns["time"] or "time"
    times = pd.Series(time if zone is None else in_zone(time, zone), source.index, name=name)
    if len(pd.DataFrame({0: series, 1: time}).drop_duplicates()) < len(time):
        check_one_row_each(series, time, keys, times, _on_two_rows(data, options))
    spacing = find_spacing(time, zone, series, name)
    periods = spacing.periods(time, times)
    check_one_row_each(series, periods, keys, times, "Sum or average such rows.")
    gap = cv.gap if isinstance(cv, ForwardChaining) and cv.gap else options.gap
    timing = Timing(_whole_horizon(options.horizon), options.season or spacing.season, gap or 0)
    check_whole("season", spacing.season if options.season is None else options.season, 1)
    X = _named(data.X)
    is_constant = X.groupby(series).nunique(dropna=False).max() <= 1
    kinds = column_kinds(X)
    varying = [name for name in X.columns[~is_constant] if kinds.get(name) in ("number", "boolean")]
    nothing = np.empty(0, dtype=np.int64)
    columns = dict.fromkeys(varying[:MOST_COLUMNS_WITH_A_PAST], np.empty(0))
    constants = plain_cells(X.loc[:, is_constant].take(np.unique(series, return_index=True)[1]))
    names_people = (
        bool(identifiers_among(Survey(Dataset(keys, data.target, data.roles))))
        if keys.shape[1]
        else False
    )
    history = History(
        timing,
        spacing,
        name,
        AnyValue(cells),
        AnyValue(constants),
        nothing,
        nothing,
        np.empty(0),
        columns,
        is_personal=names_people,
    )
    history = history.extended(series, periods, numbers_of(data.target), numbers_in(X, columns))
    notes = list(_notes(history, options))
    if gap is None:
        history, note = _with_known_labels(history, data.target)
        notes += note
    return history, series, periods, notes


def _with_known_labels(history: History, target: Target) -> tuple[History, list[str]]:
    """Use no label that may look ahead beyond the origin, as one for "within 30 days" does."""
    window = window_by_reversal(history.values, history.series, history.end + 1) or 1
    cause = f"Each value of {quote(target.name)} seems to sum up {window} periods"
    if target.positive is not None:
        by_runs = window_by_runs(history.values, history.series, history.periods) or 1
        if max(by_runs, history.timing.horizon) > window:
            window = max(by_runs, history.timing.horizon)
            cause = f"A label of {quote(target.name)} may look {window} periods ahead"
    if window == 1:
        return history, []
    note = (
        f"{cause}, so only those that are at least so old are learned from and looked back on. If "
        "each is known in its own period, pass --gap 0 (gap=)."
    )
    timing = structs.replace(history.timing, least_lag=window)
    return structs.replace(history, timing=timing), [note]


def _notes(history: History, options: SeriesOptions) -> Iterator[str]:
    if options.horizon is None:
        yield (
            f"No horizon was given, so forecasts are of the next {history.spacing.name}. "
            "Set one with --horizon (horizon=)."
        )
    if n_missing := history.n_periods - len(history.values):
        yield (
            f"Within the series, {count(n_missing, 'period')} with no target count as unknown. If "
            "they are 0, add their rows."
        )


def _on_two_rows(data: Dataset, options: SeriesOptions) -> str:
    found = (
        None
        if options.keys.shape[1]
        else series_of(Survey(replace(data, target=Target(data.target.values))))
    )
    if found is None or not found.keys:
        return "Name the columns that tell the series apart with --series (series=), or sum them."
    return f"The table seems to hold several: pass {series_flags(found)} (series=)."


def _whole_horizon(horizon: Any) -> int:
    horizon = int(horizon) if isinstance(horizon, float) and horizon.is_integer() else horizon
    check_whole("horizon", 1 if horizon is None else horizon, 1)
    return int(horizon or 1)


def _named(X: Features) -> pd.DataFrame:
    return as_frame(X).set_axis(column_names(X), axis=1)


def numbers_in(X: pd.DataFrame, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return some columns of numbers or flags as floats."""
    return {
        name: finite_floats(pd.to_numeric(X[name].astype(object), errors="coerce").astype(float))
        for name in names
    }


def with_their_past(feature_sets: Any, panel: Panel) -> Any:
    """Give each set of columns the past of the target, and that of its own columns."""
    if not isinstance(feature_sets, Mapping):
        return feature_sets
    of_columns = {past_of(name): name for name in panel.history.columns}

    def extended(columns: Sequence[Any]) -> list[Any]:
        made = panel.data.typing.of_the_time
        return [
            *columns,
            *(name for name in made if name not in of_columns or of_columns[name] in columns),
        ]

    return {
        name: each if isinstance(each, str) else extended(list(each))
        for name, each in feature_sets.items()
    }


def has_calendar_effect(data: Dataset, rows: np.ndarray) -> bool:
    """Say whether these rows' targets go with the month, weekday or hour of their time.

    A part of the calendar that a feature already tells does not count. Each time counts once, by
    how far its mean target is from that of the cycle around it.
    """
    time, zone = data.roles.time, data.roles.zone
    if time is None or time.dtype.kind != "M" or "date" in column_kinds(data.X).values():
        return False
    clocks = pd.DatetimeIndex(time[rows] if zone is None else clocks_in(time[rows], zone))
    values = pd.Series(rankdata(data.task.as_numbers(data.task.plain().values)[rows]), clocks)
    for part, unit, cycle in CALENDAR:
        means = values.groupby(clocks.to_period(unit).to_timestamp()).mean()
        deviations = means - means.rolling(cycle, center=True).mean()
        groups = [
            each for _, each in deviations.groupby(getattr(means.index, part)) if len(each) > 1
        ]
        if (
            len(groups) < 2
            or not deviations.round(9).any()
            or _is_told(data.X.take(rows), getattr(clocks, part))
        ):
            continue
        with warnings.catch_warnings(action="ignore"):  # of groups that are constant
            if f_oneway(*groups).pvalue < CALENDAR_BY_CHANCE:
                return True
    return False


def _is_told(X: pd.DataFrame, part: pd.Index) -> bool:
    """Whether a column varies, and is fixed by this part of the calendar."""
    told = _named(X)[list(column_kinds(X))]
    return bool(((told.groupby(part.to_numpy()).nunique().max() == 1) & (told.nunique() > 1)).any())
