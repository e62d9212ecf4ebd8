"""Users' own estimators in a skops file, so that loading one runs no pickle.

skops is imported only here and only when it is used, since no built-in needs it.
"""

import copy
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from heldout.errors import describe
from heldout.foreign import private
from heldout.foreign.estimators import is_ours
from heldout.model.model import Model
from heldout.plain_data import DamagedError, pack
from heldout.storage.trusted import trusted_types

QUANTILES_OF_A_DISTRIBUTION = np.linspace(0.005, 0.995, 100)


class UnstorableError(Exception):
    """skops cannot write a value so that it could be read again."""


class UntrustedError(Exception):
    """A file holds types that the user has not said that they trust."""

    def __init__(self, types: list[str]) -> None:
        super().__init__(types)
        self.types = types


def dumps(value: Any) -> bytes:
    import skops.io

    try:
        content = skops.io.dumps(
            _storable(value), compression=zipfile.ZIP_DEFLATED, compresslevel=1
        )
    except Exception as error:  # copying and writing run the user's own code
        raise UnstorableError(describe(error)) from error
    for name in skops.io.get_untrusted_types(data=content):
        if "<" in name:
            raise UnstorableError(f"{name} cannot be imported; define it in a module")
    return content


def loads(content: bytes, trust: Collection[str]) -> Any:
    """Read a file that holds only trusted types. Raises ``UntrustedError`` or ``DamagedError``."""
    import skops.io

    try:
        needed = skops.io.get_untrusted_types(data=content)
        untrusted = sorted(set(needed) - trusted_types() - set(trust))
        value = None if untrusted else skops.io.loads(content, trusted=needed)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # skops has no error of its own for a damaged file
        raise DamagedError(describe(error)) from error
    if untrusted:
        raise UntrustedError(untrusted)
    for estimator in _estimators_in(value, set()):
        if is_ours(estimator):
            restore_costs(estimator)
    return value


def restore_costs(estimator: Any) -> None:
    """Turn the costs of one of our estimators from a list of triples back into a dict."""
    if isinstance(vars(estimator).get("costs"), list):
        estimator.costs = {(actual, predicted): cost for actual, predicted, cost in estimator.costs}


def _storable(value: Any) -> Any:
    """A copy without what skops cannot write: routing requests, and dicts whose keys are pairs."""
    value = _in_plain_types(copy.deepcopy(value))
    for estimator in _estimators_in(value, set()):
        private.forget_routing(estimator)
        vars(estimator).update(_in_plain_types(vars(estimator)))
        if is_ours(estimator) and isinstance(vars(estimator).get("costs"), dict):
            estimator.costs = [[*pair, cost] for pair, cost in estimator.costs.items()]
    return value


def _in_plain_types(value: Any) -> Any:
    """Make lists of pandas' indexes and of SciPy's distributions, wherever containers hold them."""
    if isinstance(value, pd.Index):
        return value.tolist()
    if hasattr(value, "rvs") and hasattr(value, "ppf"):
        quantiles = value.ppf(QUANTILES_OF_A_DISTRIBUTION)
        return quantiles.astype(int if hasattr(value, "pmf") else float).tolist()
    if type(value) is dict:
        return {key: _in_plain_types(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_in_plain_types, value))
    return value


def _estimators_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield every estimator in a value: the fitted parts too, which ``get_params`` cannot reach."""
    if id(value) in seen:
        return
    inside: Any = ()
    if isinstance(value, np.ndarray) and value.dtype == object:
        inside = np.asarray(value).ravel()
    elif isinstance(value, Model):
        inside = pack(value).attachments
    elif hasattr(value, "get_metadata_routing") and not isinstance(value, type):
        seen.add(id(value))
        yield value
        inside = list(vars(value).values())
    elif isinstance(value, dict | list | tuple):
        inside = value.values() if isinstance(value, dict) else value
    for each in inside:
        yield from _estimators_in(each, seen)
