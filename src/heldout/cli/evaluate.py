"""``heldout evaluate`` and ``heldout demo``."""

from typing import Any

import click

from heldout.cli import modelling, options


@click.command()
@click.argument("file")
@options.target
@click.option(
    "--models",
    metavar="A,B",
    default="auto",
    help="From linear, knn, tree, forest, boosting (these five are auto), stump, id3, c45, "
    "cart, rules, bagging, svm, naive_bayes and mlp.",
)
@options.together(options.group, options.time, options.weight, options.drop)
@options.together(
    options.judging, options.verdicts, modelling.options, options.running, options.output
)
def evaluate(file: str, **given: Any) -> None:
    """Choose a model, and say how good it will be on new data."""
    from heldout.tables.read import read_table

    _evaluate(read_table(file), file, given)


@click.command()
@options.output
def demo(**given: Any) -> None:
    """Run evaluate on the Wisconsin breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    defaults = evaluate.make_context("evaluate", ["demo", "--target", "diagnosis"]).params
    _evaluate(frame, "demo", defaults | given)


def _evaluate(frame: Any, name: str, given: dict[str, Any]) -> None:
    from heldout.cli import steps

    models = [model.strip() for model in given["models"].split(",") if model.strip()]
    steps.run(steps.plan_from(models, frame, given, **modelling.chosen(given, frame)), name, given)
