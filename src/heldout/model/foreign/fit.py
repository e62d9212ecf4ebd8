"""Fitting a user's estimator, with the declared roles handed to every part that can use them."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import pandas as pd
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.data.splitting import seeded
from heldout.errors import InputError
from heldout.model.foreign import private
from heldout.model.foreign.adapted_booster import AdaptedBooster
from heldout.model.foreign.boosters import library_of
from heldout.model.foreign.parts import (
    grids_of,
    in_grids,
    is_estimator,
    library_name,
    nested,
    open_parameters,
    owner_of,
    steps_of,
)
from heldout.model.foreign.private import BaseSearchCV
from heldout.tasks.target import Target

RECODE_LABELS = ("sklearn.ensemble", "sklearn.multiclass")
"""These packages hand their members the classes as numbers, so our labels mean nothing there."""


class RoleWarning(UserWarning):
    """A declared group or time could not reach a place that needs it."""


def fresh(estimator: Any, seed: int, target: Target | None = None) -> Any:
    """Clone it, and fill in the seeds, the costs and the positive class that are not set."""
    estimator = clone(estimator, safe=False)
    parts = list(nested(estimator))
    for part in (*parts, *in_grids(parts)):
        booster = part.booster if isinstance(part, AdaptedBooster) else part
        if library := library_of(booster):
            library.fill_in_defaults(booster, seed)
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


def as_given(X: Features, names: list[str] | None) -> Features:
    """Put a prepared matrix in a frame if its columns have names, as an estimator is given it."""
    if names is None or sparse.issparse(X):
        return X
    return pd.DataFrame(X, columns=names, copy=False)


def fit(estimator: Any, data: Dataset) -> Any:
    """Fit in place, and return the estimator. One that would ignore the weights is refused."""
    roles, parts = data.roles.fit_parameters(), list(nested(estimator))
    direct = {name: role for name, role in roles.items() if has_fit_parameter(estimator, name)}
    needs_weights = "sample_weight" in roles and bool(weighted_parts(estimator))
    if needs_weights and not answers_for_weights(estimator):
        direct.pop("sample_weight", None)
    left = roles.keys() - direct.keys()
    taken = _fit_by_routing(estimator, parts, data, left, needs_weights) if left else None
    if taken is None:
        if needs_weights:
            direct[weights_keyword(estimator)] = roles["sample_weight"]
        if "groups" in roles and _splits_by_groups(estimator):
            direct["groups"] = roles["groups"]
        estimator.fit(data.X, data.target.labels, **direct)
    if left:
        _warn_of_ignored_roles(parts, roles, set(direct) if taken is None else taken)
    return estimator


def _splits_rows(part: Any) -> bool:
    """Whether it makes splits of its own. In a user's class, ``cv`` may mean something else."""
    splitter = getattr(part, "cv", "prefit")
    if isinstance(splitter, str):
        return False
    return library_name(part) is not None or isinstance(splitter, int) or hasattr(splitter, "split")


def _splits_by_groups(estimator: Any) -> bool:
    return "Group" in type(getattr(estimator, "cv", None)).__name__


def _fit_by_routing(
    estimator: Any, parts: list[Any], data: Dataset, left: set[str], needs_weights: bool
) -> set[str] | None:
    """The roles that metadata routing delivered; None, with nothing fitted, if it is of no use."""
    inside = [*parts[1:], *in_grids(parts)]
    splits_rows = any(map(_splits_rows, parts))
    wants_a_role = any(has_fit_parameter(part, name) for part in inside for name in left)
    if not splits_rows and not wants_a_role:
        return None
    roles = data.roles.fit_parameters()
    try:
        with _routing_on_request():
            if "sample_weight" in roles:
                _request_weights([estimator, *inside])
            taken = get_routing_for_object(estimator).consumes("fit", list(roles))
            if needs_weights and "sample_weight" not in taken:
                raise takes_no_weights(estimator)
            estimator.fit(data.X, data.target.labels, **{name: roles[name] for name in taken})
    except (NotImplementedError, UnsetMetadataPassedError):
        return None
    return taken


def _routing_on_request() -> AbstractContextManager[None]:
    """Turn metadata routing on. From scikit-learn 1.10, scalers would ask for weights unbidden."""
    wanted = {"enable_metadata_routing": True, "enable_metadata_auto_requests": False}
    return sklearn.config_context(**{k: v for k, v in wanted.items() if k in sklearn.get_config()})


def _request_weights(parts: list[Any]) -> None:
    """Where the user has not said: predictors and their scores take weights, transformers not."""
    for part in parts:
        if library_name(part) and _splits_rows(part) and getattr(part, "scoring", None) is not None:
            part.scoring = _with_weights(part.scoring)
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request is not None and private.leaves_weights_open(part, method):
                request(sample_weight=hasattr(part, "predict"))


def _with_weights(scoring: Any) -> Any:
    """Return a search's ``scoring`` as scorers that ask for the weights."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, Mapping):
        return {name: _with_weights(each) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    if hasattr(scorer, "set_score_request") and private.scorer_leaves_weights_open(scorer):
        scorer.set_score_request(sample_weight=True)
    return scorer


def may_take_roles(estimator: Any, roles: list[str]) -> bool:
    """Whether ``fit`` may hand one of these roles to a part of a transformer."""
    predictors = [part for part in nested(estimator) if hasattr(part, "predict")]
    if any(has_fit_parameter(part, role) for part in predictors for role in roles):
        return True
    with _routing_on_request():
        return bool(get_routing_for_object(estimator).consumes("fit", roles))


def _warn_of_ignored_roles(parts: list[Any], declared: dict[str, Any], taken: set[str]) -> None:
    for part in parts:
        name = type(part).__name__
        for role in _ignored_by_splits(part, declared, taken):
            warnings.warn(
                f"The inner splits of {name} ignore the declared {role}, so it may choose "
                "badly; the held-out score still holds. heldout.Tuned honours them.",
                RoleWarning,
                3,
            )


def _ignored_by_splits(part: Any, declared: dict[str, Any], taken: set[str]) -> Iterator[str]:
    """Yield the roles that the part's own splits do not honour, if it makes any."""
    if not _splits_rows(part) or has_fit_parameter(part, "time"):
        return
    splitter = part.cv
    kind = type(splitter).__name__
    if "groups" in declared and not ("groups" in taken and _splits_by_groups(part)):
        yield "groups"
    if "time" in declared and kind != "TimeSeriesSplit":
        yield "time"
    elif getattr(splitter, "gap", 0) < declared.get("gap", 0):
        yield "gap"


def takes_no_weights(estimator: Any) -> InputError:
    """The error for a model that is not run, since this part of it would ignore the weights."""
    return InputError(
        f"{type(estimator).__name__} takes no weights, so it is not run. Use another model, or "
        "leave out --weight (sample_weight=)."
    )


def answers_for_weights(estimator: Any) -> bool:
    """Whether weights given to its ``fit`` count in all that it learns.

    scikit-learn's calibration takes them, but fits a model inside without them if that suits it.
    """
    is_calibration = (
        isinstance(estimator, CalibratedClassifierCV) and estimator.estimator is not None
    )
    return has_fit_parameter(estimator, "sample_weight") and not is_calibration


def weighted_parts(estimator: Any) -> list[Any]:
    """The parts that learn to predict, and so need the weights. Raises if one takes none.

    Transformers need none, and nor does a frozen model.
    """
    if isinstance(estimator, FrozenEstimator):
        return []
    if answers_for_weights(estimator):
        return [estimator]
    if members := _members(estimator):
        return [part for member in members for part in weighted_parts(member)]
    raise takes_no_weights(estimator)


def weights_keyword(estimator: Any) -> str:
    """The keyword by which ``fit`` takes the weights with no metadata routing."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weights_keyword(last)}"
    if isinstance(estimator, BaseSearchCV):
        return weights_keyword(estimator.estimator)
    if answers_for_weights(estimator) or _hands_weights_on(estimator):
        return "sample_weight"
    raise takes_no_weights(estimator)


def _hands_weights_on(estimator: Any) -> bool:
    """Whether it is one of scikit-learn's, and its members take the keywords that it is given."""
    takes_any_keyword = inspect.getfullargspec(estimator.fit).varkw is not None
    is_stock = type(estimator).__module__.startswith("sklearn.")
    return is_stock and takes_any_keyword and all(map(answers_for_weights, _members(estimator)))


def _members(estimator: Any) -> list[Any]:
    """The predictors that an estimator fits directly."""
    if steps := steps_of(estimator):
        for step in steps:
            if hasattr(step, "fit_resample"):
                raise InputError(
                    f"{type(step).__name__} resamples the rows, and their weights do not follow, "
                    "so it is not run. heldout.Prepared(model, resample=...) keeps them."
                )
        return steps[-1:]
    if isinstance(estimator, BaseSearchCV):
        return list(_searched(estimator))
    own = [part for path, part in open_parameters(estimator).items() if "__" not in path]
    return [part for part in own if is_estimator(part) and not _only_transforms(part)]


def _only_transforms(part: Any) -> bool:
    return hasattr(part, "transform") and not hasattr(part, "predict")


def _searched(search: Any) -> Iterator[Any]:
    """Yield a search's estimator with each choice of the parts that its grids swap in."""
    for grid in grids_of(search) or [{}]:
        swaps = {
            path: values
            for path, values in grid.items()
            if isinstance(values, list | tuple) and any(map(is_estimator, values))
        }
        for choice in ParameterGrid(swaps):
            yield clone(search.estimator).set_params(**clone(choice, safe=False))
