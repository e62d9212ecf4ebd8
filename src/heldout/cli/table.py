"""``heldout inspect`` and ``heldout split``."""

from pathlib import Path

import click

from heldout.cli import options, reading
from heldout.cli.command import Command
from heldout.cli.printing import end_by, note, print_summary, say, strict_verdicts
from heldout.errors import InputError, count, quote
from heldout.files import check_file, real_path, write_files


@click.command(cls=Command, examples=["loans.csv --target outcome"], first="--target")
@click.argument("file")
@click.option("--target", metavar="COL", help="Also check the columns against this one.")
@options.together(
    options.group,
    options.time,
    options.event,
    options.exposure,
    options.drop,
    options.task,
    options.mute,
    options.as_json,
    options.strict,
)
@reading.flags
def inspect(
    source: reading.FileOptions,
    named: options.ColumnOptions,
    task: str,
    mute: tuple[str, ...],
    as_json: bool,
    strict: bool,
) -> None:
    """Show how a file is read, and run the checks that need no model."""
    from heldout.api.inspect import inspect_table
    from heldout.report.inspection import inspection_page

    table = source.read()
    columns = named.found_among(table.frame.columns)
    summary = inspect_table(table, columns.roles(), list(columns.drop), task, mute)
    print_summary(summary, inspection_page(summary), as_json=as_json)
    # A column that cannot be read is an error here too, once it has been shown.
    table.usable(columns.needing_a_type(table.frame.columns))
    if strict:
        end_by(strict_verdicts(summary.findings))


@click.command(
    cls=Command,
    examples=["loans.csv --target outcome --fraction 0.25"],
    first="--target --group --time --fraction --out",
)
@click.argument("file")
@options.together(options.target, options.group, options.time, options.event, options.task)
@click.option(
    "--fraction", type=float, default=0.2, show_default=True, help="The share to set aside."
)
@options.seed
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where to write.  [default: the current folder]",
)
@click.option("--force", is_flag=True, help="Replace files of those names.")
@reading.flags
def split(
    source: reading.FileOptions,
    named: options.ColumnOptions,
    task: str,
    fraction: float,
    seed: int,
    out: Path | None,
    force: bool,
) -> None:
    """Set a test file aside, honouring groups and time."""
    from heldout.api.inspect import set_aside
    from heldout.data.reading.table import as_csv, for_copying, notes_on_copying

    folder, stem = out or Path(), source.stem()
    paths = [folder / f"{stem}-train.csv", folder / f"{stem}-test.csv"]
    _check_paths(paths, source, force=force)
    table = source.read(verbatim=True)
    frame = table.usable(table.frame.columns)
    roles = named.found_among(frame.columns).roles()
    train, test, notes = set_aside(frame, roles, task, fraction, seed)

    parts = dict(zip(paths, (train, test), strict=True))
    for text in notes + notes_on_copying(frame):
        note(text)
    cells = for_copying(table)
    contents = {path: as_csv(cells.loc[rows.index]).encode() for path, rows in parts.items()}
    _check_paths(paths, source, force=force)  # a file may have appeared meanwhile
    write_files(contents)
    for path, rows in parts.items():
        say(f"{path}: {count(len(rows), 'row')}")


def _check_paths(paths: list[Path], source: reading.FileOptions, *, force: bool) -> None:
    """Refuse a path that cannot be written, and without ``--force`` even an earlier split."""
    for path in paths:
        check_file(path, source.paths())
        if real_path(path).exists() and not force:
            raise InputError(
                f"{quote(path, 200)} exists, and a new split would move rows that a model has "
                "seen into the test file. Pass --force to replace it."
            )
