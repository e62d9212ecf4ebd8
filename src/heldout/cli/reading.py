"""The flags that say how to read a file, and reading it by them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from heldout.cli.options import gather, repeatable, together
from heldout.cli.printing import note
from heldout.errors import InputError

if TYPE_CHECKING:
    from heldout.data.reading.table import TypedTable
    from heldout.run.run import Run

COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
FORMATS = (
    "FILE is delimited text such as CSV, a workbook, Parquet, JSON Lines, ARFF, or a file of "
    "Stata, SAS or SPSS. It may be compressed."
)
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class FileOptions:
    """The file that a command reads, the files to join to it, and how to read them."""

    file: str
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header: int | None = None
    rows: tuple[int | None, int | None] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    last_year: int | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    types: tuple[tuple[str, str], ...] = ()
    join: tuple[str, ...] = ()
    on: tuple[str, ...] = ()

    def stem(self) -> str:
        """Return the file's name without its suffixes, fit to name other files after."""
        path = Path(self.file)
        if path.suffix.lower() in COMPRESSED:
            path = path.with_suffix("")
        return path.stem.strip("-.")[:100] or "data"

    def paths(self) -> tuple[Path, ...]:
        """Return the files that are read, but for standard input."""
        files = (self.file, *self.join)
        return tuple(Path(file).expanduser() for file in files if file not in (None, "-"))

    def read(
        self,
        trained: "Run | None" = None,
        expected: Mapping[str, str | None] | None = None,
        *,
        verbatim: bool = False,
    ) -> "TypedTable":
        """Read and join the files, and print what was left out or changed.

        New rows for the model of a run are read as its own were, and hold the ``expected`` columns.
        """
        from heldout.data.reading.names import find_column
        from heldout.data.reading.options import ReadOptions
        from heldout.data.reading.read import read
        from heldout.data.reading.reading import Reading
        from heldout.data.reading.table import join

        if bool(self.join) != bool(self.on):
            raise InputError("--join FILE and --on COL go together.")
        for_every_file = ReadOptions(
            decimal=self.decimal,
            dates=self.dates,
            last_year=self.last_year,
            missing=self.missing,
            not_missing=self.not_missing,
            types=dict(self.types),
            expected=expected or {},
            verbatim=verbatim,
        )
        if trained is not None:
            from heldout.run.run import inputs_of

            for_every_file = replace(for_every_file, target=trained.summary.target)
            for_every_file = for_every_file.as_in(inputs_of(trained).reading)
        for_the_first = replace(
            for_every_file,
            encoding=self.encoding,
            delimiter=self.delimiter and DELIMITERS.get(self.delimiter, self.delimiter),
            sheet=self.sheet,
            header=self.header,
            rows=self.rows,
        )
        training = for_every_file.training
        notations = Reading(written=training.written, years=training.years, real=training.real)
        for_the_others = replace(for_every_file, join_keys=self.on, training=notations)
        table = read(self.file, for_the_first)
        for other in self.join:
            table = join(table, read(other, for_the_others), self.on, other)
        for name, _ in self.types:
            find_column(name, table.frame.columns)
        for text in table.log.notes:
            note(text)
        return table


def _row_range(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if (found := re.fullmatch(r"(\d*)[:-](\d*)", text)) is None:
        raise click.BadParameter("write FIRST:LAST, such as 2:500, or 2: for all from row 2.")
    return tuple(int(end) if end else None for end in found.groups())


class ReadingFlag(click.Option):
    """A flag that the help lists under its own heading."""


_flag = partial(click.option, cls=ReadingFlag)
_repeatable = partial(repeatable, cls=ReadingFlag)

flags = together(
    _flag("--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16 or cp1252."),
    _flag("--delimiter", metavar="CHAR", help="A character, or tab or space."),
    _flag("--sheet", metavar="NAME", help="Of a workbook; or its number."),
    _flag(
        "--header", type=click.IntRange(0), metavar="ROW", help="The row of the names; 0 for none."
    ),
    _flag("--rows", metavar="FIRST:LAST", callback=_row_range, help="The rows that hold data."),
    _flag("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _flag("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in 01/02/03."),
    _flag("--last-year", type=int, metavar="YEAR", help="The latest that 2 digits can stand for."),
    _repeatable("--missing", "TEXT", "A further spelling of a missing cell."),
    _repeatable("--not-missing", "TEXT", "A real value, such as NA."),
    _flag(
        "--type",
        "types",
        type=(str, click.Choice(["number", "category", "date", "boolean", "text"])),
        multiple=True,
        metavar="COL TYPE",
        help="number, category, date, boolean or text. Repeatable.",
    ),
    _repeatable("--join", "FILE", "Add this file's columns."),
    _repeatable("--on", "COL", "The key to join by."),
)


class Command(click.Command):
    """A command that reads a file. Its help lists the flags for that apart from the others."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse as click does, and say so where a flag that takes one value has been given two."""
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        for option in dict.fromkeys(typed):
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and typed.count(option) > 1:
                click.echo(f"{option.opts[0]} takes one value, so only the last counts.", err=True)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Call the command's function with the options that its parameters ask for."""
        assert self.callback is not None
        return ctx.invoke(self.callback, **gather(self.callback, ctx.params))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        own, reading = [], []
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record is None:
                continue
            if isinstance(parameter, ReadingFlag):
                reading.append(record)
            else:
                own.append(record)
        with formatter.section("Options"):
            formatter.write_dl(own)
        with formatter.section("Reading the file"):
            formatter.write_text(FORMATS)
            formatter.write_paragraph()
            formatter.write_dl(reading)
