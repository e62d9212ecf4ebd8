"""``heldout test`` and ``heldout monitor``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from heldout.cli import options, reading


@dataclass(frozen=True)
class FinalTestOptions:
    run: Path
    source: reading.FileOptions
    columns: options.ColumnOptions
    output: options.OutputOptions
    metric: str | None
    mute: tuple[str, ...]
    ledger: Path | None
    trust: tuple[str, ...]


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
@options.together(options.trust, options.output, reading.flags)
def final_test(**flags: Any) -> None:
    """Score the model of a run on a test file, or on next month's data."""
    from heldout.api.opening import labelled_columns, load_trained
    from heldout.api.result import Result
    from heldout.cli.output import Output
    from heldout.files import check_folder
    from heldout.run.folder import folder_within
    from heldout.run.ledger import FOLDER

    given = options.gather(FinalTestOptions, flags)
    trained = load_trained(given.run, given.trust)
    output = Output(given.output, "test", given.run)
    ledger = given.ledger or given.run.absolute().parent / FOLDER
    check_folder(ledger)
    summary = trained.summary
    output.requirements(summary.empty_target())  # a mistake in one must not use up the test rows

    table = given.source.read(trained, labelled_columns(trained))
    columns = replace(given.columns, target=given.columns.target or summary.target)
    columns = columns.found_among(table.frame.columns)
    used = {*labelled_columns(trained), *columns.roles().values()}
    result = Result(trained).test(
        table.usable(used - {columns.group, summary.roles.groups}),
        **columns.roles(),
        by=table.frame[list(columns.by)],
        metric=given.metric,
        mute=given.mute,
        ledger=ledger,
    )
    output.finish(result, folder_within(given.run, "test", result._summary.id))


@dataclass(frozen=True)
class MonitorOptions:
    run: Path
    source: reading.FileOptions
    columns: options.ColumnOptions
    output: options.OutputOptions
    trust: tuple[str, ...]


@click.command(cls=reading.Command)
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("file")
@click.option(
    "--time", metavar="COL", help="Also report by period. By default the time column of training."
)
@click.option("--group", metavar="COL", help="If its name is not the one in training.")
@click.option("--weight", metavar="COL", help="Likewise.")
@options.together(options.trust, options.output, reading.flags)
def monitor(**flags: Any) -> None:
    """Hold new rows without labels against those that a run's model was trained on."""
    from heldout.api.opening import feature_columns, load_trained, unlabelled_columns
    from heldout.api.result import Result
    from heldout.cli.output import Output
    from heldout.run.folder import folder_within

    given = options.gather(MonitorOptions, flags)
    trained = load_trained(given.run, given.trust)
    output = Output(given.output, "monitor", given.run)
    table = given.source.read(trained, unlabelled_columns(trained))
    columns = given.columns.found_among(table.frame.columns)
    used = {*unlabelled_columns(trained), columns.time, columns.weight}
    rows = table.usable(used - {trained.summary.roles.groups} | set(feature_columns(trained)))
    result = Result(trained).monitor(
        rows, groups=columns.group, time=columns.time, sample_weight=columns.weight
    )
    usual = folder_within(given.run, "monitor", result._summary.id)
    output.finish(result, usual)
