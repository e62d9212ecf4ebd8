"""``heldout compare``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from heldout.cli import options
from heldout.cli.printing import Verdict, end_by, print_summary, strict_verdicts
from heldout.errors import InputError

if TYPE_CHECKING:
    from heldout.report.comparison import ComparisonSummary


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument(
    "others", metavar="RUN...", type=click.Path(path_type=Path), nargs=-1, required=True
)
@click.option("--margin", type=float, help="Call a smaller difference equivalent.")
@click.option(
    "--strict",
    is_flag=True,
    help="Exit with 3 unless the first is shown to be no worse by more than the margin.",
)
@options.as_json
def compare(
    run: Path, others: tuple[Path, ...], margin: float | None, strict: bool, as_json: bool
) -> None:
    """Compare the chosen model of the first run with those of others on the same rows."""
    from heldout.api.compare import compare_runs
    from heldout.api.opening import load_scored
    from heldout.inference.scoreboard import check_margin
    from heldout.report.comparison import comparison_page

    check_margin(margin)
    runs = [(str(folder), load_scored(folder)) for folder in (run, *others)]
    margin = runs[0][1].summary.margin if margin is None else margin
    if strict and margin is None:
        raise InputError("--strict needs --margin: how much worse the first run may be.")
    summary = compare_runs(runs, margin)
    print_summary(summary, comparison_page(summary), as_json=as_json)
    if strict:
        end_by([*_within_margin(summary), *strict_verdicts(summary.runs[0].errors)])


def _within_margin(summary: "ComparisonSummary") -> list[Verdict]:
    from heldout.digits import significant

    assert summary.margin is not None
    verdicts = []
    for row in summary.comparisons:
        worst = summary.worst_case(row)
        is_met = worst < summary.margin
        how = f"may be {significant(worst, 3)} worse" if worst > 0 else "is no worse"
        outcome = f"The margin of {significant(summary.margin)} is {'met' if is_met else 'not met'}"
        verdicts.append((is_met, f"{outcome}: {row.model} {how} than {row.against}."))
    return verdicts
