"""``heldout tree``."""

from typing import Any

import click

from heldout.cli import options, reading

METHODS = [
    "none",
    "depth",
    "early_stopping",
    "reduced_error",
    "chi_square",
    "mdl",
    "pessimistic",
    "cost_complexity",
]


@click.command(cls=reading.Command)
@click.argument("file")
@options.target
@click.option(
    "--pruning",
    type=click.Choice([*METHODS, "all"]),
    metavar="METHOD",
    help=f"One of {', '.join(METHODS)} (the default); or all, to set them side by side.",
)
@click.option("--criterion", type=click.Choice(["gini", "entropy", "gain_ratio", "squared_error"]))
@click.option("--splits", type=click.Choice(["binary", "multiway"]), help="How categories split.")
@click.option("--max-depth", type=int, metavar="N")
@click.option("--min-samples-leaf", type=int, metavar="N")
@click.option("--one-se", is_flag=True, help="Take the smallest tree within a standard error.")
@click.option("--rules", is_flag=True, help="Turn the tree into an ordered list of rules.")
@options.rows_and_columns
@options.together(options.judging, options.verdicts, options.running, options.output)
@reading.options
def tree(file: str, **given: Any) -> None:
    """Grow, prune, print and draw a tree, with its honest score."""
    from heldout.api.tree import tree_plan
    from heldout.cli import steps

    plan = steps.plan_from("stump", reading.table_from(file, given), given)
    names = ("pruning", "criterion", "splits", "max_depth", "min_samples_leaf")
    settings = {name: given[name] for name in names if given[name] is not None}
    settings |= {"rule": "one_se"} if given["one_se"] else {}
    steps.evaluate(tree_plan(plan, settings, rules=given["rules"]), file, given)
