"""``result.json``: the summary of a run, and what it says of the folder's other files."""

import json
from pathlib import Path

import msgspec

from heldout.errors import InputError, describe, quote
from heldout.files import write_text
from heldout.summary.format import Manifest, Summary, dumps, parse_stored
from heldout.summary.result import ResultSummary
from heldout.summary.values import as_json
from heldout.tree.export.top import read_top

FILE, REPORT = "result.json", "report.html"
CHECKPOINT, FITS = "checkpoint", "fits.zip"
OTHER_FILES = (REPORT, "predictions.parquet", "training.npz", "model.skops", "model.json")


def write_summary(folder: Path, summary: Summary, manifest: Manifest) -> None:
    write_text(folder / FILE, dumps(as_json(summary) | as_json(manifest)))


def write_report(folder: Path, page: str) -> None:
    write_text(folder / REPORT, page)


def read_summary(folder: Path) -> tuple[Summary, Manifest]:
    """Read and check the ``result.json`` of a folder."""
    path, name = folder / FILE, quote(folder, 200)
    if not folder.exists():
        raise InputError(f"The run folder {name} does not exist. heldout evaluate writes one.")
    if not path.is_file():
        raise InputError(
            f"The run folder {name} is not a finished run: it has no {FILE}. heldout evaluate "
            "writes one."
        )
    try:
        data = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    except OSError as error:
        raise InputError(f"Cannot read {quote(path, 200)}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from error
    try:
        summary, manifest = parse_stored(data, f"The run in {name}")
    except msgspec.ValidationError as error:
        raise _damaged(path, str(error)) from error
    if isinstance(summary, ResultSummary) and summary.tree and summary.tree.top is not None:
        try:
            read_top(summary.tree.top)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise _damaged(path, f"`tree.top` is no tree ({describe(error)})") from error
    return summary, manifest


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number of JSON's")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{quote(path, 200)} is damaged, or is not heldout's: {cause}. Restore it, or make the run "
        "again."
    )


def is_free(folder: Path, run_id: str) -> bool:
    """Whether this run may be written there: no other finished run would be lost."""
    if not (folder / FILE).exists():
        return True
    try:
        return read_summary(folder)[0].id == run_id
    except InputError:
        return False


def check_free(folder: Path, run_id: str, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{quote(folder, 200)} is a file. A run is saved as a folder.")
    if not force and not is_free(folder, run_id):
        raise InputError(
            f"{quote(folder, 200)} holds a different finished run. Choose another folder, "
            "or pass --force (force=True) to replace it."
        )


def clear(folder: Path, run_id: str, force: bool) -> None:
    """Make room for a run. ``result.json`` marks one as finished: it goes first, and comes last."""
    check_free(folder, run_id, force)
    if not is_free(folder, run_id):
        for name in (FILE, *OTHER_FILES):
            (folder / name).unlink(missing_ok=True)
