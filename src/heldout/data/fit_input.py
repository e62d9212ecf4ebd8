"""The data as our own estimators take it, which follows scikit-learn's conventions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from heldout.data.dataset import Dataset, typed_roles
from heldout.data.features import (
    Features,
    as_column,
    as_features,
    check_same_order,
    has_mixed_names,
    has_names,
)
from heldout.data.new_rows import CAUTIONS
from heldout.data.reading.options import ReadOptions
from heldout.data.roles import read_roles
from heldout.errors import InputError, warn
from heldout.plain_data import FORMAT
from heldout.tasks.catalogue import TASKS, kind_of_target, read_target
from heldout.tasks.magnitudes import check_not_huge, check_not_tiny
from heldout.tasks.target import Declared, Target

ROLE_REQUESTS = {"sample_weight": True, "groups": True, "time": True, "gap": True}
"""Our estimators ask for every role, so metadata routing needs no set-up by the user."""


def read_fit_input(estimator: Any, X: Any, y: Any, task: str, **roles: Any) -> Dataset:
    """Check the arguments of ``fit``, type their text, and set ``classes_`` and the like."""
    X = _checked_features(X)
    named = X.rename(columns=str) if has_mixed_names(X) else X
    validate_data(estimator, named, y, skip_check_array=True)
    vars(estimator).pop(CAUTIONS, None)
    if not isinstance(y, pd.Series):
        y = column_or_1d(y, warn=True)
    given = {"y": y, "time": roles.get("time"), "sample_weight": roles.get("sample_weight")}
    columns = {
        role: as_column(values, role, X.shape[0])
        for role, values in given.items()
        if values is not None
    }
    if isinstance(X, pd.DataFrame):
        for role, values in {"y": y, **roles}.items():
            check_same_order(values, role, X.index)
    columns, log = typed_roles(
        columns, None if kind_of_target(task) == "category" else task, ReadOptions()
    )
    for note in log.notes:
        warn(note)
    column = columns.pop("y")
    if column.isna().any():
        raise InputError("y contains NaN. Leave out those rows, as heldout.evaluate does.")
    if task == "auto":
        task = read_target(column).task.name
    if kind_of_target(task) == "category":
        target = _class_target(estimator, column, np.asarray(y), task)
        estimator.classes_ = target.classes
    else:
        target = read_target(column, task=task)
    declared = read_roles(len(target), **roles | columns)
    if declared.weights is not None:  # they are not rescaled here, since whole ones count as rows
        check_not_huge(declared.weights, column.index, "sample_weight")
        check_not_tiny(declared.weights, column.index, "sample_weight")
    return Dataset(X, target, declared).typed()


def state_of_today(estimator: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Return the pickled state of one of our estimators, upgraded if it is of an older format."""
    state = dict(state)
    if state.pop("_format", None) == FORMAT:
        return state

    from heldout.run import upgrade

    return upgrade.estimator_state(estimator, state)


def warn_of_typing(data: Dataset) -> None:
    """Warn of what the command notes when it reads the same cells from a file."""
    for note in (*data.typing.notes, *data.typing.problems):
        warn(note)


def read_new_rows(estimator: Any, X: Any) -> Features:
    """Check the rows to predict. Named columns are matched later, so only others are counted."""
    check_is_fitted(estimator)
    X = _checked_features(X)
    if not has_names(X) and X.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return X


def _checked_features(X: Any) -> Features:
    X = as_features(X)
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    return check_array(X, accept_sparse=sparse.issparse(X), dtype=None, ensure_all_finite=False)


def _class_target(estimator: Any, column: pd.Series, y: np.ndarray, task: str) -> Target:
    if y.dtype.kind == "f" and (~np.isfinite(y) | (y != np.floor(y))).any():
        raise InputError(
            f"Unknown label type: y is continuous or holds infinity, and "
            f"{type(estimator).__name__} is set up for classes here. Use a regressor."
        )
    if TASKS[task].has_order:
        target = read_target(column, task=task)
        classes = np.asarray(target.classes)
    else:
        classes = np.sort(np.asarray(pd.unique(y), dtype=y.dtype))
        target = read_target(column, Declared(classes=classes.tolist()), task=task)
    target = target.with_options(
        getattr(estimator, "pos_label", None), getattr(estimator, "costs", None)
    )
    return replace(target, classes=classes)
