"""What a command does with its result: print it, save it, and hold it to ``--require``.

This module imports the whole library.
"""

import glob
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from heldout.analyses.summary import EvaluationSummary, ResultSummary
from heldout.api.outputs import OfSummary
from heldout.api.plan import Plan
from heldout.api.promised import Requirement
from heldout.api.result import Result
from heldout.cli.options import OutputOptions
from heldout.cli.printing import end_by, note, print_summary, strict_verdicts
from heldout.cli.reading import FileOptions
from heldout.errors import InputError, count, quote, shell_word
from heldout.files import check_folder, is_same_file
from heldout.fitting.checkpoint import Checkpoint
from heldout.forking import import_in_forks
from heldout.report.content import one_screen, page_of
from heldout.run.folder import CHECKPOINT, FITS, REPORT, Destination, FolderTaken
from heldout.run.ledger import other_runs_in
from heldout.tasks.target import Target

RUNS = Path("heldout-runs")

WITHOUT_EFFECT_ON_THE_RESULT = ("out", "force", "full", "as_json", "strict", "jobs", "scheduler")


class Output:
    """Where the result of a command goes.

    Make it before the table is read, so that a folder in which the result cannot be saved is
    refused at once.
    """

    def __init__(
        self,
        options: OutputOptions,
        source: FileOptions,
        kind: str | None = None,
        run: Path | None = None,
    ) -> None:
        """Check ``--out``, or else the folder that the usual one is made in.

        A command that opens no checkpoint gives the ``kind`` of its result, whose id is known only
        after the work. ``run`` is the run that it reads, and by default saves in.
        """
        self._options = options
        self._stem = RUNS / source.stem() if run is None else run / str(kind)
        self._named: Destination | None = None
        self._checkpoint: Checkpoint | None = None
        self._data_id: str | None = None
        if options.out is None:
            check_folder(run or RUNS)
        elif run is not None and is_same_file(options.out, run):
            raise InputError(
                f"{quote(options.out, 200)} is the run that this command reads. Choose another "
                "--out or leave it out, so that the model is not lost."
            )
        else:
            self._named = Destination(options.out, force=options.force)
            self._named.check(kind=kind)

    def requirements(self, target: Target) -> list[Requirement]:
        return [Requirement.parse(text, target) for text in self._options.require]

    def open_checkpoint(self, plan: Plan, run_id: str) -> Checkpoint:
        """Keep a run's fits in its folder, and reuse those of earlier runs on the same data.

        The folder depends on the plan. Nothing has been fitted yet.
        """
        self.requirements(plan.data.target)
        self._data_id = plan.data_id
        usual = self._usual_folder(run_id)
        if self._named is None:
            folder = next(_free_destinations(usual, run_id)).folder
        else:
            self._named.reserve(run_id)
            folder = self._named.folder
        same_data = [folder, *sorted(RUNS.glob(f"{glob.escape(usual.name)}*"))]
        earlier = [run / name for run in same_data for name in (CHECKPOINT, FITS)]
        self._checkpoint = Checkpoint(folder / CHECKPOINT, earlier)
        return self._checkpoint

    def say_stopped(self) -> None:
        if self._checkpoint is not None:
            note(
                f"Stopped. The finished fits are in {self._checkpoint.folder.parent}, and the same "
                "command goes on from there."
            )

    def finish(self, result: Result | OfSummary[Any]) -> None:
        """Print the result, save it, and exit with 3 if it does not meet what was required.

        It is printed first, since the disk may be full, and saved even if printing fails.
        """
        if self._checkpoint is not None and self._checkpoint.reused:
            note(f"Reused {count(self._checkpoint.reused, 'finished fit')}.")
        import_in_forks("matplotlib.backends.backend_svg")
        result = result._with_command(command_line())
        if isinstance(result, Result) and isinstance(made := result._summary, EvaluationSummary):
            beside = {RUNS, Path() if self._named is None else self._named.folder.parent}
            result = Result(result._run.with_keys(other_runs=other_runs_in(beside, made)))
        summary = result._summary
        verdicts = []
        if isinstance(summary, ResultSummary):
            verdicts = [each.judge(summary) for each in self.requirements(summary.empty_target())]
        if self._options.strict:
            verdicts += strict_verdicts(summary.findings)
        try:
            page = page_of(summary) if self._options.full else one_screen(summary)
            print_summary(summary, page, as_json=self._options.as_json)
        finally:
            folder = self._save(result)
        if self._checkpoint is not None:
            _pack(self._checkpoint, folder)
        note("")
        note(f"Saved in {folder}. The report is {REPORT} there.")
        end_by(verdicts)

    def _usual_folder(self, run_id: str) -> Path:
        """Return the folder of a run that has no ``--out``, if no other run has taken it."""
        return Path(f"{self._stem}-{(self._data_id or run_id)[:8]}")

    def _save(self, result: Result | OfSummary[Any]) -> Path:
        if self._named is not None:
            result._save(self._named)
            return self._named.folder
        run_id = result._summary.id
        destinations = _free_destinations(self._usual_folder(run_id), run_id)
        while True:
            destination = next(destinations)
            with suppress(FolderTaken):  # another run got there first
                result._save(destination)
                return destination.folder


def _free_destinations(usual: Path, run_id: str) -> Iterator[Destination]:
    """Yield those of ``usual``, ``usual-2`` ... in which this run would replace no other."""
    numbered = (usual.with_name(f"{usual.name}-{number}") for number in itertools.count(2))
    for folder in itertools.chain([usual], numbered):
        try:
            destination = Destination(folder)
            destination.check(run_id)
        except InputError:
            if not os.path.lexists(folder):  # then no other name would do better
                raise
            continue
        yield destination


def _pack(checkpoint: Checkpoint, folder: Path) -> None:
    try:
        checkpoint.pack(folder / FITS)
    except InputError as error:
        note(f"{error} It is only a cache of the fits, so the run is whole without it.")


def command_line() -> str:
    """Return the command with the flags that were typed, if they bear on its result."""
    context = click.get_current_context()
    words = ["heldout", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        was_typed = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if not was_typed or name in WITHOUT_EFFECT_ON_THE_RESULT:
            continue
        values = context.params[name] if parameter.multiple else [context.params[name]]
        for value in values:
            if isinstance(parameter, click.Option):
                words.append(parameter.opts[0])
            words += _as_typed(name, value)
    return " ".join(map(shell_word, words))


def _as_typed(name: str, value: Any) -> list[str]:
    """Return the words that follow a flag to give it this value."""
    if name == "rows":
        return [":".join("" if end is None else str(end) for end in value)]
    if name == "values":
        return [",".join(map(str, value))]
    if value is True:
        return []
    if isinstance(value, tuple):
        return [str(part) for part in value]
    return [str(value)]
