"""``heldout evaluate`` and ``heldout demo``."""

from typing import Any

import click

from heldout.cli import modelling, options, reading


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
    options.judging, options.verdicts, modelling.options, options.running, options.output
)
@reading.options
def evaluate(file: str, **given: Any) -> None:
    """Choose a model, and say how good it will be on new data."""

    _evaluate(reading.table_from(file, given), file, given)


@click.command()
@options.output
def demo(**given: Any) -> None:
    """Run evaluate on the Wisconsin breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    from heldout.tables.log import ReadLog
    from heldout.tables.table import TypedTable

    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    defaults = evaluate.make_context("evaluate", ["demo", "--target", "diagnosis"]).params
    _evaluate(TypedTable(frame, ReadLog()), "demo", defaults | given)


def _evaluate(table: Any, name: str, given: dict[str, Any]) -> None:
    from heldout.cli import steps

    names = [model.strip() for model in given["models"].split(",") if model.strip()]
    feature_sets = modelling.feature_sets(given, table.frame)
    plan = steps.plan_from(modelling.models(names, given), table, given, feature_sets=feature_sets)
    steps.evaluate(plan, name, given)
