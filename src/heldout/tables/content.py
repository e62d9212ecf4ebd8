"""From a path to its bytes, unpacked, and from bytes to text."""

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

from heldout.errors import InputError, describe, quote, quoted, unknown
from heldout.tables.limits import check_size, most_bytes

PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
PACKED |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 9)}
ZIP = b"PK\x03\x04"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
BLOCK = 1 << 24


def find_file(path: str | PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{quote(path, 200)} is a folder. Name a file in it.")
    if not file.exists() and str(path) != "-":
        near = [p for p in file.parent.glob("*") if p.is_file()] if file.parent.is_dir() else []
        problem = unknown("file", file.name, (p.name for p in near))
        hint = str(problem).partition(". Did")[2]
        raise InputError(f"There is no file {quote(path, 200)}.{f' Did{hint}' * bool(hint)}")
    return file


def read_content(file: Path) -> bytes:
    """``-`` is standard input. Packing is known by its first bytes, and not by the name."""
    try:
        if str(file) == "-":
            content = _bounded(sys.stdin.buffer)
        else:
            check_size(file.stat().st_size)
            content = file.read_bytes()
        for start, unpack in PACKED.items():
            if content.startswith(start):
                return _bounded(unpack(io.BytesIO(content)))
        return _unzipped(content) if content.startswith(ZIP) else content
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"It is damaged or locked ({describe(error)}).") from error


def as_text(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text and its encoding."""
    name = (
        encoding
        or chardet.detect(content, max_bytes=len(content), include_encodings=ENCODINGS)["encoding"]
    )
    if name is None:
        raise InputError(
            "It is not text, a workbook or Parquet. If it is text, pass --encoding (encoding=)."
        )
    try:
        return content.decode(name).removeprefix("\ufeff"), name
    except LookupError:
        raise InputError(
            f"There is no encoding {quote(name)}. Try utf-8, cp1252 or cp1251."
        ) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} is not valid {name}. Pass the right --encoding (encoding=)."
        ) from None


def _bounded(stream: Any) -> bytes:
    """Stops at the limit, however much more there is."""
    held, limit = io.BytesIO(), most_bytes()
    while held.tell() <= limit and (block := stream.read(BLOCK)):
        held.write(block)
    check_size(held.tell())
    return held.getvalue()


def _unzipped(content: bytes) -> bytes:
    """A workbook is a zip file too, and stays one."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = [
        f for f in archive.infolist() if not f.is_dir() and not f.filename.startswith("__MACOSX")
    ]
    check_size(sum(file.file_size for file in files))
    names = [file.filename for file in files]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return content
    if len(files) != 1:
        raise InputError(f"It holds {quoted(names) or 'no file'}. Unpack it, and name one file.")
    return archive.read(files[0])
