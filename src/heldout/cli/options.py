"""Options that several commands share."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from heldout.errors import InputError, printable

Decorator = Callable[[Any], Any]
Options = Mapping[str, Any]


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def note(text: str) -> None:
    say(text, err=True)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


target = click.option("--target", metavar="COL", required=True, help="The column to predict.")
group = click.option("--group", metavar="COL", help="Keep rows with the same value together.")
time = click.option("--time", metavar="COL", help="Train only on rows earlier than those tested.")
weight = click.option("--weight", metavar="COL", help="How much each row counts.")
drop = click.option("--drop", metavar="COL", multiple=True, help="Leave a column out. Repeatable.")
rows_and_columns = together(
    group,
    time,
    weight,
    drop,
    click.option("--drop-duplicates", is_flag=True, help="Keep the first of equal rows."),
)
mute = click.option(
    "--mute", metavar="CODE", multiple=True, help="Do not run this check. Repeatable."
)
task = click.option(
    "--task", type=click.Choice(["auto", "classification", "regression"]), default="auto"
)
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

judging = together(
    task,
    click.option("--metric", metavar="NAME", default="auto", help="What to rank by."),
    click.option("--positive", metavar="CLASS", help="The positive class of two."),
    click.option(
        "--cost",
        type=(str, str, float),
        multiple=True,
        metavar="ACTUAL PREDICTED VALUE",
        help="The cost of one kind of mistake; others cost 1. Repeatable.",
    ),
    click.option(
        "--level", type=float, default=0.95, show_default=True, help="Coverage of the intervals."
    ),
)
require = click.option(
    "--require",
    metavar='"METRIC>=X"',
    multiple=True,
    help="Exit with 3 unless the cautious end of the interval meets this. Repeatable.",
)
by = click.option("--by", metavar="COL", help="Also score within each value of this column.")
verdicts = together(
    by,
    click.option("--margin", type=float, help="Call a smaller difference equivalent."),
    require,
    mute,
)
running = together(
    click.option(
        "--cv",
        metavar="SCHEME",
        default="auto",
        help="A number of folds (10), repeats x folds (5x5), loo, holdout, bootstrap, .632, "
        ".632+ or forward.",
    ),
    click.option(
        "--interval",
        type=click.Choice(["auto", "corrected_t"]),
        default="auto",
        help="corrected_t is the published method, with no floor.",
    ),
    seed,
    click.option("--jobs", type=int, default=-1, metavar="N", help="Cores to use.  [default: all]"),
    click.option("--scheduler", metavar="ADDRESS", help="Fit on this dask cluster."),
)
output = together(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The run folder.  [default: under heldout-runs]",
    ),
    click.option("--force", is_flag=True, help="Replace a different finished run in that folder."),
    as_json,
)


def scheme(text: str) -> Any:
    from heldout.splits.schemes import (
        Bootstrap,
        CrossValidation,
        ForwardChaining,
        Holdout,
        LeaveOneOut,
    )

    named = {
        "auto": "auto",
        "loo": LeaveOneOut(),
        "holdout": Holdout(),
        "bootstrap": Bootstrap(),
        ".632": Bootstrap(estimate=".632"),
        ".632+": Bootstrap(estimate=".632+"),
        "forward": ForwardChaining(),
    }
    word = re.sub(r"^0\.", ".", text.strip().lower())
    if word in named:
        return named[word]
    if found := re.fullmatch(r"(?:(\d+) ?x ?)?(\d+)", word):
        return int(found[2]) if found[1] is None else CrossValidation(int(found[2]), int(found[1]))
    raise InputError(
        "--cv must be a number of folds, repeats x folds such as 5x5, or one of "
        f"{', '.join(named)}; "
        f'not "{text}".'
    )
