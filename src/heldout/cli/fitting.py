"""What the commands that fit models have in common."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from heldout.cli.options import ColumnOptions, JudgingOptions, OutputOptions, RunningOptions
from heldout.cli.printing import note
from heldout.cli.reading import FileOptions
from heldout.errors import count
from heldout.process import on_interrupt

if TYPE_CHECKING:
    from heldout import Diagnosis, Result
    from heldout.api.plan import Plan
    from heldout.cli.output import Output
    from heldout.data.reading.table import TypedTable
    from heldout.fitting.checkpoint import Checkpoint


@dataclass(frozen=True)
class FitOptions:
    source: FileOptions
    columns: ColumnOptions
    judging: JudgingOptions
    running: RunningOptions
    output: OutputOptions

    def checked_output(self) -> "Output":
        """Return where the run goes. Call this before the table is read."""
        from heldout.cli.output import Output

        return Output(self.output)


def fit_and_save(
    verb: Callable[..., "Result | Diagnosis"],
    table: "TypedTable",
    given: FitOptions,
    output: "Output",
) -> None:
    """Call a verb on the table, with the keywords that the options stand for."""
    from heldout.cli.output import usual_folder
    from heldout.fitting.cluster import connected

    columns = given.columns.found_among(table.frame.columns)
    frame = table.usable(columns.needing_a_type(table.frame.columns))
    keywords = columns.roles() | given.judging.keywords() | given.running.keywords()
    if columns.by:
        keywords["by"] = frame[list(columns.by)]
    usual: Path
    checkpoint: Checkpoint

    def open_checkpoint(plan: "Plan", run_id: str) -> "Checkpoint":
        """Choose the run's folder, which depends on its plan. Nothing has been fitted yet."""
        nonlocal usual, checkpoint
        output.requirements(plan.data.target)
        usual = usual_folder(given.source, plan.data_id)
        checkpoint = output.open_checkpoint(usual, run_id)
        while_fitting.enter_context(on_interrupt(lambda: _say_stopped(checkpoint.folder.parent)))
        return checkpoint

    with ExitStack() as while_fitting:
        result = verb(
            frame,
            **keywords,
            drop=columns.drop,
            keep=columns.keep,
            drop_duplicates=columns.drop_duplicates,
            client=while_fitting.enter_context(connected(given.running.scheduler)),
            checkpoint=open_checkpoint,
            progress=True,
        )
    if checkpoint.reused:
        note(f"Reused {count(checkpoint.reused, 'finished fit')}.")
    output.finish(result, usual, checkpoint)


def _say_stopped(folder: Path) -> None:
    note(f"Stopped. The finished fits are in {folder}, and the same command goes on from there.")
