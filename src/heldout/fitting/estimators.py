"""Getting a user's estimator ready to be fitted, without touching the original."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from heldout.dataset.target import Target
from heldout.splits.choose import seeded


def seed_for(seed: int, *path: str | int) -> int:
    """A seed that depends on what is fitted, and never on the order in which work is done."""
    parts = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in path]
    return int(np.random.SeedSequence([seed, *parts]).generate_state(1)[0] >> 1)


def nested(estimator: Any) -> Iterator[Any]:
    """The estimator and all those inside it."""
    yield estimator
    inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    yield from (part for part in inner if hasattr(part, "fit") and not isinstance(part, type))


def fresh(estimator: Any, seed: int, target: Target | None = None) -> Any:
    """A clone, with its unset seeds filled in, and its unset costs if the target has any."""
    estimator = clone(estimator, safe=False)
    if not hasattr(estimator, "get_params"):
        return estimator
    costs = None if target is None else target.cost_table()
    filled: dict[str, Any] = {}
    parameters = estimator.get_params(deep=True)
    for path, value in parameters.items():
        owner, _, name = path.rpartition("__")
        if value is None and name == "random_state":
            filled[path] = seed
        elif (
            value is None
            and name == "costs"
            and costs is not None
            and _keeps_labels(estimator, owner)
        ):
            filled[path] = costs
        elif value is None and name == "pos_label" and target is not None:
            # Left to guess, our own estimators could take the other class in some fold.
            ours = type(parameters.get(owner, estimator)).__module__.startswith("heldout.")
            if ours and _keeps_labels(estimator, owner):
                filled[path] = target.pos_label
        elif name == "cv" and (shuffling := seeded(value, seed)) is not value:
            filled[path] = shuffling
    return estimator.set_params(**filled) if filled else estimator


def _keeps_labels(estimator: Any, path: str) -> bool:
    """Ensembles hand their members the classes recoded, so our names would mean nothing there."""
    steps, parts = path.split("__") if path else [], estimator.get_params(deep=True) if path else {}
    above = (parts.get("__".join(steps[:k]), estimator) for k in range(len(steps)))
    return not any(
        type(each).__module__.startswith(("sklearn.ensemble", "sklearn.multiclass"))
        for each in above
    )
