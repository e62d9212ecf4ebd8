"""Small files that ask for much memory: the time and the peak of reading or refusing each."""

import bz2
import gzip
import io
import json
import lzma
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import in_new_process, table

TEN_MB = b"0,0\n" * 2_500_000
SHEET = "xl/worksheets/sheet1.xml"
READ = """
import sys, heldout
try:
    outcome = "read {:,} x {:,}".format(*heldout.read_table(sys.argv[1]).shape)
except heldout.InputError:
    outcome = "refused"
open(sys.argv[2], "w").write(outcome)
"""


def new_keys(n_rows):
    return "".join(json.dumps({f"k{row}": 1}) + "\n" for row in range(n_rows)).encode()


def repeated_text(in_lists=False):
    """Parquet with 100 kB in each of 30,000 rows, and without a schema that says so."""
    cells = pa.DictionaryArray.from_arrays(np.zeros(30_000, np.int32), ["x" * 100_000])
    if in_lists:
        cells = pa.ListArray.from_arrays(np.arange(30_001, dtype=np.int32), cells)
    file = io.BytesIO()
    pq.write_table(pa.table({"text": cells}), file, store_schema=False, compression="zstd")
    return file.getvalue()


def ten_gb(compress):
    return compress(TEN_MB) * 1_000


def zipped(members):
    """An archive of members that are each given as a list of blocks."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, blocks in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(blocks)
    return file.getvalue()


def workbook(width, stray=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append([f"x{j}" for j in range(width)])
    for row in range(30):
        book.active.append(list(range(row, row + width)))
    if stray:
        book.active[stray] = "checked by AB"
    book.save(file)
    return file.getvalue()


def workbook_with(rows, texts=None):
    """A workbook whose rows end in further blocks of XML, or that has other shared texts."""
    archive = zipfile.ZipFile(io.BytesIO(workbook(2)))
    members = {name: [archive.read(name)] for name in archive.namelist()}
    start, end, rest = archive.read(SHEET).partition(b"</sheetData>")
    members[SHEET] = [start, *rows, end, rest]
    if texts:
        members["xl/sharedStrings.xml"] = [b"<sst>", texts, b"</sst>"]
    return zipped(members)


def workbook_of_repeated_text():
    row = b'<row r="%d"><c r="A%d" t="s"><v>0</v></c></row>'
    rows = [row % (number, number) for number in range(32, 100_000)]
    return workbook_with(rows=rows, texts=b"<si><t>%s</t></si>" % (b"x" * 32_000) * 3)


def sparse_arff(size):
    header = [f"@attribute x{j} numeric\n" for j in range(size)]
    rows = [f"{{{j} 1}}\n" for j in range(size)]
    return "".join(["@relation r\n", *header, "@data\n", *rows]).encode()


FILES = {
    "JSON Lines, a new key in each of 70,000 rows": partial(new_keys, 70_000),
    "JSON Lines, a new key in each of 3,000 rows": partial(new_keys, 3_000),
    "Parquet that repeats 100 kB": repeated_text,
    "Parquet that repeats 100 kB in lists": partial(repeated_text, in_lists=True),
    "gzip of 10 GB": partial(ten_gb, gzip.compress),
    "bzip2 of 10 GB": partial(ten_gb, bz2.compress),
    "xz of 10 GB": partial(ten_gb, lzma.compress),
    "zip of 1 GB": lambda: zipped({"t.csv": [TEN_MB] * 100}),
    "workbook with 1 GB of XML": lambda: workbook_with(rows=[b"<row/>" * 10**6] * 170),
    "workbook that repeats 32 kB": workbook_of_repeated_text,
    "workbook of 9 columns, a cell in A1048576": partial(workbook, 9, "A1048576"),
    "workbook of 40 columns, a cell in A1048576": partial(workbook, 40, "A1048576"),
    "workbook with a cell in XFD1048576": partial(workbook, 9, "XFD1048576"),
    "sparse ARFF, 30,000 x 30,000": partial(sparse_arff, 30_000),
    "sparse ARFF, 3,000 x 3,000": partial(sparse_arff, 3_000),
}


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, outcome_file = Path(folder, "file"), Path(folder, "outcome")
        for name, make in FILES.items():
            size = path.write_bytes(make())
            seconds, peak = in_new_process("-c", READ, path, outcome_file)
            outcome = outcome_file.read_text()
            rows.append(
                [name, f"{size / 1e3:,.1f} kB", outcome, f"{seconds:.1f} s", f"{peak:.2f} GB"]
            )
    table(["File", "Size", "Outcome", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    main()
