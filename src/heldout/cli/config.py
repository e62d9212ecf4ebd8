"""The configuration file of ``heldout evaluate``."""

import pkgutil
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from heldout.errors import InputError, describe, printable, quote, shell_word, unknown


@dataclass(frozen=True)
class NamedEstimator:
    """An estimator as the file gives it. Nothing is imported until it is built."""

    name: str
    path: str
    settings: Mapping[str, Any]
    prepared: bool | None

    def build(self, trust: Collection[str]) -> Any:
        """Import and make it. ``trust`` has the classes that the user allows, of any library."""
        self._check_allowed(self.path, trust)
        subject = f"{quote(self.path)} for [estimators.{self.name}]"
        try:
            estimator_class = pkgutil.resolve_name(self.path)
        except Exception as error:  # importing runs any code
            raise InputError(f"Cannot import {subject}. {describe(error)}") from error
        if not (isinstance(estimator_class, type) and hasattr(estimator_class, "fit")):
            raise InputError(
                f"{subject} is not an estimator: it must be a class with fit and predict."
            )
        self._check_allowed(estimator_class.__module__, trust)  # a library holds what it imports
        try:
            return estimator_class(**self.settings)
        except Exception as error:
            raise InputError(f"Cannot make {subject}. {describe(error)}") from error

    def _check_allowed(self, source: str, trust: Collection[str]) -> None:
        from heldout.model.foreign.parts import KNOWN_LIBRARIES

        package = re.split("[.:]", source)[0]
        if package not in KNOWN_LIBRARIES and self.path not in trust:
            raise InputError(
                f"[estimators.{self.name}] names {quote(self.path, 200)}, which is of no library "
                "that heldout knows, and using it would run its code. If you trust it, pass "
                f"--trust {shell_word(printable(self.path))}."
            )


@dataclass(frozen=True)
class Config:
    """What a configuration file holds besides the values of flags."""

    path: Path
    grids: Mapping[str, Mapping[str, list[Any]]]
    features: Mapping[str, list[str]]
    estimators: Mapping[str, NamedEstimator]

    def __str__(self) -> str:
        return str(self.path)


def read_config(context: click.Context, _: click.Parameter, path: Path | None) -> Config | None:
    """Read a configuration file. Its values become the defaults, so a flag that is typed wins."""
    if path is None:
        return None
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {quote(path)} as TOML: {error}") from error
    grids, features = settings.pop("grids", {}), settings.pop("features", {})
    if not _is_table_of(dict, grids):
        raise InputError(
            f"In {quote(path)}, write grids like this: [grids.linear] and then C = [0.1, 1]."
        )
    if not _is_table_of(list, features):
        raise InputError(
            f'In {quote(path)}, write features like this: [features] and then basic = ["age"].'
        )
    tables = settings.pop("estimators", {})
    if not _is_table_of(dict, tables):
        raise InputError(f"In {quote(path)}, give each estimator a table: [estimators.NAME].")
    estimators = {name: _as_estimator(name, table) for name, table in tables.items()}
    context.default_map = _as_defaults(settings, context.command, path)
    grids = {model: _as_grid(grid) for model, grid in grids.items()}
    return Config(path, grids, features, estimators)


def _as_estimator(name: str, table: Mapping[str, Any]) -> NamedEstimator:
    settings = {key: None if value == "none" else value for key, value in table.items()}
    path, prepared = settings.pop("class", None), settings.pop("prepared", None)
    if not isinstance(path, str):
        raise InputError(
            f'[estimators.{name}] needs class = "lightgbm.LGBMClassifier", or the like.'
        )
    if not isinstance(prepared, bool | None):
        raise InputError(f"In [estimators.{name}], prepared must be true or false.")
    return NamedEstimator(name, path, settings, prepared)


def _is_table_of(kind: type, table: Any) -> bool:
    return isinstance(table, dict) and all(isinstance(value, kind) for value in table.values())


def _as_defaults(settings: Mapping[str, Any], command: click.Command, path: Path) -> dict[str, Any]:
    """Return the value of each flag that the file names, in the form that the flag takes."""
    known = {
        flag.opts[0].removeprefix("--"): flag
        for flag in command.params
        if isinstance(flag, click.Option)
    }
    defaults = {}
    for key, value in settings.items():
        flag = known.get(key.replace("_", "-"))
        if flag is None:
            raise unknown(f"option in {path} called", key, known)
        if flag.name == "trust":
            raise InputError(f"{quote(path)} cannot give itself trust. Type --trust instead.")
        if flag.multiple and not isinstance(value, list):
            value = [value]
        elif isinstance(value, list) and not flag.multiple:
            value = ",".join(map(str, value))
        defaults[str(flag.name)] = value
    return defaults


def _as_grid(table: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Make a grid of a TOML table, in which one value needs no list, and "none" means None."""
    grid = {}
    for parameter, values in table.items():
        listed = values if isinstance(values, list) else [values]
        grid[parameter] = [None if value == "none" else value for value in listed]
    return grid
