"""The commands that use a stored run: test, monitor, predict, export and compare."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from heldout.cli import options, reading
from heldout.cli.command import Command
from heldout.cli.printing import Verdict, end_by, note, print_summary, strict_verdicts
from heldout.digits import Estimated, significant, with_interval
from heldout.errors import InputError, printable
from heldout.files import check_folder

if TYPE_CHECKING:
    import pandas as pd

    from heldout.report.comparison import ComparisonSummary
    from heldout.run.run import Run


def _renamed(*roles: str) -> options.Decorator:
    """Make the flags that name a role's column, where that is not named as in training."""
    text = "The column of the {}, if it has another name than in training."
    return options.together(
        *(click.option(f"--{role}", metavar="COL", help=text.format(role)) for role in roles)
    )


labelled_file = options.together(
    options.run,
    click.argument("file"),
    _renamed("target", "group", "weight", "frequency", "event", "exposure"),
)


@click.command(
    "test",
    cls=Command,
    examples=["run new-loans.csv", 'run new-loans.csv --require "roc_auc>=0.65"'],
    first="--by --require --out",
)
@labelled_file
@click.option(
    "--time", metavar="COL", help="When a row occurred. Each period is then held to the promise."
)
@click.option("--metric", metavar="NAME", help="What to score by.  [default: as in training]")
@options.together(options.by, options.require, options.mute)
@click.option(
    "--ledger",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where uses of test data are counted.  [default: heldout-ledger, beside RUN]",
)
@options.together(options.trust, options.output, reading.flags)
def final_test(
    run: Path,
    source: reading.FileOptions,
    named: options.ColumnOptions,
    saving: options.OutputOptions,
    metric: str | None,
    mute: tuple[str, ...],
    ledger: Path | None,
    trust: tuple[str, ...],
) -> None:
    """Score a run's model on a test file, or on next month's data."""
    from heldout.api.opening import load_trained
    from heldout.api.result import Result
    from heldout.cli.output import Output
    from heldout.run.ledger import FOLDER

    trained = load_trained(run, trust)
    output = Output(saving, source, "test", run)
    ledger = ledger or run.absolute().parent / FOLDER
    check_folder(ledger)
    summary = trained.summary
    output.requirements(summary.empty_target())  # a mistake in one must not use up the test rows

    rows, columns = _labelled_rows(trained, source, named)
    options_of_test = {"by": rows[list(columns.by)], "metric": metric, "mute": mute}
    output.finish(Result(trained).test(rows, **columns.roles(), **options_of_test, ledger=ledger))


def _labelled_rows(
    trained: "Run", source: reading.FileOptions, named: options.ColumnOptions
) -> tuple["pd.DataFrame", options.ColumnOptions]:
    from heldout.api.opening import labelled_columns

    table = source.read(trained, labelled_columns(trained))
    columns = replace(named, target=named.target or trained.summary.target)
    columns = columns.found_among(table.frame.columns)
    used = {*labelled_columns(trained), *columns.roles().values()}
    return table.usable(used - {columns.group, trained.summary.roles.groups}), columns


@click.command(cls=Command, examples=["run new-loans.csv --out updated"], first="--out")
@labelled_file
@_renamed("time")
@click.option(
    "--metric",
    metavar="NAME",
    help="What to score by.  [default: the loss that the update minimises]",
)
@options.together(options.require, options.mute, options.trust, options.output, reading.flags)
def update(
    run: Path,
    source: reading.FileOptions,
    named: options.ColumnOptions,
    saving: options.OutputOptions,
    metric: str | None,
    mute: tuple[str, ...],
    trust: tuple[str, ...],
) -> None:
    """Recalibrate a run's model to labelled rows, as of a new site."""
    from heldout.api.opening import load_trained
    from heldout.api.result import Result
    from heldout.cli.output import Output

    trained = load_trained(run, trust)
    output = Output(saving, source, "update", run)
    rows, columns = _labelled_rows(trained, source, named)
    output.finish(Result(trained).update(rows, **columns.roles(), metric=metric, mute=mute))


@click.command(cls=Command, examples=["run new-loans.csv --strict"], first="--time --strict --out")
@options.run
@click.argument("file")
@click.option(
    "--time", metavar="COL", help="Also report by period. By default the time column of training."
)
@_renamed("group", "weight", "frequency", "exposure")
@options.together(options.trust, options.output, reading.flags)
def monitor(
    run: Path,
    source: reading.FileOptions,
    named: options.ColumnOptions,
    saving: options.OutputOptions,
    trust: tuple[str, ...],
) -> None:
    """Look for shifts in new rows that have no labels yet."""
    from heldout.api.opening import feature_columns, load_trained, unlabelled_columns
    from heldout.api.result import Result
    from heldout.cli.output import Output

    trained = load_trained(run, trust)
    output = Output(saving, source, "monitor", run)
    table = source.read(trained, unlabelled_columns(trained))
    columns = named.found_among(table.frame.columns)
    used = {
        *unlabelled_columns(trained),
        columns.time,
        columns.weight,
        columns.frequency,
        columns.exposure,
    }
    rows = table.usable(used - {trained.summary.roles.groups} | set(feature_columns(trained)))
    result = Result(trained).monitor(
        rows,
        groups=columns.group,
        time=columns.time,
        sample_weight=columns.weight,
        frequency=columns.frequency,
        exposure=columns.exposure,
    )
    output.finish(result)


@click.command(
    cls=Command,
    examples=[
        "run new-loans.csv --keep age --out decisions.csv",
        "run new-loans.csv --reasons 3 --level 0.9",
    ],
    first="--keep --out --reasons --level --top",
)
@options.run
@click.argument("file", required=False)
@_renamed("exposure")
@options.repeatable("--keep", "COL", "Copy a column, such as an ID.")
@options.top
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
def predict(
    run: Path,
    source: reading.FileOptions,
    exposure: str | None,
    keep: tuple[str, ...],
    top: str | None,
    level: float | None,
    reasons: int,
    out: Path | None,
    force: bool,
    trust: tuple[str, ...],
) -> None:
    """Predict new rows with the model of a run, as CSV.

    A forecast needs no FILE, and then gives the next periods.
    """
    import pandas as pd

    from heldout.api.opening import load_trained, predicting_columns
    from heldout.api.predict import predict_rows
    from heldout.data.reading.names import find_column
    from heldout.data.reading.table import as_csv
    from heldout.run.output_files import file_for_predictions

    file = None
    if out is not None:
        file = file_for_predictions(out, keep, source.paths(), force=force)
    trained = load_trained(run, trust)
    rows, copied = None, {}
    if source.file is not None:
        features = predicting_columns(trained)
        table = source.read(trained, features, verbatim=bool(keep))
        rows = table.usable(features or table.frame.columns)
        copied = {
            name: table.as_written(name)
            for name in (find_column(each, rows.columns) for each in keep)
        }
    elif keep:
        raise InputError("--keep copies a column of a file, and none is given.")

    predictions = predict_rows(trained, rows, level, reasons, exposure, top)
    if level is not None:
        note(predictions.attrs["promise"])
    if hits := predictions.attrs.get("hits"):
        expected = with_interval(Estimated(hits["estimate"], hits["lower"], hits["upper"]), 0)
        note(
            f"The {hits['chosen']:,} chosen rows should bring {expected} hits, if they are like "
            "those of training."
        )
    kept = {
        f"{name}_input" if name in predictions else name: cells for name, cells in copied.items()
    }
    text = as_csv(pd.DataFrame({**kept, **predictions}))
    if file is not None:
        file.write(text.encode())
        return
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    click.echo(text.encode(), nl=False)


@click.command(
    cls=Command,
    examples=["run --out model.onnx", "run --out model.sql --dialect postgres"],
    first="--out --dialect",
)
@options.run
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
    """Write a run's model as ONNX or SQL, to predict without Python."""
    from heldout.api.export import export_run
    from heldout.api.opening import load_trained
    from heldout.run.output_files import file_for_export

    file = file_for_export(out, force=force)
    export_run(load_trained(run), file, dialect, with_rows=with_rows)
    note(f"Saved in {out}.")


@click.command(
    cls=Command,
    examples=["candidate run", "candidate run --margin 0.02 --strict"],
    first="--margin --strict",
)
@options.run
@click.argument(
    "others", metavar="RUN...", type=click.Path(path_type=Path), nargs=-1, required=True
)
@options.margin
@click.option(
    "--metric", metavar="NAME", help="What to compare by.  [default: that of the first run]"
)
@click.option(
    "--strict",
    is_flag=True,
    help="Exit with 3 unless the first is shown to be no worse by more than the margin.",
)
@options.as_json
def compare(
    run: Path,
    others: tuple[Path, ...],
    margin: float | None,
    metric: str | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Compare the first run's model with others on the same rows."""
    from heldout.api.compare import compare_runs
    from heldout.api.opening import load_scored
    from heldout.inference.scoreboard import check_margin
    from heldout.report.comparison import comparison_page

    check_margin(margin)
    runs = [(str(folder), load_scored(folder)) for folder in (run, *others)]
    if margin is None and metric in (None, runs[0][1].summary.metric):
        margin = runs[0][1].summary.margin
    if strict and margin is None:
        raise InputError("--strict needs --margin: how much worse the first run may be.")
    summary = compare_runs(runs, margin, metric)
    print_summary(summary, comparison_page(summary), as_json=as_json)
    if strict:
        end_by([*_within_margin(summary), *strict_verdicts(summary.runs[0].errors)])


def _within_margin(summary: "ComparisonSummary") -> list[Verdict]:
    assert summary.margin is not None
    verdicts = []
    for row in summary.comparisons:
        worst = summary.worst_case(row)
        is_met = worst < summary.margin
        how = f"may be {significant(worst, 3)} worse" if worst > 0 else "is no worse"
        outcome = f"The margin of {significant(summary.margin)} is {'met' if is_met else 'not met'}"
        verdicts.append((is_met, f"{outcome}: {row.model} {how} than {row.against}."))
    return verdicts
