"""Every use of scikit-learn's private names. Tests hold each to its public behaviour."""

from typing import Any

import numpy as np
from sklearn.model_selection import _search
from sklearn.utils.metadata_routing import get_routing_for_object

from heldout.data.features import Features

BaseSearchCV: Any = _search.BaseSearchCV


def boosted_trees(fitted: Any) -> list[list[np.ndarray]]:
    """The nodes of histogram boosting's trees, by round and output. Other models have none."""
    rounds = getattr(fitted, "_predictors", [])
    return [[tree.nodes for tree in trees] for trees in rounds]


def boosting_start(fitted: Any) -> np.ndarray:
    """The raw outputs of histogram boosting before its first round."""
    return np.asarray(fitted._baseline_prediction, dtype=float).ravel()


def neighbour_rows(fitted: Any) -> Features | None:
    """The training rows that a model of neighbours keeps. Other models give None."""
    return getattr(fitted, "_fit_X", None)


def neighbour_targets(fitted: Any) -> np.ndarray:
    """The number, or the position in ``classes_``, of each of those rows."""
    return fitted._y


def kernel_gamma(fitted: Any) -> float:
    """The number that a support vector machine made of ``gamma="scale"``."""
    return float(fitted._gamma)


def vectors_per_class(fitted: Any) -> np.ndarray:
    """``n_support_``, which is a property and so is absent from a stored machine's attributes."""
    return fitted._n_support


def has_valid_settings(estimator: Any) -> bool:
    """Whether scikit-learn's ``fit`` will accept the parameters. True for other estimators."""
    if not hasattr(estimator, "_parameter_constraints"):
        return True
    try:
        estimator._validate_params()
    except ValueError:
        return False
    return True


def leaves_weights_open(estimator: Any, method: str) -> bool:
    """Whether the method takes weights, and nobody has said if routing should bring them."""
    routing = get_routing_for_object(estimator)
    own = getattr(routing, "_self_request", routing)
    return own is not None and getattr(own, method).requests.get("sample_weight", False) is None


def scorer_leaves_weights_open(scorer: Any) -> bool:
    """Whether a scorer takes weights, and nobody has said if routing should bring them.

    In scikit-learn 1.7, a scorer's routing does not list the parameters that it could take.
    """
    requests = get_routing_for_object(scorer).score.requests
    return bool(scorer._accept_sample_weight()) and requests.get("sample_weight") is None


def configuration(estimator: Any) -> dict[str, Any]:
    """What ``set_fit_request`` and ``set_output`` have changed, which is in no parameter."""
    found = {}
    if requests := getattr(estimator, "_metadata_request", None):
        found["_routing"] = repr(requests)
    if output := getattr(estimator, "_sklearn_output_config", None):
        found["_output"] = output
    return found


def forget_routing(estimator: Any) -> None:
    """Remove the routing requests, which skops cannot write and predicting does not need."""
    vars(estimator).pop("_metadata_request", None)
