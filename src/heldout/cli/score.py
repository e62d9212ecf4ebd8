"""``heldout score``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import heldout
from heldout.cli import options, reading
from heldout.cli.command import Command
from heldout.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PREDICTION_PREFIXES = ("p_", "prob", "pred")


@click.command(
    cls=Command,
    examples=["predictions.csv --target outcome --positive bad --proba old --proba new"],
    first="--target --pred --proba --score --positive",
)
@click.argument("file")
@click.option("--target", metavar="COL", required=True, help="The column of true values.")
@click.option(
    "--pred",
    metavar="COL",
    multiple=True,
    help="Predicted labels or numbers. Repeat it to compare models.",
)
@click.option(
    "--proba",
    metavar="COL",
    multiple=True,
    help="Probabilities of the positive class; or one model's columns for all classes, as A,B,C. "
    "With --event, the risk by the horizon.",
)
@click.option("--score", metavar="COL", multiple=True, help="Like --proba, on any scale.")
@click.option("--classes", metavar="A,B,C", help="The classes, in the order of those columns.")
@click.option(
    "--threshold", type=float, metavar="X", help="Call a row positive at or above this value."
)
@options.together(
    options.group,
    options.weight,
    options.frequency,
    options.judging,
    options.verdicts,
    options.output,
)
@options.primary
@reading.flags
def score(
    source: reading.FileOptions,
    named: options.ColumnOptions,
    judging: options.JudgingOptions,
    saving: options.OutputOptions,
    pred: tuple[str, ...],
    proba: tuple[str, ...],
    score: tuple[str, ...],
    classes: str | None,
    threshold: float | None,
    margin: float | None,
    primary: str | None,
) -> None:
    """Judge predictions made by anything."""
    from heldout.cli.output import Output

    output = Output(saving, source, "score")
    table = source.read()
    frame = table.frame
    columns = named.found_among(frame.columns)
    actual = frame[columns.target]
    labels = options.comma_list(classes) if classes else None
    given = {"y_pred": pred, "y_proba": proba, "y_score": score}
    predictions: dict[str, Any] = {}
    used = {columns.target, columns.weight, columns.frequency, columns.event, columns.exposure}
    for keyword, entries in given.items():
        models = _columns_by_model(entries, frame, actual, labels)
        predictions[keyword] = {model: frame[names] for model, names in models.items()} or None
        used.update(*models.values())
    table.usable(used)

    positive = judging.positive or _positive_class([*proba, *score], actual)
    result = heldout.score(
        actual,
        **predictions,
        classes=labels,
        groups=frame.get(columns.group),
        sample_weight=frame.get(columns.weight),
        frequency=frame.get(columns.frequency),
        event=frame.get(columns.event),
        exposure=frame.get(columns.exposure),
        by=frame[list(columns.by)],
        threshold=threshold,
        margin=margin,
        primary=primary,
        **replace(judging, positive=positive).keywords(),
    )
    output.finish(result)


def _columns_by_model(
    entries: tuple[str, ...], frame: "pd.DataFrame", actual: "pd.Series", classes: list[str] | None
) -> dict[str, list[str]]:
    """Name the models that the values of one repeated flag give, each with its columns."""
    from heldout.data.reading.names import find_column

    models = []
    for entry in entries:
        names = [entry] if entry in frame.columns else entry.split(",")
        models.append([find_column(name, frame.columns) for name in names])
    if len(models) > 1 and all(len(names) == 1 for names in models):
        columns = [name for [name] in models]
        if _are_one_for_each_class(columns, actual, classes):
            models = [columns]
    return {_model_name(names, is_alone=len(models) == 1): names for names in models}


def _model_name(columns: list[str], *, is_alone: bool) -> str:
    if len(columns) == 1:
        return columns[0]
    return "model" if is_alone else f"{columns[0]} ..."


def _are_one_for_each_class(
    columns: list[str], actual: "pd.Series", classes: list[str] | None
) -> bool:
    """Whether these are the columns of one model, which were given a class at a time."""
    named = set(_classes_named(columns, actual))
    n_classes = len(classes) if classes else actual.nunique()
    return None not in named and len(named) == len(columns) == n_classes


def _positive_class(entries: list[str], actual: "pd.Series") -> str | None:
    """Return the class of two that all single columns are named after, as ``proba_good`` is."""
    named = set(_classes_named([entry for entry in entries if "," not in entry], actual))
    return named.pop() if len(named) == 1 and actual.nunique() == 2 else None


def _classes_named(columns: list[str], actual: "pd.Series") -> list[str | None]:
    """Return the class that each column is named after, or None."""
    from heldout.api.supplied import named_class
    from heldout.tasks.catalogue import read_target

    try:
        target = read_target(actual.dropna())
    except InputError:
        return [None] * len(columns)
    # With numbered classes, proba_1 means class 1, but model_1 does not.
    needs_prefix = all(type(label) is int for label in target.class_labels)
    named: list[str | None] = []
    for column in columns:
        has_prefix = column.lower().lstrip(".").startswith(PREDICTION_PREFIXES)
        position = named_class(column, target) if has_prefix or not needs_prefix else None
        named.append(None if position is None else target.class_names[position])
    return named
