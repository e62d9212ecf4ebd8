"""``heldout evaluate`` and ``heldout demo``."""

from typing import Any

import click

from heldout.cli import options


@click.command()
@click.argument("file")
@options.target
@click.option(
    "--models",
    metavar="A,B",
    default="auto",
    help="From linear, knn, forest, boosting (these are auto), bagging, svm, naive_bayes, mlp.",
)
@options.together(options.group, options.time, options.weight, options.drop)
@options.together(options.judging, options.running, options.output)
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
    from heldout.engine.runner import Runner
    from heldout.verbs.evaluate import carry_out

    runner = Runner(given["jobs"], progress=True)
    models = [model.strip() for model in given["models"].split(",") if model.strip()]
    plan = steps.plan_from(models, frame, given)
    folder = steps.run_folder(given, name, plan.data_id, plan.run_id())
    steps.deliver(carry_out(plan, runner, steps.command_line()), folder, given)
