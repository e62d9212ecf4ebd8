"""What is ambiguous or broken gets a message that names the cause, and an option settles it."""

import gzip

import pandas as pd
import pytest

import heldout as h
from heldout.data.reading import content

AGES = "age,class\n" + "".join(f"{20 + k},{'ab'[k % 2]}\n" for k in range(30))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return h.read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        (
            AGES.replace("20,", "ca. 40,"),
            'is numeric, but row 2 holds "ca. 40"',
            {"missing": "ca. 40"},
            None,
        ),
        (
            AGES.replace("\n32,", "\n\n<5,"),
            'row 15 holds "<5"',
            {"types": {"Age": "category"}},
            "20",
        ),
        (AGES.replace("32,", "None,"), 'row 14 holds "None"', {"missing": ["None"]}, 20),
        (
            "d,y\n01/02/2024,a\n03/04/2024,b\n",
            "day and month",
            {"dates": "dmy"},
            pd.Timestamp("2024-02-01"),
        ),
        (
            "d,y\n01/02/2024,a\n03/04/2024,b\n",
            "row 2",
            {"dates": "mdy"},
            pd.Timestamp("2024-01-02"),
        ),
        ("d,y\n24-01-15,a\n24-02-16,b\n", "ymd", {"dates": "ymd"}, pd.Timestamp("2024-01-15")),
        (
            "d,y\n2024-01-31,a\n2024-02-30,b\n2024-03-01,b\n",
            'row 3 holds "2024-02-30"',
            {"missing": "2024-02-30"},
            pd.Timestamp("2024-01-31"),
        ),
        ("x;y\n1.234;a\n5.678;b\n", "decimals or for thousands", {"decimal": ","}, 1234),
        ("x;y\n1,234;a\n5,678;b\n", '"1,234" (row 2)', {"decimal": ","}, 1.234),
        ("5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n4.6,3.1,b\n", "looks like data", {"header": 0}, 5.1),
        ("x,y,z\n1,2,a\n1,5,2,b\n3,4,a\n", "Row 3 has 4 cells", {"rows": (4, None)}, 3),
        ("x,y,z\n1,2,a\n3,4,b\n5,6", "Row 4 has 2 cells", {"rows": (None, 3)}, 1),
    ],
)
def test_a_message_and_its_way_out(read, text, message, options, first):
    with pytest.raises(h.InputError) as raised:
        read(text)
    assert message in str(raised.value)
    cell = read(text, **options).iloc[0, 0]
    assert pd.isna(cell) if first is None else cell == first


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        (" \n\n", {}, "is empty"),
        ('x,y,z\n1,2,"a\n3,4,b\n5,6,a\n7,8,b\n', {}, "Row 2 opens a quote"),
        ("x,y\nr1,1,a\nr2,2,b\nr1,3,a\n", {}, "The header has 2 names"),
        (gzip.compress(AGES.encode(), mtime=0)[:-20], {}, "damaged"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (bytes(range(256)) * 9, {}, "not text"),
        ("x,y\né,1\n".encode("cp1252"), {"encoding": "utf-8"}, "Line 2 is not valid utf-8"),
        (AGES, {"encoding": "klingon"}, "no encoding"),
        (AGES, {"sheet": "a"}, "not a workbook"),
        (AGES, {"types": {"aeg": "number"}}, 'Did you mean "age"'),
        (AGES, {"types": {"class": "number"}}, 'row 2 holds "a"'),
        ('{"a": 1}\n{"a": \n', {}, "Line 2"),
        ("x,y\n1," + "a" * 1_000_001, {}, "longer than the limit"),
        (
            "w,y\n" + "".join(f"{k} {'kg' if k % 2 else 'lb'},a\n" for k in range(30)),
            {},
            "mixes the units",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files(read, text, options, message):
    with pytest.raises(h.InputError, match=message):
        read(text, **options)


def test_limits_hold_for_what_a_packed_file_becomes(read, monkeypatch):
    monkeypatch.setattr(content, "max_bytes", lambda: 5_000)
    with pytest.raises(h.InputError, match="memory"):
        read(gzip.compress(AGES.encode() * 100))
    monkeypatch.setattr(content, "MAX_COLUMNS", 3)
    with pytest.raises(h.InputError, match="4 columns"):
        read("a,b,c,d\n1,2,3,4\n")


@pytest.mark.parametrize(
    "values",
    [
        ["0", "very high", "<=5", "None"],
        ["hid", "hId", "Na", "Nan"],
        ["2011-12", "2012-13", "2013-14", "2011-12"],
        ["1.2.10", "1.3.11", "2.1.12", "1.2.10"],
        ["10-14", "15-19", "0-4", "5-9"],
        ["10mg", "20mg", "10mg", "20mg"],
        ["12345678901234567890123", "12345678901234567890124", "1", "2"],
    ],
)
def test_text_stays_as_written(read, values):
    assert read("x,y\n" + "".join(f"{k},{v}\n" for k, v in enumerate(values))).y.tolist() == values


def test_what_is_left_out_or_changed_is_said(read):
    with pytest.warns(UserWarning) as said:
        frame = read(
            "Survey\nw,w,kids\nkg,kg,\n" + "1,2,0\n3,4,1\n5,6,2\n7,8,3+\n" * 3 + "Total,60,\n"
        )
    assert frame.columns.tolist() == ["w", "w.1", "kids"]
    assert (len(frame), frame.w.sum()) == (12, 48)
    notes = " ".join(str(each.message) for each in said)
    for words in ("row 2 as the header", "row 3 (units)", "row 16 (totals)", '"w.1"', '"3+"'):
        assert words in notes


def test_a_usual_spelling_of_missing_can_be_a_value(read):
    text = "region,y\nNA,1\nEU,2\n"
    assert read(text).region.isna().tolist() == [True, False]
    assert read(text, not_missing="NA").region.tolist() == ["NA", "EU"]


def test_names_may_be_numbers_and_a_table_may_have_one_column(read):
    assert read("0,1,2\n1.5,2,3\n2.5,7,1\n3.5,1,1\n").columns.tolist() == ["0", "1", "2"]
    assert read("town,2019,2020\na,5,7\nb,6,8\nc,1,1\n").columns.tolist() == [
        "town",
        "2019",
        "2020",
    ]
    assert read("name\nred wine\nwhite wine\n").name.tolist() == ["red wine", "white wine"]
    assert read('  a   b\n  1  "x y"\n 10   z\n', delimiter=" ").b.tolist() == ["x y", "z"]


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("1,5;2,5\n3,5;4,25\n", [1.5, 2.5]),
        ("1,a|b,3\n2,c|d,4\n", [1, "a|b", 3]),
        ("Lee, Al\t1\nRoe, Jo\t2\n", ["Lee, Al", 1]),
        ('"a;b;c",1\n"d;e;f",2\n', ["a;b;c", 1]),
        ("'a, b',1\n'c, d',2\n", ["a, b", 1]),
        (f"'a, b','{'c' * 2_000}',1\n" * 2, ["a, b", "c" * 2_000, 1]),
        ("'hi',1\n'90s,2\nfive,3\n", ["'hi'", 1]),
    ],
    ids=range(7),
)
def test_the_delimiter_and_quote_are_told_from_marks_in_cells(read, text, first_row):
    assert read(text, header=0).iloc[0].tolist() == first_row


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("words", [["5€", "20°C", "µg/m³"], ["é"], ["Åsa", "Ærø"], ["it’s", "…"]])
@pytest.mark.parametrize("n_plain", [0, 2_000])
def test_a_few_signs_beyond_ascii_are_read_rightly(read, encoding, words, n_plain):
    cells = ["plain"] * n_plain + words
    text = "name,x\n" + "".join(f"{cell},1.5\n" for cell in cells)
    assert read(text.encode(encoding)).name.tolist() == cells


def test_times_with_offsets_keep_them(read):
    frame = read("t,y\n2024-03-01T01:30:00.25+02:00,a\n1 Mar 2024 1:30 PM,b\n")
    assert list(map(str, frame.t)) == ["2024-03-01 01:30:00.250000+02:00", "2024-03-01 13:30:00"]


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        for name in ("Old", "New data"):
            pd.DataFrame({"x": [1.234, 5.678], "sheet": name}).to_excel(
                book, sheet_name=name, index=False
            )
    with pytest.warns(UserWarning, match='For "New data", pass --sheet'):
        assert h.read_table(tmp_path / "b.xlsx", decimal=",").x.tolist() == [1.234, 5.678]
    for sheet in ("new data", 2):
        assert h.read_table(tmp_path / "b.xlsx", sheet=sheet).sheet[0] == "New data"
    with pytest.raises(h.InputError, match='Did you mean "Old"'):
        h.read_table(tmp_path / "b.xlsx", sheet="Olde")


def test_a_cover_sheet_gives_way_to_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame({"Source": ["Made"], "Survey": ["2024"]}).to_excel(book, sheet_name="About")
        pd.DataFrame({"x": range(30), "y": "a"}).to_excel(book, sheet_name="Data", index=False)
    with pytest.warns(UserWarning, match='Read the sheet "Data". For "About"'):
        assert h.read_table(tmp_path / "b.xlsx").shape == (30, 2)


@pytest.mark.parametrize("gap", ["\xa0", "\u202f"])
def test_every_number_has_a_no_break_space_for_thousands(read, gap):
    assert read(f"x;y\n20{gap}655,41;a\n1{gap}000,5;b\n").x.tolist() == [20655.41, 1000.5]


def test_a_null_character_in_a_cell_does_not_stop_the_reading(read):
    assert read(AGES.replace("21,b", "21,b\0")).age.tolist() == list(range(20, 50))


def test_records_below_a_comment_are_not_taken_for_delimited_text(read):
    with pytest.raises(h.InputError, match="Line 1 is not a whole JSON record"):
        read('# exported\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n')


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("born,x\n13/03/68,1\n14/03/75,2\n", "two-digit years"),
        ("area,x\n" + "North,1\n" * 5 + "North Total,0.9\n" + "South,2\n" * 5, "are sums"),
        ("x\n1\n\n3\n", "empty lines"),
    ],
)
def test_what_may_be_misread_gets_a_note(tmp_path, text, doubt):
    (tmp_path / "t.csv").write_text(text)
    with pytest.warns(UserWarning, match=doubt):
        h.read_table(tmp_path / "t.csv")
