"""Exported SQL against ``predict``, on every row, in four databases."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlglot
from awkward_table import ODD_NAME, awkward_table
from databases import open_database
from samples import OTHER_SAMPLES, customers, linear, with_roles_in_columns

import heldout as h
from heldout.export import sql_features

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, TARGETS = awkward_table(500, 0)
NEW = awkward_table(300, 1, is_new=True)[0]
UNPRUNED = h.TreeClassifier(pruning="none")
DATES_AND_PLAN = ["seen", "born", ODD_NAME]
COSTS = {"costs": {("it's", "b"): 6, ("B\\", "it's"): 3}}
CASES = {
    "tree of numbers": (h.TreeRegressor(pruning="none", min_samples_leaf=3), "number", {}),
    "tree": (UNPRUNED, "three", {}),
    "tree with a decision": (h.Tuned("tree", calibrate="sigmoid", threshold=0.3), "two", {}),
    "prepared tree": (h.Prepared(h.TreeClassifier(pruning="none", max_depth=5)), "two", {}),
    "rules": ("rules", "three", {}),
    "linear of numbers": (h.Prepared("linear", outliers="clip"), "number", {}),
    "linear": ("linear", "three", {}),
    "linear with costs": ("linear", "three", COSTS),
    "reduced": (h.Prepared("linear", select=12, reduce=4), "two", {}),
    "calibrated": (h.Tuned("linear", calibrate="sigmoid", threshold="best"), "two", {}),
    "isotonic": (h.Tuned("linear", calibrate="isotonic"), "three", {"drop": DATES_AND_PLAN}),
    "additive of numbers": ("additive", "number", {}),
    "additive": ("additive", "three", {"feature_sets": {"some": ["town", "age", "born"]}}),
}
SERVERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("duckdb", "postgres", "mysql")]


@pytest.fixture(scope="module", params=["sqlite", *SERVERS])
def database(request):
    with open_database(request.param) as opened:
        yield opened


@cache
def result_of(case):
    model, target, options = CASES[case]
    return h.evaluate(model, X, TARGETS[target], cv=2, mute="all", **options)


def assert_agrees(result, rows, database, folder, dialect="own"):
    path = result.export(folder / "m.sql", dialect=database.dialect if dialect else None)
    database.load(rows)
    found, expected = database.select(path.read_text(encoding="utf-8")), result.predict(rows)
    assert list(found.columns) == list(expected.columns)
    for name, column in expected.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(found[name].to_numpy(float), column, rtol=1e-9, atol=1e-9)
        else:
            assert found[name].tolist() == column.tolist()


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_on_every_row(case, database, tmp_path):
    assert_agrees(result_of(case), NEW, database, tmp_path)


def test_a_trees_own_expression_names_its_dialect_and_agrees(database):
    tree = h.TreeClassifier(pruning="none").fit(X, TARGETS["three"])
    text = tree.export_sql(dialect=database.dialect)
    database.load(NEW)
    assert database.select(text).iloc[:, 0].tolist() == tree.predict(NEW).tolist()
    assert database.dialect in text.splitlines()[0].lower()


def test_nan_and_infinity_are_gaps_and_so_is_an_empty_text(database):
    if database.dialect == "mysql":
        pytest.skip("MySQL stores neither NaN nor infinity")
    rows = pd.DataFrame({"x": [1.0, 2.0, 3.0, np.nan] * 20, "k": ["a", "b", None, "a"] * 20})
    tree = h.TreeRegressor(pruning="none").fit(rows, 10 * rows.x.fillna(-5) + rows.k.isna())
    database.load(rows[:1].assign(k=""))
    [expected] = tree.predict(pd.DataFrame({"x": [np.nan], "k": [None]}))
    for value in ["9e999", "''"] if database.dialect == "sqlite" else ["'NaN'", "'Infinity'"]:
        database.cursor.execute(f"UPDATE t SET x = {value}")
        assert database.select(tree.export_sql(dialect=database.dialect)).iloc[0, 0] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model"), [("credit-g", "additive"), ("glass", "additive"), ("ames", "linear")]
)
def test_it_agrees_on_reference_sets(name, model, reference, database, tmp_path):
    features, y = reference.xy(name)
    is_new = np.arange(len(y)) % 5 == 0
    result = h.evaluate(model, features[~is_new], y[~is_new], cv=2, mute="all")
    assert_agrees(result, features[is_new], database, tmp_path)


@pytest.mark.parametrize("case", ["tree", "linear with costs", "additive of numbers"])
def test_sql_server_gets_what_it_can_parse_and_no_true(case, tmp_path):
    model, _, options = CASES[case]
    y = TARGETS["two"] if case == "tree" else TARGETS[CASES[case][1]]
    result = h.evaluate(model, X[["age", "member", "town", "born"]], y, cv=2, **options)
    text = result.export(tmp_path / "m.sql", dialect="tsql").read_text(encoding="utf-8")
    parsed = sqlglot.parse_one(f"SELECT {text} FROM t", "tsql")
    assert not parsed.find(sqlglot.exp.Boolean)
    # sqlglot 26 takes the unit of a difference of dates for a column.
    columns = {each.name for each in parsed.find_all(sqlglot.exp.Column)} - {"MILLISECOND"}
    assert columns <= set(X.columns)


def test_with_no_dialect_it_is_standard_but_refuses_dates(tmp_path):
    frame = customers()
    rows = frame.drop(columns=["joined", "churn"])
    with open_database("sqlite") as database:
        assert_agrees(h.evaluate("linear", rows, frame.churn, cv=2), rows, database, tmp_path, None)
    with pytest.raises(h.InputError, match=r'"joined".*--dialect'):
        h.evaluate("linear", frame, "churn", cv=2).export(tmp_path / "m.sql")


def test_the_command_exports_a_run_with_its_own_code_for_a_gap(cli):
    frame = customers().fillna({"age": -999})
    frame.to_csv("c.csv", index=False)
    options = "--target", "churn", "--models", "linear", "--cv", 2, "--missing", -999
    cli("evaluate", "c.csv", *options, "--out", "run")
    cli("export", "run", "--out", "m.sql", "--dialect", "SQLite")
    cli("predict", "run", "c.csv", "--out", "p.csv")
    with open_database("sqlite") as database:
        database.load(frame)
        found = database.select(Path("m.sql").read_text())
    pd.testing.assert_frame_equal(found, pd.read_csv("p.csv"))


def test_what_sql_cannot_hold_is_refused_and_no_file_is_left(tmp_path, monkeypatch):
    features, y = linear(classes=3)
    path = tmp_path / "m.sql"
    with pytest.raises(h.InputError, match=r"this model is forest\. Export it as ONNX"):
        h.evaluate("forest", features, y, cv=2).export(path, dialect="sqlite")
    result = h.evaluate("linear", features, y, cv=2)
    with pytest.raises(h.InputError, match='no dialect "oracle"'):
        result.export(path, dialect="oracle")
    monkeypatch.setattr(sql_features, "MOST_CHARACTERS", 1_000)
    with pytest.raises(h.InputError, match="would be longer than"):
        result.export(path, dialect="sqlite")
    assert not path.exists()


@pytest.mark.parametrize("model", ["linear", "additive", "tree"])
@pytest.mark.parametrize("sample", [*OTHER_SAMPLES, "amounts"])
def test_each_task_agrees(model, sample, database, tmp_path):
    rows, y, declared = with_roles_in_columns(sample)
    result = h.evaluate(model, rows, y, cv=2, mute="all", **declared)
    assert_agrees(result, with_roles_in_columns(sample, 1)[0], database, tmp_path)
