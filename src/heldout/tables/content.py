"""From a path to its decompressed bytes, and from bytes to text."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import chardet

from heldout.errors import InputError, closest, describe, quote, quoted
from heldout.tables.limits import check_growth, check_size, max_bytes

ZIP_START = b"PK\x03\x04"
OPENER_BY_START: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
UNREADABLE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What reading and decompressing raise. ``RuntimeError`` is for a zip file with a password."""
WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
BLOCK_BYTES = 1 << 24
UNPACK_FIRST = "If that is right, unpack it first."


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
        for start, open_compressed in OPENER_BY_START.items():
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
        detected = chardet.detect(content, max_bytes=len(content), include_encodings=ENCODINGS)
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
    while content.tell() <= limit and (block := stream.read(BLOCK_BYTES)):
        content.write(block)
        if packed is not None:
            check_growth(content.tell(), packed.tell(), UNPACK_FIRST)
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
    is_workbook = not WORKBOOK_MEMBERS.isdisjoint(names)
    advice = "If that is right, save the sheet as CSV." if is_workbook else UNPACK_FIRST
    check_growth(sum(file.file_size for file in files), len(content), advice)
    if is_workbook:
        return content
    if len(files) != 1:
        raise InputError(f"It holds {quoted(names) or 'no file'}. Unpack it, and name one file.")
    inner = archive.read(files[0])
    return _unzip(inner) if inner.startswith(ZIP_START) else inner
