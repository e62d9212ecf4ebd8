"""The values worth trying of the setting that makes a model simpler or richer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset
from heldout.errors import InputError, check_whole, quote, unknown
from heldout.fitting.procedure import Procedure
from heldout.learners.settings import behind_wrapper, paths_to

ROUNDS = [1, 3, 10, 30, 100, 300]
VALUES: dict[str, list[Any]] = {
    "hidden_layer_sizes": [(2,), (8,), (32,), (32, 32), (32, 32, 32), (32, 32, 32, 32)],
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
DEPTH, DEPTHS, LAYERS = "depth", [1, 2, 3, 4, 6], "hidden_layer_sizes"
"""A network's depth is no parameter of its own: it is the number of its layers."""
TO_SEARCH: dict[str, list[Any]] = {
    "max_depth": [2, 4, 8, 16],
    "min_samples_leaf": [1, 3, 10, 30],
    "learning_rate": [0.03, 0.1, 0.3],
    "learning_rate_init": [1e-3, 1e-2],
    "C": [0.01, 0.1, 1, 10, 100],
    "gamma": ["scale"],
    "alpha": [1e-3, 0.1, 1, 10, 1e3],
    "n_neighbors": [1, 3, 7, 15, 31],
    "var_smoothing": [1e-9, 1e-4, 0.1],
}
NO_MATTER_OF_FIT = {
    *("random_state", "seed", "n_jobs", "verbose", "verbosity", "cv", "tol", "max_iter"),
    *("cache_size", "leaf_size"),
}
FACTORS = (0.1, 0.5, 1.5, 3, 10)


@dataclass(frozen=True)
class ComplexityGrid:
    """One setting, its values, and the procedure at each of them."""

    name: str
    values: list[Any]
    procedures: list[Procedure]
    set_aside: Sequence[str] = ()
    """The other settings in which all of them differ from the model as it is."""

    @property
    def settings(self) -> list[str]:
        """What each procedure has, such as ``max_depth=3``."""
        return [" and ".join([f"{self.name}={value}", *self.set_aside]) for value in self.values]


def usual_grid(procedure: Procedure) -> dict[str, list[Any]]:
    """Return settings to search. Of an unknown model, those are multiples of its own numbers."""
    own = procedure.learner.parameters()
    name_of = {path: path.rpartition("__")[2] for path in own}
    numbers = {path: own[path] for path in own if type(own[path]) in (int, float)}
    grid = {
        path: list(dict.fromkeys([own[path], *TO_SEARCH[name]]))
        for path, name in name_of.items()
        if name in TO_SEARCH and (path in numbers or name == "max_depth")
    }
    if procedure.traits.is_ensemble:
        for path in paths_to("n_estimators", numbers):
            grid |= {path: [100]} if own[path] < 50 else {}
    if procedure.learner.complexity is None:
        for path, value in numbers.items():
            if value > 0 and name_of[path] not in NO_MATTER_OF_FIT:
                grid[path] = sorted({value, *(type(value)(value * by) for by in FACTORS)} - {0})
    return behind_wrapper(grid) if procedure.steps else grid


def complexity_grid(
    procedure: Procedure,
    data: Dataset,
    param: str | None = None,
    values: Sequence[Any] | None = None,
) -> ComplexityGrid | None:
    """Vary ``param``, or by default the procedure's own complexity. None if it has none."""
    layers = paths_to(LAYERS, procedure.parameters())
    if param == DEPTH and layers:
        return _of_depths(procedure, layers[0], DEPTHS if values is None else values)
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


def _of_depths(procedure: Procedure, path: str, depths: Sequence[Any]) -> ComplexityGrid:
    """Repeat the network's first layer."""
    width = int(np.atleast_1d(procedure.parameters()[path])[0])
    for depth in depths:
        check_whole("a depth", depth, 1)
    procedures = [procedure.with_settings({path: (width,) * depth}) for depth in depths]
    return ComplexityGrid(DEPTH, list(depths), procedures)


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
