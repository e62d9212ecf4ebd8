"""``heldout diagnose``."""

import ast
from typing import Any

import click

from heldout.cli import options, reading


def _values(_: click.Context, __: click.Parameter, text: str | None) -> list[Any] | None:
    """Numbers, None and tuples as Python writes them; or words."""
    if text is None:
        return None
    try:
        return list(ast.literal_eval(f"[{text.replace('none', 'None')}]"))
    except (ValueError, SyntaxError):
        return [word.strip() for word in text.split(",")]


@click.command(cls=reading.Command)
@click.argument("file")
@options.target
@click.option(
    "--model", metavar="NAME", default="tree", show_default=True, help="A built-in model."
)
@click.option("--param", metavar="NAME", help="The setting to vary.  [default: the natural one]")
@click.option("--values", metavar="A,B,C", callback=_values, help="Its values.")
@click.option("--rounds", type=int, metavar="N", help="Bootstrap samples for bias and variance.")
@click.option(
    "--permutations",
    type=int,
    default=0,
    metavar="N",
    help="Test against so many shuffles of the target.",
)
@click.option("--importance", is_flag=True, help="Find what shuffling each column costs.")
@options.together(
    options.rows_and_columns,
    options.judging,
    options.mute,
    options.running,
    options.output,
    reading.options,
)
def diagnose(file: str, **given: Any) -> None:
    """Say why a model is not better, and what to try next."""
    from heldout.api.diagnose import Questions, diagnosis_id, diagnosis_plan, examine
    from heldout.cli import steps

    asked = Questions(
        True,
        **{
            name: given[name]
            for name in ("param", "values", "rounds", "permutations", "importance")
        },
    )
    plan = diagnosis_plan(steps.plan_from(given["model"], reading.table_from(file, given), given))
    steps.run(
        lambda runner: examine(plan, asked, runner), plan, diagnosis_id(plan, asked), file, given
    )
