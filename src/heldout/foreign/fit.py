"""Fitting, with the declared roles handed to every part of the estimator that can use them."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import pandas as pd
import sklearn
from scipy import sparse
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.foreign import private
from heldout.foreign.parts import in_grids, library_name, nested
from heldout.foreign.weights import (
    answers_for_weights,
    takes_no_weights,
    weighted_parts,
    weights_keyword,
)


class RoleWarning(UserWarning):
    """A declared group or time could not reach a place that needs it."""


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
