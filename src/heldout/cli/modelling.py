"""The options of ``heldout evaluate`` that shape the models, and its configuration file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from heldout.cli.options import together
from heldout.errors import InputError, quote, unknown

STEPS = (
    "impute",
    "min_frequency",
    "max_categories",
    "outliers",
    "scale",
    "select",
    "select_by",
    "reduce",
    "reduce_by",
    "resample",
)
TUNING = ("calibrate", "threshold", "sensitivity", "rule", "n_iter")


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """Its values become the defaults, so a flag that is typed wins."""
    if path is None:
        return None
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {quote(path)} as TOML: {error}") from error
    for table in ("grids", "features"):
        context.meta[table] = settings.pop(table, {})
        inside = dict if table == "grids" else list
        if not isinstance(context.meta[table], dict) or not all(
            isinstance(v, inside) for v in context.meta[table].values()
        ):
            example = (
                "[grids.linear] and then C = [0.1, 1]"
                if table == "grids"
                else '[features] and then basic = ["age"]'
            )
            raise InputError(f"In {quote(path)}, write {table} like this: {example}.")
    flags = {
        p.opts[0].removeprefix("--"): p
        for p in context.command.params
        if isinstance(p, click.Option)
    }
    context.default_map = {}
    for key, value in settings.items():
        if (flag := flags.get(key.replace("_", "-"))) is None:
            raise unknown(f"option in {path} called", key, flags)
        if flag.multiple and not isinstance(value, list):
            value = [value]
        elif isinstance(value, list) and not flag.multiple:
            value = ",".join(map(str, value))
        context.default_map[str(flag.name)] = value
    return path


def _amount(_: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None or (text == "best" and parameter.name == "threshold"):
        return text
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.") from None


options = together(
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
    click.option("--select-by", type=click.Choice(["filter", "model", "recursive"])),
    click.option(
        "--reduce", metavar="N", callback=_amount, help="Components, or a share of the variance."
    ),
    click.option("--reduce-by", type=click.Choice(["pca", "cluster"])),
    click.option("--resample", type=click.Choice(["under", "over", "smote", "weights"])),
    click.option("--calibrate", type=click.Choice(["sigmoid", "isotonic"])),
    click.option(
        "--threshold", metavar="P|best", callback=_amount, help="Call a row positive from this on."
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
        help="Or the smallest, or quickest, model that cannot be told from the best.",
    ),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        callback=_read_config,
        help="A TOML file of options, grids and feature sets.",
    ),
)


def feature_sets(given: Mapping[str, Any], frame: Any) -> dict[str, list[Any]] | None:
    """The sets of the configuration file and of ``--features``."""
    from heldout.cli.steps import column

    sets = dict(click.get_current_context().meta.get("features", {}))
    for text in given["features"]:
        name, equals, columns = text.partition("=")
        if not equals:
            raise InputError(f"--features takes NAME=COLUMN,COLUMN, not {quote(text)}.")
        sets[name] = columns.split(",")
    return {name: [column(frame, c) for c in columns] for name, columns in sets.items()} or None


def models(names: list[str], given: Mapping[str, Any]) -> list[Any]:
    """The named built-ins, inside ``Prepared`` and ``Tuned`` where an option calls for them."""
    from heldout import Prepared, Tuned
    from heldout.learners.catalogue import AUTO
    from heldout.predictions import BASELINE

    steps = {name: given[name] for name in STEPS if given[name] is not None}
    tuning = {name: given[name] for name in TUNING if given[name] is not None}
    if steps:
        scale = steps.get("scale", "auto")
        steps["scale"] = None if scale == "none" else scale
    grids = click.get_current_context().meta.get("grids", {})
    in_run = [each for name in names for each in (AUTO if name == "auto" else [name])]
    for name in grids.keys() - set(in_run):
        raise unknown("model in this run for the grid", name, in_run)

    built = []
    for name in dict.fromkeys([*names, *grids]):
        model = Prepared(name, **steps) if steps else name
        if name in grids or tuning:
            grid = {key: _values(values) for key, values in grids.get(name, {}).items()}
            model = Tuned(model, grid or None, **tuning)
        if name != BASELINE:
            built.append(model)
    return built


def _values(values: Any) -> list[Any]:
    """A grid's values from TOML, which has no None. One value needs no list."""
    listed = values if isinstance(values, list) else [values]
    return [None if value == "none" else value for value in listed]
