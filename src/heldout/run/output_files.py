"""The single files that ``predict`` and ``export`` write, and how each is told from a user's.

Such a file is stamped with its digest, in an extended attribute, so that an edit is noticed. One
with no stamp, such as a copy, is known by its form.
"""

import csv
import os
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from heldout.data.reading.names import find_column
from heldout.errors import InputError, quote
from heldout.files import check_file, is_stream, real_path, write_files, writing
from heldout.run.folder import digest_of, digest_of_file, is_part_of_run

AFTER_PREDICTED = re.compile(r"(proba|possible)_.*|lower|upper|step|reason_\d+", re.DOTALL)
SQL = re.compile(
    rb"/\*!? [^\n]*Put it between SELECT and FROM\..* AS [\"`[][^\n]*[]\"`]\n", re.DOTALL
)
"""From our comment to the quoted name of the last expression, with no query around them."""
ONNX = re.compile(rb"\x08.\x12\x07heldout.*", re.DOTALL)
"""The first two fields of an ONNX file are the version of its format and its producer."""


@dataclass(frozen=True)
class OutputFile:
    """A file that a user has named for our output. Making one checks the path.

    Without ``force`` it replaces only an empty file, or earlier output of the same kind.
    """

    path: Path
    kind: str
    has_our_form: Callable[[Path], bool]
    force: bool
    read: tuple[Path, ...] = ()
    """The files that the output is made from. Not even ``force`` replaces one of them."""

    def __post_init__(self) -> None:
        self._check()

    def write(self, content: bytes) -> None:
        """Write the file, unless something that must be kept has appeared there meanwhile."""
        self._check()
        write_files({self.path: content})
        if not is_stream(self.path):
            _write_stamp(real_path(self.path), self.kind, digest_of(content))

    def _check(self) -> None:
        name = quote(self.path, 200)
        if is_part_of_run(self.path):
            raise InputError(
                f"{name} is a file of a run. Choose another name, so that it is not lost."
            )
        check_file(self.path, self.read)
        with writing(self.path):
            problem = None if self.force else self._reason_to_keep()
        if problem is not None:
            raise InputError(
                f"{name} {problem}. Choose another name, or pass --force (force=True) to "
                "replace it."
            )

    def _reason_to_keep(self) -> str | None:
        real = real_path(self.path)
        if is_stream(self.path) or not real.exists() or real.stat().st_size == 0:
            return None
        stamp = _read_stamp(real, self.kind)
        if stamp is None and not self.has_our_form(real):
            return f"exists, and is not recognised as heldout's {self.kind}"
        if stamp is not None and stamp != digest_of_file(real):
            return "has been changed since heldout wrote it"
        return None


def file_for_predictions(
    path: Path, kept: Collection[str], read: tuple[Path, ...], *, force: bool
) -> OutputFile:
    """Check a path for predictions, which are made from the files ``read`` and copy ``kept``."""
    return OutputFile(path, "predictions", partial(_holds_predictions, kept), force, read)


def file_for_export(path: Path, *, force: bool) -> OutputFile:
    """Check a path for an exported model."""
    form = {".onnx": ONNX, ".sql": SQL}.get(path.suffix.lower())
    if form is None:
        raise InputError(f"The name {quote(path, 200)} must end in .onnx or .sql.")
    return OutputFile(path, "export", partial(_matches, form), force)


def _matches(form: re.Pattern[bytes], path: Path) -> bool:
    return form.fullmatch(path.read_bytes()) is not None


def _holds_predictions(kept: Collection[str], path: Path) -> bool:
    """Whether its header is ``predicted``, after kept columns and before others of ours."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            header = next(csv.reader(file))
        position = header.index("predicted")
    except (csv.Error, ValueError):
        return False
    are_kept = all(_is_kept(column, kept) for column in header[:position])
    return are_kept and all(AFTER_PREDICTED.fullmatch(column) for column in header[position + 1 :])


def _is_kept(column: str, kept: Collection[str]) -> bool:
    """Whether ``--keep`` names this column, which may have been renamed or escaped on the way."""
    spellings = {column, column.removesuffix("_input"), column.removeprefix("'")}
    for name in kept:
        with suppress(InputError):
            find_column(name, spellings)
            return True
    return False


def _write_stamp(path: Path, kind: str, digest: str) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # not every file system has extended attributes
            os.setxattr(path, f"user.heldout.{kind}", digest.encode())


def _read_stamp(path: Path, kind: str) -> str | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, f"user.heldout.{kind}").decode(errors="replace")
    return None
