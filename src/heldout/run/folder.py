"""A run folder: which files in it are ours, and how one run replaces another.

The folder may hold a user's own files, so it cannot be swapped for another. A new run is written
in full into ``.heldout-partial`` inside it, and one rename to ``.heldout-ready`` makes it the
folder's run. Its files are then moved up, ``result.json`` last. Readers look in ``.heldout-ready``
first, and the next writer finishes what a killed one began, so at any moment the folder holds the
whole of either the old run or the new.
"""

import hashlib
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from heldout.errors import InputError, quote, quoted
from heldout.files import (
    check_file,
    check_folder,
    create_like,
    failure_reason,
    move_into_place,
    real_path,
    writing,
)
from heldout.process import on_interrupt

RESULT = "result.json"
REPORT = "report.html"
PREDICTIONS = "predictions.parquet"
PROFILE = "training.npz"
BACKGROUND = "background.parquet"
MODEL_FILES = ("model.json", "model.npz", "model.skops")
RUN_FILES = (REPORT, PREDICTIONS, PROFILE, BACKGROUND, *MODEL_FILES, RESULT)
"""Every file that a run may consist of. ``result.json`` names the others, so it is moved last."""

CHECKPOINT = "checkpoint"
FITS = "fits.zip"

LOCK = ".heldout-lock"
PARTIAL = ".heldout-partial"
READY = ".heldout-ready"

LOCK_SECONDS = 60
"""How long to wait for another save. The lock is held only while finished files are written."""


class FolderTaken(InputError):
    """Saving in this folder would lose something that it holds."""


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_file(folder: Path, name: str) -> bytes:
    """Read a file of the folder's run, wherever a save has left it."""
    try:
        return (folder / READY / name).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return (folder / name).read_bytes()


@dataclass(frozen=True)
class RunFiles:
    """The files of a stored run, each held against its digest when it is read."""

    folder: Path
    run_id: str
    digests: Mapping[str, str] | None
    """None where the run has kept none."""
    repair: str
    """The advice that ends every message about these files."""

    def read(self, name: str) -> bytes:
        try:
            content = read_file(self.folder, name)
        except FileNotFoundError:
            raise self.error(name, "is missing") from None
        except OSError as error:
            raise self.error(name, f"cannot be read ({failure_reason(error)})") from error
        if not self._is_intact(name, content):
            raise self.error(name, "is damaged, or belongs to another run")
        return content

    def error(self, name: str, problem: str) -> InputError:
        return InputError(f"{quote(self.folder / name, 200)} {problem}; {self.repair}")

    def _is_intact(self, name: str, content: bytes) -> bool:
        digest = digest_of(content)
        if self.digests is None or self.digests.get(name) == digest:
            return True
        # The same run may have been saved again since it was opened, with other fit times.
        now = _occupant(self.folder)
        return now is not None and now.run_id == self.run_id and now.files.get(name) == digest


class Destination:
    """A folder in which a run is to be saved.

    Make it when the work begins, which refuses a folder that cannot be written to. ``force`` lets
    the run replace the one that is there at that moment, but not one that is saved later, so of
    two different runs at once the second to finish is refused.
    """

    def __init__(self, folder: Path, *, force: bool = False) -> None:
        self.folder = folder
        self._force = force
        self._real = real_path(folder)
        with writing(folder):
            if self._real.is_file():
                raise FolderTaken(f"{quote(folder, 200)} is a file. A run is saved as a folder.")
            check_folder(folder)
            for name in (*RUN_FILES, LOCK):
                if (self._real / name).is_file():  # it may be read-only, or another user's
                    check_file(folder / name)
        self._occupant_at_start = _occupant(self._real)

    def check(self, run_id: str | None = None, *, kind: str | None = None) -> None:
        """Raise ``FolderTaken`` unless this run may be saved here.

        With no id, raise it unless some run may, or some run of this ``kind``.
        """
        name = quote(self.folder, 200)
        with writing(self.folder):
            occupant = _occupant(self._real)
            present = _present_files(self._real)
            foreign = [path.name for path in present if not _is_ours(path, occupant)]
            changed = [path.name for path in present if _is_changed(path, occupant)]
        if foreign:
            them = "it" if len(foreign) == 1 else "them"
            raise FolderTaken(
                f"{name} holds {quoted(foreign)}, which heldout did not write or cannot recognise, "
                f"and will not replace. Choose another folder, or move {them} away."
            )
        if changed and not self._force:
            raise FolderTaken(
                f"In {name}, {quoted(changed)} changed after the run was saved. Choose another "
                "folder, or pass --force (force=True) to replace the run."
            )
        if occupant is None:
            return
        if run_id in (None, occupant.run_id) and kind in (None, occupant.kind):
            return
        if self._occupant_at_start is None or self._occupant_at_start.run_id != occupant.run_id:
            raise FolderTaken(
                f"A different run was saved in {name} while this one was under way. Choose "
                "another folder."
            )
        if not self._force:
            raise FolderTaken(
                f"{name} holds a different finished run. Choose another folder, or pass --force "
                "(force=True) to replace it."
            )

    def reserve(self, run_id: str) -> None:
        """Check a run as it is planned, and let it be saved even if a time limit changes its id."""
        self.check(run_id)
        self._force = True

    def save(self, run_id: str, files: Mapping[str, bytes]) -> None:
        """Make these files, by their names, the folder's run. On any error its old run stays."""
        self.check(run_id)  # before the lock, so that a refused folder gains no file
        with writing(self.folder), _locked(self.folder):
            _settle(self.folder)
            self.check(run_id)
            with on_interrupt(lambda: _settle(self.folder)):
                try:
                    _write_partial(self.folder, files)
                    (self.folder / PARTIAL).rename(self.folder / READY)
                finally:
                    _settle(self.folder)


def is_part_of_run(path: Path) -> bool:
    """Whether writing to this path would damage a run."""
    real = real_path(path)
    return real.name in (*RUN_FILES, FITS, CHECKPOINT, LOCK) and _occupant(real.parent) is not None


@dataclass(frozen=True)
class _Occupant:
    """What a ``result.json`` of ours says of its folder."""

    run_id: Any
    kind: Any
    files: Mapping[str, Any]
    """The other files that the run wrote, with their digests where it has any."""
    tested_run: Any
    """For a test, the id of the run whose model it scored."""


def _occupant(folder: Path) -> _Occupant | None:
    """Read as little of ``result.json`` as will do, so that a damaged run can still be replaced."""
    try:
        stored = json.loads(read_file(folder, RESULT))
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(stored, dict):
        return None
    has_our_keys = stored.keys() >= {"format", "kind", "id", "greater_is_better"}
    if not (has_our_keys or ("heldout" in _section(stored, "versions") and "splits" in stored)):
        return None
    if not (files := _section(stored, "files")):
        from heldout.run import upgrade

        files = dict.fromkeys(upgrade.unlisted_files(stored))
    tested_run = _section(stored, "promised").get("run")
    return _Occupant(stored.get("id"), stored.get("kind"), files, tested_run)


def _section(stored: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return stored[key] if isinstance(stored.get(key), dict) else {}


def _present_files(folder: Path) -> list[Path]:
    """The files that a save would replace or remove, and that have yet to be judged."""
    if (folder / READY).is_dir():  # a mixture of two runs, which the writer of the second checked
        return []
    return [folder / name for name in (*RUN_FILES, FITS) if os.path.lexists(folder / name)]


def _is_ours(path: Path, occupant: _Occupant | None) -> bool:
    """Whether a run of ours wrote this file.

    A changed file that loading reads may be a damaged one of ours, which a forced refit must be
    able to replace. A changed report is someone's work, and so is a link to some other file.
    """
    if not path.is_file() or (path.is_symlink() and _is_changed(path, occupant)):
        return False
    if path.name == FITS:
        return _holds_fits(path, if_damaged=occupant is not None)
    if occupant is None:
        return False
    if path.name == REPORT and REPORT in occupant.files:
        if occupant.files[REPORT] is None:
            return b'<meta name="heldout-format"' in path.read_bytes()
        return digest_of_file(path) == occupant.files[REPORT]
    return path.name == RESULT or path.name in occupant.files


def _is_changed(path: Path, occupant: _Occupant | None) -> bool:
    """Whether a file of a run is known to differ from what the run wrote."""
    digest = None if occupant is None else occupant.files.get(path.name)
    return digest is not None and path.is_file() and digest != digest_of_file(path)


def _holds_fits(path: Path, *, if_damaged: bool) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return all(re.match(r"[0-9a-f]{32}\.", name) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        # A power cut leaves the start of an archive, or zeros, or nothing.
        return if_damaged and path.read_bytes()[:2] in (b"PK", b"\0\0", b"")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=LOCK_SECONDS)
    except Timeout:
        raise FolderTaken(
            f"Another run is being saved in {quote(folder, 200)}. Choose another folder."
        ) from None
    with lock:
        yield


def _write_partial(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the new run beside the old, each file as private as the one that it will replace.

    A file that the old run lacks takes after ``result.json``. All are written through to the disk,
    since some file systems only then say that they are full.
    """
    (folder / PARTIAL).mkdir()
    for name, content in files.items():
        old = folder / name if (folder / name).exists() else folder / RESULT
        new = folder / PARTIAL / name
        create_like(old, new)
        with new.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def _settle(folder: Path) -> None:
    """Discard a partial run, and move a ready one into place. It may be cut off and repeated."""
    shutil.rmtree(folder / PARTIAL, ignore_errors=True)
    ready = folder / READY
    if not ready.is_dir():
        return
    new = _occupant(ready)
    if new is not None:
        with suppress(OSError):  # a test that cannot be removed must not block the folder for good
            _remove_tests(folder, except_of=new.run_id)
        for name in RUN_FILES:
            if (ready / name).exists():
                move_into_place(ready / name, folder / name)
            elif name not in new.files:
                (folder / name).unlink(missing_ok=True)
    shutil.rmtree(ready)


def _remove_tests(folder: Path, except_of: str) -> None:
    """Remove the tests and monitorings of other runs, but no file of the user's."""
    for test in folder.glob("*-*"):
        if test.is_symlink() or not re.fullmatch(r"(test|monitor)-[0-9a-f]{8}(-\d+)?", test.name):
            continue
        occupant = _occupant(test)
        if occupant is None or occupant.tested_run in (None, except_of):
            continue
        (test / LOCK).unlink(missing_ok=True)
        for path in (test / name for name in RUN_FILES):
            if _is_ours(path, occupant) and not _is_changed(path, occupant):
                path.unlink()
        with suppress(OSError):  # it still holds a file of the user's
            test.rmdir()
