"""``heldout test``."""

from pathlib import Path
from typing import Any

import click

from heldout.cli import options, reading


@click.command("test", cls=reading.Command)
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("file")
@click.option("--target", metavar="COL", help="If its name is not the one in training.")
@click.option("--group", metavar="COL", help="Likewise.")
@click.option("--weight", metavar="COL", help="Likewise.")
@click.option("--time", metavar="COL", help="Hold each period to the promise.")
@click.option("--metric", metavar="NAME", help="If it is not the one in training.")
@options.together(options.by, options.require, options.mute)
@click.option(
    "--ledger",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where uses of test data are counted.  [default: heldout-ledger, beside RUN]",
)
@options.together(options.output, reading.options)
def final_test(run: Path, file: str, **given: Any) -> None:
    """Score the model of a run on a test file, or on next month's data."""
    from heldout.api.predict import labelled_columns, load_trained
    from heldout.cli import folders, steps
    from heldout.results.result import Result
    from heldout.storage.folder import folder_of_test
    from heldout.storage.ledger import FOLDER

    named = folders.named_destination(given["out"], given["force"])
    trained = load_trained(run)
    summary = trained.summary
    steps.requirements(given, summary)  # a mistake in them must not use up the test data
    table = reading.table_from(
        file, reading.as_in_training(given, summary.reading), labelled_columns(trained)
    )
    roles, _ = steps.roles_from(table.frame, {**given, "target": given["target"] or summary.target})
    frame = table.usable(
        {*labelled_columns(trained), *roles.values()} - {roles["groups"], summary.roles.groups}
    )
    ledger = given["ledger"] or run.absolute().parent / FOLDER
    result = Result(trained).test(
        frame,
        **roles,
        by=steps.column(frame, given["by"]),
        metric=given["metric"],
        mute=given["mute"],
        ledger=ledger,
    )
    steps.finish(result, given, named, folder_of_test(run, result._summary.id))
