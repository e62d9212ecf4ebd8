"""Finished jobs on disk, each under a name that says all that its result depends on.

So stale work is never found, and two runs that write the same name write the same content.
"""

import contextlib
import io
import json
import warnings
import zipfile
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.dataset.fingerprint import digest, fingerprint
from heldout.engine.jobs import Job, Piece
from heldout.errors import InputError, quote
from heldout.files import atomically
from heldout.fitting.recipe import recipe
from heldout.predictions import Predicted

FORMAT = 1
LIBRARIES = ("heldout", "scikit-learn", "imbalanced-learn", "numpy", "scipy", "pandas", "numba")


class Checkpoint:
    def __init__(self, folder: str | PathLike[str], others: Sequence[Path] = ()) -> None:
        """``others`` are the folders and archives of other runs, and are only read."""
        self.folder = Path(folder)
        self.places: list[Path | zipfile.Path] = [self.folder]
        for place in dict.fromkeys(others):
            with contextlib.suppress(OSError, zipfile.BadZipFile):
                self.places.append(place if place.is_dir() else zipfile.Path(place))
        self.used: set[str] = set()
        self.reused, self.warned = 0, False
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{quote(folder, 200)} is a file. A checkpoint is a folder.")

    def open(self, data: Dataset) -> "Shelf":
        return Shelf(self, digest(FORMAT, _code(), fingerprint(data)))

    def read(self, name: str) -> tuple[Piece, bytes] | None:
        """None for a job that is absent or damaged. Zip files carry their own checksums."""
        for place in self.places:
            with contextlib.suppress(Exception):
                content = (place / name).read_bytes()
                return _piece(content), content
        return None

    def write(self, name: str, piece: Piece) -> None:
        """A full disk costs the checkpoint, and not the run."""
        try:
            with atomically(self.folder / name) as partial:
                partial.write_bytes(_content(piece))
        except InputError as error:
            if not self.warned:
                warnings.warn(f"{error} The run goes on with no checkpoint.", stacklevel=2)
            self.warned = True

    def pack(self, archive: Path) -> None:
        """Move the jobs that this run used into one file."""
        with atomically(archive) as partial, zipfile.ZipFile(partial, "w") as packed:
            for name in sorted(self.used):
                if found := self.read(name):
                    packed.writestr(name, found[1])
            self.places.clear()  # closes the archive that this one may replace
        for name in self.used:
            (self.folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # another run may still have jobs here
            self.folder.rmdir()


class Shelf:
    """The part of a checkpoint that belongs to one dataset."""

    def __init__(self, checkpoint: Checkpoint, data_id: str) -> None:
        self.checkpoint, self.data_id = checkpoint, data_id
        self._recipes: dict[str, str] = {}

    def get(self, job: Job) -> Piece | None:
        name = self._name(job)
        found = self.checkpoint.read(name)
        self.checkpoint.reused += found is not None and name not in self.checkpoint.used
        self.checkpoint.used.add(name)
        return found and found[0]

    def put(self, job: Job, piece: Piece) -> None:
        self.checkpoint.write(self._name(job), piece)

    def _name(self, job: Job) -> str:
        if job.model not in self._recipes:
            self._recipes[job.model] = digest(recipe(job.estimator))
        rest = (value for field, value in vars(job).items() if field != "estimator")
        parts = (p for value in rest for p in (value if isinstance(value, list) else [value]))
        return (
            digest(self.data_id, type(job).__name__, self._recipes[job.model], *parts)[:32] + ".npz"
        )


@cache
def _code() -> str:
    """Our own source counts too, since it can change under one version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(*map(version, LIBRARIES), *(path.read_bytes() for path in sources))


def _content(piece: Piece) -> bytes:
    arrays: dict[str, Any] = {
        f"{number}_{part}": values
        for number, said in enumerate(piece.predictions)
        for part, values in vars(said).items()
        if values is not None
    }
    facts = vars(piece) | {"predictions": len(piece.predictions)}
    buffer = io.BytesIO()
    np.savez(
        buffer, facts=np.frombuffer(json.dumps(facts, default=str).encode(), np.uint8), **arrays
    )
    return buffer.getvalue()


def _piece(content: bytes) -> Piece:
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        if stored.zip.testzip() is not None:
            raise ValueError("a checksum is wrong")
        facts = json.loads(stored["facts"].tobytes())
        predictions = [
            Predicted(*(stored.get(f"{number}_{part}") for part in ("pred", "proba", "score")))
            for number in range(facts["predictions"])
        ]
    return Piece(**facts | {"predictions": predictions})
