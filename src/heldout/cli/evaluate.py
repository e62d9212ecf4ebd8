"""``heldout evaluate`` and ``heldout demo``."""

import time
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
    time_limit: float | None


@click.command(cls=reading.Command)
@click.argument("file")
@options.target
@click.option(
    "--models",
    metavar="A,B",
    default="auto",
    help="auto is linear, knn, tree, forest, boosting, additive, kernel, extra_boosting and their "
    "blend. There are also stump, id3, c45, cart, rules, bagging, svm, naive_bayes and mlp.",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="End in about this time, with fewer models or splits if needed.",
)
@options.rows_and_columns
@options.together(
    options.judging, options.verdicts, modelling.flags, options.running, options.output
)
@reading.flags
def evaluate(**flags: Any) -> None:
    """Choose a model, and say how good it will be on new data."""
    given = options.gather(EvaluateOptions, flags)
    started = time.time()
    given.fit.running.start_workers()
    from heldout.fitting.runner import TimeLimit

    time_limit = None if given.time_limit is None else TimeLimit(given.time_limit, started)
    output = given.fit.checked_output()
    table = given.fit.source.read()
    verb = partial(
        heldout.evaluate,
        given.modelling.build(),
        feature_sets=given.modelling.feature_sets(table.frame.columns),
        prefer=given.prefer,
        margin=given.margin,
        time_limit=time_limit,
    )
    fit_and_save(verb, table, given.fit, output)


@click.command()
@options.output
def demo(**flags: Any) -> None:
    """Run evaluate on the Wisconsin breast cancer data."""
    given = options.gather(FitOptions, {"file": "demo", "target": "diagnosis", **flags})
    given.running.start_workers()
    output = given.checked_output()
    from sklearn.datasets import load_breast_cancer

    from heldout.data.reading.options import ReadLog
    from heldout.data.reading.table import TypedTable

    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    fit_and_save(partial(heldout.evaluate, "auto"), TypedTable(frame, ReadLog()), given, output)
