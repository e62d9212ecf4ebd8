"""One table, saved as people save it, reads as the same table."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heldout as h
from heldout.data.reading.table import as_csv

TABLE = pd.DataFrame(
    {
        "code": ["007", "012", "113", "020", "450", "031"],
        "town": ["Zürich", "Besançon", "None", "Zürich", "a, b; c", None],
        "seen": pd.to_datetime(
            ["2024-01-31", "2024-02-03", "2023-12-01", None, "2024-05-13", "2024-06-02"]
        ),
        "amount": [1234.5, 0.25, -17.75, 1_000_000.5, np.nan, 3.0],
        "visits": [1, 2, 3, 4, 1500, 6],
        "paid": [True, False, True, True, False, False],
        "class": ["ill", "well", "ill", "well", "well", "ill"],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEAD, BODY = CSV.split("\n", 1)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def written(sep=",", **options):
    return TABLE.to_csv(index=False, sep=sep, **options)


def grouped(thousands, decimal):
    def spelled(number, places):
        text = f"{number:,.{places}f}".translate(str.maketrans({",": thousands, ".": decimal}))
        return "" if pd.isna(number) else text

    numbers = {
        "amount": [spelled(x, 2) for x in TABLE.amount],
        "visits": [spelled(x, 0) for x in TABLE.visits],
    }
    return TABLE.assign(**numbers).to_csv(index=False, sep=";")


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(buffer):
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        TABLE.to_excel(book, sheet_name="Visits", index=False, startrow=3, startcol=1)
        book.sheets["Visits"]["A1"] = "Visits, 2024"


FORMS = {
    **{name: CSV.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{f"delimiter {sep!r}": written(sep) for sep in ";\t|"},
    **{f"line end {end!r}": written(lineterminator=end) for end in ("\r\n", "\r")},
    **{
        f"missing as {word}": written(na_rep=word)
        for word in ("NA", "?", "#N/A", "n/a", "NULL", " ")
    },
    **{
        f"dates {form}": written(date_format=form)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%d%b%Y",
            "%m/%d/%y %I:%M %p",
            "%Y-%m-%dT%H:%M:%S",
        )
    },
    **{f"numbers 1{a}234{b}5": grouped(a, b) for a, b in (",.", ".,", "\xa0,", "'.")},
    **{
        pack.__module__: pack(CSV.encode())
        for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)
    },
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "decomposed accents": unicodedata.normalize("NFD", CSV),
    "spaces around values": written("|").replace("|", " | "),
    "space before quotes": written("|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "title": "Visits, by town, 2024\n\n" + CSV,
    "padded title": "Visits,,,,,,\n,,,,,,\n" + CSV,
    "export details": "Exported,2024-07-01\nBy,ward 3\n" + CSV,
    "group names": "who,,,money,,,\n" + CSV,
    "repeated group names": "who,who,who,money,money,money,target\n" + CSV,
    "units": f"{HEAD}\n,,,EUR,n,,\n{BODY}",
    "units in brackets": f"{HEAD}\n[-],[-],[day],[EUR],[1],[-],[-]\n{BODY}",
    "totals and a footnote": CSV + "Total,,,1001220.5,1516,,\n\nSource: the ward's books\n",
    "empty rows": CSV.replace("\n012", "\n\n  \n,,,,,,\n012") + ",,,,,,\n\n",
    "header again": CSV.replace("\n020", f"\n{HEAD}\n020"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "delimiter after data rows": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "sep line": "sep=;\n" + written(";"),
    "capital truths": CSV.replace("True", "TRUE").replace("False", "false"),
    "currency": CSV.replace("1234.5", "$1234.5")
    .replace("0.25", "$0.25")
    .replace("-17", "-$17")
    .replace("1000000.5", '"$1,000,000.50"')
    .replace("3.0", "$3"),
    "workbook": saved(workbook),
    "parquet": saved(TABLE.to_parquet),
    "parquet of text": saved(pd.read_csv(io.StringIO(CSV), dtype=str, na_filter=False).to_parquet),
    "json lines": TABLE.to_json(orient="records", lines=True, date_format="iso"),
    "json list": TABLE.to_json(orient="records", indent=2, date_format="iso"),
}


def assert_same(read, table):
    assert read.columns.tolist() == table.columns.tolist()
    for name in table:
        assert read[name].dtype.kind == table[name].dtype.kind, name
        assert read[name].isna().tolist() == table[name].isna().tolist(), name
        assert read[name].dropna().tolist() == table[name].dropna().tolist(), name


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_as_the_same_table(form, tmp_path):
    content = FORMS[form]
    (tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_same(h.read_table(tmp_path / "table"), TABLE)


def test_the_reference_sets_read_as_pandas_reads_them(reference):
    for name in reference.manifest:
        expected = reference.frame(name).replace("WD ", "WD")
        if name == "chicago":
            expected["date"] = pd.to_datetime(expected.date)
        assert_same(h.read_table(reference.path(name)), expected)


WORDS = st.text("abcxyzé数<>=+@,;|\t\"' \n", max_size=8).map(lambda text: f"w{text}w")
CELLS = {
    "float": st.floats(-1e9, 1e9).filter(lambda x: x % 1),
    "int": st.integers(-(2**53), 2**53),
    "bool": st.booleans(),
    "text": WORDS,
    "formula": st.sampled_from(["=1+1", "@SUM(A1)", "-x", "+y", "'=z"]),
    "date": st.datetimes(
        pd.Timestamp("1900").to_pydatetime(), pd.Timestamp("2100").to_pydatetime()
    ),
}


@st.composite
def tables(draw):
    rows, kinds = (
        draw(st.integers(1, 12)),
        draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=6)),
    )
    columns = (draw(st.lists(CELLS[kind], min_size=rows, max_size=rows)) for kind in kinds)
    return pd.DataFrame({f"{kinds[j]} {j}": cells for j, cells in enumerate(columns)})


@given(tables())
def test_what_we_write_reads_back(tmp_path_factory, table):
    path = tmp_path_factory.mktemp("written") / "table.csv"
    path.write_bytes(as_csv(table).encode())
    assert_same(h.read_table(path), table)
    cells = (cell for row in csv.reader(io.StringIO(as_csv(table))) for cell in row)
    assert not [cell for cell in cells if cell[0] in "=+@" or cell.startswith("-x")]


@given(
    tables(),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_random_tables_read_back_or_say_why_not(tmp_path_factory, table, marks, encoding):
    table, path = table.replace("'=z", "z"), tmp_path_factory.mktemp("random") / "table.csv"
    table.to_csv(path, index=False, sep=marks[0], decimal=marks[1], encoding=encoding)
    try:
        read = h.read_table(path)
    except h.InputError as error:
        read = h.read_table(path, decimal=marks[1])
        assert "--decimal" in str(error)
    assert_same(read, table)


def test_a_space_between_a_date_and_its_time_is_no_delimiter_beside_tabs(tmp_path):
    times = pd.date_range("2000-01-01", periods=6, freq="us")
    table = pd.DataFrame({"first seen": times, "last seen": times})
    table.to_csv(tmp_path / "times.tsv", index=False, sep="\t")
    assert_same(h.read_table(tmp_path / "times.tsv"), table)
