"""Fitting, with the declared roles handed to every part of the estimator that can use them."""

import warnings
from typing import Any

import sklearn
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from heldout.dataset.dataset import Dataset
from heldout.fitting.estimators import nested


class RoleWarning(UserWarning):
    """A declared weight, group or time could not reach a place that needs it."""


def fit(estimator: Any, data: Dataset) -> Any:
    """Fit in place, and return the estimator."""
    roles, y = data.roles.fit_parameters(), data.target.labels
    direct = {name: role for name, role in roles.items() if has_fit_parameter(estimator, name)}
    if len(direct) == len(roles):
        estimator.fit(data.X, y, **direct)
        return estimator
    parts = list(nested(estimator))
    if len(parts) == 1 or not _routes(estimator, parts, set(roles) - set(direct)):
        _warn_of_losses(parts, set(roles), set(direct))
        estimator.fit(data.X, y, **direct)
        return estimator
    with sklearn.config_context(enable_metadata_routing=True):
        if "sample_weight" in roles:
            _request_weights(parts)
        taken = get_routing_for_object(estimator).consumes("fit", list(roles))
        _warn_of_losses(parts, set(roles), taken)
        estimator.fit(data.X, y, **{name: roles[name] for name in taken})
    return estimator


def _routes(estimator: Any, parts: list[Any], names: set[str]) -> bool:
    """Whether metadata routing could take one of these roles further in."""
    wanted = any(has_fit_parameter(part, name) for part in parts[1:] for name in names)
    if not (wanted or any(hasattr(part, "cv") for part in parts)):
        return False
    try:
        get_routing_for_object(estimator)
    except NotImplementedError:
        return False
    return True


def _request_weights(parts: list[Any]) -> None:
    """Where the user has not said: predictors and their scores take weights, transformers not."""
    for part in parts:
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request is None:
                continue
            routing = get_routing_for_object(part)
            own = getattr(routing, "_self_request", routing)
            if own is not None and getattr(own, method).requests.get("sample_weight", 0) is None:
                request(sample_weight=hasattr(part, "predict"))


def _warn_of_losses(parts: list[Any], declared: set[str], taken: set[str]) -> None:
    if "sample_weight" in declared - taken:
        warnings.warn("It takes no weights, so they count only in scoring.", RoleWarning, 3)
    for part in parts:
        splitter = getattr(part, "cv", False)
        if splitter is False or has_fit_parameter(part, "time") or _cv_is_unused(part):
            continue
        grouped = "groups" in taken and "Group" in type(splitter).__name__
        ordered = type(splitter).__name__ == "TimeSeriesSplit"
        for role, honoured in (("groups", grouped), ("time", ordered)):
            if role in declared and not honoured:
                warnings.warn(
                    f"The inner splits of {type(part).__name__} ignore the declared {role}, so it "
                    "may choose badly; the held-out score still holds. heldout.Tuned honours them.",
                    RoleWarning,
                    3,
                )


def _cv_is_unused(part: Any) -> bool:
    return isinstance(part.cv, str) and part.cv == "prefit"
