"""Reads the files of Stata, SAS and SPSS, and puts their value labels in the place of codes.

SAS keeps its value labels in a catalogue of its own, which is not read.
"""

import io
import re
import struct
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat
from pandas.io.sas.sas_constants import magic, sas_date_formats, sas_datetime_formats

from heldout.data.reading.content import (
    BYTES_PER_CELL,
    FEWER_ROWS,
    check_growth,
    check_size,
    decode,
)
from heldout.data.reading.grid import Grid, categories, without
from heldout.data.reading.names import tidy
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.zones import SECONDS_A_DAY
from heldout.errors import InputError, describe, quote, quoted, series, shell_word

STATA_START = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
"""Before Stata 13 there is no tag, but a byte each for the release, the byte order and the type."""
_UNICODE_START = re.compile(rb"<stata_dta><header><release>(?!117)")
_STATA_ERRORS = (ValueError, LookupError, OSError, OverflowError, StopIteration, struct.error)

_CPORT_START = b"**COMPRESSED** **COMPRESSED**"
SAS_START = re.compile(
    b"|".join((re.escape(magic), re.escape(_CPORT_START), rb"HEADER RECORD\*{7}LIB(RARY|V8) "))
)
_MEMBER_HEADER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")
_CARD_BYTES = 80
_SAS_EPOCH = np.datetime64("1960-01-01", "us")
# The lists of pandas lack the national formats, such as NLDATE, and the European, such as DEUDFDD.
_SAS_TIME = re.compile(r"TIME(AMPM)?|TOD|HHMM|HOUR|MMSS|NLTIM(E|AP)|([BE]|IS|ND)8601(T[MXZ]|LZ)")
_SAS_DATETIME = re.compile(
    "|".join((*sas_datetime_formats, r"DTYYQC|NLDATM\w*|...DFDT|(IS|ND)8601D[NTZ]"))
)
_SAS_DATE = re.compile(
    "|".join((*sas_date_formats, r"WEEK[UW]|YYWEEK[UVW]|NLDATE\w*|(IS|ND)8601DA|H(EB)?DATE"))
    + "|...DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)

SPSS_START = re.compile(rb"\$FL[23]@\(#\)|(?:[^\r\n][\r\n]{0,2}){456}SPSSPORT")
"""A portable file has its tag after 456 characters, which are broken into lines."""
_SPSS_EPOCH = np.datetime64("1582-10-14", "us")
_SPSS_DATE = re.compile(r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR")
_SPSS_TIME = re.compile(r"[DM]?TIME")


def read_stata(content: bytes, options: ReadOptions) -> tuple[list[str], Grid]:
    """Return the names, and the columns with their value labels. ``.a`` to ``.z`` are missing."""
    try:
        with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
            reader.variable_labels()  # reads the header
            # pandas has no public way to the formats, or to the set of labels that a column uses.
            # It converts no date that is aligned left, and no time that counts leap seconds.
            reader._fmtlist = [
                form.replace("%-", "%").replace("%tC", "%tc") for form in reader._fmtlist
            ]
            frame = reader.read(convert_categoricals=False)
            label_sets = reader.value_labels()
            set_names = reader._lbllist
    except _STATA_ERRORS as error:
        raise InputError(
            f"It is a Stata file, but damaged or of an unknown release ({describe(error)})."
        ) from error
    labels = {
        name: label_sets.get(set_name, {}) for name, set_name in zip(frame, set_names, strict=True)
    }

    def recoded(text: str) -> str:
        return decode(text.encode("latin-1"), options.encoding)[0]

    # Files before Stata 14 name no encoding, and pandas takes them for Latin-1.
    if options.encoding and not _UNICODE_START.match(content):
        for name in frame.select_dtypes(["object", "string"]):
            frame[name] = frame[name].map(recoded)
        for name, label_of in labels.items():
            labels[name] = {code: recoded(label) for code, label in label_of.items()}
    return _stored_table(frame, labels, options.missing)


def read_sas(content: bytes, options: ReadOptions) -> tuple[list[str], Grid]:
    """Return the names and the columns. ``.A`` to ``.Z`` and ``._`` are missing."""
    is_transport = not content.startswith(magic)
    if is_transport:
        _check_transport(content)
    read = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    # A transport file names no encoding. Latin-1 keeps the bytes, to be decoded afterwards.
    as_bytes = is_transport or options.encoding is not None
    read = partial(read, encoding="ISO-8859-1" if as_bytes else None)
    frame, metadata = _read_stat(read, content, check_size, "a SAS", ", such as --encoding latin-1")
    for name in frame.select_dtypes("number"):
        frame[name] = _as_formatted(frame[name], metadata.original_variable_types[name] or "")
    if as_bytes:
        frame = _decoded(frame, options.encoding)
    return _stored_table(frame, {}, options.missing)


def _check_transport(content: bytes) -> None:
    """Refuse the transport files of which ReadStat would read a part, or nothing."""
    if content.startswith(_CPORT_START):
        raise InputError("It is a SAS file from PROC CPORT. Save it as .sas7bdat or .xpt.")
    if len(_MEMBER_HEADER.findall(content)) > 1:
        raise InputError("It holds several SAS data sets. Save one of them in a file of its own.")
    if len(content) % _CARD_BYTES:
        raise InputError("It is a SAS transport file, but it is cut short.")


def _decoded(frame: pd.DataFrame, encoding: str | None) -> pd.DataFrame:
    """Decode again the names and the text that were read as Latin-1."""
    texts = frame.select_dtypes(["object", "string"])
    distinct = sorted({*frame, *(text for name in texts for text in frame[name].unique())})
    _, encoding = decode("\n".join(distinct).encode("latin-1"), encoding)
    decoded = {text: text.encode("latin-1").decode(encoding) for text in distinct}
    for name in texts:
        frame[name] = frame[name].map(decoded)
    return frame.rename(columns=decoded)


def _as_formatted(numbers: pd.Series, display_format: str) -> pd.Series:
    """Return numbers as dates or durations, if SAS shows them so."""
    without_width = display_format.upper().rstrip("0123456789.")
    if _SAS_TIME.fullmatch(without_width):
        return _durations(numbers)
    if _SAS_DATETIME.fullmatch(without_width):
        return _SAS_EPOCH + _durations(numbers)
    if _SAS_DATE.fullmatch(without_width):
        return _SAS_EPOCH + _durations(numbers * SECONDS_A_DAY)
    return numbers


def read_spss(content: bytes, options: ReadOptions) -> tuple[list[str], Grid]:
    """Return the names, and the columns with their value labels. User-missing codes are missing."""
    read: Any = pyreadstat.read_por
    if content.startswith(b"$FL"):
        read = partial(pyreadstat.read_sav, encoding=options.encoding)
    check = partial(check_growth, packed_bytes=len(content), advice=FEWER_ROWS)
    frame, metadata = _read_stat(read, content, check, "an SPSS")
    for name, display_format in metadata.original_variable_types.items():
        if _SPSS_DATE.match(display_format or ""):
            frame[name] = _SPSS_EPOCH + _durations(frame[name])
        elif _SPSS_TIME.match(display_format or ""):
            frame[name] = _durations(frame[name])
    return _stored_table(frame, metadata.variable_value_labels, options.missing)


STATISTICS_PACKAGES = {
    "Stata": (STATA_START, read_stata),
    "SAS": (SAS_START, read_sas),
    "SPSS": (SPSS_START, read_spss),
}
"""How the files of each begin, and their reader."""


def _read_stat(
    read: Callable[..., Any],
    content: bytes,
    check: Callable[[int], None],
    kind: str,
    hint: str = "",
) -> tuple[pd.DataFrame, Any]:
    """Return what a reader of pyreadstat gives, once ``check`` has passed the table's size."""
    try:
        _, header = read(io.BytesIO(content), metadataonly=True)
        check((header.number_rows or 0) * header.number_columns * BYTES_PER_CELL)
        # pyreadstat would wrap a duration at 24 hours, and leave months and quarters as seconds.
        return read(io.BytesIO(content), disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise InputError(
            f"It is {kind} file, but damaged or in another encoding ({describe(error)}). For the "
            f"latter, pass --encoding (encoding=){hint}."
        ) from error


def _stored_table(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], missing: Collection[str]
) -> tuple[list[str], Grid]:
    """Return the names and the grid of a frame.

    ``labels`` has the value labels by column. ``missing`` may spell a code or its label.
    """
    columns, labels_by_position = [], {}
    for position, (name, values) in enumerate(frame.items()):
        cells = _as_shown(pa.chunked_array(pa.array(values, from_pandas=True)).combine_chunks())
        label_of = {code: tidy(text) for code, text in labels.get(name, {}).items() if tidy(text)}
        codes = [_code_as_text(code) for code, label in label_of.items() if label in missing]
        columns.append(without(cells, [*missing, *codes]))
        if label_of and not pa.types.is_temporal(cells.type):
            labels_by_position[position] = label_of
    rows = np.arange(1, len(frame) + 1)
    return list(map(str, frame.columns)), Grid(columns, rows, labels=labels_by_position)


def _code_as_text(code: Any) -> str:
    """Return a code as a user types it, which for 9.0 is 9."""
    return code if isinstance(code, str) else np.format_float_positional(code, trim="-")


def _durations(seconds: pd.Series) -> pd.Series:
    """Return seconds as durations in microseconds, whose range holds any span of dates."""
    return pd.Series(np.round(seconds.to_numpy(float) * 1e6).astype("timedelta64[us]"))


def _as_shown(cells: pa.Array) -> pa.Array:
    """Return whole numbers as integers, and the 5.1 of a 32-bit float as 5.1 and not 5.0999999."""
    if not pa.types.is_floating(cells.type):
        return cells
    numbers = np.asarray(cells.drop_null())
    if len(numbers) and ((np.floor(numbers) == numbers) & (np.abs(numbers) < 2**63)).all():
        return cells.cast(pa.int64(), safe=False)
    if pa.types.is_float32(cells.type):
        return cells.cast(pa.large_string()).cast(pa.float64())
    return cells


def with_labels(names: list[str], grid: Grid, kinds: Mapping[str, str], log: ReadLog) -> Grid:
    """Put labels in the place of codes, as categories in the order of the codes.

    A numeric column stays numbers if another kind is declared for it or, failing that, if no more
    than half of its distinct values have labels, as when only the ends of a scale do.
    """
    columns = list(grid.columns)
    for position, label_of in grid.labels.items():
        name, cells = names[position], columns[position]
        codes = sorted(set(cells.unique().to_pylist()) - {None, ""})
        if name in kinds:
            use_labels = kinds[name] in ("category", "text")
        else:
            use_labels = _are_categories(name, codes, label_of, log)
        if use_labels:
            positions = pc.index_in(cells, pa.array(codes, cells.type))
            columns[position] = categories(positions, _levels(name, codes, label_of, log))
    return replace(grid, columns=columns)


def _are_categories(name: str, codes: list[Any], label_of: Mapping[Any, str], log: ReadLog) -> bool:
    """Return whether these codes stand for categories, with a note if only some have labels."""
    labelled = [code for code in codes if code in label_of]
    unlabelled = [code for code in codes if code not in label_of]
    if not labelled:
        return False
    if not unlabelled or isinstance(codes[0], str):
        return True
    flag = f"--type {shell_word(name)}"
    if len(labelled) > len(unlabelled):
        log.notes.append(
            f"Read {quote(name)} as its labels, though there is none for "
            f"{series(map(_code_as_text, unlabelled), 'or', limit=4)}. For the numbers, pass "
            f"{flag} number (types=)."
        )
        return True
    meanings = [f"{_code_as_text(code)} is {quote(label_of[code])}" for code in labelled]
    log.notes.append(
        f"Read {quote(name)} as numbers, since only some have labels: {series(meanings, limit=4)}. "
        f"For the labels, pass {flag} category (types=). If a code means no answer, pass it to "
        "--missing (missing=)."
    )
    return False


def _levels(name: str, codes: list[Any], label_of: Mapping[Any, str], log: ReadLog) -> list[str]:
    """Return a distinct level for each code.

    A label that several codes share gets the code added, even if only one of them occurs, so that
    every file with these labels gives the same levels.
    """
    level_of = {code: _code_as_text(code) for code in codes} | dict(label_of)
    n_codes = Counter(level_of.values())
    shared = [code for code in codes if code in label_of and n_codes[label_of[code]] > 1]
    level_of |= {code: f"{label_of[code]} ({_code_as_text(code)})" for code in shared}
    if shared:
        log.notes.append(
            f"In {quote(name)}, codes that share a label are kept apart, as "
            f"{quoted([level_of[code] for code in shared], limit=4)}."
        )
    return [level_of[code] for code in codes]
