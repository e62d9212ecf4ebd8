"""Finished jobs on disk, each under a name that says all that its result depends on.

So stale work is never found, and two runs that write the same name write the same content.
"""

import contextlib
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset, digest, fingerprint
from heldout.errors import InputError
from heldout.files import DiskFull, atomically, check_folder
from heldout.fitting.jobs import Job, JobResult, SplitModel
from heldout.model.foreign.recipe import recipe
from heldout.model.model import Model
from heldout.plain_data import (
    UNREADABLE_ARCHIVE,
    DamagedError,
    Packed,
    arrays_as_bytes,
    arrays_from_bytes,
    pack,
    unpack,
)

LIBRARIES = ("heldout", "scikit-learn", "numpy", "scipy", "pandas", "numba")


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
        self._cache: tuple[Dataset, JobCache] | None = None
        with contextlib.suppress(DiskFull):  # which costs the checkpoint, and not the run
            check_folder(self.folder)

    def open(self, data: Dataset) -> "JobCache":
        if self._cache is None or self._cache[0] is not data:
            self._cache = data, JobCache(self, digest(_code(), fingerprint(data)))
        return self._cache[1]

    def read(self, name: str) -> tuple[Packed, bytes] | None:
        """None for a job that is absent or damaged. Zip files carry their own checksums."""
        for place in self.places:
            with contextlib.suppress(OSError, *UNREADABLE_ARCHIVE):
                content = (place / name).read_bytes()
                text, *arrays = arrays_from_bytes(content)
                return Packed(text.tobytes().decode(), arrays), content
        return None

    def write(self, name: str, packed: Packed) -> None:
        """A full disk costs the checkpoint, and not the run."""
        text = np.frombuffer(packed.text.encode(), np.uint8)
        try:
            with atomically(self.folder / name) as partial:
                partial.write_bytes(arrays_as_bytes([text, *packed.attachments]))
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


class JobCache:
    """The part of a checkpoint that belongs to one dataset."""

    def __init__(self, checkpoint: Checkpoint, data_id: str) -> None:
        self.checkpoint, self.data_id = checkpoint, data_id
        self._recipes: dict[int, tuple[Any, str]] = {}

    def get(self, job: Job) -> JobResult | None:
        name = self._name(job)
        is_new_here = name not in self.checkpoint.used
        self.checkpoint.used.add(name)
        found = self.checkpoint.read(name)
        if found is None:
            return None
        try:
            result = unpack(found[0], JobResult[job.output_type])  # type: ignore[name-defined]
            if isinstance(result.output, Model):
                result.output.check()
        except DamagedError:
            return None
        if is_new_here and job.is_a_fit:
            self.checkpoint.reused += 1
        return result

    def put(self, job: Job, result: JobResult) -> None:
        """Keep a result, unless it holds a user's own object."""
        packed = pack(result)
        if packed.is_plain:
            self.checkpoint.write(self._name(job), packed)

    def _name(self, job: Job) -> str:
        return digest(self.data_id, type(job).__name__, self._digest_of(job))[:32] + ".npz"

    def _digest_of(self, value: Any) -> str:
        if isinstance(value, Job | SplitModel):  # a field that is not compared changes no result
            value = [getattr(value, field.name) for field in fields(value) if field.compare]
        if isinstance(value, list):
            return digest(*map(self._digest_of, value))
        if value is None or isinstance(value, np.ndarray | int | str):
            return digest(value)
        # A procedure is in many jobs, and is slow to describe. Holding it keeps its id its own.
        if id(value) not in self._recipes:
            self._recipes[id(value)] = value, digest(recipe(value))
        return self._recipes[id(value)][1]


@cache
def _code() -> str:
    """Our own source counts too, since it can change under one version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(*map(version, LIBRARIES), *(path.read_bytes() for path in sources))
