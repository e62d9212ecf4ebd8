"""A run's model on new rows that have no labels."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from heldout.analyses.checks.cells import far_values
from heldout.analyses.checks.copies import with_copies_together
from heldout.analyses.checks.shift import NewColumn, new_columns, shifts_among
from heldout.analyses.monitoring.expected import (
    UNKNOWN,
    Expected,
    MonitoredPeriod,
    Prospect,
    positions_in_training,
    with_held_out_predictions,
)
from heldout.analyses.monitoring.shifts import (
    LEAST_MOVE,
    ColumnShift,
    effects_of_shifts,
    prediction_shift,
    shift_findings,
    unfamiliar_columns,
)
from heldout.analyses.periods import period_of_row
from heldout.analyses.set_up import RoleColumns, SetUp, SplitScheme
from heldout.analyses.summary import EvaluationSummary, MonitoringSummary
from heldout.api.predict import (
    background_like,
    column_for,
    of_used_columns,
    read_and_predict,
    roles_of_new_rows,
)
from heldout.api.promised import Promised
from heldout.data.dataset import Dataset, digest, repeated_rows
from heldout.data.far_values import far_cells
from heldout.data.features import Features, as_features, as_frame, index_of, take_rows
from heldout.data.reading.reading import Reading, reading_of
from heldout.data.roles import Roles, read_roles
from heldout.errors import InputError, count
from heldout.plain_data import FORMAT, as_stored
from heldout.run.run import Run, inputs_of, model_of, training_errors, training_of
from heldout.run.summarise import versions
from heldout.tasks.target import Predicted, Target

FALSE_ALARMS = 0.02
"""The most that the chance of any column's being called shifted can be, where none is."""
MOST_EFFECTS = 20


@dataclass(frozen=True, eq=False)
class _NewRows:
    run: Run
    X: Features
    predicted: Predicted
    roles: Roles
    is_held_out: np.ndarray
    """Whether each prediction is by a model that was not trained on its row."""

    exposure: np.ndarray | None

    def take(self, rows: np.ndarray) -> "_NewRows":
        X, predicted = take_rows(self.X, rows), self.predicted.take(rows)
        exposure = None if self.exposure is None else self.exposure[rows]
        return _NewRows(
            self.run, X, predicted, self.roles.take(rows), self.is_held_out[rows], exposure
        )

    @property
    def n_groups(self) -> int | None:
        """Where training had groups and these rows name none, they are taken to be as large."""
        trained, profile = training_of(self.run)
        if self.roles.groups is not None:
            return len(np.unique(self.roles.groups))
        if not len(profile.groups):
            return None
        return max(1, self.X.shape[0] * len(profile.groups) // trained.rows)

    @cached_property
    def columns(self) -> dict[str, NewColumn]:
        schema = inputs_of(self.run)
        profile = of_used_columns(training_of(self.run)[1], schema)
        if not profile.histograms:
            return {}
        return new_columns(as_frame(self.X).set_axis(schema.names, axis=1), profile, self.roles)

    def expected(self, prospect: Prospect | None, promised: Promised) -> Expected:
        """Without a prospect, the score is withheld."""
        if prospect is None:
            return UNKNOWN
        length = promised.length_of(self.roles, self.X.shape[0])
        promise = promised.for_so_long(length, prospect.level)
        weights = np.ones(self.X.shape[0]) if self.roles.weights is None else self.roles.weights
        rows = np.flatnonzero(self.is_held_out)
        predicted = self.predicted.take(rows)
        if self.exposure is not None:
            predicted = Predicted(np.asarray(predicted.pred) * self.exposure[rows])
        return prospect.expected(predicted, weights[rows], promise, self.n_groups)


def monitor_rows(
    run: Run, rows: Any, given_roles: dict[str, Any], frequency: Any, given_exposure: Any
) -> MonitoringSummary:
    """``Result.monitor`` describes the arguments."""
    trained, _ = training_of(run)
    rows = as_features(rows)
    if trained.season is not None:
        raise InputError(
            "A forecast cannot be monitored without its target, from which it is made. Once the "
            "values are known, hold them to the promise with heldout test."
        )
    X, cases = read_and_predict(run, rows, given_exposure)
    by_role, _ = roles_of_new_rows(trained, rows, given_roles)
    for role, values in by_role.items():
        if isinstance(values, str):
            raise InputError(f"The rows have no column {values!r} to take as {role}.")
    roles = read_roles(X.shape[0], **by_role).in_zone(run.study.roles.zone)
    frequencies = column_for("frequency", trained, rows, frequency)
    if frequencies is None:
        roles = with_copies_together(Dataset(X, Target(np.zeros(X.shape[0])), roles)).roles
    position = _positions_in_training(run, rows)
    predicted, is_held_out = with_held_out_predictions(
        cases.predicted, position, run.study, run.best
    )
    new = _NewRows(run, X, predicted, roles, is_held_out, cases.target.exposure)
    far = far_values(far_cells(inputs_of(run), X), index_of(rows), are_new=True)
    if frequencies is not None:
        repeated = repeated_rows(frequencies)
        new, position = new.take(repeated), position[repeated]
    X, roles, measure, conformal = new.X, new.roles, run.measure, run.conformal

    held_out = run.study.outcomes[run.best].held_out
    shifts = _column_shifts(new, trained.bound_task.outputs(held_out))
    predictions = prediction_shift(run.study, run.best, new.predicted, roles)
    promised, prospect = Promised(run, measure, roles.weights is not None), None
    if conformal and not (trained.errors or unfamiliar_columns(shifts)):  # or it would be wrong
        outcomes, n_units = conformal.outcomes(), trained.splits.units
        prospect = Prospect(conformal, outcomes, measure, promised.optimism, trained.level, n_units)
    expected = new.expected(prospect, promised)
    of_training = {name: getattr(trained, name) for name in SetUp.__struct_fields__}
    set_up = structs.replace(
        SetUp(**of_training),
        format=FORMAT,
        kind="monitor",
        id=digest(
            trained.id, X, *vars(roles).values(), *([] if new.exposure is None else [new.exposure])
        )[:32],
        command=None,
        reading=None if reading_of(rows) == Reading() else reading_of(rows),
        versions=versions(),
        rows=X.shape[0],
        roles=RoleColumns(
            **{role: _name_of(values) for role, values in by_role.items()},
            exposure=trained.roles.exposure,
            frequency=None if frequencies is None else _name_of(frequencies),
        ),
        splits=SplitScheme("fixed", "none", 1, 1, 0.0, new.n_groups or X.shape[0], "rows"),
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        assumed=[],
        notes=list(_notes(new, trained)),
        muted=[],
        findings=[
            *training_errors(trained),
            *far,
            *shift_findings(shifts, predictions),
        ],
    )
    summary = MonitoringSummary(
        **structs.asdict(set_up),
        model=trained.best,
        run_name=None if run.folder is None else run.folder.resolve().name,
        expected=expected,
        promised=promised.judge(expected, promised.length_of(roles, X.shape[0]), trained.level),
        shifts=shifts,
        predictions=predictions,
        periods=list(_periods(new, prospect, promised, predictions.label)),
        trained_on=int(np.count_nonzero(position >= 0)),
    )
    return as_stored(summary)


def _positions_in_training(run: Run, rows: Features) -> np.ndarray:
    """Without all columns of training, even those that the model ignores, no row is recognised."""
    try:
        X = model_of(run).read(rows, with_unused=True)
        return positions_in_training(X, training_of(run)[1])
    except InputError:
        return np.full(rows.shape[0], -1)


def _name_of(values: Any) -> str | bool:
    return str(values.name) if isinstance(values, pd.Series) and values.name is not None else True


def _column_shifts(new: _NewRows, held_out: np.ndarray) -> list[ColumnShift]:
    shifted = shifts_among(new.columns, FALSE_ALARMS)
    effects = _effects(new, list(shifted)[:MOST_EFFECTS])
    explanation = training_of(new.run)[0].explanation
    drivers = explanation.drivers if explanation else None
    importance = {row.column: row for row in drivers.importance} if drivers else {}
    needed = drivers.needed if drivers else set()

    rows = []
    for name, column in new.columns.items():
        effect = effects.get(name, np.full(held_out.shape[1], np.nan))
        moves = bool((np.abs(effect) > LEAST_MOVE * held_out.std(axis=0)).any())
        rows.append(
            ColumnShift(
                column=name,
                size=column.size,
                shifted=name in shifted,
                how=column.how(),
                unfamiliar=column.unfamiliar,
                gaps=float(column.now[-1]),
                gaps_in_training=float(column.before[-1]),
                importance=importance[name].estimate if name in importance else np.nan,
                effect=float(effect[0] if len(effect) == 1 else np.abs(effect).max()),
                sensitive=moves or name in needed or (drivers is None and name not in effects),
            )
        )
    return sorted(rows, key=lambda row: (not row.shifted, -row.size))


def _effects(new: _NewRows, names: list[str]) -> Mapping[str, np.ndarray]:
    background = background_like(new.run, new.X)
    if names and background is not None:
        positions = [inputs_of(new.run).names.index(name) for name in names]
        model, target = model_of(new.run), new.run.summary.empty_target()
        with suppress(ValueError, TypeError):  # a user's model may refuse made-up rows
            effects = effects_of_shifts(model, new.X, background, positions, target)
            return dict(zip(names, effects, strict=True))
    return {}


def _periods(
    new: _NewRows, prospect: Prospect | None, promised: Promised, label: Any
) -> Iterator[MonitoredPeriod]:
    time, target = new.roles.time, new.run.summary.empty_target()
    periods = None if time is None else period_of_row(time, time, new.roles.zone)
    if periods is None or len(periods.categories) < 2:
        return
    output = target.task.output_labels.index(label)
    for code, name in enumerate(periods.categories):
        part = new.take(np.flatnonzero(periods.codes == code))
        yield MonitoredPeriod(
            period=name,
            rows=part.X.shape[0],
            sizes={name: column.size for name, column in part.columns.items()},
            shifted=list(shifts_among(part.columns, FALSE_ALARMS / len(periods.categories))),
            mean_prediction=float(target.task.outputs(part.predicted)[:, output].mean()),
            expected=part.expected(prospect, promised),
        )


def _notes(new: _NewRows, trained: EvaluationSummary) -> Iterator[str]:
    if trained.bound_task.conformal is None:
        yield f"For the task {trained.task}, no score is estimated without the targets."
    if new.n_groups is not None and new.roles.groups is None:
        yield "Training had groups, and these rows name none, so they count as groups of that size."
    used = [column for column in inputs_of(new.run).listed if not column.empty]
    if left_out := (len(used) or trained.features) - len(new.columns):
        yield (
            f"The run keeps no histogram of {count(left_out, 'column')}, such as an identifier, so "
            "a shift there shows only in the predictions."
        )
