"""Counting reuse: the models that were scored on some test data, and the runs made on a table.

In a ledger's folder each entry is a file of its own, so that commands that run at once lose none.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Struct

from heldout.analyses.summary import EvaluationSummary
from heldout.errors import InputError, quote
from heldout.files import check_folder, write_files
from heldout.plain_data import FORMAT, as_json, from_json
from heldout.run.folder import RESULT
from heldout.run.result_file import Versioned, check_format

FOLDER = "heldout-ledger"
SEEN_IN_THIS_PROCESS: defaultdict[str, set[str]] = defaultdict(set)
"""By the id of some test data, those of its models; by that of a table, those of its runs."""


@dataclass(frozen=True)
class Ledger:
    """Where the uses of test data are counted."""

    folder: Path | None = None
    in_process: bool = False

    def enter(self, test_id: str, summary: EvaluationSummary) -> int:
        """Note that a run's model is scored on this data, and count the models that have been."""
        models = {summary.model_id}
        if self.folder is not None:
            models |= _enter_in_folder(self.folder / test_id, summary)
        if self.in_process:
            SEEN_IN_THIS_PROCESS[test_id].add(summary.model_id)
            models |= SEEN_IN_THIS_PROCESS[test_id]
        return len(models)


def ledger_for(given: str | PathLike[str] | bool | None, run: Path | None) -> Ledger:
    """Return the ledger that ``Result.test`` describes, for a run that may have a folder."""
    if given is False:
        return Ledger()
    if given is not None and given is not True:
        check_folder(Path(given))
        return Ledger(Path(given))
    if run is not None:
        with suppress(InputError):  # a run may be read where nothing can be written
            check_folder(run.parent / FOLDER)
            return Ledger(run.parent / FOLDER, in_process=True)
    return Ledger(in_process=True)


def other_runs_in_process(table_id: str, run_id: str) -> list[str]:
    """Note a run on a table, and return the ids of the others."""
    SEEN_IN_THIS_PROCESS[table_id].add(run_id)
    return sorted(SEEN_IN_THIS_PROCESS[table_id] - {run_id})


class _RunOnATable(Struct):
    id: str
    table_id: str
    other_runs: list[str]


def other_runs_in(parents: Iterable[Path], summary: EvaluationSummary) -> list[str]:
    """Return the ids of the runs on the same table that these folders hold, or that those knew."""
    found = set(summary.other_runs)
    for path in (path for parent in parents for path in parent.glob(f"*/{RESULT}")):
        with suppress(OSError, ValueError, msgspec.MsgspecError):  # it is some other file
            run = msgspec.json.decode(path.read_bytes(), type=_RunOnATable)
            if run.table_id == summary.table_id:
                found |= {run.id, *run.other_runs}
    return sorted(found - {summary.id})


class LedgerEntry(Versioned, frozen=True):
    model: str
    run: str
    first_scored: str


def _enter_in_folder(folder: Path, summary: EvaluationSummary) -> set[str]:
    for earlier in _entries(folder):
        _check_entry(earlier)
    path = folder / f"{summary.model_id}.json"
    if not path.exists():
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = LedgerEntry(FORMAT, model=summary.best, run=summary.id, first_scored=now)
        write_files({path: f"{json.dumps(as_json(entry))}\n".encode()})
    return {entry.stem for entry in _entries(folder)}


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9a-f]*.json"))


def _check_entry(path: Path) -> None:
    subject = f"The ledger's entry {quote(path, 200)}"
    try:
        data = json.loads(path.read_bytes())
        check_format(from_json(data, Versioned).format, subject)
        from_json(data, LedgerEntry)
    except InputError:
        raise
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"{subject} is damaged: {error}. Restore it, or delete it to stop counting that model."
        ) from error
