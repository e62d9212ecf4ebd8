"""Turns a path into unpacked bytes and text, and refuses what is too large for the memory."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import chardet
import psutil

from heldout.errors import InputError, closest, describe, quote, quoted

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
"""Where cgroups 2 and 1 show a container its memory, which psutil does not report."""
MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1_000_000
_MEMORY_PER_BYTE = 4
"""At the peak of reading, a file is held as bytes, as text, and as cells."""
BYTES_PER_CELL = 8
SMALL_BYTES = 100_000_000
_MAX_GROWTH = 500
"""A file may unpack to ``SMALL_BYTES``, or else to this many times its own size."""
SMALL_CELLS = 10_000_000
_MAX_CELLS_PER_VALUE = 50
"""A table may have ``SMALL_CELLS``, or else this many for each value that the file holds."""

ZIP_START = b"PK\x03\x04"
_OPENER_BY_START: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What reading and decompressing raise. ``RuntimeError`` is for a zip file with a password."""
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_READ_BYTES = 1 << 24
FEWER_ROWS = "Use a sample of its rows."
_UNPACK_FIRST = "If that is right, unpack it first."


def max_bytes() -> int:
    """Return the size of the largest file that the machine, container and ``ulimit`` allow."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it is absent, or says "max"
            limits.append(int(Path(file).read_text()))
    if psutil.LINUX:
        process = psutil.Process()
        mapped = process.memory_info()
        # These count address space, of which the loaded libraries have taken much already.
        for resource, used in ((psutil.RLIMIT_AS, mapped.vms), (psutil.RLIMIT_DATA, mapped.data)):
            limit, _ = process.rlimit(resource)
            if limit != psutil.RLIM_INFINITY:
                limits.append(max(limit - used, 0))
    return int(min(limits)) // _MEMORY_PER_BYTE


def max_unpacked_bytes(packed_bytes: int) -> int:
    """Return the most that so many bytes of a file may unpack to, whatever the memory."""
    return max(SMALL_BYTES, _MAX_GROWTH * packed_bytes)


def check_size(n_bytes: int) -> None:
    """Refuse content that is too large for the memory that this process may use."""
    if n_bytes > (limit := max_bytes()):
        raise InputError(
            f"It holds more than {limit / 1e6:,.0f} MB, and reading takes {_MEMORY_PER_BYTE} times "
            f"that in memory, which is all that this process may use. {FEWER_ROWS}"
        )


def check_growth(n_bytes: int, packed_bytes: int, advice: str) -> None:
    """Refuse content that is out of all proportion to the file, or too large for the memory."""
    if n_bytes > max_unpacked_bytes(packed_bytes):
        raise InputError(
            f"It unpacks to over {_MAX_GROWTH} times its size, and would take more than "
            f"{SMALL_BYTES / 1e6:,.0f} MB of memory. {advice}"
        )
    check_size(n_bytes)


def is_mostly_empty(n_cells: int, n_values: int) -> bool:
    """Whether a table is large only by the cells that its file leaves out."""
    return n_cells > max(SMALL_CELLS, _MAX_CELLS_PER_VALUE * n_values)


def check_shape(n_rows: int, n_columns: int, n_values: int, advice: str) -> None:
    """Refuse a table whose cells, once those that the file leaves out are added, are too many."""
    if is_mostly_empty(n_rows * n_columns, n_values):
        raise InputError(
            f"Its {n_values:,} values are spread over {n_rows:,} rows and {n_columns:,} columns, "
            f"which would take too much memory as a table. {advice}"
        )
    check_width(n_columns)
    check_size(n_rows * n_columns * BYTES_PER_CELL)


def check_width(n_columns: int) -> None:
    """Refuse a table that has too many columns."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. In Python, pass an "
            "array or a sparse matrix instead."
        )


def find_file(path: str | PathLike[str]) -> Path:
    """Return the path of an existing file, or ``-``. The error suggests a file of a like name."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{quote(path, 200)} is a folder. Name a file in it.")
    if file.exists() or str(path) == "-":
        return file
    message = f"There is no file {quote(path, 200)}."
    if file.parent.is_dir():
        neighbours = [other.name for other in file.parent.glob("*") if other.is_file()]
        if (suggestion := closest(file.name, neighbours)) is not None:
            message += f" Did you mean {quote(suggestion)}?"
    raise InputError(message)


def read_content(file: Path) -> bytes:
    """Return the bytes of a file, or of standard input for ``-``.

    Compression is recognised by the first bytes, and not by the file's name.
    """
    try:
        if str(file) == "-":
            content = _read_within_limit(sys.stdin.buffer)
        else:
            check_size(file.stat().st_size)
            content = file.read_bytes()
        for start, open_compressed in _OPENER_BY_START.items():
            if content.startswith(start):
                packed = io.BytesIO(content)
                content = _read_within_limit(open_compressed(packed), packed)
                break
        return _unzip(content) if content.startswith(ZIP_START) else content
    except UNREADABLE as error:
        raise InputError(f"It is damaged or locked ({describe(error)}).") from error


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text and its encoding, which is detected if none is given."""
    if not encoding:
        detected = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
        encoding = detected["encoding"]
    if encoding is None:
        raise InputError(
            "It is not text, nor of a known format. If it is text, pass --encoding (encoding=)."
        )
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    except LookupError:
        raise InputError(
            f"There is no encoding {quote(encoding)}. Try utf-8, cp1252 or cp1251."
        ) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} is not valid {encoding}. Pass the right --encoding (encoding=)."
        ) from None


def _read_within_limit(stream: Any, packed: io.BytesIO | None = None) -> bytes:
    """Read a stream to its end, but refuse it as soon as it passes a limit.

    ``packed`` is the source that the stream decompresses, if it does.
    """
    content = io.BytesIO()
    limit = max_bytes()
    while content.tell() <= limit and (block := stream.read(_READ_BYTES)):
        content.write(block)
        if packed is not None:
            check_growth(content.tell(), packed.tell(), _UNPACK_FIRST)
    check_size(content.tell())
    return content.getvalue()


def _unzip(content: bytes) -> bytes:
    """Return the only file in a zip archive. A workbook is an archive too, and stays whole."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.startswith("__MACOSX")
    ]
    names = [file.filename for file in files]
    is_workbook = not _WORKBOOK_MEMBERS.isdisjoint(names)
    advice = "If that is right, save the sheet as CSV." if is_workbook else _UNPACK_FIRST
    check_growth(sum(file.file_size for file in files), len(content), advice)
    if is_workbook:
        return content
    if len(files) != 1:
        raise InputError(f"It holds {quoted(names) or 'no file'}. Unpack it, and name one file.")
    inner = archive.read(files[0])
    return _unzip(inner) if inner.startswith(ZIP_START) else inner
