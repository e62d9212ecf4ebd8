"""``heldout evaluate`` and ``heldout demo``."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import click

import heldout
from heldout.cli import modelling, options, reading
from heldout.cli.fitting import FitOptions, fit_and_save
from heldout.cli.modelling import ModelOptions


@dataclass(frozen=True)
class EvaluateOptions:
    fit: FitOptions
    modelling: ModelOptions
    prefer: Literal["best", "simple", "fast"]
    margin: float | None


@click.command(cls=reading.Command)
@click.argument("file")
@options.target
@click.option(
    "--models",
    metavar="A,B",
    default="auto",
    help="From linear, knn, tree, forest, boosting (these five are auto), stump, id3, c45, "
    "cart, rules, bagging, svm, naive_bayes and mlp.",
)
@options.rows_and_columns
@options.together(
    options.judging, options.verdicts, modelling.flags, options.running, options.output
)
@reading.flags
def evaluate(**flags: Any) -> None:
    """Choose a model, and say how good it will be on new data."""
    given = options.gather(EvaluateOptions, flags)
    table = given.fit.source.read()
    verb = partial(
        heldout.evaluate,
        given.modelling.build(),
        feature_sets=given.modelling.feature_sets(table.frame.columns),
        prefer=given.prefer,
        margin=given.margin,
    )
    fit_and_save(verb, table, given.fit)


@click.command()
@options.output
def demo(**flags: Any) -> None:
    """Run evaluate on the Wisconsin breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    from heldout.tables.log import ReadLog
    from heldout.tables.table import TypedTable

    given = options.gather(FitOptions, {"file": "demo", "target": "diagnosis", **flags})
    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    fit_and_save(partial(heldout.evaluate, "auto"), TypedTable(frame, ReadLog()), given)
