"""Users' own estimators in a skops file, so that loading one runs no pickle.

skops is imported only here and only when it is used, since no built-in needs it.
"""

import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from heldout.errors import InputError, describe
from heldout.foreign import private
from heldout.model.model import Model
from heldout.plain_data import DamagedError, pack
from heldout.storage.rebuilt import with_stand_ins
from heldout.storage.trusted import untrusted_among


class UnstorableError(Exception):
    """skops cannot write a value so that it could be read again."""


class UntrustedError(Exception):
    """A file holds types that the user has not said that they trust."""

    def __init__(self, types: list[str]) -> None:
        super().__init__(types)
        self.types = types


def dumps(value: Any) -> bytes:
    """Write a value, and read it once, since skops writes much that it cannot read."""
    import skops.io

    try:
        content = skops.io.dumps(
            _storable(value), compression=zipfile.ZIP_DEFLATED, compresslevel=1
        )
        needed = skops.io.get_untrusted_types(data=content)
        for name in needed:
            if "<" in name:
                raise InputError(f"{name} cannot be imported; define it in a module")
        skops.io.loads(content, trusted=needed)
    except Exception as error:  # copying, writing and reading run the user's own code
        raise UnstorableError(describe(error)) from error
    return content


def loads(content: bytes, trust: Collection[str]) -> Any:
    """Read a file that holds only trusted types. Raises ``UntrustedError`` or ``DamagedError``."""
    import skops.io

    try:
        needed = skops.io.get_untrusted_types(data=content)
        untrusted = sorted(untrusted_among(needed) - set(trust))
        value = None if untrusted else skops.io.loads(content, trusted=needed)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # skops has no error of its own for a damaged file
        raise DamagedError(describe(error)) from error
    if untrusted:
        raise UntrustedError(untrusted)
    return value


def _storable(value: Any) -> Any:
    """A copy that skops can write: with stand-ins, and without routing requests."""
    value = with_stand_ins(value)
    for estimator in _estimators_in(value, set()):
        private.forget_routing(estimator)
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
