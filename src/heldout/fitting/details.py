"""What a fit chose, as plain data."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

FITTED_INSIDE = ("best_estimator_", "model_", "regressor_")
FITTED_NUMBERS = ("support_vectors_", "coef_", "coefs_", "theta_", "feature_log_prob_", "_fit_X")


def unwrap(fitted: Any) -> Iterator[Any]:
    """The estimator, then each one that it wraps, down to the one that predicts."""
    while fitted is not None:
        yield fitted
        inner = (getattr(fitted, name) for name in FITTED_INSIDE if name in vars(fitted))
        fitted = fitted.steps[-1][1] if "steps" in vars(fitted) else next(inner, None)


def details(fitted: Any) -> dict[str, Any]:
    found: dict[str, Any] = {"settings": {}}
    for layer in unwrap(fitted):
        own = vars(layer)
        for path, value in own.get("best_params_", {}).items():
            found["settings"][re.sub(r"^((model|regressor)__)+", "", path)] = plain(value)
        if own.get("threshold_") is not None:
            found["settings"]["threshold"] = plain(own["threshold_"])
        if "preparation_" in own:
            found["features"] = own["preparation_"].selected
    if hasattr(layer, "get_n_leaves"):
        found["leaves"] = int(layer.get_n_leaves())
    found["size"] = _size(layer)
    return {name: value for name, value in found.items() if value}


def _size(fitted: Any) -> int:
    """Nodes, coefficients or stored cells; 0 for a kind of model that is not known here."""
    own = vars(fitted)
    if hasattr(fitted, "get_n_leaves"):
        return 2 * int(fitted.get_n_leaves()) - 1
    if "estimators_" in own:
        members = own["estimators_"]
        return sum(map(_size, members.ravel() if isinstance(members, np.ndarray) else members))
    if "_predictors" in own:
        return sum(len(tree.nodes) for trees in own["_predictors"] for tree in trees)
    numbers: Any = next((own[name] for name in FITTED_NUMBERS if name in own), [])
    return int(sum(np.size(part) for part in (numbers if isinstance(numbers, list) else [numbers])))


def plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)
