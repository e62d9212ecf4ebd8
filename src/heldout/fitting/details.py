"""What a fit chose, as plain data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

FITTED_INSIDE = ("best_estimator_", "model_")


def unwrap(fitted: Any) -> Iterator[Any]:
    """The estimator, then each one that it wraps, down to the one that predicts."""
    while fitted is not None:
        yield fitted
        inner = (getattr(fitted, name) for name in FITTED_INSIDE if name in vars(fitted))
        fitted = fitted.steps[-1][1] if "steps" in vars(fitted) else next(inner, None)


def details(fitted: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for layer in unwrap(fitted):
        for path, value in vars(layer).get("best_params_", {}).items():
            settings[path.removeprefix("model__")] = plain(value)
    found: dict[str, Any] = {"settings": settings} if settings else {}
    if hasattr(layer, "get_n_leaves"):
        found["leaves"] = int(layer.get_n_leaves())
    return found


def plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    return value if value is None or isinstance(value, bool | int | float | str) else str(value)
