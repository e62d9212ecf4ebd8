"""``result.json``: the summary of a run, and what it says of the folder's other files."""

import json
from pathlib import Path

import msgspec

from heldout.analyses.summary import ResultSummary, Summary
from heldout.errors import InputError, describe, quote
from heldout.plain_data import as_json
from heldout.storage.folder import RESULT, read_file
from heldout.summary.format import Manifest, dumps, parse_stored
from heldout.tree.export.top import read_top


def summary_file(summary: Summary, manifest: Manifest) -> bytes:
    return dumps(as_json(summary) | as_json(manifest)).encode()


def read_summary(folder: Path) -> tuple[Summary, Manifest]:
    """Read and check the ``result.json`` of a folder."""
    path, name = folder / RESULT, quote(folder, 200)
    if not folder.exists():
        raise InputError(f"The run folder {name} does not exist. heldout evaluate writes one.")
    try:
        data = json.loads(read_file(folder, RESULT), parse_constant=_refuse_constant)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"The run folder {name} is not a finished run: it has no {RESULT}. heldout evaluate "
            "writes one."
        ) from None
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
