"""A table of counts gives what its rows would."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import score_of

import heldout as h

TABLE = pd.DataFrame(
    {
        "smoker": ["yes", "yes", "no", "no", "no"],
        "ill": [1, 0, 1, 0, 1],
        "people": [30, 20, 15, 85, 0],
    }
)
ROWS = TABLE.loc[TABLE.index.repeat(TABLE.people)].drop(columns="people")


def test_the_textbook_screening_table():
    result = h.score([1, 1, 0, 0], y_pred=[1, 0, 1, 0], frequency=[20, 10, 180, 1820])
    sensitivity = score_of(result, "sensitivity")
    assert (sensitivity.lower, sensitivity.upper) == pytest.approx(
        (0.488, 0.808), abs=1e-3
    )  # Wilson
    assert result.confusion_matrix().to_numpy().tolist() == [[1820, 180], [10, 20]]


def test_a_run_its_test_and_its_monitoring_are_those_of_the_rows():
    counted = h.evaluate("linear", TABLE, "ill", frequency="people", cv=3)
    listed = h.evaluate("linear", ROWS, "ill", cv=3)
    pd.testing.assert_frame_equal(counted.scores(), listed.scores())
    pd.testing.assert_frame_equal(counted.table("coefficients"), listed.table("coefficients"))
    assert counted.test(TABLE, "ill").selected == listed.test(ROWS, "ill").selected
    pd.testing.assert_frame_equal(counted.monitor(TABLE).shifts(), listed.monitor(ROWS).shifts())


def test_rows_that_it_repeats_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    y, proba = rng.integers(2, size=40), rng.random(40)
    assert h.score(y, y_proba=proba, frequency=[3] * 40).to_dict()["splits"]["units"] == 120


def test_given_splits_are_of_the_rows_of_the_table():
    result = h.evaluate("stump", TABLE, "ill", frequency="people", cv=[([0, 3], [1, 2, 4])])
    assert result.predictions().row.value_counts().to_dict() == {1: 20, 2: 15}


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (1.5, "row 0 holds 1.5"),
        (-1, "row 0 holds -1"),
        (np.nan, "row 0 is empty"),
        (1e9, "adds up"),
    ],
)
def test_a_bad_frequency_is_refused(people, message):
    with pytest.raises(h.InputError, match=message):
        h.evaluate("linear", TABLE.assign(people=people), "ill", frequency="people")


def test_the_command(cli):
    TABLE.assign(guess=(TABLE.smoker == "yes") * 1).to_csv("table.csv", index=False)
    flags = "--target", "ill", "--frequency", "people", "--json"
    assert json.loads(cli("score", "table.csv", *flags, "--pred", "guess").stdout)["rows"] == 150
    assert "Leave out" in cli("evaluate", "table.csv", *flags, "--drop-duplicates", code=2).stderr


def test_the_order_of_a_table_of_counts_is_not_taken_for_a_time():
    cells = pd.MultiIndex.from_product([range(12), ["no", "yes"]], names=["dose", "cured"])
    table = cells.to_frame(index=False)
    table["n"] = np.where(table.cured == "yes", 5 + 3 * table.dose, 40 - 3 * table.dose)
    assert not h.evaluate("linear", table, "cured", frequency="n", cv=3).findings
