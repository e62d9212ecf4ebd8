"""A description of an unfitted estimator that changes whenever its behaviour could."""

import functools
import inspect
import pickle
import sys
import types
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from heldout.data.dataset import digest
from heldout.model.foreign import private
from heldout.model.foreign.adapted_booster import AdaptedBooster

UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError)


def recipe(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Plain data, fit for JSON. Library code is named with its version, other code by digest."""
    if isinstance(value, AdaptedBooster):
        value = value.booster
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else repr(value)
    if id(value) in within:
        return "..."
    inner = functools.partial(recipe, within=(*within, id(value)))
    if isinstance(value, np.ndarray | pd.DataFrame):
        return inner(value.tolist()) if value.ndim == 1 and len(value) <= 100 else digest(value)
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((inner(item) for item in value), key=repr)
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else repr(key): inner(v) for key, v in value.items()}
    if isinstance(value, functools.partial):
        return inner({"partial": value.func, "args": value.args, "keywords": value.keywords})
    if isinstance(value, types.ModuleType):
        return f"{value.__name__} {_version(value.__name__)}"
    if isinstance(value, type | types.FunctionType):
        name, version = f"{value.__module__}.{value.__qualname__}", _version(value.__module__)
        return f"{name} {version or digest(inner(_code_of(value)))[:16]}"
    if hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
        settings = value.get_params(deep=False) | private.configuration(value)
    elif is_dataclass(value):
        settings = {field.name: getattr(value, field.name) for field in fields(value)}
    else:
        return _opaque(value)
    return {"class": inner(type(value)), **inner(settings)}


def _version(module: str) -> str | None:
    """The version of the installed package, or None for a user's own code."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return "stdlib"
    loaded = sys.modules.get(package)
    installed = package == "heldout" or "-packages" in (getattr(loaded, "__file__", None) or "")
    return getattr(loaded, "__version__", None) if installed else None


def _code_of(owner: Any) -> Any:
    """What a user's class or function does: its code, and the values that the code reaches."""
    if isinstance(owner, type):
        members = {
            name: getattr(member, "__func__", getattr(member, "fget", member))
            for name, member in vars(owner).items()
        }
        plain = types.FunctionType | bool | int | float | str | tuple
        return [owner.__bases__, {n: m for n, m in members.items() if isinstance(m, plain)}]
    reached = inspect.getclosurevars(owner)
    defaults = owner.__defaults__, owner.__kwdefaults__
    return [_instructions(owner.__code__), defaults, reached.nonlocals, reached.globals]


def _instructions(code: types.CodeType) -> list[Any]:
    constants = (_instructions(c) if isinstance(c, types.CodeType) else c for c in code.co_consts)
    return [code.co_code.hex(), code.co_names, *constants]


def _opaque(value: Any) -> str:
    try:
        return f"{type(value).__name__} {joblib.hash(value)}"
    except UNPICKLABLE:  # it cannot be pickled, so it equals nothing but itself
        return f"{type(value).__name__} at {id(value)}"
