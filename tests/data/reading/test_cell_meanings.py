"""What a cell means: money, codes, times of day, durations, months and offsets from UTC."""

import csv

import pandas as pd
import pytest

from heldout.data.reading.options import ReadOptions
from heldout.data.reading.read import read
from heldout.data.reading.reading import Reading


@pytest.fixture
def read_column(tmp_path):
    def run(cells, **options):
        with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("x", "y"), *((cell, "a") for cell in cells)])
        return read(tmp_path / "table.csv", ReadOptions(header=1, **options))

    return run


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["US$32,370.00", "US$5.50", "-US$1.25"], [32370, 5.5, -1.25]),
        (["USD 1,234.50", "USD -2.00", "USD2.00"], [1234.5, -2, 2]),
        (["1,234.50 USD", "(2.00) USD", "(3.00 USD)"], [1234.5, -2, -3]),
        (["$1,234.50", "($2.00)", "$(3.00)", "$ -", "$   4.00", "0"], [1234.5, -2, -3, 0, 4, 0]),
        (["1,234.50", "(2.00)", "3.00-"], [1234.5, -2, -3]),
        (["R$ 1.234,56", "R$ 2,00"], [1234.56, 2]),
        (["1\xa0234,56\xa0€", "−2,00\xa0€", "12,- €"], [1234.56, -2, 12]),
        (["CHF 1’234.50", "CHF 12.–"], [1234.5, 12]),
        (["Rs. 1,23,456.50", "Rs. 20"], [123456.5, 20]),
        (["kr 1 200,50", "kr 3,00"], [1200.5, 3]),
        (["12,50 zł", "3,00 zł"], [12.5, 3]),
        (["₩1,200", "₩30"], [1200, 30]),
        (["HK$10", "HK$20", "HK$10", "HK$20", "HK$10"], [10, 20, 10, 20, 10]),
        (["$1.5M", "$900K", "$250"], [1_500_000, 900_000, 250]),
        (["R26,697.38", "-R5.00"], [26697.38, -5]),
        (["S/ 1,200.50", "S/ 3.00"], [1200.5, 3]),
        (["26 697,38 руб.", "-5,00 руб."], [26697.38, -5]),
        (["U$S 26.697,38", "U$S 5,00"], [26697.38, 5]),
        (["KWD 1,200.500", "KWD 3.250"], [1200.5, 3.25]),
        (["USD $1,200.50", "USD $3.00", "-USD $4.00"], [1200.5, 3, -4]),
        (["$.50", "$1.00"], [0.5, 1]),
    ],
)
def test_money_is_a_number(read_column, cells, expected):
    assert read_column(cells).frame.x.tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["ID123", "ID124"],
        ["R10.11", "R53.83"],
        ["R12", "R13"],
        ["(1)", "(2)"],
        ["$", "$$"],
        ["$5-$9", "$10-$19"],
    ],
)
def test_what_only_looks_like_money_stays_text(read_column, cells):
    assert read_column(cells).frame.x.tolist() == cells


def test_two_currencies_are_a_problem(read_column):
    cells = [f"{currency}{amount}" for currency in ("US$", "A$") for amount in range(9)]
    assert 'mixes the units "US$" and "A$"' in read_column(cells).log.problems["x"]


def test_new_money_is_read_as_in_training(read_column):
    written = read_column(["1.234,50 €", "2,00 €"]).log.columns
    assert written == {"x": "in €, decimal comma"}
    assert read_column(["1.250 €"], training=Reading(written=written)).frame.x.tolist() == [1250]
    assert read_column(["$5K"], training=Reading(written={"x": "in $K"})).frame.x.tolist() == [5]


@pytest.mark.parametrize(
    "cells",
    [
        ["007.1", "008.45", "250.0", "250.00"],
        ["250.0", "250.00", "401.9"],
        ["038.9", "410.1", "V57"],
    ],
)
def test_codes_with_a_point_are_categories(read_column, cells):
    assert read_column(cells * 9).frame.x.tolist() == cells * 9


def test_two_spellings_of_a_quantity_are_one_number_with_a_note(read_column):
    table = read_column(["0.5", "1.1", "1.10"])
    assert table.frame.x.tolist() == [0.5, 1.1, 1.1]
    assert '"1.1" and "1.10" are the same' in table.log.notes[0]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["20:24", "0:05", "07:00:30"], [73_440, 300, 25_230]),
        (["8:24 PM", "12:05 am", "12:00 p.m."], [73_440, 300, 43_200]),
        (["0 days 20:24:00", "2 days", "-1 days +23:00:00"], [73_440, 172_800, -3_600]),
        (["1 day, 0:00:01.5", "-0:30:00", "100:00:00"], [86_401.5, -1_800, 360_000]),
        (["59:10", "12:30", "1:02:03"], [3_550, 750, 3_723]),
        (["1h 30m", "45m", "2 hours 5 min"], [5_400, 2_700, 7_500]),
        (["20h24", "0h05"], [73_440, 300]),
        (["8 PM", "12am", "9:30 am"], [72_000, 0, 34_200]),
        (["3.07:03:14", "00:00:02"], [284_594, 2]),
        (["20:24:00Z", "00:05:00.5Z"], [73_440, 300.5]),
        (["PT1H30M", "P1DT2S", "P2D"], [5_400, 86_402, 172_800]),
    ],
)
def test_times_of_day_and_durations(read_column, cells, seconds):
    table = read_column([*cells, "-"])
    assert table.frame.x.dt.total_seconds().dropna().tolist() == seconds
    assert "durations" in table.log.notes[0]


def test_new_times_are_read_as_in_training(read_column):
    written = read_column(["59:10", "12:30"]).log.columns
    assert (
        read_column(["12:30"], training=Reading(written=written)).frame.x.iloc[0].total_seconds()
        == 750
    )


@pytest.mark.parametrize(
    "cell", ["Jan-15", "Jan '15", "JAN15", "January 2015", "2015-Jan", "2015M01", "01-2015"]
)
def test_months(read_column, cell):
    assert read_column([cell, "-"]).frame.x.iloc[0] == pd.Timestamp("2015-01-01")


def test_days_with_no_year_are_not_months(read_column):
    days = pd.date_range("2020-01-01", periods=60).strftime("%b-%d").tolist()
    assert read_column(days).frame.x.tolist() == days


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-06 00:30:00+10:00", "2024-07-06 00:30:00+10:00"],
        ["2024-01-06 00:30:00+01:00", "2024-07-06 00:30:00+02:00"],
        ["2024-01-06 00:30:00+05:30", "2024-01-06 00:30:00-03:30"],
        ["2024-01-06 00:30:00+00:00", "2024-01-06 00:30:00"],
    ],
)
def test_every_time_keeps_its_offset(read_column, cells):
    assert list(map(str, read_column([*cells, "NA"]).frame.x.dropna())) == cells


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("Z", "+00:00"), ("+0530", "+05:30"), ("-03", "-03:00"), (" GMT+2", "+02:00")],
)
def test_spellings_of_an_offset(read_column, zone, offset):
    time = read_column([f"2024-01-06T00:30{zone}"]).frame.x.iloc[0]
    assert str(time) == f"2024-01-06 00:30:00{offset}"
