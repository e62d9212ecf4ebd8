"""SAS data sets (.sas7bdat) and transport files (.xpt).

Neither holds value labels, which SAS keeps in a catalogue of its own.
"""

import io
import math
import re
import struct
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.sas.sas_constants import magic, sas_date_formats, sas_datetime_formats

from heldout.errors import InputError, describe, quote
from heldout.tables.content import decode
from heldout.tables.grid import Grid
from heldout.tables.limits import BYTES_PER_CELL, check_size
from heldout.tables.options import ReadOptions
from heldout.tables.stored_columns import durations, stored_table

TRANSPORT_START = b"HEADER RECORD*******LIBRARY "
OTHER_TRANSPORT_STARTS = (b"HEADER RECORD*******LIBV8 ", b"**COMPRESSED** **COMPRESSED**")
SAS_START = re.compile(b"|".join(map(re.escape, (magic, TRANSPORT_START, *OTHER_TRANSPORT_STARTS))))
MEMBER_HEADER = b"HEADER RECORD*******MEMBER  HEADER RECORD!!!!!!!"
CARD_BYTES = 80
ZERO_AS_READ = 16.0**-65
"""What pandas makes of 0 in a transport file."""
EPOCH = np.datetime64("1960-01-01", "us")
SECONDS_PER_DAY = 86_400
TIME_FORMATS = ("TIME", "TOD", "HHMM", "MMSS", "TIMEAMPM", "E8601TM")
UNREADABLE = (
    *(ValueError, LookupError, TypeError, AttributeError, AssertionError),
    *(ArithmeticError, StopIteration, struct.error),
)


def read_sas(content: bytes, options: ReadOptions) -> tuple[list[str], Grid]:
    """Return the names and the columns. ``.A`` to ``.Z`` and ``._`` are missing."""
    if content.startswith(OTHER_TRANSPORT_STARTS):
        raise InputError(
            "It is a SAS transport file of version 8 or from PROC CPORT. Save it as one of "
            "version 5, or as .sas7bdat."
        )
    if content.startswith(TRANSPORT_START) and content.count(MEMBER_HEADER) > 1:
        raise InputError("It holds several SAS data sets. Save one of them in a file of its own.")
    read = _read_transport if content.startswith(TRANSPORT_START) else _read_data_set
    try:
        frame = read(content, options.encoding)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"The text {quote(error.object.decode('ascii', 'replace'))} is not valid "
            f"{error.encoding}. Pass the right --encoding (encoding=), such as --encoding latin-1."
        ) from None
    except UNREADABLE as error:
        raise InputError(
            f"It is a SAS file, but damaged or without rows ({describe(error)})."
        ) from error
    return stored_table(frame, {}, options.missing)


def _read_data_set(content: bytes, encoding: str | None) -> pd.DataFrame:
    with _open(content, "sas7bdat", None) as header:
        check_size(header.row_count * header.column_count * BYTES_PER_CELL)
        declared = header.inferred_encoding
        if not all(header.column_names):  # pandas would fill such columns from each other
            raise InputError(
                "It is a SAS file whose last columns have no names that can be read, as when "
                "ReadStat or R's haven wrote it. Save it as a transport file of version 5 (.xpt)."
            )
    encoding = encoding or ("latin-1" if declared.startswith("unknown") else declared)
    with _open(content, "sas7bdat", encoding) as reader:
        return reader.read()


def _read_transport(content: bytes, encoding: str | None) -> pd.DataFrame:
    if len(content) % CARD_BYTES:
        raise InputError("It is a SAS transport file, but it is cut short.")
    with _open(content, "xport", None) as reader:
        # pandas takes any eight blanks in the last card for padding, and so can lose rows.
        records = content[reader.record_start :]
        filled_bytes = max(len(records.rstrip(b" ")), len(records) - CARD_BYTES + 1)
        reader.nobs = math.ceil(filled_bytes / reader.record_length)
        frame = reader.read()
    texts = [name for name, cells in frame.items() if cells.dtype.kind == "O"]
    distinct = {text for name in texts for text in frame[name].unique()}
    _, encoding = decode(b"\n".join(sorted(distinct)), encoding)
    for name, field in zip(frame, reader.fields, strict=True):
        if name in texts:
            frame[name] = frame[name].str.decode(encoding)
        else:
            numbers = frame[name].replace(ZERO_AS_READ, 0.0)
            frame[name] = _as_formatted(numbers, field["nform"].decode().upper())
    return frame


def _open(content: bytes, file_format: str, encoding: str | None) -> Any:
    return pd.read_sas(io.BytesIO(content), format=file_format, encoding=encoding, iterator=True)


def _as_formatted(numbers: pd.Series, display_format: str) -> pd.Series:
    """Return numbers as dates or durations, if SAS shows them so."""
    if display_format in sas_date_formats:
        return EPOCH + durations(numbers * SECONDS_PER_DAY)
    if display_format in TIME_FORMATS:
        return durations(numbers)
    if display_format in sas_datetime_formats:
        return EPOCH + durations(numbers)
    return numbers
