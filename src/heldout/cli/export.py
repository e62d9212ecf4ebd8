"""``heldout export``."""

from pathlib import Path

import click

from heldout.cli.printing import note


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="A file that ends in .onnx or .sql.",
)
@click.option("--dialect", metavar="NAME", help="Of SQL: sqlite, duckdb, postgres, mysql or tsql.")
def export(run: Path, out: Path, dialect: str | None) -> None:
    """Write the model of a run as ONNX or SQL, to predict without Python."""
    from heldout.api.predict import load_trained
    from heldout.results.export import export_run

    export_run(load_trained(run), out, dialect)
    note(f"Saved in {out}.")
