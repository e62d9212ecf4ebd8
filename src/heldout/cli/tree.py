"""``heldout tree``."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from heldout.cli import options, reading
from heldout.cli.fitting import FitOptions, fit_and_save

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


@dataclass(frozen=True)
class TreeOptions:
    fit: FitOptions
    pruning: str | None
    criterion: str | None
    splits: str | None
    max_depth: int | None
    min_samples_leaf: int | None
    one_se: bool
    rules: bool
    margin: float | None

    def settings(self) -> dict[str, Any]:
        """Return the parameters of the tree that the flags have set."""
        settings = {
            "pruning": self.pruning,
            "criterion": self.criterion,
            "splits": self.splits,
            "max_depth": self.max_depth,
            "min_samples_leaf": self.min_samples_leaf,
            "rule": "one_se" if self.one_se else None,
        }
        return {name: value for name, value in settings.items() if value is not None}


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
@reading.flags
def tree(**flags: Any) -> None:
    """Grow, prune, print and draw a tree, with its honest score."""
    given = options.gather(TreeOptions, flags)
    given.fit.running.start_workers()
    from heldout.api.evaluate import evaluate_tree

    verb = partial(evaluate_tree, given.settings(), rules=given.rules, margin=given.margin)
    output = given.fit.checked_output()
    fit_and_save(verb, given.fit.source.read(), given.fit, output)
