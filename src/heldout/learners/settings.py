"""A learner's settings: their paths within wrappers, grids of them, and which is the simplest."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from heldout.errors import InputError, check_whole, describe, quote, unknown

Settings = dict[str, Any]
OF_MODEL = "model__"

RICHER_IF_LARGER = {
    *("C", "max_depth", "max_leaf_nodes", "max_features", "n_estimators", "max_iter", "degree"),
    *("gamma", "hidden_layer_sizes", "n_components", "k", "select", "reduce", "columns"),
    *("confidence", "significance", "learning_rate"),
}
RICHER_IF_SMALLER = {
    *("alpha", "ccp_alpha", "cp", "n_neighbors", "min_samples_leaf", "min_samples_split"),
    *("l2_regularization", "min_impurity_decrease", "var_smoothing"),
}


def list_settings(grid: Any, n_iter: int | None, seed: int) -> list[Settings]:
    """List every combination in the grid or, with ``n_iter``, so many random ones."""
    grids = grid
    if grid is None or isinstance(grid, Mapping):
        grids = [grid or {}]
    try:
        if n_iter is None:
            return list(ParameterGrid(grids))
        check_whole("n_iter", n_iter, 1)
        drawn = any(hasattr(values, "rvs") for each in grids for values in each.values())
        tries = n_iter if drawn else min(n_iter, len(ParameterGrid(grids)))
        return list(ParameterSampler(grids, tries, random_state=seed))
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(
            "grid must be a dict from parameter to a list of values (or, with n_iter, to a "
            f"distribution), or a list of such dicts. {describe(error)}"
        ) from error


def split_settings(settings: Settings) -> tuple[Settings, Settings]:
    """Part a wrapper's own settings from those of its ``model``, which lose their prefix."""
    own, of_model = {}, {}
    for path, value in settings.items():
        if path.startswith(OF_MODEL):
            of_model[path.removeprefix(OF_MODEL)] = value
        else:
            own[path] = value
    return own, of_model


def behind_wrapper(settings: Settings) -> Settings:
    """Name a model's settings as the wrapper around it does."""
    return {OF_MODEL + path: value for path, value in settings.items()}


def no_such_parameter(name: str, parameters: Mapping[str, Any]) -> InputError:
    """The error for an unknown parameter. If it lacks only its path, that is offered."""
    if paths := paths_to(name, parameters):
        return InputError(f"There is no parameter {quote(name)}. Did you mean {quote(paths[0])}?")
    return unknown("parameter", name, parameters)


def paths_to(name: str, parameters: Mapping[str, Any]) -> list[str]:
    """The full names of a parameter within nested estimators, the outermost first."""
    return sorted((p for p in parameters if p == name or p.endswith(f"__{name}")), key=len)


def richness(settings: Settings) -> tuple[float, ...]:
    """A key by which simpler settings sort first. Parameters of unknown effect do not count."""
    key = []
    for path, value in sorted(settings.items()):
        name = path.rpartition("__")[2]
        if name == "hidden_layer_sizes":
            value = np.sum(value)
        elif isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
            value = len(value)
        if name in RICHER_IF_LARGER | RICHER_IF_SMALLER:
            sign = 1 if name in RICHER_IF_LARGER else -1
            key.append(sign * float(value) if isinstance(value, Real) else np.inf)
    return tuple(key)
