"""The flags of ``heldout evaluate`` that shape the models, and its configuration file."""

import pkgutil
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import heldout
from heldout.cli.options import comma_list, given_only, repeatable, together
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


@dataclass(frozen=True)
class PreparationOptions:
    """The parameters of ``Prepared``. None stands for a flag that was not given."""

    impute: str | None
    min_frequency: int | None
    max_categories: int | None
    outliers: str | None
    scale: str | None
    select: float | None
    select_by: str | None
    reduce: float | None
    reduce_by: str | None
    resample: str | None

    def keywords(self) -> dict[str, Any]:
        keywords = given_only(self)
        if keywords:
            keywords["scale"] = None if self.scale == "none" else self.scale or "auto"
        return keywords


@dataclass(frozen=True)
class TuningOptions:
    """The parameters of ``Tuned``. None stands for a flag that was not given."""

    calibrate: str | None
    threshold: float | str | None
    sensitivity: float | None
    rule: str | None
    n_iter: int | None


@dataclass(frozen=True)
class ModelOptions:
    models: str
    features: tuple[str, ...]
    preparation: PreparationOptions
    tuning: TuningOptions
    config: Config | None
    trust: tuple[str, ...]

    def build(self) -> list[Any]:
        """Return the named models, inside ``Prepared`` and ``Tuned`` where an option asks."""
        from heldout.estimators.lineup import Named
        from heldout.inference.study import BASELINE
        from heldout.learners.catalogue import AUTO

        names = [name for name in comma_list(self.models) if name not in ("", BASELINE)]
        grids = self.config.grids if self.config else {}
        estimators = self.config.estimators if self.config else {}
        if "auto" in names:
            names += estimators
        in_run = [each for name in names for each in (AUTO if name == "auto" else [name])]
        for name in grids:
            if name not in in_run:
                raise unknown("model in this run for the grid", name, in_run)

        preparation, tuning = self.preparation.keywords(), given_only(self.tuning)
        models = []
        # One of auto's models that has a grid is listed after it, and so takes its place.
        for name in dict.fromkeys([*names, *grids]):
            grid = grids.get(name)
            if name in estimators:
                model, grid = _own_model(estimators[name], self.trust, preparation, grid)
            else:
                model = heldout.Prepared(name, **preparation) if preparation else name
            if grid is not None or tuning:
                model = heldout.Tuned(model, grid or None, **tuning)
            models.append(Named(name, model) if name in estimators else model)
        return models

    def feature_sets(self, columns: Collection[str]) -> dict[str, list[str]] | None:
        """Return the sets of the configuration file and of ``--features``."""
        from heldout.data.reading.names import find_column

        sets = dict(self.config.features) if self.config else {}
        for text in self.features:
            name, equals, listed = text.partition("=")
            if not equals:
                raise InputError(f"--features takes NAME=COLUMN,COLUMN, not {quote(text)}.")
            sets[name] = listed.split(",")
        if not sets:
            return None
        return {name: [find_column(str(each), columns) for each in sets[name]] for name in sets}


def _own_model(
    named: NamedEstimator,
    trust: Collection[str],
    preparation: dict[str, Any],
    grid: Mapping[str, Any] | None,
) -> tuple[Any, Mapping[str, Any] | None]:
    """Return an estimator of the file, and its grid. Unless it is a booster, it is prepared."""
    from heldout.learners.settings import behind_wrapper
    from heldout.model.foreign.boosters import library_of

    estimator, is_prepared = named.build(trust), named.prepared
    if is_prepared is None:
        is_prepared = bool(preparation) or library_of(estimator) is None
    if not is_prepared:
        return estimator, grid
    if preparation.get("scale") == "auto":  # only a built-in says whether it needs scaling
        preparation = preparation | {"scale": "standard"}
    return heldout.Prepared(estimator, **preparation), grid and behind_wrapper(dict(grid))


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> Config | None:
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


def _amount(_: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    """Read a whole number or a share. A threshold may also be "best"."""
    if text is None or (text == "best" and parameter.name == "threshold"):
        return text
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.") from None


flags = together(
    repeatable("--features", "NAME=A,B", "A named set of columns, to compete with other sets."),
    click.option(
        "--impute", type=click.Choice(["median", "mean"]), help="What fills a missing number."
    ),
    click.option(
        "--min-frequency", type=int, metavar="N", help="Pool the categories that fewer rows hold."
    ),
    click.option(
        "--max-categories",
        type=int,
        metavar="N",
        help="Encode a column with more categories by their mean target.",
    ),
    click.option(
        "--outliers",
        type=click.Choice(["clip", "remove"]),
        help="What to do with them in training.",
    ),
    click.option(
        "--scale",
        type=click.Choice(["standard", "minmax", "robust", "none"]),
        help="How to scale numbers.",
    ),
    click.option(
        "--select", metavar="N", callback=_amount, help="Keep this number, or share, of features."
    ),
    click.option(
        "--select-by",
        type=click.Choice(["filter", "model", "recursive", "forward"]),
        help="How to select features.",
    ),
    click.option(
        "--reduce",
        metavar="N",
        callback=_amount,
        help="Reduce to this number of components, or share of the variance.",
    ),
    click.option("--reduce-by", type=click.Choice(["pca", "cluster"]), help="How to reduce."),
    click.option(
        "--resample",
        type=click.Choice(["under", "over", "smote", "weights"]),
        help="Even out the classes in training.",
    ),
    click.option(
        "--calibrate",
        type=click.Choice(["sigmoid", "isotonic"]),
        help="Calibrate the probabilities.",
    ),
    click.option(
        "--threshold",
        metavar="P|best",
        callback=_amount,
        help="Call a row positive at or above this value.",
    ),
    click.option(
        "--sensitivity",
        type=float,
        metavar="P",
        help="Take the threshold that finds this share of the positive rows.",
    ),
    click.option(
        "--rule", type=click.Choice(["best", "one_se"]), help="How each model picks its settings."
    ),
    click.option("--n-iter", type=int, metavar="N", help="Try only so many settings, at random."),
    click.option(
        "--prefer",
        type=click.Choice(["best", "simple", "fast"]),
        default="best",
        help="Take the best model, or the smallest or quickest that is about as good.",
    ),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        callback=_read_config,
        help="A TOML file of options, grids, feature sets and estimators.",
    ),
    repeatable(
        "--trust", "CLASS", "Let the configuration file import this class, such as one of your own."
    ),
)
