"""``heldout predict`` and ``heldout export``."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from heldout.cli import options, reading
from heldout.cli.printing import note
from heldout.errors import printable


@dataclass(frozen=True)
class PredictOptions:
    run: Path
    source: reading.FileOptions
    keep: tuple[str, ...]
    level: float | None
    reasons: int
    out: Path | None
    force: bool
    trust: tuple[str, ...]


@click.command(cls=reading.Command)
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("file")
@click.option(
    "--keep", metavar="COL", multiple=True, help="Copy a column, such as an ID. Repeatable."
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="Add the range, or the possible classes, that hold this share of rows, such as 0.9.",
)
@click.option(
    "--reasons",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Add the N columns that move each prediction most.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write to this file, not to standard output.",
)
@options.force_file
@options.trust
@reading.flags
def predict(**flags: Any) -> None:
    """Predict new rows with the model of a run, as CSV."""
    import pandas as pd

    from heldout.api.opening import feature_columns, load_trained
    from heldout.api.predict import predict_rows
    from heldout.data.reading.names import find_column
    from heldout.data.reading.table import as_csv
    from heldout.run.output_files import file_for_predictions

    given = options.gather(PredictOptions, flags)
    out = None
    if given.out is not None:
        out = file_for_predictions(given.out, given.keep, given.source.paths(), force=given.force)
    trained = load_trained(given.run, given.trust)
    features = feature_columns(trained)
    table = given.source.read(trained, features, verbatim=bool(given.keep))
    rows = table.usable(features or table.frame.columns)
    keep = [find_column(name, rows.columns) for name in given.keep]

    predictions = predict_rows(trained, rows, given.level, given.reasons)
    if given.level is not None:
        note(predictions.attrs["promise"])
    kept = {
        f"{name}_input" if name in predictions else name: table.as_written(name) for name in keep
    }
    text = as_csv(pd.DataFrame({**kept, **predictions}))
    if out is not None:
        out.write(text.encode())
        return
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    click.echo(text.encode(), nl=False)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="A file that ends in .onnx or .sql.",
)
@click.option("--dialect", metavar="NAME", help="Of SQL: sqlite, duckdb, postgres, mysql or tsql.")
@click.option("--with-rows", is_flag=True, help="Allow a model that consists of training rows.")
@options.force_file
def export(run: Path, out: Path, dialect: str | None, with_rows: bool, force: bool) -> None:
    """Write the model of a run as ONNX or SQL, to predict without Python."""
    from heldout.api.export import export_run
    from heldout.api.opening import load_trained
    from heldout.run.output_files import file_for_export

    file = file_for_export(out, force=force)
    export_run(load_trained(run), file, dialect, with_rows=with_rows)
    note(f"Saved in {out}.")
