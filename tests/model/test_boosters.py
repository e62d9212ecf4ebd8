"""LightGBM, XGBoost and CatBoost, as their users pass them, from ``evaluate`` to ``predict``."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import heldout as h

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")
catboost = pytest.importorskip("catboost")

CLASSIFIERS = {
    "lightgbm": lightgbm.LGBMClassifier,
    "xgboost": xgboost.XGBClassifier,
    "catboost": catboost.CatBoostClassifier,
}
REGRESSORS = {
    "lightgbm": lightgbm.LGBMRegressor,
    "xgboost": xgboost.XGBRegressor,
    "catboost": catboost.CatBoostRegressor,
}
SMALL = {"n_estimators": 15, "max_depth": 3, "learning_rate": 0.3}
FOLDS = KFold(3, shuffle=True, random_state=0)
each_library = pytest.mark.parametrize("library", CLASSIFIERS)


def fitted(model, X, y, **options):
    result = h.evaluate(model, X, y, **{"cv": FOLDS, "mute": "all"} | options)
    assert [each["failure"] for each in result.to_dict()["models"]] == [None, None]
    return result


def awkward(rows=240):
    frame = customers(rows).rename(columns={"age": "age [years]"})
    return frame.replace({"plan": {"basic": "<0", "plus": "Portland, OR"}})


def held_out_probabilities(result):
    return result.predictions().sort_values("row").filter(like="proba_").to_numpy()


@each_library
@pytest.mark.parametrize("classes", [2, 3])
def test_text_labels_give_what_the_library_gives_for_codes(library, classes):
    X, codes = linear(150, classes=classes)
    labels = np.array(["ant", "bee", "cat"])[codes]
    model = CLASSIFIERS[library](**SMALL, random_state=1)
    result = fitted(model, X, labels)
    quiet = {"verbose": 0, "allow_writing_files": False} if library == "catboost" else {}
    expected = cross_val_predict(
        clone(model).set_params(**quiet), X, codes, cv=FOLDS, method="predict_proba"
    )
    np.testing.assert_allclose(held_out_probabilities(result), expected, atol=1e-6)
    assert set(np.ravel(result.model.predict(X))) == set(labels)
    assert len(result.model.feature_importances_) == 4


@each_library
def test_a_booster_that_needs_no_help_is_handed_over_as_it_is(library):
    X, y = linear(classes=2)
    assert type(fitted(CLASSIFIERS[library](**SMALL), X, y).model) is CLASSIFIERS[library]


@each_library
@pytest.mark.parametrize("wrap", [lambda model: model, h.Prepared], ids=["raw", "prepared"])
def test_raw_columns_work_up_to_the_commands_predictions(library, wrap, cli):
    frame = awkward()
    result = fitted(wrap(CLASSIFIERS[library](**SMALL)), frame, "churn")
    assert result.selected.lower > 0.6
    assert result.table("importance").column[0] == "age [years]"
    result.save("run")
    new = frame.assign(plan=frame.plan.replace({"pro": "new"})).iloc[:, ::-1]
    new.to_csv("new.csv", index=False)
    printed = pd.read_csv(io.StringIO(cli("predict", "run", "new.csv", "--reasons", 1).stdout))
    np.testing.assert_allclose(printed.proba_left, result.predict(new).proba_left, atol=1e-7)
    assert printed.predicted.tolist() == result.model.predict(new.drop(columns="churn")).tolist()


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(**SMALL, min_data_per_group=5, cat_smooth=1),
        xgboost.XGBRegressor(**SMALL, enable_categorical=True),
        catboost.CatBoostRegressor(**SMALL, cat_features=["k", "code"]),
    ],
    ids=list(REGRESSORS),
)
def test_a_categorical_column_keeps_its_meaning_in_a_file_with_fewer_levels(model, cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"k": rng.choice(list("zyx"), 300), "code": rng.choice([10, 20, 30], 300)})
    y = 5.0 * (X.k == "z") + 2 * (X.code == 20) + rng.normal(size=300) / 10
    X = X.astype({"k": pd.CategoricalDtype(list("zyx")), "code": "category"})
    result = fitted(model, X, y)
    result.save("run")
    Path("new.csv").write_text("k,code\nz,20\nz,30\nunheard of,30\n")
    printed = pd.read_csv(io.StringIO(cli("predict", "run", "new.csv").stdout)).predicted
    known = pd.DataFrame({"k": ["z", "z"], "code": [20, 30]}).astype(X.dtypes)
    np.testing.assert_allclose(printed[:2], result.model.predict(known), atol=1e-6)
    np.testing.assert_allclose(printed[:2], [7, 5], atol=0.5)


def test_catboost_with_its_list_of_categories_can_be_tuned_and_searched():
    frame = customers().drop(columns="joined")
    model = catboost.CatBoostClassifier(n_estimators=10, cat_features=["plan"])
    for search in (h.Tuned(model, {"depth": [2, 3]}, cv=2), GridSearchCV(model, {"depth": [2, 3]})):
        assert set(fitted(search, frame, "churn").table("choices").setting) == {"depth"}


def recording(base, seen):
    class Recording(base):
        def fit(self, X, y, sample_weight=None, **keywords):
            pair = keywords["eval_set"]
            validation = (pair[0] if isinstance(pair, list) else pair)[0]
            seen.append((np.asarray(X)[:, 0], np.asarray(validation)[:, 0]))
            return super().fit(X, y, sample_weight=sample_weight, **keywords)

    return Recording


@each_library
@pytest.mark.parametrize("role", ["groups", "time"])
@pytest.mark.parametrize("in_a_pipeline", [False, True])
def test_early_stopping_gets_validation_rows_that_honour_the_roles(library, role, in_a_pipeline):
    (X, y), seen = linear(300), []
    X[:, 1], X[:, 0] = X[:, 0], np.arange(300) // 5
    model = recording(REGRESSORS[library], seen)(n_estimators=500, early_stopping_rounds=3)
    model = make_pipeline(SimpleImputer(), model) if in_a_pipeline else model
    result = h.evaluate(model, X, y, cv=2, mute="all", **{role: X[:, 0]})
    assert len(seen) == 3
    assert result.to_dict()["models"][0]["notes"] == []
    for training, validation in seen:
        assert not set(training) & set(validation)
        assert role == "groups" or training.max() < validation.min()


@each_library
def test_early_stopping_stops_with_weights_and_text_labels(library):
    frame = customers(300)
    model = CLASSIFIERS[library](n_estimators=2_000, learning_rate=0.3, early_stopping_rounds=5)
    stopped = fitted(model, frame, "churn", sample_weight=1 + np.arange(300) % 3).model
    assert getattr(stopped, "best_iteration" + "_" * (library != "xgboost")) < 200


@each_library
def test_it_is_quiet_seeded_and_on_one_thread(library, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    X, y = linear()
    model = REGRESSORS[library](**SMALL, subsample=0.5)
    if library == "lightgbm":
        model.set_params(subsample_freq=1)
    before = model.get_params()
    first, again, other = (fitted(model, X, y, random_state=seed).model for seed in (1, 1, 2))
    assert (first.predict(X) == again.predict(X)).all()
    assert (first.predict(X) != other.predict(X)).any()
    assert first.get_params()["thread_count" if library == "catboost" else "n_jobs"] == 1
    assert model.get_params() == before
    assert (capfd.readouterr().out, list(tmp_path.iterdir())) == ("", [])


@each_library
def test_weights_reach_a_booster_inside_a_search(library):
    X, is_heavy = np.random.default_rng(0).normal(size=(200, 1)), np.arange(200) % 2 == 0
    search = GridSearchCV(REGRESSORS[library](**SMALL), {"max_depth": [1, 2]}, cv=2)
    weights = np.where(is_heavy, 99, 1)
    result = fitted(search, X, 1.0 * is_heavy, sample_weight=weights, task="regression")
    assert result.model.predict(X).mean() == pytest.approx(0.99, abs=0.02)
    assert result.to_dict()["models"][0]["notes"] == []


@pytest.mark.slow
def test_a_config_file_names_boosters_and_other_estimators(cli):
    awkward().to_csv("c.csv", index=False)
    Path("run.toml").write_text(
        """
        target = "churn"
        models = ["xgb", "logistic", "blend"]
        cv = 3

        [estimators.xgb]
        class = "xgboost.XGBClassifier"
        n_estimators = 10

        [estimators.logistic]
        class = "sklearn.linear_model.LogisticRegression"

        [grids.logistic]
        C = [0.1, 1]
        """
    )
    summary = json.loads(
        cli("evaluate", "c.csv", "--config", "run.toml", "--json", "--out", "run").stdout
    )
    models = {each["name"]: each for each in summary["models"]}
    assert [each["failure"] for each in models.values()] == [None] * 4
    assert summary["recipes"]["xgb"]["n_estimators"] == 10
    assert models["logistic"]["fits"][0]["settings"]["C"] in (0.1, 1)
    assert len(cli("predict", "run", "c.csv").stdout.splitlines()) == 241
