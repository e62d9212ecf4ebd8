"""What a foreign fit chose and how large it is, as far as its attributes tell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from heldout.foreign import private
from heldout.foreign.wrapper import Wrapper
from heldout.predictions import FitDetails, Setting, as_setting

FITTED_INSIDE = ("best_estimator_", "model_", "regressor_")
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
        attributes = vars(layer)
        for path, value in attributes.get("best_params_", {}).items():
            settings[without_wrappers(path)] = as_setting(value)
        if attributes.get("threshold_") is not None:
            settings["threshold"] = as_setting(attributes["threshold_"])
    leaves = int(layer.get_n_leaves()) if hasattr(layer, "get_n_leaves") else None
    return FitDetails(settings, leaves=leaves, size=_size(layer) or None)


def without_wrappers(path: str) -> str:
    """Shorten the path of a parameter for display: ``model__C`` becomes ``C``."""
    return re.sub(r"^((model|regressor)__)+", "", path)


def _inside(fitted: Any) -> Any:
    if isinstance(fitted, Wrapper):
        return fitted._innermost()
    attributes = vars(fitted)
    if "steps" in attributes:
        return fitted.steps[-1][1]
    return next((attributes[name] for name in FITTED_INSIDE if name in attributes), None)


def _size(fitted: Any) -> int:
    """Count nodes, coefficients or stored cells; 0 for a kind of model that is not known here."""
    attributes = vars(fitted)
    if hasattr(fitted, "get_n_leaves"):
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
