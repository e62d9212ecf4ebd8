"""Text with no commas between its cells, with R's row names, with no header, or with one column."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import heldout as h

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CARS = pd.DataFrame(
    {
        "mpg": [21.0, 22.8, 18.7, 14.3, 24.4, 9.5],
        "gears": [4, 4, 3, 3, 4, 12],
        "made in": ["New York", "Rome", "New York", "Köln, Bonn", "Rome", "Rome"],
        "kind": ["van", "car", "car", "van", "car", "van"],
    }
)
PLAIN = CARS.drop(columns="made in")
NAMES = ["Mazda", "Datsun", "Hornet", "Duster", "Merc", "Fiat"]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.data").write_bytes(text.encode())
        return h.read_table(tmp_path / "t.data", **options)

    return read


def lines(table, form, quote='"'):
    """The header and the rows in a format, with quotes around what has a space."""
    rows = [table.columns, *table.astype(str).to_numpy()]
    cells = ([f"{quote}{cell}{quote}" if " " in cell else cell for cell in row] for row in rows)
    return "".join(form.format(*row) for row in cells)


def write_table(table, sep=" ", quoted=True, row_names=range(1, 7), dec="."):
    """As R's ``write.table`` writes a data frame."""

    def cell(value):
        if not isinstance(value, str):
            return str(value).replace(".", dec)
        return '"{}"'.format(value.replace('"', '\\"')) if quoted else value

    rows = zip(map(str, row_names), table.to_numpy(), strict=False)
    cells = [table.columns, *([name, *row] for name, row in rows)]
    return "".join(sep.join(map(cell, row)) + "\n" for row in cells)


def assert_same(read, table):
    assert read.to_dict("list") == table.to_dict("list")
    assert read.columns.tolist() == table.columns.tolist()


LINED_UP = {
    "single spaces": lines(CARS, "{} {} {} {}\n"),
    "left-aligned": lines(CARS, "{:8}{:8}{:16}{:8}\n"),
    "right-aligned": lines(CARS, "{:>8}{:>8}{:>16}{:>8}\r\n"),
    "a tab before the last": lines(CARS, "{:8}{:8}{:16}\t{}\n"),
    "a tab among single spaces": lines(CARS, "{} {} {}\t{}\n"),
    "tabs, one doubled": lines(CARS, "{}\t{}\t{}\t{}\n").replace("18.7\t", "18.7\t\t"),
    "apostrophes": lines(CARS, "{} {} {} {}\n", quote="'"),
    "no quotes": lines(CARS, "{:>8}{:>8}  {:16}{}\n", quote=""),
    "title and blank lines": "Cars of 1974\n\n" + lines(CARS, " {} {} {} {} \n") + "  \n\n",
    "decimal commas": lines(CARS, "{:8}{:8}{:16}{}\n").replace(".", ","),
    "comments": "# From a magazine\n# of the year 1974\n" + lines(CARS, "{} {} {} {}\n"),
    "names in a comment": "# From a magazine\n# " + lines(CARS, "{} {} {} {}\n"),
}


@pytest.mark.parametrize("form", LINED_UP)
def test_columns_lined_up_by_white_space(read, form):
    assert_same(read(LINED_UP[form]), CARS)
    assert_same(read(LINED_UP[form], delimiter=" "), CARS)


@pytest.mark.parametrize(
    "form",
    [
        '{:<7}{}   {:<11}\t"model {}"\n',  # as UCI's auto-mpg
        " {:7.2f} {:3}  {:8.4f} {:3}\n",  # housing
        "ID{3}_ECOLI   {0}  {1}  {2}   cp\n",  # ecoli
        "A1{1} {1} A3{1} {3}\n",  # German credit
    ],
)
def test_uci_files_ask_for_the_header_and_then_read_as_in_pandas(read, form):
    text = "".join(form.format(k * 37 % 100 / 4, k % 3, k * 11 % 50 / 8, k) for k in range(1, 99))
    with pytest.raises(h.InputError, match="--header 0"):
        read(text)
    expected = pd.read_csv(io.StringIO(text), sep=r"\s+", header=None)
    assert read(text, header=0).to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "sep"),
    [
        ("full name\tage\nAda King\t36\nAlan Turing\t41\n", "\t"),
        ("a\tb\tc\n1\t\t3\n4\t5\t\n\t8\t9\n", "\t"),
        ("full name,age\nAda King,36\nAlan Turing,41\n", ","),
        ("a,   b,   c\n1,   2,   3\n4,   5,   6\n", ","),
        ("a  |  b\n1  |  2\n3  |  4\n", "|"),
    ],
)
def test_spaces_in_and_around_cells_do_not_separate_them(read, text, sep):
    expected = pd.read_csv(io.StringIO(text), sep=sep).rename(columns=str.strip)
    pd.testing.assert_frame_equal(read(text), expected, check_dtype=False)


def test_a_short_row_among_lined_up_ones_is_named(read):
    with pytest.raises(h.InputError, match="Row 4 has 3 cells"):
        read(LINED_UP["left-aligned"].replace("18.7", "    "))


@pytest.mark.parametrize(
    "text",
    [
        "full name\nAda King\nAlan Turing\n",
        "weight\n5 kg\n6 kg\n7 kg\n8 kg\n9 kg\n10 kg\n",
        "what was said\nIt is good\nI did not like it\nFine\n",
        "start time\n2024-01-01 10:00\n2024-01-02 11:30\n",
        "x\n1\n2\n",
    ],
)
def test_one_column_stays_one_and_is_noted(read, text):
    with pytest.warns(UserWarning, match="only one column"):
        assert read(text).columns.tolist() == text.splitlines()[:1]


def test_one_column_is_noted_in_any_format(tmp_path):
    CARS[["mpg"]].to_parquet(tmp_path / "t.parquet")
    with pytest.warns(UserWarning, match='only one column, "mpg"'):
        h.read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("sep", [" ", "\t", ",", ";"])
@pytest.mark.parametrize(("table", "quoted"), [(CARS, True), (PLAIN, False)])
def test_r_write_table(read, sep, table, quoted):
    with pytest.warns(UserWarning, match="row numbers that R writes"):
        assert_same(read(write_table(table, sep, quoted)), table)
    assert_same(read(write_table(table, sep, quoted), header=1), table)
    assert_same(read(write_table(table[:1], sep, quoted)), table[:1])
    named = read(write_table(table, sep, quoted, NAMES))
    assert_same(named, pd.DataFrame({"Unnamed: 0": NAMES, **table}))


@pytest.mark.parametrize("sep", [" ", "\t", ","])
def test_r_writes_a_backslash_before_a_quote(read, sep):
    table = CARS.assign(kind=['a "big" van', '5" wheels', "car", "car", 'the "Bug"', "van"])
    assert_same(read(write_table(table, sep)), table)


def test_a_backslash_before_the_closing_quote_is_a_backslash(read):
    assert read('x,y\n"C:\\a\\",1\n"C:\\b\\",2\n').x.tolist() == ["C:\\a\\", "C:\\b\\"]


def test_r_tables_of_words_and_of_decimal_commas(read):
    words = CARS[["made in", "kind"]]
    assert_same(read(write_table(words)), words)
    assert_same(read(write_table(PLAIN, dec=",")), PLAIN)


@pytest.mark.parametrize("text", ["x,y\n5.1,3,a\n4.9,2,b\n4.7,1,a\n", "x,y\n1,5,a\n1,7,b\n2,5,a\n"])
def test_measurements_and_repeated_cells_are_no_row_names(read, text):
    with pytest.raises(h.InputError, match="The header has 2 names"):
        read(text)


def test_a_title_of_one_cell_less_is_no_header(read):
    assert_same(read("Exported,today\n" + PLAIN.to_csv(index=False)), PLAIN)


@pytest.mark.parametrize("sep", ["§", "¦", "、", "^", "~", ":", " ", "\t", "x"])
@pytest.mark.parametrize("line", ["sep={}\n", '"sep={}"\r\n', "\ufeffSEP={},,,\n"])
def test_a_sep_line_may_name_any_character(read, sep, line):
    table = CARS.replace("Rome", f"Ro{sep}me")
    assert_same(read(line.format(sep) + table.to_csv(index=False, sep=sep)), table)
    assert_same(read(table.to_csv(index=False, sep=sep), delimiter=sep), table)


def words(seed, *choices):
    rng = np.random.default_rng(seed)
    return [[str(rng.choice(values)) for values in choices] for _ in range(60)]


VOTES = words(0, ["red", "blue"], *[["y", "n"]] * 3)
NO_HEADER = {
    "words": VOTES,
    "a missing cell": [["red", "?", "n", "y"], *VOTES],
    "a rare word": [["green", "y", "n", "y"], *VOTES],
    "ranges": [["80-89" if k % 5 else "lt-80", *row] for k, row in enumerate(VOTES)],
    "two kinds of row": [["red", "y", "n"], ["blue", "n", "y"]] * 20,
    "an ID": [[f"P{k}", *row] for k, row in enumerate(VOTES)],
    "sentences": [[row[0], f"it was {k} of them"] for k, row in enumerate(VOTES)],
    "names and numbers": [[name, "1", str(k % 2), "1"] for k, name in enumerate(NAMES)],
}


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize("kind", NO_HEADER)
def test_a_first_row_like_the_others_asks_for_the_header(read, kind, sep):
    text = "".join(sep.join(row) + "\n" for row in NO_HEADER[kind])
    with pytest.raises(h.InputError, match=r"Row 1 looks like data.*--header 0"):
        read(text)
    assert read(text, header=0).x1.tolist() == [row[0] for row in NO_HEADER[kind]]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (["party", "a", "b", "y"], VOTES),
        (["red", "text"], NO_HEADER["sentences"]),
        (["gene", "1007", "117", "121"], NO_HEADER["names and numbers"]),
        (["sample", "400.5", "401.2", "403.0"], NO_HEADER["names and numbers"]),
    ],
)
def test_names_that_are_a_little_like_data_are_names(read, header, rows):
    with warnings.catch_warnings(action="error"):
        table = read("".join(",".join(row) + "\n" for row in [header, *rows]))
    assert table.columns.tolist() == header
