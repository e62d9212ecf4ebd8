"""Whatever cells ``predict`` accepts, an export gives the same prediction, or no number at all."""

import sqlite3
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sqlglot
from databases import open_database
from hypothesis import given, settings
from hypothesis import strategies as st

import heldout as h
from heldout.data import sql_cells

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TOWNS = {"Paris": 0, "Saint-Étienne": 40, "new york": 80, "7": 120}
GAPS = [None, "", " ", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan", "?", "-", "#N/A", "None"]
PADS = ["{}", "{}", " {}", "{} ", "  {}  ", "\t{}", "{}\r", "{}\xa0", "\u200b{}", "\ufeff{}", "'{}"]
SPELLINGS = {
    "income": [
        *("1250", "1250.5", "+1250", "-1250", "1.25e3", "1,250", "1,250.50", "1 250", "1'250"),
        *("$1,250", "1250 €", "(1250)", "\u22121250", "1250-", "1250,5", "0x10", "1_250", "12%"),
        *("0", ".5", "5.", "inf", "-Infinity", "999999", "-9999", "1e300", "١٢"),
    ],
    "member": [
        *("true", "false", "True", "False", "TRUE", "FALSE", "t", "f", "T", "F", "1", "0", "1.0"),
        *("yes", "no", "Yes", "NO", "y", "n", "on", "2", "-1"),
    ],
    "town": [
        *TOWNS,
        *("PARIS", "paris", "Saint-E\u0301tienne", "Saint-Etienne", "new  york", "new\xa0york"),
        *("7.0", "7.00", "8.0", "07", "7e0", "Oslo", "Lille", "town", "(rare)"),
    ],
    "day": [
        *("2024-03-05", "2024-03-05 10:30:00", "2024-03-05T10:30:00", "2024-03-05 10:30", "45356"),
        *("2024-03-05T10:30:00Z", "2024-03-05 10:30:00+02:00", "2024/03/05", "25/03/2024"),
        *("03/25/2024", "5 March 2024", "20240305", "2024-3-5", "2024-02-30", "9999-12-31"),
    ],
}
PLAIN = {"income": "1250", "member": "true", "town": "Paris", "day": "2024-03-05"}
PLAIN_GAPS = {"income": None, "member": None, "town": None, "day": None}
MODELS = {"linear": "linear", "tree": h.TreeRegressor(pruning="none", min_samples_leaf=4)}
SERVERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("duckdb", "postgres", "mysql")]


@cache
def result_of(model, columns=tuple(PLAIN)):
    """Every column counts, and so does each of its gaps."""
    rng, n = np.random.default_rng(0), 600
    days = rng.integers(0, 365, n)
    X = pd.DataFrame(
        {
            "income": rng.uniform(-2000, 2000, n).round(1),
            "member": pd.array(rng.random(n) < 0.5, "boolean"),
            "town": rng.choice(list(TOWNS), n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    y = X.income / 30 + 70 * X.member.astype(int) + X.town.map(TOWNS) + days / 4
    X.loc[:2, "town"] = "Lille"
    gaps = rng.random(X.shape) < 0.08
    y = y - gaps @ [150, 170, 190, 210]
    return h.evaluate(MODELS[model], X.mask(gaps)[list(columns)], y, cv=2, mute="all")


def cells_of(name):
    padded = st.builds(str.format, st.sampled_from(PADS), st.sampled_from(SPELLINGS[name]))
    gaps = st.builds(str.format, st.sampled_from(PADS), st.sampled_from(GAPS[1:]))
    return st.just(PLAIN[name]) | padded | gaps


def rows_with_one_odd_cell(columns):
    for name in columns:
        padded = [pad.format(cell) for pad in PADS for cell in (PLAIN[name], "NA")]
        for cell in dict.fromkeys([*SPELLINGS[name], *GAPS, *padded]):
            yield PLAIN | {name: cell}


ANY_ROW = st.fixed_dictionaries({name: cells_of(name) for name in PLAIN})


def predicted(result, row):
    """None if ``predict`` refuses the row."""
    try:
        return result.predict(pd.DataFrame([row], dtype=object)).predicted.item()
    except h.InputError:
        return None


def disagreement(result, row, found):
    expected = None if found is None else predicted(result, row)
    if expected is not None and float(found) != pytest.approx(expected, rel=1e-9):
        return row, found, expected
    return None


@pytest.fixture(scope="module", params=["sqlite", *SERVERS])
def database(request):
    with open_database(request.param) as opened:
        yield opened


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@cache
def sql_of(result, dialect, folder):
    return result.export(folder / "m.sql", dialect=dialect).read_text(encoding="utf-8")


def from_database(database, text, row):
    """The row's cells are stored as texts. None stands for NULL, or for a query that fails."""
    database.load(pd.DataFrame([row], dtype=object))
    try:
        found = database.select(text).iloc[0, 0]
    except Exception as error:
        if type(error).__module__.strip("_").startswith(("duckdb", "psycopg", "pymysql")):
            return None
        raise
    return None if pd.isna(found) else found


def columns_for(database, dialect):
    """DuckDB and PostgreSQL take no text for a date, and standard SQL takes no date apart."""
    takes_dates = dialect is not None and database.dialect in ("sqlite", "mysql")
    return tuple(PLAIN) if takes_dates else ("income", "member", "town")


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_sql_with_each_odd_cell(model, database, folder):
    columns = columns_for(database, database.dialect)
    result = result_of(model, columns)
    text = sql_of(result, database.dialect, folder)
    for row in (PLAIN, PLAIN_GAPS, PLAIN | {"town": "Oslo"}, PLAIN | {"town": " Paris"}):
        assert from_database(database, text, row) == pytest.approx(predicted(result, row))
    rows = rows_with_one_odd_cell(columns)
    wrong = [disagreement(result, row, from_database(database, text, row)) for row in rows]
    assert list(filter(None, wrong)) == []


@given(row=ANY_ROW)
def test_sql_with_any_cells(row, database, folder):
    result = result_of("linear", columns_for(database, database.dialect))
    text = sql_of(result, database.dialect, folder)
    assert disagreement(result, row, from_database(database, text, row)) is None


def test_standard_sql_is_misread_by_no_database(database, folder):
    columns = columns_for(database, None)
    result = result_of("linear", columns)
    text = sql_of(result, None, folder)
    if database.dialect == "mysql":
        assert from_database(database, text, PLAIN) is None
        return
    typed = pd.DataFrame({"income": [1250.0, np.nan], "member": [True, False], "town": "Paris"})
    database.load(typed)
    assert database.select(text).predicted.tolist() == pytest.approx(
        result.predict(typed).predicted
    )
    rows = rows_with_one_odd_cell(columns)
    wrong = [disagreement(result, row, from_database(database, text, row)) for row in rows]
    assert list(filter(None, wrong)) == []


@pytest.mark.parametrize("dialect", ["sqlite", None])
@pytest.mark.parametrize("absent", ["income", "member", "town"])
def test_sqlite_gives_no_number_without_a_column(absent, dialect, folder):
    text = sql_of(result_of("linear", ("income", "member", "town")), dialect, folder)
    with open_database("sqlite") as database:
        row = {name: cell for name, cell in PLAIN.items() if name != absent}
        try:
            assert from_database(database, text, row) is None
        except sqlite3.OperationalError as error:
            assert absent in str(error)


@pytest.mark.parametrize("dtype", ["category", object, "boolean"])
def test_a_column_of_booleans_however_it_was_held(dtype, database, tmp_path):
    member = np.arange(120) % 2 == 0
    X = pd.DataFrame({"member": pd.Series(member).astype(dtype)})
    result = h.evaluate("linear", X, 50 * member + np.sin(np.arange(120)), cv=2)
    text = result.export(tmp_path / "m.sql", dialect=database.dialect).read_text()
    database.load(pd.DataFrame({"member": [True, False]}))
    assert database.select(text).predicted.tolist() == pytest.approx([50, 0], abs=1)
    if database.dialect == "mysql":
        database.cursor.execute("ALTER TABLE t MODIFY member BIT(1)")
        assert database.select(text).predicted.tolist() == pytest.approx([50, 0], abs=1)


def test_a_zone_named_cet_has_summer_time(database, tmp_path):
    times = pd.Series(pd.date_range("2024-01-01", periods=500, freq="17h", tz="CET"))
    X = pd.DataFrame({"at": times})
    result = h.evaluate("linear", X, times.dt.hour + np.sin(np.arange(500)), cv=2, mute="all")
    text = result.export(tmp_path / "m.sql", dialect=database.dialect).read_text()
    database.load(X)
    assert database.select(text).predicted.tolist() == pytest.approx(result.predict(X).predicted)


def test_what_is_too_large_for_sql_server_is_refused(tmp_path, monkeypatch):
    result = result_of("linear")
    text = result.export(tmp_path / "m.sql", dialect="tsql").read_text(encoding="utf-8")
    parsed = sqlglot.parse_one(f"SELECT {text} FROM t", "tsql")
    monkeypatch.setattr(
        sql_cells, "TSQL_CONSTANTS", len(list(parsed.find_all(sqlglot.exp.Literal)))
    )
    with pytest.raises(h.InputError, match="SQL Server takes at most"):
        result.export(tmp_path / "other.sql", dialect="tsql")


@cache
def session_of(result, folder):
    pytest.importorskip("onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(result.export(folder / "m.onnx"), options)


def from_onnx(session, row):
    """Numbers and booleans go in as doubles, and None stands for an error."""
    doubles = {name: np.array([[row[name]]], float) for name in ("income", "member")}
    texts = {name: np.array([[row[name] or ""]], object) for name in ("town", "day")}
    try:
        return session.run(None, doubles | texts)[0].item()
    except Exception as error:
        if type(error).__module__.startswith("onnxruntime"):
            return None
        raise


DOUBLES = {"income": 1250.0, "member": 1.0}


@pytest.mark.parametrize("model", MODELS)
def test_onnx_with_each_odd_cell(model, folder):
    result = result_of(model)
    session, plain = session_of(result, folder), PLAIN | DOUBLES
    for row in (plain, PLAIN_GAPS, plain | {"town": "Oslo"}, plain | {"town": " Paris"}):
        assert from_onnx(session, row) == pytest.approx(predicted(result, row))
    rows = [row | DOUBLES for row in rows_with_one_odd_cell(["town", "day"])]
    wrong = [disagreement(result, row, from_onnx(session, row)) for row in rows]
    assert list(filter(None, wrong)) == []


@settings(max_examples=100)
@given(
    row=ANY_ROW,
    income=st.floats() | st.sampled_from([-9999.0, 999999.0]),
    member=st.sampled_from([0.0, 1.0, np.nan, 2.0, -1.0, 0.5]),
)
def test_onnx_with_any_cells(row, income, member, folder):
    result, row = result_of("linear"), row | {"income": income, "member": member}
    assert disagreement(result, row, from_onnx(session_of(result, folder), row)) is None


def test_an_onnx_file_that_protobuf_cannot_hold_is_refused(tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.setattr("heldout.export.onnx.graph.MOST_BYTES", 100)
    with pytest.raises(h.InputError, match="2 GB"):
        result_of("tree").export(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
