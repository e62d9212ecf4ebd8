"""Cells and targets that can be misread give the result of the clean table, or a question."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import heldout as h

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = pd.DataFrame({"x": np.random.default_rng(0).uniform(40, 200, 150).round(2)})
NOISE = np.random.default_rng(1).normal(size=150)


@pytest.fixture
def read(tmp_path):
    def read(name, cells, **options):
        pd.DataFrame({name: cells, "other": 1}).to_csv(tmp_path / "t.csv", index=False)
        return h.read_table(tmp_path / "t.csv", **options)[name]

    return read


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.decimal128(8, 2))])
def test_decimals_are_numbers(dtype):
    y = (2 * X.x + NOISE).round(2)
    decimals = X.assign(y=y).map(lambda each: Decimal(f"{each:.2f}")).astype(dtype)
    result, clean = (h.evaluate("linear", each, "y", cv=3) for each in (decimals, X.assign(y=y)))
    assert result.selected.estimate == pytest.approx(clean.selected.estimate)
    assert clean.model.predict(decimals) == pytest.approx(clean.model.predict(X))


def test_a_bare_zero_has_any_unit(read):
    assert read("weight", ["0", *(f"{k} kg" for k in range(1, 60))]).tolist() == list(range(60))


def test_a_column_of_0_and_1_takes_words_for_them_and_no_other_does():
    rows = X.assign(member=np.arange(150) % 2)
    model = h.evaluate("linear", rows, X.x + 9 * rows.member, cv=2).model
    in_words = rows.assign(member=np.where(rows.member, "Yes", "FALSE"))
    assert model.predict(in_words).tolist() == model.predict(rows).tolist()
    with pytest.raises(h.InputError, match='"x" had other numbers than 0 and 1'):
        model.predict(rows.assign(x="no"))


@pytest.mark.parametrize(
    ("first", "expected"),
    [(45292, "2024-01-01"), (45292.5, "2024-01-01 12:00"), (20240101, "2024-01-01")],
)
def test_numbers_that_are_declared_as_dates(read, first, expected):
    dates = read("ordered", first + np.arange(25), types={"ordered": "date"})
    assert dates.tolist() == list(pd.date_range(expected, periods=25))


def test_births_with_two_digit_years_lie_in_the_past(read):
    born = pd.date_range("1940-01-17", "1999-12-31", periods=200).normalize()
    assert read("date_of_birth", born.strftime("%d/%m/%y")).tolist() == list(born)


@pytest.mark.parametrize(("last_year", "century"), [(1999, 1900), (2099, 2000)])
def test_the_last_year_settles_the_century(read, last_year, century):
    cells = [f"25/03/{year}" for year in range(10, 90)]
    years = read("due", cells, last_year=last_year).dt.year
    assert years.tolist() == list(range(century + 10, century + 90))


def test_a_misspelt_column_in_a_list_is_named():
    with pytest.raises(h.InputError, match=r'"regoin".*"region"'):
        h.evaluate("linear", X.assign(region=NOISE > 0), NOISE, by=["regoin"])


def test_a_class_named_na_in_a_file(cli):
    X.assign(y=["EU", "NA", "APAC"] * 50).to_csv("t.csv", index=False)
    words = "evaluate", "t.csv", "--target", "y", "--models", "stump", "--cv", 2, "--jobs", 1
    assert "--not-missing NA" in cli(*words, code=2).stderr
    for flag, rows in [("--not-missing", 150), ("--missing", 100)]:
        cli(*words, flag, "NA", "--out", flag.strip("-"))
        assert h.load(Path(flag.strip("-"))).to_dict()["rows"] == rows


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["good", "Good", "good", "bad", "BAD", "bad"], ["bad", "good"]),
        (["Yes", "yes ", "Yes", "No", "no", "No"], ["No", "Yes"]),
        (["hid", "hId", "had"], ["hId", "had", "hid"]),
    ],
)
def test_spellings_of_a_class(labels, classes):
    result = h.evaluate("stump", X, np.resize(labels, 150), cv=2, mute="all")
    assert result.to_dict()["classes"] == classes


def test_short_labels_that_differ_in_case_are_asked_about():
    with pytest.raises(h.InputError, match="If they differ, pass --type y category"):
        h.evaluate("stump", X.assign(y=["AA", "Aa", "aa"] * 50), "y")


def test_round_amounts_are_a_quantity_and_doubtful_codes_are_asked_about():
    rent = ((5 * X.x + 30 * NOISE) / 50).round().astype(int) * 50
    assert h.evaluate("linear", X, rent, cv=3).to_dict()["task"] == "regression"
    with pytest.raises(h.InputError, match="--task regression or --task classification"):
        h.evaluate("linear", X, np.resize([100, 200, 300, 400, 500], 150))
    assert h.evaluate("stump", X, np.resize([1, 2, 3], 150), cv=2).to_dict()["classes"] == [1, 2, 3]
