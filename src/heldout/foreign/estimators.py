"""Getting a user's estimator ready to be fitted, without touching the original."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import clone

from heldout.dataset.target import Target
from heldout.foreign.adapted_booster import AdaptedBooster
from heldout.foreign.boosters import fill_in_defaults, library_of
from heldout.splits.choose import seeded

RECODE_LABELS = ("sklearn.ensemble", "sklearn.multiclass")
"""These packages hand their members the classes as numbers, so our labels mean nothing there."""


def nested(estimator: Any) -> Iterator[Any]:
    """Yield the estimator and all those inside it."""
    yield estimator
    if hasattr(estimator, "get_params"):
        for part in estimator.get_params(deep=True).values():
            if hasattr(part, "fit") and not isinstance(part, type):
                yield part


def in_grids(parts: list[Any]) -> Iterator[Any]:
    """Yield the estimators that a search will swap in."""
    for part in parts:
        grids = getattr(part, "param_grid", None) or getattr(part, "param_distributions", [])
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            listed = [values for values in grid.values() if isinstance(values, list | tuple)]
            for value in itertools.chain.from_iterable(listed):
                if hasattr(value, "fit"):
                    yield from nested(value)


def is_ours(estimator: Any) -> bool:
    """Whether heldout defines the estimator's class."""
    return type(estimator).__module__.startswith("heldout.")


def fresh(estimator: Any, seed: int, target: Target | None = None) -> Any:
    """Clone it, and fill in the seeds, the costs and the positive class that are not set."""
    estimator = clone(estimator, safe=False)
    if not hasattr(estimator, "get_params"):
        return estimator
    parts = list(nested(estimator))
    for part in (*parts, *in_grids(parts)):
        booster = part.booster if isinstance(part, AdaptedBooster) else part
        if library_of(booster) is not None:
            fill_in_defaults(booster, seed)
    parameters = estimator.get_params(deep=True)
    filled: dict[str, Any] = {}
    for path, value in parameters.items():
        owner, _, name = path.rpartition("__")
        if name == "cv" and (shuffling := seeded(value, seed)) is not value:
            filled[path] = shuffling
        elif value is None and name == "random_state":
            filled[path] = seed
        elif value is None and target is not None and name in ("costs", "pos_label"):
            if not _keeps_labels(estimator, parameters, owner):
                continue
            if name == "costs":
                filled[path] = target.cost_table()
            elif is_ours(parameters.get(owner, estimator)):
                # Left to guess, our own estimators could take the other class in some split.
                filled[path] = target.pos_label
    return estimator.set_params(**filled) if filled else estimator


def _keeps_labels(estimator: Any, parameters: dict[str, Any], path: str) -> bool:
    """Whether the part at this path is given the classes as the user spelled them."""
    steps = path.split("__") if path else []
    above = [parameters.get("__".join(steps[:depth]), estimator) for depth in range(len(steps))]
    return not any(type(each).__module__.startswith(RECODE_LABELS) for each in above)
