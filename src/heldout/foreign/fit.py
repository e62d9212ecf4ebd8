"""Fitting, with the declared roles handed to every part of the estimator that can use them."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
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
from heldout.foreign.estimators import in_grids, nested


class RoleWarning(UserWarning):
    """A declared weight, group or time could not reach a place that needs it."""


def as_given(X: Features, names: list[str] | None) -> Features:
    """Put a prepared matrix in a frame if its columns have names, as an estimator is given it."""
    if names is None or sparse.issparse(X):
        return X
    return pd.DataFrame(X, columns=names, copy=False)


def warn_of_lost_weights() -> None:
    warnings.warn("It takes no weights, so they count only in scoring.", RoleWarning, 4)


def fit(estimator: Any, data: Dataset) -> Any:
    """Fit in place, and return the estimator."""
    if data.roles.weights is not None and _resamples(estimator):
        message = "Its pipeline resamples the rows, so the weights count only in scoring."
        warnings.warn(message, RoleWarning, 3)
        data = replace(data, roles=replace(data.roles, weights=None))
    roles, y = data.roles.fit_parameters(), data.target.labels
    direct = {name: role for name, role in roles.items() if has_fit_parameter(estimator, name)}
    if len(direct) < len(roles):
        parts = list(nested(estimator))
        taken = _fit_by_routing(estimator, parts, data, set(roles) - set(direct))
        if taken is None and "groups" in roles and _splits_by_groups(estimator):
            direct["groups"] = roles["groups"]
        _warn_of_losses(parts, roles, set(direct) if taken is None else taken)
        if taken is not None:
            return estimator
    estimator.fit(data.X, y, **direct)
    return estimator


def _resamples(estimator: Any) -> bool:
    """Whether a step of a pipeline changes the rows, which weights then no longer fit."""
    pipelines = [part for part in nested(estimator) if hasattr(part, "steps")]
    return any(hasattr(step, "fit_resample") for each in pipelines for _, step in each.steps)


def _splits_by_groups(estimator: Any) -> bool:
    return "Group" in type(getattr(estimator, "cv", None)).__name__


def _fit_by_routing(
    estimator: Any, parts: list[Any], data: Dataset, left: set[str]
) -> set[str] | None:
    """The roles that metadata routing delivered; None, with nothing fitted, if it is of no use."""
    inside = [*parts[1:], *in_grids(parts)]
    splits_rows = any(hasattr(part, "cv") for part in parts)
    wants_a_role = any(has_fit_parameter(part, name) for part in inside for name in left)
    if not splits_rows and not wants_a_role:
        return None
    roles = data.roles.fit_parameters()
    try:
        with sklearn.config_context(enable_metadata_routing=True):
            if "sample_weight" in roles:
                _request_weights([estimator, *inside])
            taken = get_routing_for_object(estimator).consumes("fit", list(roles))
            estimator.fit(data.X, data.target.labels, **{name: roles[name] for name in taken})
    except (NotImplementedError, UnsetMetadataPassedError):
        return None
    return taken


def _request_weights(parts: list[Any]) -> None:
    """Where the user has not said: predictors and their scores take weights, transformers not."""
    for part in parts:
        if getattr(part, "scoring", None) is not None and hasattr(part, "cv"):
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
    return bool(get_routing_for_object(estimator).consumes("fit", roles))


def _warn_of_losses(parts: list[Any], declared: dict[str, Any], taken: set[str]) -> None:
    if "sample_weight" in declared.keys() - taken:
        warn_of_lost_weights()
    for part in parts:
        name = type(part).__name__
        final = hasattr(part, "predict") and len(list(nested(part))) == 1
        if "sample_weight" in taken and final and not has_fit_parameter(part, "sample_weight"):
            warnings.warn(f"{name} inside it takes no weights.", RoleWarning, 3)
        for role in _ignored_by_splits(part, declared, taken):
            warnings.warn(
                f"The inner splits of {name} ignore the declared {role}, so it may choose "
                "badly; the held-out score still holds. heldout.Tuned honours them.",
                RoleWarning,
                3,
            )


def _ignored_by_splits(part: Any, declared: dict[str, Any], taken: set[str]) -> Iterator[str]:
    """Yield the roles that the part's own splits do not honour, if it makes any."""
    splitter = getattr(part, "cv", "prefit")
    if (isinstance(splitter, str) and splitter == "prefit") or has_fit_parameter(part, "time"):
        return
    kind = type(splitter).__name__
    if "groups" in declared and not ("groups" in taken and _splits_by_groups(part)):
        yield "groups"
    if "time" in declared and kind != "TimeSeriesSplit":
        yield "time"
    elif getattr(splitter, "gap", 0) < declared.get("gap", 0):
        yield "gap"
