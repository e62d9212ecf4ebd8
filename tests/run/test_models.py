"""Models as plain data: every built-in with every option, and files that were edited."""

import hashlib
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import CLASSIFIERS, customers, linear
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.model_selection import KFold

import heldout as h

FRAME = customers(120).assign(town=[f"town {k % 31}" for k in range(120)])
NEW = customers(40, seed=1).assign(town=[f"town {k}" for k in range(40)])
WITH_OPTIONS = [
    h.Prepared("linear", outliers="clip", scale="robust", select=4, select_by="model"),
    h.Prepared("knn", reduce=3, columns=["age", "plan", "town"]),
    h.Prepared("forest", reduce=2, reduce_by="cluster", resample="smote"),
    h.Tuned(h.Prepared("tree", select=3), calibrate="isotonic", sensitivity=0.9),
    h.Tuned("rules", threshold=0.3, cv=h.CrossValidation(2)),
    h.Tuned("boosting", {"max_depth": range(1, 3)}, costs={("left", "stayed"): 4}, cv=2),
    h.Tuned("linear", {"C": stats.loguniform(0.1, 10)}, n_iter=2, cv=KFold(2)),
]


def saved(model, folder, **options):
    result = h.evaluate(model, FRAME, "churn", cv=h.Holdout(), mute="all", **options)
    result.save(folder)
    return result


@pytest.mark.parametrize("model", [*CLASSIFIERS, *WITH_OPTIONS])
def test_a_built_in_is_stored_without_skops_and_predicts_the_same(model, tmp_path):
    fresh, loaded = saved(model, tmp_path).model, h.load(tmp_path).model
    assert not (tmp_path / "model.skops").exists()
    np.testing.assert_array_equal(loaded.predict_proba(NEW), fresh.predict_proba(NEW))
    np.testing.assert_array_equal(loaded.predict(NEW), fresh.predict(NEW))
    assert len(clone(loaded).fit(FRAME.drop(columns="churn"), FRAME.churn).predict(NEW)) == 40


@pytest.mark.slow
def test_a_feature_set_is_stored_and_skops_is_never_imported(tmp_path):
    result = saved("linear", tmp_path, feature_sets={"few": ["age", "plan"]})
    NEW[["plan", "age"]].to_parquet(tmp_path / "new.parquet")
    script = (
        "import sys, heldout, pandas\n"
        "print(heldout.load('.').model.predict(pandas.read_parquet('new.parquet')).tolist())\n"
        "assert 'skops' not in sys.modules"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout.strip()) == (0, str(result.model.predict(NEW).tolist()))


def test_a_model_of_very_many_columns_lists_none_of_them(tmp_path):
    X = sparse.random(60, 50_000, density=0.001, format="csr", random_state=0)
    result = h.evaluate("naive_bayes", X, np.arange(60) % 2, cv=2, mute="all")
    loaded = h.load(result.save(tmp_path))
    assert (tmp_path / "model.json").stat().st_size < 5_000
    np.testing.assert_array_equal(loaded.model.predict_proba(X), result.model.predict_proba(X))


def test_the_baseline_is_stored_where_no_model_has_a_score(tmp_path):
    X, y = linear(classes=2)
    undefined = h.Metric(
        "undefined", lambda y, p, w: np.nan if np.ptp(p) else 1.0, greater_is_better=True
    )
    result = h.evaluate("linear", X, y, metric=undefined, cv=2)
    assert result.best == "baseline"
    np.testing.assert_allclose(h.load(result.save(tmp_path)).model.predict_proba(X), 0.5)


def overwrite(folder, name, content):
    """Change a file, and its digest too, as someone who means to would."""
    (folder / name).write_bytes(content)
    summary = json.loads((folder / "result.json").read_text())
    summary["files"][name] = hashlib.sha256(content).hexdigest()
    (folder / "result.json").write_text(json.dumps(summary))


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def with_edited_json(content, data):
    stored = json.loads(content)
    holder, key = data.draw(st.sampled_from(list(places_in(stored))))
    value = data.draw(st.sampled_from([10**9, -1, 0, 1, 0.5, "x", None, [], {}, "remove"]))
    if value == "remove":
        del holder[key]
    else:
        holder[key] = value
    return json.dumps(stored).encode()


ARRAY_EDITS = [
    lambda array: array[:-1],
    lambda array: array[..., None],
    lambda array: array.astype(str),
    lambda array: np.zeros_like(array),
    lambda array: np.full_like(array, 10**9),
    lambda array: np.full_like(array, -(10**9)),
    lambda array: np.flip(array),
    lambda array: np.full(array.shape, np.nan),
]


def with_edited_array(content, data):
    arrays = dict(np.load(io.BytesIO(content)))
    name = data.draw(st.sampled_from(sorted(arrays)))
    arrays[name] = data.draw(st.sampled_from(ARRAY_EDITS))(arrays[name])
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.fixture(
    scope="module",
    params=[
        "boosting",
        "svm",
        "mlp",
        "naive_bayes",
        "extra_boosting",
        "additive",
        "kernel",
        *WITH_OPTIONS[:4],
    ],
)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    saved(request.param, folder)
    return folder


@pytest.mark.parametrize(
    ("name", "edit"), [("model.json", with_edited_json), ("model.npz", with_edited_array)]
)
@settings(max_examples=60, suppress_health_check=[HealthCheck.too_slow])
@given(data=st.data())
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.slow
def test_an_edited_model_gives_predictions_or_a_message(run, name, edit, data):
    original = (run / name).read_bytes()
    overwrite(run, name, edit(original, data))
    try:
        assert len(h.load(run).model.predict(NEW)) == len(NEW)
    except h.InputError as error:
        assert str(error)
    finally:
        overwrite(run, name, original)


def test_a_node_that_points_outside_its_forest_or_back_is_refused(tmp_path):
    saved("forest", tmp_path)
    number = json.loads((tmp_path / "model.json").read_text())["model"]["learned"]["predictor"][
        "children"
    ]
    arrays = dict(np.load(tmp_path / "model.npz"))
    for child, message in ((10**9, "children must lie between"), (0, "after its parent")):
        arrays[f"arr_{number}"][1, 0] = child
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        overwrite(tmp_path, "model.npz", buffer.getvalue())
        with pytest.raises(h.InputError, match=f"is damaged .*{message}"):
            _ = h.load(tmp_path).model
