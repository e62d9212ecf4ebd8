"""The unusual cells of Parquet and JSON, and identifiers that are too long for a float."""

import csv
import decimal
import io
import json
import subprocess
import uuid
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from processes import HELDOUT

import heldout as h

KEYS = ["12345678-1234-5678-1234-567812345678", None, "00000000-0000-0000-0000-0000000000ff"]
X = list(range(30))
Y = ["a"] * 15 + ["b"] * 15
LONG_IDS = [2**53 + 1, None, *range(2**53 + 3, 2**53 + 59, 2)]


def read_column(tmp_path, cells):
    pq.write_table(pa.table({"a": cells}), tmp_path / "t")
    return h.read_table(tmp_path / "t").a


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([key and uuid.UUID(key).bytes for key in KEYS], pa.uuid(), KEYS),
        ([b"\x00\x12", None, b"\xff\x00"], pa.binary(2), ["\\x0012", None, "\\xff00"]),
        ([b"CH", None, b"FR"], pa.binary(2), ["CH", None, "FR"]),
    ],
    ids=["uuid", "bytes", "ascii"],
)
def test_bytes_of_a_fixed_size_are_text(tmp_path, values, kind, expected):
    column = read_column(tmp_path, pa.array(values, kind))
    assert [None if pd.isna(cell) else cell for cell in column] == expected


@pytest.fixture
def pandas_types(tmp_path):
    frame = pd.DataFrame(
        {
            "band": pd.arrays.IntervalArray.from_tuples([(10, 20), None, (5, 10)], closed="left"),
            "quarter": pd.PeriodIndex(["2024Q2", None, "1969Q4"], freq="Q"),
        }
    )
    frame.to_parquet(tmp_path / "t")
    return tmp_path / "t"


def test_intervals_are_categories_and_periods_are_their_first_days(pandas_types):
    table = h.read_table(pandas_types)
    assert table.band.cat.categories.tolist() == ["[5.0, 10.0)", "[10.0, 20.0)"]
    assert table.band.cat.codes.tolist() == [1, -1, 0]
    assert table.quarter.tolist() == [
        pd.Timestamp("2024-04-01"),
        pd.NaT,
        pd.Timestamp("1969-10-01"),
    ]


@pytest.mark.slow
def test_so_they_are_in_a_process_where_pandas_has_not_registered_them(pandas_types):
    printed = subprocess.check_output([*HELDOUT, "inspect", pandas_types, "--json"], text=True)
    assert "[5.0, 10.0)" in printed
    assert "1969-10-01" in printed


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_much_ordinary_text_is_read(tmp_path, encoding):
    words = [f"word {k}" for k in range(50_000)]
    options = {"use_dictionary": False, "column_encoding": encoding}
    pq.write_table(pa.table({"a": words}), tmp_path / "t", **options)
    assert h.read_table(tmp_path / "t").a.tolist() == words


def test_half_an_emoji_is_replaced_with_a_note(tmp_path):
    lines = [r'{"a": "\ud83d\ude00 \\ud83d"}', r'{"a": "cut \ud83d", "b": {"\ude00": 1}}']
    (tmp_path / "t").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match=r"1 row \(the first is row 2\)"):
        table = h.read_table(tmp_path / "t")
    assert table.a.tolist() == ["😀 \\ud83d", "cut \ufffd"]
    assert table.columns.tolist() == ["a", "b.\ufffd"]


def as_parquet(ids, kind):
    pq.write_table(pa.table({"id": pa.array(ids, kind), "x": X, "y": Y}), "t")
    return ids


def as_json(ids):
    records = [{"id": key, "x": x, "y": y} for key, x, y in zip(ids, X, Y, strict=True)]
    Path("t").write_text("\n".join(map(json.dumps, records)))
    return ids


def as_arff(ids):
    header = "@relation r\n@attribute id numeric\n@attribute x real\n@attribute y {a,b}\n@data\n"
    rows = [f"{key or '?'},{x},{y}\n" for key, x, y in zip(ids, X, Y, strict=True)]
    Path("t").write_text(header + "".join(rows))
    return ids


def as_doubles(write, **options):
    """These formats hold integers as doubles, which are exact up to 2**53."""
    ids = [key and key - 10**6 for key in LONG_IDS]
    write(pd.DataFrame({"id": pd.array(ids, float), "x": X, "y": Y}), "t", **options)
    return ids


def keys_as_parquet():
    keys = [uuid.UUID(int=2**100 + x) for x in X]
    as_parquet([key.bytes for key in keys], pa.uuid())
    return keys


NEGATIVE_IDS = [key and -key for key in LONG_IDS]
SAVE_IDS = {
    "Parquet": lambda: as_parquet(LONG_IDS, pa.int64()),
    "Parquet, negative": lambda: as_parquet(NEGATIVE_IDS, pa.int64()),
    "Parquet, short": lambda: as_parquet([None, *X[1:]], pa.int32()),
    "Parquet, unsigned": lambda: as_parquet([k and k + 2**63 for k in LONG_IDS], pa.uint64()),
    "Parquet, decimal": lambda: as_parquet(
        [key and decimal.Decimal(key * 1001) for key in LONG_IDS], pa.decimal128(38, 0)
    ),
    "Parquet, UUID": keys_as_parquet,
    "JSON": lambda: as_json(LONG_IDS),
    "JSON, negative": lambda: as_json(NEGATIVE_IDS),
    "ARFF": lambda: as_arff(LONG_IDS),
    "ARFF, beyond 64 bits": lambda: as_arff([key and key * 100_001 for key in LONG_IDS]),
    "Stata": lambda: as_doubles(pyreadstat.write_dta),
    "SPSS": lambda: as_doubles(pyreadstat.write_sav),
    "SAS": lambda: as_doubles(pyreadstat.write_xport, file_format_version=5),
}


def written_ids(text):
    return [row["id"] for row in csv.DictReader(io.StringIO(text))]


@pytest.mark.parametrize("kind", SAVE_IDS)
@pytest.mark.slow
def test_identifiers_are_copied_unchanged(cli, kind):
    expected = ["" if key is None else str(key) for key in SAVE_IDS[kind]()]
    cli("tree", "t", "--target", "y", "--drop", "id", "--cv", 2, "--out", "run")
    assert written_ids(cli("predict", "run", "t", "--keep", "id").stdout) == expected
    cli("split", "t", "--target", "y")
    parts = [written_ids(Path(f"t-{part}.csv").read_text()) for part in ("train", "test")]
    assert sorted(parts[0] + parts[1]) == sorted(expected)


def test_so_are_those_of_a_joined_file(cli):
    ids = as_parquet([*range(2**53 + 1, 2**53 + 61, 2)], pa.int64())
    cli("tree", "t", "--target", "y", "--drop", "id", "--cv", 2, "--out", "run")
    Path("new.csv").write_text("x\n3\n99\n0\n")
    ran = cli("predict", "run", "new.csv", "--join", "t", "--on", "x", "--keep", "id")
    assert written_ids(ran.stdout) == [str(ids[3]), "", str(ids[0])]


def test_long_identifiers_with_a_gap_stay_distinct(tmp_path):
    assert read_column(tmp_path, LONG_IDS).nunique() == 29
