"""``heldout predict``."""

from pathlib import Path
from typing import Any

import click

from heldout.cli import reading


@click.command(cls=reading.Command)
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("file")
@click.option(
    "--keep", metavar="COL", multiple=True, help="Copy a column, such as an ID. Repeatable."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write to this file, not to standard output.",
)
@reading.options
def predict(run: Path, file: str, keep: tuple[str, ...], out: Path | None, **given: Any) -> None:
    """Predict new rows with the model of a run, as CSV."""
    import pandas as pd

    from heldout.api.predict import feature_columns, load_trained
    from heldout.errors import InputError
    from heldout.files import write_text
    from heldout.results.predict import predict_rows
    from heldout.storage.folder import is_part_of_run
    from heldout.tables.names import find_column
    from heldout.tables.write import as_csv

    trained = load_trained(run)
    features = feature_columns(trained)
    table = reading.table_from(
        file, reading.as_in_training(given, trained.summary.reading), features, bool(keep)
    )
    if out is not None and out.exists() and file != "-" and out.samefile(Path(file).expanduser()):
        raise InputError(
            "--out names the file that is read. Choose another, so that it is not lost."
        )
    if out is not None and is_part_of_run(out):
        raise InputError("--out names a file of a run. Choose another, so that it is not lost.")
    rows = table.usable(features or table.frame.columns)
    names = [find_column(name, rows.columns) for name in keep]
    said = predict_rows(trained, rows)
    kept = {name + "_input" * (name in said): table.as_written(name) for name in names}
    text = as_csv(pd.DataFrame({**kept, **said}))
    if out is None:
        click.echo(text.encode(), nl=False)
    else:
        write_text(out, text)
