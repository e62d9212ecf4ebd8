"""Runs store each column's notation as text, so that text must keep its meaning."""

import pytest

from heldout.data.reading.options import ReadOptions
from heldout.data.reading.read import read
from heldout.data.reading.reading import Reading


@pytest.fixture
def read_column(tmp_path):
    def run(cells, **options):
        file = tmp_path / "table.csv"
        file.write_text("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
        return read(file, ReadOptions(header=1, **options))

    return run


@pytest.mark.parametrize(
    ("cells", "stored"),
    [
        (["1,5", "2,25"], "decimal comma"),
        (["007", "012"], "codes"),
        (["31/01/2020", "01/02/2020"], "day first"),
        (["01/31/2020", "02/01/2020"], "month first"),
        (["99-01-31", "98-02-01"], "year first"),
        (["5 kg", "7 kg"], "in kg"),
    ],
)
def test_a_notation_is_logged_as_the_text_that_runs_store(read_column, cells, stored):
    logged = read_column(cells).log.columns["x"]
    assert (logged, type(logged)) == (stored, str)


@pytest.mark.parametrize(
    ("cell", "stored", "expected"),
    [
        ("1,234", "decimal comma", "1.234"),
        ("01/02/2020", "day first", "2020-02-01 00:00:00"),
        ("01/02/2020", "month first", "2020-01-02 00:00:00"),
        ("01-02-03", "year first", "2001-02-03 00:00:00"),
    ],
)
def test_a_stored_notation_settles_an_ambiguous_cell(read_column, cell, stored, expected):
    assert "x" in read_column([cell]).log.problems
    assert (
        str(read_column([cell], training=Reading(written={"x": stored})).frame.x.iloc[0])
        == expected
    )
