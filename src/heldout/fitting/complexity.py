"""The values worth trying of the setting that makes a model simpler or richer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset
from heldout.errors import InputError, quote, unknown
from heldout.fitting.procedure import Procedure
from heldout.learners.settings import paths_to

ROUNDS = [1, 3, 10, 30, 100, 300]
VALUES: dict[str, list[Any]] = {
    "hidden_layer_sizes": [(2,), (8,), (32,), (64, 64)],
    "n_neighbors": [151, 75, 45, 25, 15, 9, 5, 3, 1],
    "max_depth": [1, 2, 3, 4, 6, 8, 12, 16, 24],
    "C": [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100],
    "alpha": [1e5, 1e4, 1e3, 100, 10, 1, 0.1, 0.01, 1e-3],
    "var_smoothing": [10, 1, 0.1, 0.01, 1e-4, 1e-9],
    "n_components": [1, 2, 3, 5, 8, 13, 21, 34, 55],
    "degree": [1, 2, 3, 4],
    "max_iter": ROUNDS,
    "n_estimators": ROUNDS,
    "min_samples_leaf": [100, 50, 20, 10, 5, 2, 1],
    "ccp_alpha": [0.1, 0.03, 0.01, 0.003, 0.001, 0],
    "cp": [0.1, 0.03, 0.01, 0.003, 0.001, 0],
}
"""From simple to rich."""


@dataclass(frozen=True)
class ComplexityGrid:
    """One setting, its values, and the procedure at each of them."""

    name: str
    values: list[Any]
    procedures: list[Procedure]


def complexity_grid(
    procedure: Procedure,
    data: Dataset,
    param: str | None = None,
    values: Sequence[Any] | None = None,
) -> ComplexityGrid | None:
    """Vary ``param``, or by default the procedure's own complexity. None if it has none."""
    path = procedure.complexity if param is None else _path_to(param, procedure)
    if path is None:
        return None
    name = path.rpartition("__")[2]
    if values is None:
        values = _with_own_value(name, _usual_values(name, data), procedure.parameters()[path])
    if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
        raise InputError(f"values must be a list of settings of {name}, not {values!r}.")
    procedures = [procedure.with_settings({path: value}) for value in values]
    return ComplexityGrid(name, list(values), procedures)


def _path_to(param: str, procedure: Procedure) -> str:
    known = procedure.parameters()
    if paths := paths_to(param, known):
        return paths[0]
    raise unknown("parameter", param, sorted({path.rpartition("__")[2] for path in known}))


def _usual_values(name: str, data: Dataset) -> list[Any]:
    if name not in VALUES:
        raise InputError(f"Say which values of {quote(name)} to try: --values (values=).")
    most = {"n_neighbors": len(data) // 2, "n_components": min(data.X.shape[1], len(data) // 2)}
    return [value for value in VALUES[name] if name not in most or value <= most[name]]


def _with_own_value(name: str, usual: list[Any], own: Any) -> list[Any]:
    """Put the model's own value in its place, so that a curve shows where the model stands."""
    if name == "hidden_layer_sizes":
        layers = tuple(np.atleast_1d(own).tolist())
        return sorted({*usual, layers}, key=sum)
    if name == "max_depth" and own is None:  # no limit
        return [*usual, None]
    if not isinstance(own, int | float | np.integer | np.floating) or own < 0:
        return usual
    values = {*usual, own}
    if name == "degree":  # few are usual, since each costs many more columns than the last
        values |= {degree for degree in (6, 9, 12) if degree < own}
    return sorted(values, reverse=VALUES[name][0] > VALUES[name][-1])
