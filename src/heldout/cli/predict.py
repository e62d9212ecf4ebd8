"""``heldout predict``."""

from pathlib import Path

import click


@click.command()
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
def predict(run: Path, file: str, keep: tuple[str, ...], out: Path | None) -> None:
    """Predict new rows with the model of a run, as CSV."""
    from heldout.cli.steps import column
    from heldout.files import write_text
    from heldout.tables.read import read_table
    from heldout.verbs.predict import predict_rows
    from heldout.verbs.result import load

    result, rows = load(run), read_table(file)
    kept = rows[[column(rows, name) for name in keep]]
    text = kept.join(predict_rows(result, rows), lsuffix="_input").to_csv(index=False)
    if out is None:
        click.echo(text, nl=False)
    else:
        write_text(out, text)
