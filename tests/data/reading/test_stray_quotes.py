"""A quote that is a part of the text swallows no rows, and a true one still encloses its cell."""

import csv
import io

import pytest

import heldout as h

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t").write_bytes(text.encode())
        return h.read_table(tmp_path / "t")

    return read


def reviews(odd, column=0, n=90):
    rows = [[str(i), "ab"[i % 2]] for i in range(n)]
    for i, row in enumerate(rows):
        row.insert(column, odd.get(i, f"it works after {i} days"))
    header = ["n", "kind"]
    header.insert(column, "review")
    return [header, *rows]


def joined(rows, delimiter, end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


CLOSED_WITHIN_A_CELL = [
    {9: '"Best buy', 19: 'the 27" screen'},
    {0: '"Best buy', 89: 'the 27" screen'},
    {9: '"Best buy', 10: 'the 27" screen'},
    {3: '"Best buy', 70: '"Worst buy', 80: 'a "fine" one'},
    {5: '"Great" is the word'},
    {i: f'"So" I said {i}" times' for i in range(0, 90, 2)},
]
OTHERS = [
    {9: '"Best buy'},
    {0: '"Best buy'},
    {89: '"Best buy'},
    {9: '"Best buy', 19: 'it is 27"'},
    {9: '"Best buy', 10: 'it is 27"'},
    {9: '"', 10: '"', 11: '"'},
]


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize(
    ("delimiter", "odd"),
    [(d, odd) for d in "\t|,;" for odd in CLOSED_WITHIN_A_CELL]
    + [(d, odd) for d in "\t|" for odd in OTHERS],
)
def test_every_row_is_read_as_written(read, delimiter, odd, column):
    rows = reviews(odd, column)
    table = read(joined(rows, delimiter, ("\n", "\r\n", "\r")[column]))
    assert [table.columns.tolist(), *table.astype(str).to_numpy().tolist()] == rows


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("odd", [{9: '"Best buy'}, {9: '"Best buy', 19: 'it is 27"'}])
def test_a_quote_that_may_enclose_rows_is_refused(read, delimiter, odd):
    with pytest.raises(h.InputError, match="Row 11 opens a quote"):
        read(joined([row[:2] for row in reviews(odd)], delimiter))


def test_two_lines_that_may_be_rows_are_named(read):
    with pytest.warns(UserWarning, match="Row 11 has a quoted cell of several lines"):
        assert len(read(joined(reviews({9: '"Best buy', 10: 'it is 27"'}), ","))) == 89


def test_a_stray_quote_among_true_ones(read):
    odd = {2: '"Good, cheap"', 9: '"Best buy', 12: '"Bad, dear"', 20: '"Two\nlines"'}
    table = read(joined(reviews(odd), ","))
    assert table.n.tolist() == list(range(90))
    assert table.review[list(odd)].tolist() == [
        "Good, cheap",
        '"Best buy',
        "Bad, dear",
        "Two\nlines",
    ]


def test_a_stray_quote_among_columns_that_are_lined_up_is_refused(read):
    rows = [f"{i} {2 * i} w{i}\n" for i in range(30)]
    rows[4], rows[9] = '4 8 "w\n', '9 18 27"\n'
    with pytest.raises(h.InputError, match="Row 6 opens a quote"):
        read("a b c\n" + "".join(rows))


@pytest.mark.parametrize("delimiter", "\t|,;")
@pytest.mark.parametrize("column", range(3))
def test_true_quotes_enclose_their_cells(read, delimiter, column):
    cells = ["one\ntwo", 'a "b"\n\nc', "1 High St, Flat 2\nBath, Avon\nUK", "x\ty", '"', "a,\nb"]
    rows = reviews(dict(enumerate(cells * 5)), column)
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows(rows)
    assert read(written.getvalue()).astype(str).to_numpy().tolist() == rows[1:]
