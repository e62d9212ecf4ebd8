"""The setting that makes a model simpler or richer, and the values worth trying."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, quote, unknown
from heldout.fitting.estimators import nested
from heldout.models.early_stopped import EarlyStopped
from heldout.models.prepared import Prepared
from heldout.models.tuned import Tuned
from heldout.models.tuning.candidates import configured, paths_to
from heldout.tree.base import TreeEstimator
from heldout.tree.estimators import DecisionTree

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
"""From simple to rich. A model's natural setting is the first of ``NATURAL`` that it has."""
NATURAL = list(VALUES)[:7]


@dataclass(frozen=True)
class Dial:
    name: str
    values: list[Any]
    candidates: list[Any]


def dial_of(
    model: Any, data: Dataset, param: str | None = None, values: Sequence[Any] | None = None
) -> Dial | None:
    """None if no ``param`` is given and the model has no known one."""
    known = model.get_params() if hasattr(model, "get_params") else {}
    if param is None:
        path = _natural(model, known)
        if path is None:
            return None
    else:
        paths = [param] if param in known else paths_to(param, known)
        if not paths:
            raise unknown("parameter", param, sorted({p.rpartition("__")[2] for p in known}))
        path = paths[0]
    name = path.rpartition("__")[2]
    if values is None:
        if name not in VALUES:
            raise InputError(f"Say which values of {quote(name)} to try: --values (values=).")
        most = {"n_neighbors": len(data) // 2, "n_components": min(data.X.shape[1], len(data) // 2)}
        values = [v for v in VALUES[name] if name not in most or v <= most[name]]
    if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
        raise InputError(f"values must be a list of settings of {name}, not {values!r}.")
    return Dial(name, list(values), [configured(model, {path: value}) for value in values])


def unrestrained(model: Any) -> Any:
    """The model without the pruning or early stopping that would undo a change of its setting."""
    if isinstance(model, EarlyStopped) and not hasattr(model.model, "partial_fit"):
        return clone(model.model).set_params(early_stopping=False)
    if isinstance(model, Prepared | Tuned):
        return clone(model).set_params(model=unrestrained(model.model))
    if isinstance(model, DecisionTree):
        return clone(model).set_params(pruning="none", max_depth=None)
    return model


def searches(model: Any) -> bool:
    return isinstance(model, Tuned) or type(model).__name__.endswith("SearchCV")


def settled(model: Any, fitted: Any) -> Any:
    """A search replaced by what it chose on all rows."""
    if isinstance(model, Tuned):
        chosen = configured(model.model, fitted.best_params_)
        decides = fitted.calibrate, fitted.threshold, fitted.sensitivity, fitted.costs
        if all(each is None for each in decides):
            return chosen
        return clone(model).set_params(model=chosen, grid=None, n_iter=None)
    return clone(fitted.best_estimator_)


def is_a(model: Any, *words: str) -> bool:
    """Whether the name of its class, or of one inside it, holds any of these words."""
    return any(word in type(part).__name__ for part in nested(model) for word in words)


def averages(model: Any) -> bool:
    """Such models fit their training rows all but perfectly, and are none the worse for it."""
    return is_a(model, "Forest", "ExtraTrees", "Bagging")


def boosts(model: Any) -> bool:
    return is_a(model, "Boost", "XGB", "LGBM")


def restrains_itself(model: Any) -> bool:
    """Whether it already chooses its complexity on held-out rows."""
    return any(
        isinstance(part, EarlyStopped)
        or (isinstance(part, Tuned) and bool(part.grid))
        or (isinstance(part, TreeEstimator) and vars(part)["pruning"] != "none")
        or type(part).__name__.endswith("CV")
        for part in nested(model)
    )


def _natural(model: Any, known: dict[str, Any]) -> str | None:
    names = NATURAL
    if boosts(model):
        names = ["n_estimators", "max_iter"]
    elif is_a(model, "PolynomialFeatures"):
        names = ["degree"]
    # Of equal names, the last belongs to the step that predicts.
    found = (path for name in names for path in reversed(known) if paths_to(name, {path: None}))
    return next(found, None)
