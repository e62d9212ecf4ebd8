"""One row takes a path of its own, and must get what it gets among others."""

import warnings

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear

import heldout as h
from heldout.data.new_rows import ordinary_row

ROWS = customers(300).drop(columns="joined")


@pytest.fixture(scope="module")
def result():
    models = ["linear", "tree", "extra_boosting", "blend"]
    return h.evaluate(models, ROWS, "churn", cv=3, primary="blend", mute="all")


def test_each_row_alone_is_predicted_as_among_others(result):
    rows = ROWS[:40][ROWS.columns[::-1]]
    alone = [rows.iloc[[k]] for k in range(40)]
    is_ordinary = [ordinary_row(result._run.model.inputs, row) is not None for row in alone]
    assert is_ordinary == rows.notna().all(axis=1).tolist()
    with warnings.catch_warnings(action="ignore"):  # of the gaps
        frames = pd.concat([result.predict(row, level=0.9) for row in alone])
        proba = np.vstack([result.model.predict_proba(row) for row in alone])
    pd.testing.assert_frame_equal(frames, result.predict(rows, level=0.9))
    np.testing.assert_allclose(proba, result.model.predict_proba(rows))


@pytest.mark.parametrize(
    ("cell", "caution"),
    [
        ({"plan": "gold"}, "does not know"),
        ({"income": 1e12}, "Far beyond"),
        ({"age": np.nan}, "is empty"),
    ],
)
def test_an_unusual_cell_is_still_warned_of(result, cell, caution):
    for predict in (result.predict, result.model.predict):
        with pytest.warns(UserWarning, match=caution):
            predict(ROWS.dropna()[:1].assign(**cell))


def test_cells_are_still_read_and_a_missing_column_is_refused(result):
    row = ROWS.dropna()[:1]
    typed = row.assign(plan=row.plan + " ", age=row.age.astype(str))
    pd.testing.assert_frame_equal(result.predict(typed), result.predict(row))
    with pytest.raises(h.InputError, match="age"):
        result.predict(row.drop(columns="age"))


def test_a_row_of_an_array():
    X, y = linear(100, 3)
    result = h.evaluate("linear", X, y, cv=3, mute="all")
    assert result.predict(X[:1]).predicted[0] == pytest.approx(result.model.predict(X)[0])
    with pytest.raises(h.InputError, match="2 features"):
        result.predict(X[:1, :2])
