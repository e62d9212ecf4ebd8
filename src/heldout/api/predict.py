"""A run's model on new rows: their predictions, and why each is what it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from heldout.analyses.analysis import explanation_for
from heldout.analyses.checks import shift
from heldout.analyses.contributions import contributions, reasons_in_words
from heldout.analyses.ranges import promise
from heldout.analyses.summary import EvaluationSummary
from heldout.api.forecast import Forecaster, needed_columns, next_rows, rows_ahead, targets_in
from heldout.api.ranked_list import ranked_list
from heldout.data.dataset import role_column, typed_roles
from heldout.data.far_values import far_cells, rows_of
from heldout.data.features import (
    Features,
    as_features,
    as_frame,
    column_names,
    find_label,
    has_names,
    index_of,
)
from heldout.data.input_spec import InputSpec
from heldout.data.new_rows import CAUTIONS, cautions_by_column, warn_of_far_cells
from heldout.data.profile import Profile
from heldout.data.reading.options import ReadOptions
from heldout.errors import InputError, check_share, check_whole, describe, quote, quoted, warn
from heldout.estimators.as_scored import AsScored
from heldout.estimators.convert import fitted_estimator
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign
from heldout.run.run import Run, inputs_of, model_of, training_of
from heldout.tasks.counts import read_exposure
from heldout.tasks.limits import Limits
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Predicted, Target

BASE = "(base)"
OWN_COLUMNS = ("predicted", "lower", "upper", "step")

WITHOUT = {
    "groups": "Their interval takes them as independent, and the verdict as in like groups.",
    "time": "Their interval takes them as independent, and the promise as one stretch of time.",
    "sample_weight": "They count as equal, and so do the rows of the promise.",
}


def predict_rows(
    run: Run,
    rows: Any,
    level: float | None,
    reasons: int,
    given_exposure: Any = None,
    top: Any = None,
) -> pd.DataFrame:
    """Return the frame that ``Result.predict`` describes."""
    check_whole("reasons", reasons, 0)
    summary, profile = training_of(run)
    task = summary.bound_task
    conformal = None if level is None else _conformal_for(run, level)
    columns: dict[str, Any] = {}
    if rows is None:
        rows = _next_steps(model_of(run))
        columns |= {
            f"{name}_input" if name in OWN_COLUMNS else name: cells for name, cells in rows.items()
        }
    X, cases, index, far_rows = _with_cautions(run, rows, given_exposure, must_read=reasons > 0)
    columns |= task.frame(replace(cases.predicted, pred=cases.pred))
    if conformal and level:
        columns |= conformal.frame(cases, level, far_rows)
    if (outlook := cases.target.outlook) is not None:
        columns["step"] = outlook["step"]
    top = (summary.top_rows or summary.top) if top is None else top
    if top is not None:
        columns["rank"], columns["chosen"], hits = ranked_list(run, cases, top)
    if reasons:
        found = contributions_frame(run, X, cases)
        columns |= reasons_in_words(found, as_frame(X), profile.kinds, reasons)
    frame = pd.DataFrame(columns, index=index)
    if conformal and level:
        frame.attrs["promise"] = promise(conformal, level, summary.roles)
    if top is not None:
        frame.attrs["hits"] = hits
    return frame


def _next_steps(model: Model) -> pd.DataFrame:
    if model.history is None:
        raise InputError("Give the rows to predict. Only a forecast goes on by itself.")
    rows, ended = next_rows(model)
    if ended:
        warn(
            f"These series have had no value for so long that they seem to have ended, and are "
            f"left out: {quoted(ended)}."
        )
    return rows


def _conformal_for(run: Run, level: float) -> Conformal:
    check_share("level", level)
    if (conformal := run.conformal) is None:
        task = run.summary.bound_task
        raise InputError(
            f"The task {task.name} has no ranges, since a {task.prediction} already says how "
            "uncertain a row's outcome is. Leave out --level (level=)."
        )
    return conformal


def explain_rows(run: Run, rows: Any, given_exposure: Any) -> pd.DataFrame:
    """Return the frame that ``Result.explain`` describes."""
    X, cases, index, _ = _with_cautions(run, rows, given_exposure, must_read=True)
    return contributions_frame(run, X, cases).set_axis(index)


def exposure_of(run: Run, rows: Features, given: Any) -> np.ndarray | None:
    """Return that of new rows, or None for a run that had none."""
    summary, _ = training_of(run)
    cells = column_for("exposure", summary, rows, given)
    if cells is None:
        return None
    options = ReadOptions().as_in(inputs_of(run).reading)
    return read_exposure(typed_roles({"exposure": cells}, None, options)[0]["exposure"])


def column_for(role: str, trained: EvaluationSummary, X: Features, given: Any) -> pd.Series | None:
    """Return the ``event``, ``exposure`` or ``frequency`` of new rows, if they have one.

    It is what was given, or else the column of training. New rows must have the first two exactly
    if training did.
    """
    in_training = getattr(trained.roles, role)
    value = in_training if given is None and names_column(in_training, X) else given
    if role != "frequency" and (value is None) != (in_training is None):
        if in_training is None:
            raise InputError(
                f"This run was fitted with no {role}, so leave out --{role} ({role}=)."
            )
        column = f"the column {quote(in_training)}, or " if isinstance(in_training, str) else ""
        raise InputError(f"These rows need their {role}: {column}--{role} ({role}=).")
    return None if value is None else role_column(X, value, role, index_of(X))


def read_and_predict(run: Run, rows: Features, given_exposure: Any) -> tuple[Features, Cases]:
    """Return the training columns of new rows, and their predictions beside blank targets."""
    (summary, profile), model = training_of(run), model_of(run)
    target, n_rows = summary.empty_target(), rows.shape[0]
    if n_rows == 0:
        raise InputError("The table has column names, but no rows to predict.")
    if model.history is None:
        X, outlook = model.read(rows), None
    else:
        ahead = rows_ahead(model, rows, targets_in(model, rows, target, profile.target.largest))
        X, outlook = ahead.X, ahead.past.outlook
        for caution in ahead.cautions():
            warn(caution)
    blank = _blank_target(run, rows, given_exposure, outlook)
    return X, Cases(blank, predict_new_rows(model, X, target), np.ones(n_rows))


def _blank_target(run: Run, rows: Features, given_exposure: Any, outlook: Any = None) -> Target:
    target, exposure = run.summary.empty_target(), exposure_of(run, rows, given_exposure)
    blank = np.zeros(rows.shape[0], target.values.dtype)
    return replace(target, values=blank, exposure=exposure, event=None, outlook=outlook)


def _with_cautions(
    run: Run, rows: Any, given_exposure: Any, *, must_read: bool
) -> tuple[Features, Cases, pd.Index, np.ndarray]:
    """Read and predict, and warn of what is amiss.

    Also return the index of the rows, and the positions of those that have a far value.
    """
    rows, target = as_features(rows), run.summary.empty_target()
    if not must_read:
        with _refusing("these rows"):
            predicted = model_of(run).predict_if_ordinary(inputs_of(run), rows, target)
        if predicted is not None:
            cases = Cases(_blank_target(run, rows, given_exposure), predicted, np.ones(1))
            return rows, cases, index_of(rows), np.arange(0)
    X, cases = read_and_predict(run, rows, given_exposure)
    if model_of(run).history is None or needed_columns(model_of(run)):
        for caution in _cautions(training_of(run)[1], inputs_of(run), X):
            warn(caution)
    far = far_cells(inputs_of(run), X)
    warn_of_far_cells(far, rows)
    return X, cases, index_of(rows), rows_of(far)


def estimator_of(run: Run) -> Any:
    """Return a run's model as an estimator that reads new rows, and warns, as the command does."""
    model, profile = model_of(run), run.profile
    if model.history is not None:
        return Forecaster(model, run.summary.empty_target())
    estimator = fitted_estimator(structs.replace(model, inputs=None))
    if model.schema is not None and profile is not None:
        if model.feature_set is None:
            setattr(estimator, CAUTIONS, partial(_cautions, profile))
        elif profile.features:  # it knows unnamed columns by their places in the whole table
            setattr(estimator[-1], CAUTIONS, partial(_cautions, profile))
    exposure = None if model.target.exposure is None else run.summary.roles.exposure
    is_bare = isinstance(model.predictor, Foreign) and model.schema is None
    limits = model.learned.limits if is_bare and not model.target.task.is_plain else None
    if exposure is None and limits is None:
        return estimator
    return AsScored(estimator, (limits or Limits()).ends, exposure)


def predict_new_rows(model: Model, X: Features, target: Target) -> Predicted:
    with _refusing("these rows"):
        return model.predict(X, target)


@contextmanager
def _refusing(rows: str) -> Iterator[None]:
    """Turn an estimator's refusal of some rows into an ``InputError``."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The model cannot predict {rows}. {describe(error)}") from error


def of_used_columns(profile: Profile, schema: InputSpec) -> Profile:
    """Return the profile with histograms only of the columns that matter to the schema."""
    used = {column.name for column in schema.columns if not column.empty}
    histograms = {name: each for name, each in profile.histograms.items() if name in used}
    return replace(profile, histograms=histograms)


def _cautions(profile: Profile, schema: InputSpec, X: Features) -> Iterator[str]:
    """Yield what is amiss with rows that have been read. Identifiers are expected to be new."""
    by_column = cautions_by_column(schema, X)
    yield from (caution for name, caution in by_column.items() if name in profile.compared)
    profile = of_used_columns(profile, schema)
    others = {name: each for name, each in profile.histograms.items() if name not in by_column}
    if others and not sparse.issparse(X):
        named = as_frame(X).set_axis(schema.names, axis=1)
        codes = {column.name: column.extent.gap_codes for column in schema.listed}
        yield from shift.cautions(named, replace(profile, histograms=others), codes)


def background_like(run: Run, X: Features) -> Features | None:
    """Return the run's sample of training rows in the form of rows that have been read."""
    if run.background is None or sparse.issparse(X):
        return None
    if isinstance(X, pd.DataFrame):
        return run.background.set_axis(X.columns, axis=1)
    return run.background.to_numpy()


def contributions_frame(run: Run, X: Features, cases: Cases) -> pd.DataFrame:
    """Return a column for each feature and then ``(base)``, for rows that have been read."""
    summary, profile = training_of(run)
    explanation_for(summary, "the explanation of a row", run.how_to_refit)
    if sparse.issparse(X):
        raise InputError("Contributions need a dense table, and these rows are a sparse matrix.")
    background = background_like(run, X)
    if background is None:
        raise InputError(
            "This run keeps no training rows to measure contributions against, since its table "
            "was sparse or had cells that cannot be stored."
        )
    target = summary.empty_target()
    with _refusing("rows that mix new and training cells"):
        found = contributions(model_of(run), X, background, target)
    output = cases.pred if len(target.task.output_labels) > 1 else 0
    names = list(X.columns) if has_names(X) else profile.features or column_names(as_frame(X))
    frame = pd.DataFrame(found[np.arange(len(found)), :, output], columns=[*names, BASE])
    if "forecast" in target.task.analyses and cases.target.outlook is not None:
        frame = frame.mul(cases.target.outlook["spread"], axis=0)
        frame[BASE] += cases.pred - frame.sum(axis=1)  # which is mostly the smoothed forecast
    return frame if cases.target.exposure is None else frame.mul(cases.target.exposure, axis=0)


def roles_of_new_rows(
    trained: EvaluationSummary, X: Features, given: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the roles, and a note on each that training had and these rows lack.

    A role that is not given is taken from the column that had it in training.
    """
    roles = {role: values for role, values in given.items() if values is not None}
    notes = []
    for role, column in trained.roles.declared().items():
        if role in roles:
            continue
        if names_column(column, X):
            roles[role] = column
        else:
            notes.append(f"Training had {role}, and these rows have none. {WITHOUT[role]}")
    # Passed by value, so that a column may have a role here and still be the feature that it was.
    for role, values in roles.items():
        if names_column(values, X):
            roles[role] = X[find_label(X, values)]
    return roles, notes


def names_column(value: Any, X: Features) -> bool:
    return not isinstance(value, bool) and find_label(X, value) is not None
