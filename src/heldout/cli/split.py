"""``heldout split``."""

from pathlib import Path
from typing import Any

import click

from heldout.cli import options, reading
from heldout.errors import InputError, count, quote


@click.command(cls=reading.Command)
@click.argument("file")
@options.together(options.target, options.group, options.time, options.task)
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
@reading.options
def split(file: str, **given: Any) -> None:
    """Set a test file aside, honouring groups and time."""
    from heldout.api.split import set_aside
    from heldout.cli import folders, steps
    from heldout.files import write_texts
    from heldout.tables.write import as_csv, for_copying

    table = reading.table_from(file, given, verbatim=True)
    frame = table.usable(table.frame.columns)
    train, test, notes = set_aside(
        frame, steps.roles_from(frame, given)[0], given["task"], given["fraction"], given["seed"]
    )
    folder, parts = given["out"] or Path(), {"train": train, "test": test}
    paths = {name: folder / f"{folders.stem(file)}-{name}.csv" for name in parts}
    for path in paths.values():
        if path.exists() and not given["force"]:
            raise InputError(
                f"{quote(path, 200)} exists, and a new split would move rows that a model has "
                "seen into the test "
                "file. Pass --force to replace it."
            )
    for text in notes:
        options.note(text)
    copy = for_copying(table)
    write_texts({paths[name]: as_csv(copy.loc[rows.index]) for name, rows in parts.items()})
    for name, rows in parts.items():
        options.say(f"{paths[name]}: {count(len(rows), 'row')}")
