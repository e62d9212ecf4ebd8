"""Getting a user's estimator ready to be fitted, without touching the original."""

from typing import Any

from sklearn.base import clone

from heldout.foreign.adapted_booster import AdaptedBooster
from heldout.foreign.boosters import fill_in_defaults, library_of
from heldout.foreign.parts import in_grids, library_name, nested, open_parameters, owner_of
from heldout.splits.choose import seeded
from heldout.tasks.target import Target

RECODE_LABELS = ("sklearn.ensemble", "sklearn.multiclass")
"""These packages hand their members the classes as numbers, so our labels mean nothing there."""


def fresh(estimator: Any, seed: int, target: Target | None = None) -> Any:
    """Clone it, and fill in the seeds, the costs and the positive class that are not set."""
    estimator = clone(estimator, safe=False)
    parts = list(nested(estimator))
    for part in (*parts, *in_grids(parts)):
        booster = part.booster if isinstance(part, AdaptedBooster) else part
        if library_of(booster) is not None:
            fill_in_defaults(booster, seed)
    parameters = open_parameters(estimator)
    filled: dict[str, Any] = {}
    for path, value in parameters.items():
        owner, _, name = path.rpartition("__")
        if name == "cv" and (shuffling := seeded(value, seed)) is not value:
            filled[path] = shuffling
        elif value is None and name == "random_state":
            filled[path] = seed
        elif value is None and target is not None and name in ("costs", "pos_label"):
            is_for_us = library_name(owner_of(path, parameters, estimator)) == "heldout"
            if is_for_us and _keeps_labels(estimator, parameters, owner):
                # Left to guess, our own estimators could take the other class in some split.
                filled[path] = target.cost_table() if name == "costs" else target.pos_label
    return estimator.set_params(**filled) if filled else estimator


def _keeps_labels(estimator: Any, parameters: dict[str, Any], path: str) -> bool:
    """Whether the part at this path is given the classes as the user spelled them."""
    steps = path.split("__") if path else []
    above = [parameters.get("__".join(steps[:depth]), estimator) for depth in range(len(steps))]
    return not any(type(each).__module__.startswith(RECODE_LABELS) for each in above)
