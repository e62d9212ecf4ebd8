import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import Broken, Echo, customers, linear
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import heldout as h


@pytest.fixture(scope="module")
def result():
    frame = customers().set_axis([f"id{k}" for k in range(160)])
    models = ["linear", h.Prepared(LinearSVC(C=1e-4)), Broken()]
    roles = {"sample_weight": frame.income, "groups": np.arange(160) // 2}
    return h.evaluate(models, frame, "churn", cv=h.Bootstrap(4), **roles)


def test_a_saved_run_opens_whole_without_pickle(result, tmp_path, monkeypatch):
    result.save(tmp_path)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    loaded = h.load(tmp_path)
    assert loaded.to_dict() == result.to_dict()
    assert repr(loaded) == repr(result)
    for model in ("linear", "LinearSVC", "baseline"):
        pd.testing.assert_frame_equal(loaded.predictions(model), result.predictions(model))
        pd.testing.assert_frame_equal(
            loaded.confusion_matrix(model), result.confusion_matrix(model)
        )
    assert (loaded.model.predict(customers()) == result.model.predict(customers())).all()


def test_a_different_run_is_kept_unless_forced(result, tmp_path):
    other = h.evaluate("linear", *linear(), cv=2)
    result.save(tmp_path)
    result.save(tmp_path)
    with pytest.raises(h.InputError, match="different finished run"):
        other.save(tmp_path)
    assert h.load(other.save(tmp_path, force=True)).selected == other.selected


def test_a_users_estimator_loads_under_a_patch_of_scikit_learn_but_no_other_series(tmp_path):
    result = h.evaluate(LogisticRegression(), *linear(classes=2), cv=2)
    path = result.save(tmp_path) / "result.json"
    stored = json.loads(path.read_text())

    def loaded_as_if_fitted_with(version):
        stored["stored_model"]["scikit-learn"] = version
        path.write_text(json.dumps(stored))
        return h.load(tmp_path)

    patch = ".".join([*sklearn.__version__.split(".")[:2], "99"])
    np.testing.assert_array_equal(loaded_as_if_fitted_with(patch).model.coef_, result.model.coef_)
    assert loaded_as_if_fitted_with("1.5.2").selected == result.selected
    with pytest.raises(h.InputError, match=r"Install scikit-learn==1\.5\.2, or refit"):
        _ = loaded_as_if_fitted_with("1.5.2").model


def test_a_users_own_class_loads_only_when_trusted(tmp_path):
    h.evaluate(Echo(), np.linspace(0, 1, 20)[:, None], np.arange(20) // 10, cv=2).save(tmp_path)
    with pytest.raises(h.InputError, match=r"trust=\['samples.Echo'\]"):
        _ = h.load(tmp_path).model
    assert h.load(tmp_path, trust=["samples.Echo"]).model.predict([[0.9]]).tolist() == [1]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "not a finished run"), ("{", "damaged"), ('{"format": 99}', "Upgrade")],
)
def test_what_is_no_run_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "result.json").write_text(content)
    with pytest.raises(h.InputError, match=message):
        h.load(tmp_path)


LOGISTIC = LogisticRegression()


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        h.Prepared(h.TreeClassifier()),
        h.Tuned(h.Prepared(make_pipeline(StandardScaler(), LOGISTIC)), {"select": [2, 3]}, cv=2),
        make_pipeline(StandardScaler(), h.Tuned(h.Prepared(LOGISTIC), {"select": [2, 3]}, cv=2)),
        make_pipeline(StandardScaler(), h.Prepared("linear")),
        make_pipeline(StandardScaler(), LOGISTIC),
        GridSearchCV(
            make_pipeline(LOGISTIC), {"logisticregression": [LinearSVC()]}, scoring="roc_auc", cv=2
        ),
        ensemble.StackingClassifier([("a", LOGISTIC)], cv=2),
        ensemble.BaggingClassifier(h.TreeClassifier(pruning="none"), 2),
    ],
)
@pytest.mark.slow
def test_models_fitted_with_weights_and_costs_are_stored(model, tmp_path):
    X, y = linear(classes=2)
    options = {"sample_weight": 1 + np.arange(120) % 3, "costs": {("bad", "good"): 5}, "cv": 2}
    result = h.evaluate(model, X, np.array(["bad", "good"])[y], **options)
    assert "no weights" not in repr(result)
    assert (h.load(result.save(tmp_path)).model.predict(X) == result.model.predict(X)).all()
