"""``heldout inspect``."""

from dataclasses import dataclass
from typing import Any

import click

from heldout.cli import options, reading
from heldout.cli.gate import end_by, strict_verdicts
from heldout.cli.printing import print_summary


@dataclass(frozen=True)
class InspectOptions:
    source: reading.FileOptions
    columns: options.ColumnOptions
    task: str
    mute: tuple[str, ...]
    as_json: bool
    strict: bool


@click.command(cls=reading.Command)
@click.argument("file")
@click.option("--target", metavar="COL", help="Also check the columns against this one.")
@options.together(
    options.group,
    options.time,
    options.drop,
    options.task,
    options.mute,
    options.as_json,
    options.strict,
)
@reading.flags
def inspect(**flags: Any) -> None:
    """Show how a file is read, and run the checks that need no model."""
    from heldout.api.inspect import inspect_table
    from heldout.report.inspection import inspection_page

    given = options.gather(InspectOptions, flags)
    table = given.source.read()
    columns = given.columns.found_among(table.frame.columns)
    summary = inspect_table(table, columns.roles(), list(columns.drop), given.task, given.mute)
    print_summary(summary, inspection_page(summary), as_json=given.as_json)
    # A column that cannot be read is an error here too, once it has been shown.
    table.usable(columns.needing_a_type(table.frame.columns))
    if given.strict:
        end_by(strict_verdicts(summary.findings))
