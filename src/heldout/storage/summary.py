"""``result.json``: the plain data that every report is made from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from heldout.errors import InputError, quote
from heldout.files import write_text

FORMAT = 1
FILE, REPORT = "result.json", "report.html"
CHECKPOINT, FITS = "checkpoint", "fits.zip"
OTHER_FILES = (REPORT, "predictions.parquet", "training.npz", "model.skops", "model.json")


def as_json(value: Any) -> Any:
    """A copy made of JSON's own types, with None for what is undefined."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def dumps(summary: Mapping[str, Any]) -> str:
    return json.dumps(summary, indent=1, allow_nan=False) + "\n"


def versions() -> dict[str, str]:
    return {name: version(name) for name in ("heldout", "scikit-learn", "numpy", "scipy", "pandas")}


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    write_text(folder / FILE, dumps(summary))


def write_report(folder: Path, page: str) -> None:
    write_text(folder / REPORT, page)


def read_summary(folder: Path) -> dict[str, Any]:
    name = quote(folder, 200)
    if not (folder / FILE).is_file():
        state = (
            "is not a finished run: it has no result.json" if folder.exists() else "does not exist"
        )
        raise InputError(f"The run folder {name} {state}. heldout evaluate writes one.")
    try:
        summary = json.loads((folder / FILE).read_bytes())
        stored_format = int(summary["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"The result.json in {name} is damaged, or is not heldout's.") from None
    check_format(stored_format, f"The run in {name}")
    return summary


def check_format(stored: int, subject: str) -> None:
    if stored > FORMAT:
        raise InputError(
            f"{subject} has format {stored}, and this version reads up to {FORMAT}. "
            "Upgrade heldout."
        )


def is_free(folder: Path, run_id: str) -> bool:
    """Whether this run may be written there: no other finished run would be lost."""
    if not (folder / FILE).exists():
        return True
    try:
        return read_summary(folder).get("id") == run_id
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
