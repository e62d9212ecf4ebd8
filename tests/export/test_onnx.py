"""Exported ONNX under onnxruntime against ``predict``."""

import json

import numpy as np
import pandas as pd
import pytest
from awkward_table import awkward_table
from samples import OTHER_SAMPLES, linear, with_roles_in_columns
from sklearn.linear_model import Ridge

import heldout as h
from heldout.learners.catalogue import AUTO

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, TARGETS = awkward_table(400, 0)
NEW = awkward_table(600, 1, is_new=True)[0]


def fitted(model, features, y, **options):
    return h.evaluate(model, features, y, cv=2, mute="all", **options)


def run(path, rows):
    session, feed = onnxruntime.InferenceSession(path), {}
    for each in session.get_inputs():
        cells = rows[each.name]
        if each.type == "tensor(string)":
            feed[each.name] = cells.astype(object).map(str).mask(cells.isna(), "").to_numpy(object)
        else:
            feed[each.name] = cells.to_numpy(float, na_value=np.nan)
    return session.run(None, {name: values[:, None] for name, values in feed.items()})


def assert_agrees(result, rows, folder):
    path = result.export(folder / "m.onnx", with_rows=True)
    onnx.checker.check_model(path, full_check=True)
    (predicted, *proba), expected = run(path, rows), result.predict(rows)
    if proba:
        np.testing.assert_allclose(proba[0], expected.filter(like="proba_"), rtol=0, atol=1e-9)
        assert predicted.tolist() == expected.predicted.tolist()
    else:
        np.testing.assert_allclose(predicted, expected.iloc[:, 0], rtol=1e-11, atol=1e-9)


@pytest.mark.parametrize("model", AUTO)
@pytest.mark.parametrize(
    "target", ["three", *(pytest.param(each, marks=pytest.mark.slow) for each in ("two", "number"))]
)
def test_each_model_of_auto_agrees(model, target, tmp_path):
    assert_agrees(fitted(model, X, TARGETS[target]), NEW, tmp_path)


@pytest.mark.parametrize("model", ["linear", "tree", "boosting", "auto"])
@pytest.mark.parametrize("sample", [*OTHER_SAMPLES, "amounts"])
def test_each_task_agrees(model, sample, tmp_path):
    rows, y, declared = with_roles_in_columns(sample)
    assert_agrees(fitted(model, rows, y, **declared), with_roles_in_columns(sample, 1)[0], tmp_path)


BLENDED = ["linear", "extra_boosting", "kernel", "blend"]
OTHERS = {
    "blend of numbers": (BLENDED, "number", {"feature_sets": {"some": list(X.columns[:0:-1])}}),
    "blend with costs": (BLENDED, "three", {"costs": {("it's", "b"): 6}}),
    "calibrated blend": (
        [*BLENDED[:-1], h.Tuned("blend", calibrate="sigmoid", threshold="best")],
        "two",
        {},
    ),
    "isotonic": (h.Tuned("forest", calibrate="isotonic"), "three", {}),
    "sensitivity": (h.Tuned("knn", sensitivity=0.9), "two", {"pos_label": False}),
    "by distance": (h.Tuned("knn", {"weights": ["distance"]}), "number", {}),
    "steps": (h.Prepared("linear", outliers="clip", select=15, reduce=5), "two", {}),
    "grown by scikit-learn": (h.Tuned("forest", {"min_samples_split": [5]}), "number", {}),
    "unpruned": (h.TreeClassifier(pruning="none", splits="multiway"), "three", {}),
    "one leaf": (h.TreeRegressor(max_depth=0), "number", {}),
    **{name: (name, "three", {}) for name in ("rules", "naive_bayes", "mlp", "bagging")},
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "target", "options"), OTHERS.values(), ids=OTHERS)
def test_preparation_calibration_and_thresholds_are_in_it(model, target, options, tmp_path):
    result = fitted(model, X, TARGETS[target], **options)
    assert isinstance(model, list) == result.best.startswith("blend")
    assert_agrees(result, pd.concat([NEW, X[:20]]), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model"),
    [("vote", "knn"), ("adult", "boosting"), ("soybean", "forest"), ("hotel", "extra_boosting")],
)
def test_it_agrees_on_reference_sets(name, model, reference, tmp_path):
    features, y = reference.xy(name)
    rows = np.random.default_rng(0).permutation(len(y))[:4_000]
    train, new = np.array_split(rows, 2)
    assert_agrees(fitted(model, features.iloc[train], y.iloc[train]), features.iloc[new], tmp_path)


def test_the_inputs_are_the_columns_and_the_outputs_are_named(tmp_path):
    result = fitted("tree", X, TARGETS["three"])
    session = onnxruntime.InferenceSession(result.export(tmp_path / "m.onnx"))
    assert [(each.name, each.shape) for each in session.get_inputs()] == [
        (name, ["rows", 1]) for name in X
    ]
    assert [each.name for each in session.get_outputs()] == ["predicted", "proba"]
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert classes == result.model.classes_.tolist()


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Kathmandu"])
def test_every_way_to_write_a_time_is_read_as_predict_reads_it(zone, tmp_path):
    times = pd.Series(pd.date_range("2023-01-01", periods=300, freq="37h", tz=zone), name="t")
    y = np.arange(300) / 50 + times.dt.hour + times.dt.day_of_week + times.dt.month
    result = fitted("linear", times.to_frame(), y)
    path = result.export(tmp_path / "m.onnx")
    for text in (
        *("2024-02-29", "1899-12-31 23:59", "2024-03-31 02:30:00", "2024-10-27T02:30:00.25"),
        *("2024-06-30T23:30:00Z", "2024-01-01 00:15:00+05:45", "2024-12-31T20:00:00-0800"),
    ):
        row = pd.DataFrame({"t": [text]})
        np.testing.assert_allclose(run(path, row)[0], result.predict(row).predicted, rtol=1e-12)
    with pytest.raises(Exception, match="Cast"):
        run(path, pd.DataFrame({"t": ["01/02/2024"]}))


def test_an_array_has_numbered_inputs(tmp_path):
    features, y = linear()
    result = fitted("linear", features, y, feature_sets={"some": [3, 0]})
    [found] = run(result.export(tmp_path / "m.onnx"), pd.DataFrame(features).add_prefix("x"))
    np.testing.assert_allclose(found, result.predict(features).predicted)


TEXTS = [f"the order {k} came late and broken" for k in range(400)]


@pytest.mark.parametrize(
    ("model", "features", "name", "reason"),
    [
        ("linear", X.assign(note=TEXTS), "m.onnx", 'the text in "note"'),
        (Ridge(), X[["income"]], "m.onnx", "not one of heldout's own"),
        ("svm", X[["income"]], "m.onnx", "svm cannot be exported"),
        ("linear", X.rename(columns={"age": "predicted"}), "m.onnx", "Rename that column"),
        ("linear", X, "m.pkl", r"must end in \.onnx or \.sql"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(
    model, features, name, reason, tmp_path
):
    with pytest.raises(h.InputError, match=reason):
        fitted(model, features, TARGETS["number"]).export(tmp_path / name)
    assert not list(tmp_path.iterdir())
