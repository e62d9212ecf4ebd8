"""Whatever holds the table, and however odd it is: the same result, or a clear error."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import codes, customers, linear
from scipy import sparse

import heldout as h

FRAME = customers()
HOLDERS = {
    "repeated index": lambda f: f.set_axis([7] * len(f)),
    "two-level index": lambda f: f.set_axis(pd.MultiIndex.from_product([["b", "a"], range(80)])),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow types": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda f: f.astype({"plan": "category", "churn": "category"}),
    "objects": lambda f: f.astype(object),
    "polars": pl.from_pandas,
    "arrow table": pa.Table.from_pandas,
}


def evaluated(frame):
    return h.evaluate("auto", frame, "churn", cv=2)


@pytest.fixture(scope="module")
def plain():
    return evaluated(FRAME).scores()


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.slow
def test_the_holder_does_not_matter_and_is_not_changed(holder, plain, tmp_path):
    held = HOLDERS[holder](FRAME)
    result = evaluated(held)
    pd.testing.assert_frame_equal(result.scores(), plain)
    assert held.equals(HOLDERS[holder](customers()))
    assert "test-overlap" in codes(h.load(result.save(tmp_path)).test(FRAME, "churn"))


def test_a_sparse_matrix_and_a_boolean_target():
    X, y = linear(200, 30, classes=2)
    X[np.abs(X) < 1] = 0
    dense = h.evaluate("forest", X, y == 1, cv=2).selected.estimate
    result = h.evaluate("auto", sparse.coo_array(X), y == 1, cv=2)
    assert result.scores().query("metric == 'roc_auc'").set_index("model").estimate[
        "forest"
    ] == pytest.approx(dense, abs=0.05)
    assert "auto leaves out tree" in repr(result)
    assert result.to_dict()["pos_label"] is True


COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "one value": lambda rng, n: np.where(np.arange(n) == 0, 1.0, np.nan),
    "empty": lambda rng, n: np.full(n, np.nan),
    "constant": lambda rng, n: np.ones(n),
    "infinite": lambda rng, n: rng.choice([np.inf, -np.inf, 0, 1], n),
    "huge": lambda rng, n: rng.normal(size=n) * 1e30,
    "keys": lambda rng, n: [f"k{k}" for k in range(n)],
    "words": lambda rng, n: rng.choice(np.array(["a", "b", None]), n),
    "dates": lambda rng, n: pd.to_datetime(rng.choice([1e18, 1.1e18, np.nan], n)),
}
TARGETS = {
    "two classes": lambda rng, n: rng.random(n) < 0.5,
    "one of a class": lambda rng, n: np.where(np.arange(n) == 1, "rare", "common"),
    "three classes": lambda rng, n: np.append(rng.choice(["a", "b"], n - 1), "c"),
    "numbers": lambda rng, n: rng.normal(size=n),
    "nearly constant": lambda rng, n: np.where(np.arange(n) == 0, 0.5, 0),
}


@settings(max_examples=30)
@given(
    st.integers(4, 35),
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=12),
    st.sampled_from(list(TARGETS)),
    st.sampled_from(["linear", "knn", "tree", "forest", "boosting"]),
    st.sampled_from([2, h.Holdout(), h.Bootstrap(3, ".632+")]),
    st.sampled_from([None, "groups", "time", "sample_weight"]),
)
@pytest.mark.slow
def test_awkward_small_tables(rows, kinds, target, model, cv, role):
    rng = np.random.default_rng(rows)
    X = pd.DataFrame({f"{kind} {j}": COLUMNS[kind](rng, rows) for j, kind in enumerate(kinds)})
    roles = {role: 1 + np.arange(rows) // 2} if role else {}
    try:
        result = h.evaluate(model, X, TARGETS[target](rng, rows), cv=cv, **roles)
    except h.InputError as error:
        assert "Error" not in str(error)
        assert "No model could be fitted" not in str(error)
        return
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == rows
    found = result.scores()
    assert (found.note[found.estimate.isna()] != "").all()
    assert not ((found.lower > found.estimate + 1e-9) | (found.upper < found.estimate - 1e-9)).any()
    assert len(result.model.predict(X)) == rows
    assert "nan" not in repr(result).split()
