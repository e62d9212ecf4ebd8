"""The flags of ``heldout evaluate`` that shape the models, and its configuration file."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

import heldout
from heldout.cli.config import Config, NamedEstimator, read_config
from heldout.cli.options import comma_list, together
from heldout.errors import InputError, quote, unknown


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
        keywords = _given(self)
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

        preparation, tuning = self.preparation.keywords(), _given(self.tuning)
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


def _given(options: PreparationOptions | TuningOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value is not None}


def _amount(_: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    """Read a whole number or a share. A threshold may also be "best"."""
    if text is None or (text == "best" and parameter.name == "threshold"):
        return text
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.") from None


flags = together(
    click.option(
        "--features",
        metavar="NAME=A,B",
        multiple=True,
        help="A set of columns to compete. Repeatable.",
    ),
    click.option("--impute", type=click.Choice(["median", "mean"])),
    click.option("--min-frequency", type=int, metavar="N", help="Pool rarer categories."),
    click.option(
        "--max-categories", type=int, metavar="N", help="Encode more by their mean target."
    ),
    click.option("--outliers", type=click.Choice(["clip", "remove"])),
    click.option("--scale", type=click.Choice(["standard", "minmax", "robust", "none"])),
    click.option(
        "--select", metavar="N", callback=_amount, help="Keep this number, or share, of features."
    ),
    click.option("--select-by", type=click.Choice(["filter", "model", "recursive", "forward"])),
    click.option(
        "--reduce", metavar="N", callback=_amount, help="Components, or a share of the variance."
    ),
    click.option("--reduce-by", type=click.Choice(["pca", "cluster"])),
    click.option("--resample", type=click.Choice(["under", "over", "smote", "weights"])),
    click.option("--calibrate", type=click.Choice(["sigmoid", "isotonic"])),
    click.option(
        "--threshold",
        metavar="P|best",
        callback=_amount,
        help="Call a row positive at or above this value.",
    ),
    click.option("--sensitivity", type=float, help="Take the threshold that reaches this."),
    click.option(
        "--rule", type=click.Choice(["best", "one_se"]), help="How each model picks its settings."
    ),
    click.option("--n-iter", type=int, metavar="N", help="Try only so many settings, at random."),
    click.option(
        "--prefer",
        type=click.Choice(["best", "simple", "fast"]),
        default="best",
        help="Or the smallest, or quickest, model that is about as good as the best.",
    ),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        callback=read_config,
        help="A TOML file of options, grids, feature sets and estimators.",
    ),
    click.option(
        "--trust",
        metavar="CLASS",
        multiple=True,
        help="Let the configuration file import this class, such as one of your own. Repeatable.",
    ),
)
