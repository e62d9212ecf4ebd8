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

from heldout.analyses.summary import ResultSummary
from heldout.api.requirement import Requirement
from heldout.cli.command_line import command_line
from heldout.cli.gate import end_by, strict_verdicts
from heldout.cli.options import OutputOptions
from heldout.cli.printing import note, print_summary
from heldout.cli.reading import FileOptions
from heldout.engine.checkpoint import Checkpoint
from heldout.errors import InputError, quote
from heldout.files import check_folder, is_same_file
from heldout.report.content import page_of
from heldout.results.of_summary import OfSummary
from heldout.results.result import Result
from heldout.storage.folder import CHECKPOINT, FITS, REPORT, Destination, FolderTaken
from heldout.tasks.target import Target

RUNS = Path("heldout-runs")


def usual_folder(source: FileOptions, data_id: str) -> Path:
    """Return the folder of a run that has no ``--out``, if no other run has taken it."""
    return RUNS / f"{source.stem()}-{data_id[:8]}"


class Output:
    """Where the result of a command goes.

    Make it before the table is read, so that a folder in which the result cannot be saved is
    refused at once.
    """

    def __init__(
        self, options: OutputOptions, kind: str | None = None, run: Path | None = None
    ) -> None:
        """Check ``--out``, or else the folder that the usual one is made in.

        A command that opens no checkpoint gives the ``kind`` of its result, whose id is known only
        after the work. ``run`` is the run that it reads, and by default saves in.
        """
        self._options = options
        self._named = None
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

    def open_checkpoint(self, usual: Path, run_id: str) -> Checkpoint:
        """Keep a run's fits in its folder, and reuse those of earlier runs on the same data."""
        if self._named is None:
            folder = next(_free_destinations(usual, run_id)).folder
        else:
            self._named.reserve(run_id)
            folder = self._named.folder
        same_data = [folder, *sorted(RUNS.glob(f"{glob.escape(usual.name)}*"))]
        earlier = [run / name for run in same_data for name in (CHECKPOINT, FITS)]
        return Checkpoint(folder / CHECKPOINT, earlier)

    def finish(
        self,
        result: Result | OfSummary[Any],
        usual: Path,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        """Print the result, save it, and exit with 3 if it does not meet what was required.

        It is printed first, since the disk may be full, and saved even if printing fails.
        """
        result = result._with_command(command_line())
        summary = result._summary
        verdicts = []
        if isinstance(summary, ResultSummary):
            verdicts = [each.judge(summary) for each in self.requirements(summary.empty_target())]
        if self._options.strict:
            verdicts += strict_verdicts(summary.findings)
        try:
            print_summary(summary, page_of(summary), as_json=self._options.as_json)
        finally:
            folder = self._save(result, usual)
        if checkpoint is not None:
            _pack(checkpoint, folder)
        note("")
        note(f"Saved in {folder}. The report is {REPORT} there.")
        end_by(verdicts)

    def _save(self, result: Result | OfSummary[Any], usual: Path) -> Path:
        if self._named is not None:
            result._save(self._named)
            return self._named.folder
        destinations = _free_destinations(usual, result._summary.id)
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
