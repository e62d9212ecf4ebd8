"""What a foreign fit chose and how large it is, for the kinds of estimator that are known."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator

from heldout.foreign import private
from heldout.foreign.parts import library_name, steps_of
from heldout.foreign.wrapper import Wrapper
from heldout.plain_data import Setting, as_setting
from heldout.predictions import FitDetails

FITTED_NUMBERS = ("support_vectors_", "coef_", "coefs_", "theta_", "feature_log_prob_")


def unwrap(fitted: Any) -> Iterator[Any]:
    """Yield the estimator, then each one that it wraps, down to the one that predicts."""
    while fitted is not None:
        yield fitted
        fitted = _inside(fitted)


def details(fitted: Any) -> FitDetails:
    """Gather the settings that searches chose, and the size of the estimator that predicts."""
    settings: dict[str, Setting] = {}
    for layer in unwrap(fitted):
        if isinstance(layer, Wrapper):
            own = layer._details()
            return replace(own, settings=settings | own.settings)
        if isinstance(layer, private.BaseSearchCV):
            for path, value in layer.best_params_.items():
                settings[without_wrappers(path)] = as_setting(value)
    leaves = int(layer.get_n_leaves()) if _is_tree(layer) else None
    return FitDetails(settings, leaves=leaves, size=_size(layer) or None)


def without_wrappers(path: str) -> str:
    """Shorten the path of a parameter for display: ``model__C`` becomes ``C``."""
    return re.sub(r"^((model|regressor)__)+", "", path)


def _inside(fitted: Any) -> Any:
    if isinstance(fitted, Wrapper):
        return fitted._innermost()
    if isinstance(fitted, private.BaseSearchCV):
        return fitted.best_estimator_
    if isinstance(fitted, TransformedTargetRegressor):
        return fitted.regressor_
    return steps[-1] if (steps := steps_of(fitted)) else None


def _is_tree(fitted: Any) -> bool:
    return library_name(fitted) is not None and hasattr(fitted, "get_n_leaves")


def _size(fitted: Any) -> int:
    """Count nodes, coefficients or stored cells; 0 for a kind of model that is not known here."""
    if isinstance(fitted, FrozenEstimator):
        return _size(fitted.estimator)
    attributes = getattr(fitted, "__dict__", {})
    if library_name(fitted) is None:
        coefficients = attributes.get("coef_")
        return coefficients.size if isinstance(coefficients, np.ndarray) else 0
    if _is_tree(fitted):
        return 2 * int(fitted.get_n_leaves()) - 1
    if "estimators_" in attributes:
        members = attributes["estimators_"]
        return sum(map(_size, members.ravel() if isinstance(members, np.ndarray) else members))
    if rounds := private.boosted_trees(fitted):
        return sum(len(nodes) for trees in rounds for nodes in trees)
    for name in FITTED_NUMBERS:
        if name in attributes:
            arrays = attributes[name] if isinstance(attributes[name], list) else [attributes[name]]
            return int(sum(map(np.size, arrays)))
    rows = private.neighbour_rows(fitted)
    return 0 if rows is None else int(rows.size)
