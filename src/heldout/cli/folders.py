"""Choosing the folder of a command's run, and saving the run in it."""

import glob
import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from heldout.engine.checkpoint import Checkpoint
from heldout.results.diagnosis import Diagnosis
from heldout.results.result import Result
from heldout.storage.folder import CHECKPOINT, FITS, Destination, FolderTaken

RUNS = Path("heldout-runs")
COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def stem(file: str) -> str:
    """Return the name of a data file without its suffixes, fit to name other files after."""
    path = Path(file)
    if path.suffix.lower() in COMPRESSED:
        path = path.with_suffix("")
    return path.stem.strip("-.")[:100] or "data"


def usual_folder(file: str, data_id: str) -> Path:
    return RUNS / f"{stem(file)}-{data_id[:8]}"


def named_destination(out: Path | None, force: bool) -> Destination | None:
    """Return the folder of ``--out``, or refuse it now if no run could be saved there."""
    if out is None:
        return None
    destination = Destination(out, force=force)
    destination.check()
    return destination


def free_folder(named: Destination | None, usual: Path, run_id: str) -> Path:
    """Return the folder in which ``save`` would put this run now."""
    if named is not None:
        named.check(run_id)
        return named.folder
    return next(_free_destinations(usual, run_id)).folder


def save(outcome: Result | Diagnosis, named: Destination | None, usual: Path) -> Path:
    """Save in the named folder, or else in the first free one of ``usual``, ``usual-2`` ..."""
    if named is not None:
        outcome._save(named)
        return named.folder
    destinations = _free_destinations(usual, outcome._summary.id)
    while True:
        destination = next(destinations)
        with suppress(FolderTaken):  # another run got there first
            outcome._save(destination)
            return destination.folder


def checkpoint_in(folder: Path, usual: Path) -> Checkpoint:
    """Keep fits in this folder, and reuse those of the earlier runs on the same data."""
    same_data = [folder, *sorted(RUNS.glob(f"{glob.escape(usual.name)}*"))]
    earlier = [run / name for run in same_data for name in (CHECKPOINT, FITS)]
    return Checkpoint(folder / CHECKPOINT, earlier)


def _free_destinations(usual: Path, run_id: str) -> Iterator[Destination]:
    numbered = (usual.with_name(f"{usual.name}-{number}") for number in itertools.count(2))
    for folder in itertools.chain([usual], numbered):
        destination = Destination(folder)
        try:
            destination.check(run_id)
        except FolderTaken:
            continue
        yield destination
