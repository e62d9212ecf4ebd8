"""Setting new rows after the history of a model's series, so that it can predict them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from heldout.api.series import numbers_in
from heldout.data.dataset import typed_roles
from heldout.data.features import Features, as_features, column_names, has_names, take_columns
from heldout.data.new_rows import in_unit_of_training
from heldout.data.reading.names import respell
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.reading import reading_of
from heldout.data.roles import read_roles
from heldout.errors import InputError, quote, quoted
from heldout.model.model import Model
from heldout.model.predictors.linear import Constant
from heldout.series.history import History, check_keys, check_one_row_each, numbers_of
from heldout.series.past import Past
from heldout.tasks.forecast import Forecast
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Target


@dataclass(frozen=True, eq=False)
class Ahead:
    """New rows with their past."""

    X: pd.DataFrame
    """As the model has read them, with the features that come from the history."""
    past: Past

    @property
    def history(self) -> History:
        """With the targets that the rows have brought."""
        return self.past.history

    def cautions(self) -> Iterator[str]:
        if not (has_any := self.past.has_any).all():
            names = np.array(self.history.names)[np.unique(self.past.series[~has_any])]
            yield (
                f"There is no earlier value of {quoted(names.tolist())}, so its forecast is only "
                "what is usual among the series. Give its history in further rows, with their "
                "target."
            )


def history_of(model: Model) -> History:
    assert model.history is not None
    return model.history


def rows_ahead(
    model: Model, rows: Features, values: np.ndarray, *, is_a_test: bool = False
) -> Ahead:
    """Place the rows in their series. Those whose ``values`` are not NaN extend the history.

    A row is forecast from the latest period before it in which any series has a value. In a test,
    the origin instead moves on by a horizon at a time, as it did for the promise.
    """
    history, timing = history_of(model), history_of(model).timing
    if not isinstance(rows, pd.DataFrame):
        raise InputError(
            f"Rows to forecast must be a frame, with the column {quote(history.time)}."
        )
    keys, times = (
        take_columns(rows, list(history.keys.value)),
        take_columns(rows, [history.time])[history.time],
    )
    check_keys(keys)
    history, series = history.numbering(keys)
    periods, end = history.spacing.periods(_read_times(model, times), times), history.end
    X = model.read(_with_constants(model, rows, series))
    columns, is_known = numbers_in(X, history.columns), ~np.isnan(values)
    brought = series[is_known], periods[is_known]
    check_one_row_each(*brought, keys[is_known], times[is_known], "Remove one.")
    history = history.extended(
        *brought, values[is_known], {name: each[is_known] for name, each in columns.items()}
    )
    if is_a_test:
        steps = 1 + (periods - timing.gap - end - 1) % timing.horizon
    else:
        steps = _steps_from_the_latest(history, periods, times.where(~is_known))
    past = Past(history, series, periods, steps, model.target.task.name == Forecast.name)
    return Ahead(X.assign(**past.features(columns)), past)


def _read_times(model: Model, cells: pd.Series) -> np.ndarray:
    assert model.inputs is not None
    typed, _ = typed_roles({"time": cells}, None, ReadOptions().as_in(model.inputs.reading))
    roles = read_roles(len(cells), time=typed["time"]).in_zone(history_of(model).spacing.zone)
    assert roles.time is not None
    return roles.time


def _steps_from_the_latest(history: History, periods: np.ndarray, wanted: pd.Series) -> np.ndarray:
    """``wanted`` has the time of each row that brings no target, and must be within the horizon."""
    timing, known = history.timing, np.unique(history.periods)
    origins = known[np.maximum(np.searchsorted(known, periods - timing.gap) - 1, 0)]
    steps = np.maximum(1, periods - timing.gap - origins)
    is_beyond = timing.known_until(periods, np.minimum(steps, timing.horizon)) > origins
    if (is_beyond := is_beyond & wanted.notna().to_numpy()).any():
        row = int(is_beyond.argmax())
        raise InputError(
            f"Row {wanted.index[row]} is {steps[row]:,} steps after the last known value, and "
            f"this model was tested for {timing.horizon:,}. Give the newer history in further "
            "rows, with their target, or evaluate again with a longer --horizon (horizon=)."
        )
    return np.minimum(steps, timing.horizon)


def _with_constants(model: Model, rows: pd.DataFrame, series: np.ndarray) -> pd.DataFrame:
    """Add what the rows need not have: features that are fixed by their series, or made later."""
    history = history_of(model)
    present = respell(column_names(rows), like=dict.fromkeys(history.constants.value))
    for name, cells in history.constants.value.items():
        if name not in present and (series < len(cells)).all():
            rows = rows.assign(**{name: pd.Series(cells).take(series).set_axis(rows.index)})
    assert model.inputs is not None
    unneeded = set(model.inputs.names) - set(needed_columns(model)) - set(history.constants.value)
    present = respell(column_names(rows), like=dict.fromkeys(model.inputs.names))
    return rows.assign(**dict.fromkeys(unneeded - set(present), np.nan))


def needed_columns(model: Model) -> list[str]:
    """Name the features that rows to forecast must bring, since they change over time."""
    assert model.inputs is not None
    if all(isinstance(part.predictor, Constant) for part in model.parts):
        return []
    history = history_of(model)
    used = (column.name for column in model.inputs.in_use.listed if not column.empty)
    return [name for name in used if name not in (*history.made, *history.constants.value)]


def next_rows(model: Model) -> tuple[pd.DataFrame, list[str]]:
    """Return the series and the time of each next step, and the names of series that have ended."""
    history, timing = history_of(model), history_of(model).timing
    if needed := needed_columns(model):
        raise InputError(
            f"The model needs {quoted(needed)} for the periods to forecast. Give it rows with "
            f"{quoted([*history.keys.value, history.time, *needed], limit=20)}."
        )
    goes_on = history.last_periods >= history.end - _longest_usual_pause(history)
    series = np.repeat(np.flatnonzero(goes_on), timing.horizon)
    periods = history.end + timing.gap + np.tile(np.arange(1, timing.horizon + 1), goes_on.sum())
    rows = {
        name: pd.Series(cells).take(series).to_numpy() for name, cells in history.keys.value.items()
    }
    ended = np.array(history.names)[~goes_on].tolist()
    return pd.DataFrame(rows | {history.time: history.spacing.times(periods)}), ended


def next_cases(model: Model) -> Cases | None:
    """Forecast the next steps, unless that takes columns which only a user knows."""
    if needed_columns(model):
        return None
    rows, _ = next_rows(model)
    return forecast_cases(model, rows_ahead(model, rows, np.full(len(rows), np.nan)), model.target)


def _longest_usual_pause(history: History) -> int:
    """A series that has had no value for longer has ended."""
    pauses = np.diff(history.periods)[np.diff(history.series) == 0] - 1
    return int(max(history.timing.horizon - 1, np.quantile(pauses, 0.99)))


def targets_in(model: Model, rows: Features, target: Target, largest: float | None) -> np.ndarray:
    """Return the targets that rows bring, as a history has them, and NaN for the other rows."""
    values = np.full(rows.shape[0], np.nan)
    names = respell(column_names(rows), like={target.name: None}) if has_names(rows) else []
    if target.name not in names:
        return values
    assert model.inputs is not None
    reading, cells = (
        model.inputs.reading,
        rows.iloc[:, names.index(target.name)].rename(target.name),
    )
    options = ReadOptions(not_missing=target.class_names).as_in(reading)
    typed, log = typed_roles({"y": cells}, target.task.name, options)
    known = typed["y"].dropna()
    if target.task.column_kind == "number":
        written = log.columns.get(target.name, reading_of(rows).written.get(target.name))
        known = in_unit_of_training(known, written, reading.written.get(target.name), largest)
    encoded = target.task.encode(known, f"The target {quote(target.name)}")
    values[typed["y"].notna().to_numpy()] = numbers_of(replace(target, values=encoded))
    return values


class Forecaster(BaseEstimator):
    """A fitted model of series. ``predict`` takes rows as ``Result.predict`` does."""

    def __init__(self, model: Model, target: Target) -> None:
        self.model = model
        self.target = target

    def fit(self, X: Any, y: Any) -> None:
        raise InputError("This model takes more than X and y to fit. Refit it with evaluate.")

    def predict(self, X: Any) -> np.ndarray:
        return self.target.decode(self._cases(X).pred)

    @available_if(lambda self: "proba" in self.target.task.predicts)
    def predict_proba(self, X: Any) -> np.ndarray | None:
        return self._cases(X).predicted.proba

    @property
    def classes_(self) -> np.ndarray | None:
        return self.target.classes

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _cases(self, X: Any) -> Cases:
        rows = as_features(X)
        ahead = rows_ahead(self.model, rows, targets_in(self.model, rows, self.target, None))
        return forecast_cases(self.model, ahead, self.target)


def forecast_cases(model: Model, ahead: Ahead, target: Target) -> Cases:
    """Predict the rows. Their targets are not known, and are left at 0."""
    blank = np.zeros(len(ahead.X), dtype=target.values.dtype)
    of_rows = replace(target, values=blank, outlook=ahead.past.outlook)
    return Cases(of_rows, model.predict(ahead.X, target), np.ones(len(blank)))
