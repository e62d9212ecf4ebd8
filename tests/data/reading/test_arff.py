"""ARFF files. The expected cells are those that Weka's description of the format gives."""

import gzip
import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.io.arff import loadarff

import heldout as h

CLEAN = """% A comment, with 'a quote
@relation visits

@attribute 'blood pressure' numeric
@attribute grade {3,1,2}
@attribute class {well,'very ill'}
@data
1.5,1,well
?,3,'very ill'
0,?,well
"""
EXPECTED = pd.DataFrame(
    {
        "blood pressure": [1.5, np.nan, 0],
        "grade": pd.Categorical(["1", "3", None], ["3", "1", "2"]),
        "class": pd.Categorical(["well", "very ill", "well"], ["well", "very ill"]),
    }
)
HEADER = CLEAN[: CLEAN.index("1.5")]
SPELLINGS = {
    "clean": CLEAN,
    "crlf and a byte order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "capitals and tabs": re.sub(r"(@\w+) ?", lambda found: found[1].upper() + "\t", CLEAN),
    "double quotes": CLEAN.replace("'", '"'),
    "spaces after commas": CLEAN.replace(",", " , "),
    "tabs between values": CLEAN.replace(",", "\t"),
    "spaces between values": CLEAN.replace(",", " "),
    "comments at the ends of lines": CLEAN.replace("\n", " % it's 5%\n"),
    "commas at the ends of rows": CLEAN.replace("well\n", "well,\n"),
    "a range, and no space before braces": CLEAN.replace("numeric", "real [0, 9]").replace(
        " {", "{"
    ),
    "integer that is not": CLEAN.replace("numeric", "integer"),
    "sparse": HEADER + "{0 1.5, 1 1}\n{0 ?, 2 'very ill'}\n{1 ?}\n",
    "dense and sparse": HEADER + "{0 1.5, 1 1}\n?,3,'very ill'\n{1 ?}\n",
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t").write_bytes(text if isinstance(text, bytes) else text.encode())
        return h.read_table(tmp_path / "t", **options)

    return read


def one_column(declaration, *cells):
    return "\n".join(["@relation r", f"@attribute a {declaration}", "@data", *cells])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    pd.testing.assert_frame_equal(read(SPELLINGS[spelling]), EXPECTED)


def test_it_agrees_with_scipy(read):
    numbers = np.random.default_rng(0).normal(size=50)
    text = HEADER + "".join(f"{x},{k % 3 + 1},well\n" for k, x in enumerate(numbers))
    ours, (theirs, _) = read(text), loadarff(io.StringIO(text))
    assert ours["blood pressure"].tolist() == theirs["blood pressure"].tolist()
    assert ours.grade.tolist() == [level.decode() for level in theirs["grade"]]


def test_strings_keep_their_quotes_commas_and_percent_signs(read):
    table = read(one_column("string", r"'it\'s 5%, or so'", '"two\\nlines"', "?", "{}"))
    assert table.a.fillna("-").tolist() == ["it's 5%, or so", "two\nlines", "-", "-"]


@pytest.mark.parametrize("row", ["{}", "{{0 {}}}"], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"'a\tb'", "a\tb"), (r"'\101\u00e9'", "Aé"), (r"'C:\\d'", "C:\\d"), ("'{1 a,}'", "{1 a,}")],
)
def test_escapes_and_braces_in_quotes(read, row, written, meant):
    assert read(one_column("string", row.format(written))).a.tolist() == [meant]


def test_a_declared_level_is_never_taken_for_missing(read):
    assert read(one_column("{NA,EU,'?'}", "NA", "'?'", "EU")).a.tolist() == ["NA", "?", "EU"]


def test_declared_numbers_are_not_codes(read):
    assert read(one_column("numeric", "007", "1e2", "250.00")).a.tolist() == [7, 100, 250]


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ("", "2001-04-03T12:12:12", "2001-04-03 12:12:12"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSS\"", "2001-04-03T12:12:12.250", "2001-04-03 12:12:12.25"),
        ("dd/MM/yyyy", "03/04/2001", "2001-04-03"),
        ("MM/dd/yy", "03/04/01", "2001-03-04"),
        ("yyyyMMdd", "20010403", "2001-04-03"),
        ("'d MMM yyyy h:mm a'", "'3 Apr 2001 1:05 PM'", "2001-04-03 13:05"),
        ("'yyyy-MM-dd HH:mm Z'", "'2001-04-03 13:05 +1000'", "2001-04-03 13:05+10:00"),
        ("'yyyy-MM-dd HH:mm z'", "'2001-04-03 13:05 UTC'", "2001-04-03 13:05+00:00"),
    ],
)
def test_dates_follow_their_pattern(read, pattern, cell, expected):
    dates = read(one_column(f"date {pattern}", cell, "?")).a
    assert dates[0].isoformat() == pd.Timestamp(expected).isoformat()
    assert pd.isna(dates[1])


def test_weights_are_left_out_with_a_note(read):
    with pytest.warns(UserWarning, match="weights .* row 8"):
        table = read(CLEAN.replace("1,well", "1,well, {5}"))
    pd.testing.assert_frame_equal(table, EXPECTED)


def test_a_nominal_attribute_gives_its_numbers_if_asked(read):
    assert read(CLEAN, types={"grade": "number"}).grade[:2].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,2\n", 'Row 11 does not fit the 3 attributes: "1,2"'),
        (CLEAN + "{3 1}\n", "Row 11 does not fit"),
        (CLEAN + "1,2,'open\n", "Row 11 does not fit"),
        (CLEAN + "{0 1 1 2}\n", "Row 11 does not fit"),
        (CLEAN + "{0 1, 1 2\n", "Row 11 does not fit"),
        (CLEAN + "1,2,'C:\\data'\n", "Row 11 does not fit"),
        (CLEAN.replace("numeric", "float"), "Line 4 is .* not an attribute"),
        (CLEAN.replace("{3,1,2}", "{}"), "Line 5 is .* not an attribute"),
        (CLEAN.replace("numeric", "relational"), '"blood pressure" is relational'),
        (HEADER.replace("@data", ""), "no line @data"),
    ],
    ids=range(10),
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(h.InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "1,2,'50% ill'\n",
        one_column("date dd/MM/yyyy", "03/04/2001", "'not known'"),
        one_column("numeric", *map(str, range(20)), "ca.40"),
    ],
    ids=["level", "date", "number"],
)
def test_the_flag_that_a_refusal_offers_works(read, cli, tmp_path, text):
    with pytest.raises(h.InputError, match=r"row \d+ holds") as refusal:
        read(text)
    flag = re.search(r"""--missing ('.*?'|".*?"|\S+)""", str(refusal.value))[0]
    assert " holds " not in cli("inspect", tmp_path / "t", *shlex.split(flag)).output


@pytest.mark.slow
def test_the_commands_keep_nominal_digits_as_categories_in_their_order(cli, tmp_path):
    rows = [f"{k},{k % 3 + 1},{'yes' if k % 3 == 1 else 'no'}\n" for k in range(60)]
    header = "@relation r\n@attribute x real\n@attribute grade {3,1,2}\n@attribute y {yes,no}\n"
    (tmp_path / "t.arff").write_text(header + "@data\n" + "".join(rows))
    ran = cli("tree", "t.arff", "--target", "y", "--cv", 2, "--out", "run", "--json")
    assert json.loads(ran.stdout)["classes"] == ["yes", "no"]
    predicted = pd.read_csv(io.StringIO(cli("predict", "run", "t.arff").stdout))
    assert predicted.iloc[:, 0].tolist() == ["no", "yes", "no"] * 20
    assert "--type grade category" in cli("split", "t.arff", "--target", "y").stderr
    cli("test", "run", "t.arff")
