"""Rows that are sums of others are left out, and no row of data is."""

import numpy as np
import pandas as pd
import pytest

import heldout as h

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = ["region", "town", "units", "amount"]


@pytest.fixture
def read(tmp_path):
    def read(lines, names=NAMES, form="csv", **options):
        frame = pd.DataFrame([names, *lines], dtype=object)
        if form == "xlsx":
            frame.to_excel(tmp_path / "t.xlsx", header=False, index=False)
        else:
            frame.to_csv(tmp_path / "t.csv", header=False, index=False, sep=options.pop("sep", ","))
        return h.read_table(tmp_path / f"t.{form}", **options)

    return read


def sales(n=6):
    rng = np.random.default_rng(0)
    return [
        [region, f"{region[0]}{town}", int(rng.integers(1, 60)), int(rng.integers(1e4)) / 4]
        for region in ("North", "South", "East", "West")
        for town in "ab"
        for _ in range(n)
    ]


def sums(rows):
    return [sum(row[j] for row in rows) for j in (2, 3)]


def with_totals(rows, town=None, region=None, grand=None, above=False):
    """The rows with a total for each level that has labels, in which {} is the group's name."""

    def group(members, inner, labels, name):
        if labels is None:
            return inner
        total = [[label.format(name) for label in labels] + sums(members)]
        return total + inner if above else inner + total

    table = []
    for r in dict.fromkeys(row[0] for row in rows):
        in_region, inner = [row for row in rows if row[0] == r], []
        for t in dict.fromkeys(row[1] for row in in_region):
            in_town = [row for row in in_region if row[1] == t]
            inner += group(in_town, in_town, town, t)
        table += group(in_region, inner, region, r)
    return group(rows, table, grand, "")


LAYOUTS = {
    "after the name": {"region": ("{} Total", ""), "grand": ("Grand Total", "")},
    "before the name": {"region": ("Total {}", "all")},
    "one word": {"region": ("{}", "Subtotal"), "grand": ("Total", "all")},
    "German": {"region": ("Zwischensumme", ""), "grand": ("Gesamtergebnis", "")},
    "unknown word": {"region": ("{}", "Razem"), "grand": ("Razem", "Razem")},
    "no label": {"region": ("", "")},
    "the name alone": {"region": ("{}", "")},
    "only a grand total": {"grand": ("", "")},
    "all": {"grand": ("All", "All")},
    "three levels": {"town": ("", "{} total"), "region": ("{} total", ""), "grand": ("Total", "")},
    "three levels, no word": {"town": ("x", "{}"), "region": ("{}", "x"), "grand": ("x", "x")},
}


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("form", "n"), [("csv", 2), ("xlsx", 6), ("csv", 300), ("csv", 1100)])
def test_totals_are_left_out(read, layout, above, form, n):
    rows = sales(n)
    table = read(with_totals(rows, above=above, **LAYOUTS[layout]), form=form)
    assert table.to_numpy().tolist() == rows


def test_a_pivot_table_has_subtotals_above_and_the_total_below(read):
    rows = sales()
    table = [*with_totals(rows, region=("{}", ""), above=True), ["Grand Total", "", *sums(rows)]]
    assert read(table).to_numpy().tolist() == rows


@pytest.mark.parametrize("spell", ["${:,.2f}".format, lambda x: f"{x:.1f}".replace(".", ",")])
def test_totals_that_are_formatted_or_rounded_beside_a_rate(read, spell):
    table = with_totals(sales(), region=("{} Total", "all"))
    spelled = [[*row[:2], round(row[3] / row[2]), spell(row[3])] for row in table]
    assert read(spelled, sep=";").town.tolist() == [row[1] for row in sales()]


def test_a_subtotal_in_a_column_of_years(read):
    rows = [[str(2020 + "NSEW".index(row[0][0])), *row[1:]] for row in sales()]
    table = read(with_totals(rows, region=("{} Total", "")))
    assert table.region.tolist() == [int(row[0]) for row in rows]


@pytest.mark.parametrize("name", ["Total", "Total Energies", "Knee total", ""])
@pytest.mark.parametrize("places", [[0], [2], [20], [47], range(0, 48, 3)])
def test_data_with_such_a_name_stays(read, name, places):
    rows = sales()
    for i in places:
        rows[i][0] = name
    assert len(read(rows)) == 48


def test_a_firm_named_total_stays_among_subtotals(read):
    rows = sales()
    table = with_totals(rows, region=("{} Total", ""), grand=("Grand Total", ""))
    rows[15][1] = "Total"
    assert read(table).to_numpy().tolist() == rows


@pytest.mark.parametrize(
    "columns",
    [
        [[1, 2, 3] * 9, [10, 20, 30] * 9],
        [[0] * 27, [0, 0, 1] * 9],
        [np.repeat(np.arange(14), 2), np.repeat(np.arange(14) ** 2, 2)],
        [range(4), range(0, 8, 2)],
        [[k * dose for k in range(5, 14) for dose in (1, 2, 3)], range(27)],
    ],
    ids=["a design", "zeros", "copies", "counting", "one column of two"],
)
def test_sums_by_chance_stay(read, columns):
    rows = list(zip(*columns, strict=True))
    assert len(read(rows, ["x", "y"])) == len(rows)


def test_totals_that_do_not_add_up_are_refused(read):
    table = with_totals(sales(), region=("{} Total", ""))
    del table[1], table[15]
    with pytest.raises(h.InputError, match=r"Row 13 is called a total.*--rows"):
        read(table)
    assert len(read(table, rows=(2, None))) == 50


def test_a_last_row_named_total(read):
    rows = [[f"firm {i}", 50 + i] for i in range(20)]
    assert len(read([*rows, ["Total", 5000]], ["firm", "staff"])) == 20
    with pytest.raises(h.InputError, match="Row 22 is called a total"):
        read([*rows, ["Total", 61]], ["firm", "staff"])


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "above",
    [
        [["Sum", "", 1770, 5310.5]],
        [["", "all", 1770, 5310]],
        [["Total", "", 1950, 2010]],
        [["", "", 1770, 5310]],
        [["Sum", "", 1770, 5310], ["Mean", "", 36.9, 110.6], ["", "", "", ""]],
        [["Sales", "", "", ""], ["Razem", "", "1,770", "$5,310.00"]],
        [[0, 1, 2, 3]],
    ],
)
def test_figures_above_the_header(read, above, form):
    table = read([*above[1:], NAMES, *sales()], above[0], form)
    assert table.columns.tolist() == NAMES
    assert table.to_numpy().tolist() == sales()


def test_a_sum_above_a_header_of_two_names(read):
    table = read([["town", "units"], *(row[1:3] for row in sales())], ["Sum", 1770])
    assert (table.columns.tolist(), len(table)) == (["town", "units"], 48)


@pytest.mark.parametrize(
    ("names", "units"),
    [(["2019", "2020"], ["", "", "kg", "EUR"]), (["400", "450"], ["", "", "nm", "nm"])],
)
def test_numbers_above_a_row_of_units_are_names(read, names, units):
    table = read([units, *sales()], [*NAMES[:2], *names])
    assert (table.columns.tolist()[2:], len(table)) == (names, 48)
