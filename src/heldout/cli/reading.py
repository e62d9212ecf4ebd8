"""The options that say how to read a file, and reading it by them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from heldout.cli.options import Options, note, together
from heldout.errors import InputError

if TYPE_CHECKING:
    from heldout.summary.set_up import ReadingOptions
    from heldout.tables.table import TypedTable

DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
REMEMBERED = ("missing", "not_missing", "dates")
"""What these say of the training file holds for new rows too."""


def _rows(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if (found := re.fullmatch(r"(\d*)[:-](\d*)", text)) is None:
        raise click.BadParameter("write FIRST:LAST, such as 2:500, or 2: for all from row 2.")
    return tuple(int(end) if end else None for end in found.groups())


class ReadingOption(click.Option):
    """Listed apart in the help."""


def _option(*names: str, **more: Any) -> Any:
    return click.option(*names, cls=ReadingOption, **more)


options = together(
    _option("--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16 or cp1252."),
    _option("--delimiter", metavar="CHAR", help="A character, or tab or space."),
    _option("--sheet", metavar="NAME", help="Of a workbook; or its number."),
    _option(
        "--header", type=click.IntRange(0), metavar="ROW", help="The row of the names; 0 for none."
    ),
    _option("--rows", metavar="FIRST:LAST", callback=_rows, help="The rows that hold data."),
    _option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in 01/02/03."),
    _option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="A further spelling of a missing cell. Repeatable.",
    ),
    _option(
        "--not-missing", metavar="TEXT", multiple=True, help="A real value, such as NA. Repeatable."
    ),
    _option(
        "--type",
        "types",
        type=(str, click.Choice(["number", "category", "date", "boolean"])),
        multiple=True,
        metavar="COL TYPE",
        help="number, category, date or boolean. Repeatable.",
    ),
    _option("--join", metavar="FILE", multiple=True, help="Add this file's columns. Repeatable."),
    _option("--on", metavar="COL", multiple=True, help="The key to join by. Repeatable."),
)


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, reading in (("Options", False), ("Reading the file", True)):
            own = (p for p in self.get_params(ctx) if isinstance(p, ReadingOption) == reading)
            with formatter.section(title):
                formatter.write_dl([record for p in own if (record := p.get_help_record(ctx))])


def table_from(
    file: str,
    given: Options,
    expected: Mapping[str, str | None] | None = None,
    verbatim: bool = False,
) -> "TypedTable":
    """Also prints what was left out or changed."""
    from heldout.tables.join import join
    from heldout.tables.names import find_column
    from heldout.tables.options import ReadOptions
    from heldout.tables.read import read

    if bool(given["join"]) != bool(given["on"]):
        raise InputError("--join FILE and --on COL go together.")
    for_all = ReadOptions(
        **{name: given[name] for name in ("decimal", *REMEMBERED)},
        types=dict(given["types"]),
        expected=expected or {},
        written=given.get("written", {}),
        verbatim=verbatim,
    )
    own = {name: given[name] for name in ("encoding", "sheet", "header", "rows")}
    table = read(
        file,
        replace(for_all, delimiter=DELIMITERS.get(given["delimiter"], given["delimiter"]), **own),
    )
    for other in given["join"]:
        table = join(table, read(other, for_all), given["on"], other)
    for name in for_all.types:
        find_column(name, table.frame.columns)
    for text in table.log.notes:
        note(text)
    click.get_current_context().meta["written"] = table.log.columns
    return table


def remembered(given: Options) -> "ReadingOptions":
    from heldout.summary.set_up import ReadingOptions

    written = click.get_current_context().meta.get("written", {})
    return ReadingOptions(
        list(given["missing"]), list(given["not_missing"]), given["dates"], dict(written)
    )


def as_in_training(given: Options, stored: "ReadingOptions | None") -> Options:
    from msgspec.structs import asdict

    if stored is None:
        return given
    return {**given, **{name: given.get(name) or value for name, value in asdict(stored).items()}}
