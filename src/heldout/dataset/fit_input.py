"""The data as our own estimators take it, which follows scikit-learn's conventions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, as_column, as_features
from heldout.dataset.roles import read_roles
from heldout.dataset.target import Target, read_target
from heldout.errors import InputError

ROLE_REQUESTS = {"sample_weight": True, "groups": True, "time": True}
"""Our estimators ask for every role, so metadata routing needs no set-up by the user."""


def read_fit_input(estimator: Any, X: Any, y: Any, **roles: Any) -> Dataset:
    """Check the arguments of ``fit``, and set ``classes_`` and ``n_features_in_``."""
    X = _checked_features(X)
    validate_data(estimator, X, y, skip_check_array=True)
    if not isinstance(y, pd.Series):
        y = column_or_1d(y, warn=True)
    column = as_column(y, "y", X.shape[0])
    if column.isna().any():
        raise InputError("y contains NaN. Leave out those rows, as heldout.evaluate does.")
    if is_classifier(estimator):
        target = _class_target(estimator, column, np.asarray(y))
        estimator.classes_ = target.classes
    else:
        target = read_target(column, task="regression")
    return Dataset(X, target, read_roles(len(target), **roles))


def read_new_rows(estimator: Any, X: Any) -> Features:
    """Named columns are matched by name later, so only unnamed ones are counted here."""
    check_is_fitted(estimator)
    X = _checked_features(X)
    named = isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)
    if not named and X.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return X


def draw_seed(random_state: Any) -> int:
    """An integer is its own seed, and None is 0: a fit never depends on global state."""
    if random_state is None or isinstance(random_state, int | np.integer):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _checked_features(X: Any) -> Features:
    X = as_features(X)
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    return check_array(X, accept_sparse=sparse.issparse(X), dtype=None, ensure_all_finite=False)


def _class_target(estimator: Any, column: pd.Series, y: np.ndarray) -> Target:
    if y.dtype.kind == "f" and (~np.isfinite(y) | (y != np.floor(y))).any():
        raise InputError(
            f"Unknown label type: y is continuous or holds infinity, and "
            f"{type(estimator).__name__} is set up for classes here. Use a regressor."
        )
    classes = np.sort(np.asarray(pd.unique(y), dtype=y.dtype))
    target = read_target(column, task="classification", classes=classes.tolist())
    costs, pos_label = (getattr(estimator, name, None) for name in ("costs", "pos_label"))
    target = target.judged_by(
        pos_label if target.n_classes > 1 else None, _costs_here(costs, target)
    )
    return replace(target, classes=classes)


def _costs_here(costs: Any, target: Target) -> Any:
    """A whole matrix, such as ``evaluate`` fills in, may name a class that these rows lack.

    In a shorter list an unknown class is more likely a slip, and stays an error.
    """
    if not isinstance(costs, dict) or not all(isinstance(pair, tuple) for pair in costs):
        return costs
    named = list(dict.fromkeys(label for pair in costs for label in pair))
    present = target.encode(np.array(named, dtype=object)) >= 0
    if len(costs) < len(named) ** 2 or present.sum() < target.n_classes:
        return costs
    here = {label for label, found in zip(named, present, strict=True) if found}
    return {pair: cost for pair, cost in costs.items() if here.issuperset(pair)}
