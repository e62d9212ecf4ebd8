"""``heldout inspect``."""

from typing import Any

import click

from heldout.cli import options, reading


@click.command(cls=reading.Command)
@click.argument("file")
@click.option("--target", metavar="COL", help="Also check the columns against this one.")
@options.together(
    options.group, options.time, options.drop, options.task, options.mute, options.as_json
)
@reading.options
def inspect(file: str, **given: Any) -> None:
    """Show how a file is read, and run the checks that need no model."""
    from heldout.api.inspect import inspect_table
    from heldout.cli import steps
    from heldout.report.inspection import inspection_page

    table = reading.table_from(file, given)
    roles, dropped = steps.roles_from(table.frame, given)
    summary = inspect_table(table, roles, dropped, given["task"], given["mute"])
    steps.print_out(summary, inspection_page(summary), given)
    table.usable(table.frame.columns.difference([*dropped, roles["groups"]], sort=False))
