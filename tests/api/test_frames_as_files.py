"""A frame's cells mean what they do in a file, in training and in new rows."""

import io
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from samples import codes
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import heldout as h

STEP = np.arange(60)
DAYS = pd.date_range("2024-01-01", periods=60)
QUICKLY = ("--target", "y", "--models", "linear", "--cv", 2, "--jobs", 1, "--out", "run")
ESTIMATORS = {
    "prepared": lambda: h.Prepared(LinearRegression()),
    "tuned": lambda: h.Tuned(h.Prepared(LinearRegression()), {"scale": [None]}, cv=2),
    "tree": lambda: h.TreeRegressor(pruning="none", min_samples_leaf=1),
}
SPELLINGS = {
    "whole": str,
    "fraction": lambda k: f" {k / 8}",
    "comma": lambda k: f"{k},5",
    "money": lambda k: f"US${1000 * k:,.2f}",
    "weight": lambda k: f"{k} kg",
    "code": lambda k: f"00{k % 3}.1",
    "word": lambda k: ["red", " red", "blue "][k % 3],
    "flag": lambda k: ["true", "FALSE"][k % 2],
    "day": lambda k: f"{13 + k % 15}/{1 + k % 12}/2020",
    "month": lambda k: f"{['Jan', 'May', 'Dec'][k % 3]}-{10 + k % 9}",
    "clock": lambda k: f"{k % 24}:{k % 60:02}",
    "zoned": lambda k: f"2024-01-{1 + k % 28:02}T{k % 24:02}:00+10:00",
    "cities": lambda k: f"2024-01-{1 + k % 28:02}T{k % 24:02}:00+0{k % 3}:00",
    "empty": lambda k: "",
    "sentence": lambda k: f" The {['soup', 'café', 'wine'][k % 3]} was good, said guest {k}. ",
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def evaluated(frame, model=None, **options):
    return h.evaluate(model or h.Prepared(LinearRegression()), frame, "y", cv=2, **options)


def warnings_of(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    return [str(each.message) for each in caught if each.category is UserWarning]


@pytest.mark.slow
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(list(SPELLINGS), "NA", object, 0)
@given(
    st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=6, unique=True),
    st.sampled_from(["", "NA", "?", None]),
    st.sampled_from([object, "string"]),
    st.integers(0, 99),
)
def test_a_file_and_a_frame_of_its_text_give_the_same_model(tmp_path, kinds, gap, dtype, seed):
    rng = np.random.default_rng(seed)
    columns = {"x": map(str, STEP), "y": map(str, rng.normal(size=60).round(2))}
    for kind in kinds:
        columns[kind] = [gap if k < 8 else SPELLINGS[kind](k) for k in rng.integers(0, 80, 60)]
    text = pd.DataFrame({name: list(cells) for name, cells in columns.items()}, dtype=dtype)
    text.to_csv(tmp_path / "table.csv", index=False)
    read, before = h.read_table(tmp_path / "table.csv"), text.copy()

    of_file, of_frame = evaluated(read), evaluated(text)

    features = [each.model.get_feature_names_out().tolist() for each in (of_file, of_frame)]
    assert features[0] == features[1]
    assert any("by its words" in name or ' has "' in name for name in features[0]) == (
        "sentence" in kinds
    )
    pd.testing.assert_frame_equal(of_frame.predictions(), of_file.predictions())
    expected = of_file.model.predict(read)
    assert of_frame.model.predict(text) == pytest.approx(expected)
    assert of_frame.model.predict(text[:1]) == pytest.approx(expected[:1])
    assert of_frame.model.predict(read) == pytest.approx(expected)
    pd.testing.assert_frame_equal(text, before)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_types_text_and_reads_new_rows_as_in_training(name):
    X = pd.DataFrame({"day": DAYS.strftime("%d/%m/%Y"), "kind": ["a", "b"] * 30})
    model = ESTIMATORS[name]()
    assert warnings_of(model.fit, X, 1.0 * STEP) == ['Read the text in "day" as dates.']
    model = pickle.loads(pickle.dumps(model))
    first_of_february = pd.DataFrame({"KIND": [" b"], "day": ["01/02/2024"]})
    assert model.predict(first_of_february) == pytest.approx([31])
    assert not warnings_of(model.predict, first_of_february)
    assert 'does not know: "c"' in warnings_of(model.predict, X.assign(kind="c"))[0]
    with pytest.raises(h.InputError, match='row 0 holds "soon"'):
        model.predict(X.assign(day="soon"))


def test_numbers_and_dates_that_read_csv_left_as_text_are_typed_with_a_note():
    text = pd.DataFrame({"x": [" ", *map(str, STEP[1:] % 7)], "day": DAYS.strftime("%Y-%m-%d")})
    typed = pd.DataFrame({"x": [np.nan, *STEP[1:] % 7], "day": DAYS})
    y, model = 3.0 * (STEP % 7) + STEP, h.Prepared(LinearRegression())
    of_text, of_typed = (h.evaluate(model, X, y, cv=2) for X in (text, typed))
    pd.testing.assert_frame_equal(of_text.predictions(), of_typed.predictions())
    notes = ['Read the text in "x" as numbers.', 'Read the text in "day" as dates.']
    assert of_text.to_dict()["notes"][:2] == notes
    assert h.diagnose(model, text, y, cv=2).to_dict()["notes"][:2] == notes
    assert warnings_of(h.information_criteria, model, text, y)[:2] == notes


def test_score_reads_predictions_and_weights_as_a_file_has_them():
    brier = h.score([0, 1, 1, 0], y_proba=["0,5", "0,75", "1", "0"], metric="brier")
    assert brier.selected.estimate == pytest.approx((0.5**2 + 0.25**2) / 4)
    weights = ["1,5", "0,5", "1", "1"]
    mae = h.score([1.5, 2, 3, 4], y_pred=["$2.50", "$2", "$3", "$4"], sample_weight=weights)
    assert mae.scores().set_index("metric").estimate["mae"] == pytest.approx(1.5 / 4)


def test_a_label_that_may_mean_missing_is_asked_about():
    frame = pd.DataFrame({"x": STEP, "y": ["EU", "NA", "US"] * 20})
    with pytest.raises(h.InputError, match=r"If NA is a class, pass --not-missing NA"):
        h.evaluate("linear", frame, "y", cv=2)
    summary = h.evaluate("linear", frame, "y", cv=2, not_missing="NA").to_dict()
    assert (summary["classes"], summary["rows"]) == (["EU", "NA", "US"], 60)
    declared = h.evaluate("linear", frame.astype({"y": "category"}), "y", cv=2)
    assert declared.to_dict()["rows"] == 60


def test_a_warning_points_at_the_users_line():
    frame = pd.DataFrame({"kind": ["a", "b"] * 30, "y": STEP + 0.5})
    with pytest.warns(UserWarning, match='does not know: "c"') as caught:
        evaluated(frame).model.score(frame.assign(kind="c"), frame.y)
    assert [each.filename for each in caught] == [__file__]


def test_a_column_of_lists_is_named():
    frame = pd.DataFrame({"x": STEP, "tags": [["a"], ["b"]] * 30, "y": STEP + 0.5})
    with pytest.raises(h.InputError, match='"tags" holds lists'):
        evaluated(frame)


def test_an_array_of_text_is_typed():
    X = np.array([[f"${k}", "ab"[k % 2]] for k in STEP])
    result = h.evaluate(h.Prepared(LinearRegression()), X, 2.0 * STEP, cv=2)
    assert result.model.predict([["$70", "a"]]) == pytest.approx([140])
    assert result.test(X, 2.0 * STEP).selected.estimate == pytest.approx(0, abs=1e-6)


def test_a_categorical_column_stays_so(tmp_path):
    frame = pd.DataFrame({"x": ["1", "2", "NA"] * 20, "y": STEP % 3 + STEP / 1e4})
    frame.to_csv(tmp_path / "table.csv", index=False)
    read = h.read_table(tmp_path / "table.csv", types={"x": "category"}, not_missing="NA")
    for table in (frame.astype({"x": "category"}), read):
        model = evaluated(table).model
        assert model.get_feature_names_out().tolist() == ["x = 1", "x = 2", "x = NA"]
        assert model.predict(frame[:3]) == pytest.approx([0, 1, 2], abs=0.01)


def test_a_declaration_goes_along_with_the_frame_until_the_user_converts_the_column(tmp_path):
    sentences = [f"the wine was good, said guest {k}" for k in STEP]
    frame = pd.DataFrame({"code": STEP % 3, "label": sentences, "said": ["NA", *sentences[1:]]})
    frame.to_csv(tmp_path / "table.csv", index=False)
    types = {"code": "text", "label": "category"}
    read = h.read_table(tmp_path / "table.csv", types=types, not_missing="NA")

    def kinds(table):
        tree = h.TreeRegressor(max_depth=1, pruning="none").fit(table, STEP[: len(table)])
        return [column["kind"] for column in json.loads(tree.to_json())["schema"]["columns"]]

    assert kinds(read) == kinds(read.dropna()[:50].copy()) == ["text", "category", "text"]
    assert kinds(read.astype({"code": int}))[0] == "number"
    assert kinds(read.astype({"code": "category"}))[0] == "category"


@pytest.mark.parametrize("joined", [False, True], ids=["first file", "joined file"])
def test_a_declaration_reaches_the_model_through_join_and_drop(cli, joined):
    plain = pd.DataFrame({"id": STEP, "junk": 1, "y": STEP % 3 + STEP / 100})
    declared = pd.DataFrame(
        {
            "id": STEP,
            "code": STEP % 3,
            "word": [f"w{k % 4}" for k in STEP],
            "label": [f"the wine was good, said guest {k}" for k in STEP],
        }
    )
    plain.to_csv("plain.csv", index=False)
    declared.to_csv("declared.csv", index=False)
    first, second = ("plain.csv", "declared.csv") if joined else ("declared.csv", "plain.csv")
    types = ["--type", "code", "category", "--type", "word", "text", "--type", "label", "category"]
    joining, dropped = ("--join", second, "--on", "id"), ("--drop", "junk", "--drop", "id")
    cli("evaluate", first, *joining, *QUICKLY, *types, *dropped, "--keep", "label")
    columns = json.loads(Path("run/model.json").read_text())["model"]["schema"]["listed"]
    kinds = {column["name"]: column["kind"] for column in columns}
    assert kinds == {"code": "category", "word": "text", "label": "category"}
    predicted = pd.read_csv(io.StringIO(cli("predict", "run", first, *joining).stdout)).predicted
    assert predicted.tolist() == pytest.approx(h.load("run").model.predict(declared))


def test_a_stray_word_is_named_and_the_column_stays_text():
    frame = pd.DataFrame({"x": [*map(str, STEP[:-1]), "ca. 40"], "y": 0.5 * STEP})
    [warning] = warnings_of(evaluated, frame)
    assert 'row 59 holds "ca. 40". So the column is taken as categories' in warning


def test_a_users_own_estimator_gets_the_text_as_it_is():
    frame = pd.DataFrame({"x": [f"{k} kg" for k in STEP], "y": 2.0 * STEP})
    strip = FunctionTransformer(lambda cells: cells.str[:-3].astype(float).to_frame())
    own = make_pipeline(make_column_transformer((strip, "x")), LinearRegression())
    for model in (own, h.Tuned(own, {"linearregression__fit_intercept": [True, False]}, cv=2)):
        result = evaluated(frame, model, feature_sets={"all": ["x"]})
        assert result.test(frame, "y").selected.estimate == pytest.approx(0, abs=1e-6)
        assert result.model.predict(frame[["x"]]) == pytest.approx(2 * STEP)


def test_a_target_of_text_is_a_quantity_unless_a_classifier_is_given():
    frame = pd.DataFrame({"x": STEP, "y": [str(k % 25) for k in STEP]})
    assert evaluated(frame).to_dict()["task"] == "regression"
    assert "7" in evaluated(frame, DummyClassifier()).to_dict()["classes"]
    assert h.score(frame.y, y_pred=frame.y).to_dict()["task"] == "regression"


def test_nearly_a_class_a_row_is_refused_unless_it_is_meant():
    frame = pd.DataFrame({"x": STEP, "y": [f"about {k % 50}" for k in STEP]})
    with pytest.raises(h.InputError, match="50 classes in 60 rows"):
        h.evaluate("linear", frame, "y")
    assert "50 classes in 60 rows" in str(evaluated(frame, DummyClassifier()).to_dict()["notes"])


def test_python_reads_and_warns_as_the_command_that_trained(cli):
    warnings.simplefilter("always", UserWarning)
    frame = pd.DataFrame({"day": DAYS.strftime("%d/%m/%Y"), "x": STEP % 7, "y": STEP + 0.5})
    frame.assign(kind=[f"k{k % 2}" for k in STEP]).to_csv("old.csv", index=False)
    cli("evaluate", "old.csv", *QUICKLY, "--missing", "-99")
    new = pd.DataFrame({"day": ["01/02/2024"], "x": [-99], "kind": ["other"]})
    new.to_csv("new.csv", index=False)
    ran, model = cli("predict", "run", "new.csv"), h.load("run").model
    for rows in (new, new.astype(str)):
        assert model.predict(rows) == pytest.approx(pd.read_csv(io.StringIO(ran.stdout)).predicted)
        warned = warnings_of(model.predict, rows)
        assert len(warned) == 2
        for warning in warned:
            assert warning in " ".join(ran.stderr.split())


def test_the_command_reads_as_the_frame_that_trained(cli):
    frame = pd.DataFrame({"day": DAYS.strftime("%d/%m/%Y"), "y": STEP + 0.5})
    evaluated(frame, ESTIMATORS["tree"]()).save("run")
    assert cli("predict", "run", "-", stdin="id,day\na,01/02/2024\n").stdout.split()[1] == "31.5"


@pytest.mark.parametrize("model", ["linear", LinearRegression(), ESTIMATORS["tree"]()], ids=str)
def test_names_of_any_type_are_matched_by_name(model, tmp_path):
    X = pd.DataFrame({0: STEP % 7, 1: STEP % 5, "age": STEP})
    y = 3.0 * X[0] + X[1]
    result = h.evaluate(model, X.assign(y=y).rename(columns={"y": 2}), 2, cv=2, task="regression")
    loaded = h.load(result.save(tmp_path))
    assert loaded.model.predict(X[["age", 1, 0]]) == pytest.approx(y, abs=0.1)
    assert loaded.test(X[["age", 1, 0]], y).selected.estimate < 0.1
    assert h.Prepared(LinearRegression()).fit(X, y).predict(X.iloc[:, ::-1]) == pytest.approx(y)


def test_names_of_any_type_serve_in_every_argument():
    X = pd.DataFrame({0: STEP % 7, 1: STEP % 5, "age": STEP})
    y, reordered = 3.0 * X[0] + X[1], X.iloc[:, ::-1]
    tuned = h.Tuned(Ridge(), {"alpha": [1e-9, 1e3]}, cv=2).fit(X, y)
    assert tuned.predict(reordered) == pytest.approx(y, abs=1e-6)
    tuned = h.Tuned(LogisticRegression(), {"C": [1e3]}, cv=2).fit(X, y > 9)
    assert ((tuned.decision_function(reordered) > 0) == (y > 9)).all()
    # Three slopes, the intercept and the variance.
    assert h.information_criteria(LinearRegression(), X, y + STEP % 2).n_parameters == 5
    result = h.evaluate(Ridge(), X, y, task="regression", cv=2, drop="age", by=[0, 1])
    assert result.scores(by="subgroup").subgroup.nunique() == 7 + 5
    with pytest.raises(h.InputError, match="has a role"):
        h.evaluate(Ridge(), X, y, drop=1, groups=1)


def test_columns_without_names_are_matched_by_position():
    X = np.column_stack([STEP % 7, STEP % 5])
    y, model = 3.0 * X[:, 0] + X[:, 1], h.Prepared(LinearRegression())
    fitted = h.evaluate(model, X, y, task="regression", cv=2).model
    for rows in (pd.DataFrame(X, columns=["b", "a"]), X.astype(str), sparse.csr_matrix(X)):
        assert fitted.predict(rows) == pytest.approx(y)
    assert fitted.predict(pd.DataFrame(X)[[1, 0]]) == pytest.approx(y)
    sets = {"reversed": [1, 0]}
    of_text = h.evaluate(model, X.astype(str), y, task="regression", cv=2, feature_sets=sets)
    assert of_text.model.predict(X.astype(str)) == pytest.approx(y)


def test_rows_shuffled_after_the_target_was_taken():
    X, y = pd.DataFrame({"x": STEP}).sample(frac=1, random_state=0), pd.Series(2.0 * STEP)
    model = h.Prepared(LinearRegression())
    aligned = h.evaluate(model, X, y.loc[X.index])
    assert aligned.selected.estimate == pytest.approx(0, abs=1e-9)
    for verb, *arguments in [
        (h.evaluate, model, X, y),
        (h.diagnose, model, X, y),
        (h.information_criteria, model, X, y),
        (aligned.test, X, y),
        (model.fit, X, y),
        (model.fit, X.sort_index(), y.loc[X.index]),
    ]:
        with pytest.raises(h.InputError, match=r"same index .* in another order"):
            verb(*arguments)
    assert not warnings_of(model.fit, X, y.loc[X.index])


@pytest.mark.filterwarnings("always::UserWarning")
@pytest.mark.parametrize(
    ("unused", "options"),
    [
        (np.nan, {}),
        (STEP % 4, {"feature_sets": {"small": ["x"]}}),
        (STEP % 4, {"model": h.Prepared(LinearRegression(), columns=["x"])}),
    ],
    ids=["empty", "feature set", "columns"],
)
def test_an_unused_column_does_not_matter(cli, unused, options):
    frame = pd.DataFrame({"other": unused, "x": STEP, "y": 2.0 * STEP})
    evaluated(frame, **options).save("run")
    result = h.load("run")
    assert "test-overlap" in codes(result.test(frame, "y"))
    for new in (frame.assign(other="text"), frame.drop(columns="other")):
        new.to_csv("new.csv", index=False)
        ran = cli("predict", "run", "new.csv")
        assert pd.read_csv(io.StringIO(ran.stdout)).predicted.tolist() == pytest.approx(2 * STEP)
        assert not ran.stderr
        assert result.model.predict(new) == pytest.approx(2 * STEP)
        assert result.test(new, "y").selected.estimate == pytest.approx(0, abs=1e-6)


def test_a_column_that_is_empty_in_one_training_fold_is_named():
    frame = pd.DataFrame({"x": STEP, "rare": np.where(STEP == 3, 1.0, np.nan), "y": 2.0 * STEP})
    notes = " ".join(evaluated(frame).to_dict()["notes"])
    assert 'no value in "rare" in the training rows of 1 of 2 splits' in notes
