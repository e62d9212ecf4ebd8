"""The ledger: which models have been scored on which test data.

Each entry is a file of its own, so that commands that run at once lose none.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from heldout.analyses.summary import EvaluationSummary
from heldout.errors import InputError, quote
from heldout.files import write_files
from heldout.plain_data import FORMAT, as_json, from_json
from heldout.run.result_file import Versioned, check_format

FOLDER = "heldout-ledger"


class LedgerEntry(Versioned, frozen=True):
    model: str
    run: str
    first_scored: str


def enter_in_ledger(ledger: Path, test_id: str, summary: EvaluationSummary) -> int:
    """Note that a run's model is scored on this test data, and count the models that have been."""
    folder = ledger / test_id
    for earlier in _entries(folder):
        _check_entry(earlier)
    path = folder / f"{summary.model_id}.json"
    if not path.exists():
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = LedgerEntry(FORMAT, model=summary.best, run=summary.id, first_scored=now)
        write_files({path: f"{json.dumps(as_json(entry))}\n".encode()})
    return len(_entries(folder))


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
