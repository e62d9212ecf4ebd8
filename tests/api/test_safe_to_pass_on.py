"""A report and an export hold no value that names a row or a person."""

import base64
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import heldout as h
from heldout.learners.catalogue import BUILT_IN
from heldout.tasks.target import Target

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MARK = "zqxjk"
N = 300


def marked_table(seed=0):
    """The marked values decide much of the target, so that every model would like to name them."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(N // 3), 3))
    town = rng.choice(["north", "south", "west"], N).astype(object)
    town[:6] = [f"{MARK}{seed}town{i // 2}" for i in range(6)]
    X = pd.DataFrame(
        {
            "ticket": [f"{MARK}-{seed}-{i}" for i in rng.permutation(N)],
            "contact": [f"{MARK}{i}@example.org" for i in who],
            "town": town,
            "income": rng.uniform(20, 90, N),
        },
        index=[f"{MARK}row{i}" for i in range(N)],
    )
    y = X.income + 30 * (town == "north") + rng.normal(0, 5, N // 3)[who] + rng.normal(0, 3, N)
    y.iloc[:6] += 120
    return X, y


def what_is_passed_on(result, folder):
    texts = {"report": result.to_html(), "markdown": result.to_markdown(), "summary": str(result)}
    for name in ("m.onnx", "m.sql"):
        try:
            path = result.export(folder / name, with_rows=True)
            texts[name] = path.read_bytes().decode("latin-1")
        except h.InputError as error:
            assert "cannot be exported" in str(error) or "SQL is for" in str(error)
    return texts


def decoded(match):
    return base64.b64decode(match[1]).decode("latin-1")


def marks_in(texts):
    """A report also has files to download, in base64."""
    texts = {name: re.sub(r"base64,([\w+/=]+)", decoded, text) for name, text in texts.items()}
    found = {name: text.lower().find(MARK) for name, text in texts.items()}
    return {name: texts[name][max(0, at - 150) : at + 50] for name, at in found.items() if at >= 0}


QUICK = {"linear", "tree"}


@pytest.mark.parametrize(
    "model",
    [
        name if name in QUICK else pytest.param(name, marks=pytest.mark.slow)
        for name in (*BUILT_IN, "auto")
        if name != "smoothing"  # which takes only series
    ],
)
def test_no_built_in_names_anyone(model, tmp_path):
    X, y = marked_table()
    targets = [] if model == "model_tree" else [y > y.quantile(0.9)]
    if model == "auto" or BUILT_IN[model].suits(Target(y.to_numpy()).task):
        targets.append(y)
    for target in targets:
        result = h.evaluate(model, X, target, cv=3, by="town")
        assert marks_in(what_is_passed_on(result, tmp_path)) == {}


@pytest.mark.parametrize(
    "options", [{"keep": ["ticket", "contact"]}, {"groups": "contact"}, {"by": "contact"}]
)
def test_nor_with_a_role_or_as_a_feature(options, tmp_path):
    X, y = marked_table()
    result = h.evaluate(h.TreeRegressor(pruning="none"), X, y, cv=3, **options)
    assert marks_in(what_is_passed_on(result, tmp_path)) == {}


def test_nor_does_a_users_estimator():
    X, y = marked_table()
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge())
    result = h.evaluate(model, X.drop(columns="income"), y, cv=3)
    assert marks_in({"report": result.to_html()}) == {}


def test_nor_the_words_of_a_text():
    X, y = marked_table()
    said = [f"the parcel {i % 7} came {('late', 'in time')[i % 2]} to us" for i in range(N)]
    said[:6] = [f"ask {MARK}smith{i // 2} about the parcel" for i in range(6)]
    for model in ("linear", "tree"):
        result = h.evaluate(model, X[["income"]].assign(said=said), y, cv=3)
        assert marks_in({"report": result.to_html()}) == {}


def test_nor_the_findings_on_odd_rows():
    X, y = marked_table()
    X.iloc[10, X.columns.get_loc("income")] = 7654321.5
    X, y = pd.concat([X, X[20:60]]), pd.concat([y, y[20:60]])
    report = h.evaluate("linear", X, y, cv=3).to_html()
    assert "far-values" in report
    assert marks_in({"report": report}) == {}


@pytest.mark.slow
def test_nor_a_test_a_monitor_or_a_diagnosis():
    (X, y), (new, new_y) = marked_table(), marked_table(1)
    new.iloc[50:110, new.columns.get_loc("town")] = [f"{MARK}new{i}" for i in range(60)]
    result = h.evaluate("linear", X, y, cv=3)
    reports = {
        "test": result.test(new, new_y, by="town").to_html(),
        "monitor": result.monitor(new).to_html(),
        "diagnosis": h.diagnose("linear", X, y, cv=3).to_html(),
    }
    grouped = h.evaluate("linear", X, y, cv=3, groups="contact")
    reports["overlap"] = grouped.test(new, new_y).to_html()
    assert "test-overlap" in reports["overlap"]
    assert marks_in(reports) == {}


ROWS = np.arange(200)
IDENTIFIERS = {
    "PassengerId": ROWS + 1,
    "Unnamed: 0": ROWS,
    "order_no": 7 * ROWS + 10_000,
    "ref": [f"A{i:x}" for i in ROWS],
    "patient": ROWS // 10,
    "customer_id": [f"C{i // 10}" for i in ROWS],
    "Kontakt": [f"p{i // 20}@example.org" for i in ROWS],
    "Name": [f"Smith{i}, Mr. John Paul {i}" for i in ROWS],
    "last name": [f"Smith{i // 5}" for i in ROWS],
    "phone": 5_550_100_000 + ROWS // 5,
}
FEATURES = {
    "year": 1800 + ROWS,
    "price_index": 1000 + 7 * ROWS,
    "orders_per_customer": ROWS % 23,
    "num_customer": ROWS % 23,
    "store_id": ROWS % 20,
    "family": [f"family {i % 12}" for i in ROWS],
    "name": [f"kind {i % 10}" for i in ROWS],
    "email": ROWS % 15,
    "valid": ROWS * 3,
}


def with_column(name, cells):
    x = np.random.default_rng(0).normal(size=len(ROWS))
    return pd.DataFrame({name: cells, "x": x}), x + np.sin(ROWS)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_identifier_is_left_out_and_the_set_up_says_so(name):
    X, y = with_column(name, IDENTIFIERS[name])
    result = h.evaluate("linear", X, y, cv=2, mute="all")
    assert f'Left out "{name}" as an identifier' in " ".join(str(result).split())
    without = h.evaluate("linear", X[["x"]], y, cv=2, mute="all")
    assert result.selected == without.selected
    pd.testing.assert_frame_equal(result.predict(X[["x"]]), without.predict(X))
    assert result.model.predict(X).tolist() == without.model.predict(X[["x"]]).tolist()


@pytest.mark.parametrize("name", FEATURES)
def test_what_only_resembles_one_stays(name):
    assert h.evaluate("linear", *with_column(name, FEATURES[name]), cv=2).to_dict()["features"] == 2


def test_an_identifier_that_is_asked_for_stays(cli):
    X, y = with_column("patient", ROWS // 10)
    for model, options in [
        ("linear", {"keep": "patient"}),
        (h.Prepared("linear", columns=["patient", "x"]), {}),
        ("linear", {"feature_sets": {"both": ["patient", "x"]}}),
    ]:
        assert h.evaluate(model, X, y, cv=2, mute="all", **options).to_dict()["features"] == 2
    with pytest.raises(h.InputError, match="both dropped and kept"):
        h.evaluate("linear", X, y, drop="patient", keep="patient")
    X.assign(y=y).to_csv("t.csv", index=False)
    words = "evaluate", "t.csv", "--target", "y", "--models", "linear", "--cv", "2", "--jobs", "1"
    assert "Left out" in cli(*words).output
    assert "Left out" not in cli(*words, "--keep", "patient").output


def salaries():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 65, N), "hours": rng.uniform(10, 50, N)})
    return X, 600 * X.age + 20 * X.hours**2 + rng.normal(0, 3000, N)


def constants_of(path):
    onnx = pytest.importorskip("onnx")
    arrays = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    return [each for each in arrays if each.dtype.kind == "f"]


@pytest.mark.parametrize("model", ["knn", h.Tuned("forest", {"min_samples_split": [3]})])
def test_training_rows_are_exported_only_on_request(model, cli, tmp_path):
    pytest.importorskip("onnx")
    X, y = salaries()
    h.evaluate(model, X, y, cv=2, mute="all").save("run")
    assert "--with-rows" in cli("export", "run", "--out", "m.onnx", code=2).output
    assert not (tmp_path / "m.onnx").exists()
    cli("export", "run", "--out", "m.onnx", "--with-rows")
    assert max(np.isin(y, each).sum() for each in constants_of("m.onnx")) > N / 3


@pytest.mark.parametrize("model", ["forest", "bagging", "auto"])
def test_the_others_hold_no_target(model, tmp_path):
    pytest.importorskip("onnx")
    X, y = salaries()
    result = h.evaluate(model, X, y, cv=2, mute="all")
    constants = constants_of(result.export(tmp_path / "m.onnx"))
    nearest = np.abs(np.concatenate([each.ravel() for each in constants])[:, None] - y.to_numpy())
    assert np.nanmin(nearest) > 1e-6


def test_the_blend_has_knn_only_where_it_is_named():
    X, y = salaries()
    for models, has_knn in [("auto", False), (["linear", "knn", "blend"], True)]:
        recipes = h.evaluate(models, X[:60], y[:60], cv=2, mute="all").to_dict()["recipes"]
        assert ("knn" in str(recipes["blend"])) == has_knn


def test_a_run_from_before_levels_were_pooled_stays_guarded_when_it_is_saved_again(tmp_path):
    pytest.importorskip("onnx")
    X = pd.DataFrame({"town": [f"town {i % 60}" for i in range(600)]})
    result = h.evaluate("linear", X, np.sin(np.arange(600)), cv=2, mute="all")
    assert result.export(tmp_path / "new.onnx").exists()
    stored = result.save(tmp_path / "earlier") / "result.json"
    summary = json.loads(stored.read_text(encoding="utf-8"))
    del summary["pools_rare_levels"]
    stored.write_text(json.dumps(summary), encoding="utf-8")
    again = h.load(h.load(stored.parent).save(tmp_path / "again"))
    with pytest.raises(h.InputError, match='lists every level of "town"'):
        again.export(tmp_path / "m.onnx")
