"""The flags that say how to read a file, and reading it by them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from heldout.cli.options import repeatable, together
from heldout.cli.printing import note
from heldout.errors import InputError

if TYPE_CHECKING:
    from heldout.data.reading.table import TypedTable
    from heldout.run.run import Run

COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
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


flags = together(
    click.option(
        "--encoding", metavar="NAME", help="The encoding, if it is not UTF-8, UTF-16 or cp1252."
    ),
    click.option(
        "--delimiter", metavar="CHAR", help="What separates cells: a character, tab or space."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
    click.option(
        "--header", type=click.IntRange(0), metavar="ROW", help="The row of the names; 0 for none."
    ),
    click.option(
        "--rows", metavar="FIRST:LAST", callback=_row_range, help="The rows that hold data."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order in 01/02/03."
    ),
    click.option(
        "--last-year",
        type=int,
        metavar="YEAR",
        help="The latest year that two digits can stand for.",
    ),
    repeatable("--missing", "TEXT", "A further spelling of a missing cell."),
    repeatable("--not-missing", "TEXT", "A real value that looks like a missing one, such as NA."),
    click.option(
        "--type",
        "types",
        type=(str, click.Choice(["number", "category", "date", "boolean", "text"])),
        multiple=True,
        metavar="COL TYPE",
        help="Read a column as number, category, date, boolean or text. Repeatable.",
    ),
    repeatable("--join", "FILE", "Add this file's columns."),
    repeatable("--on", "COL", "The key to join by."),
)
