"""What plain scikit-learn delivers is delivered: roles, scorers, and stock types in a saved run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import Echo, customers, linear, score_of
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import heldout as h

X, Y = linear(120, classes=2)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(k=pd.Categorical(np.arange(120) % 3))
GROUPS, WEIGHTS = np.arange(120) // 4, 1.0 + np.arange(120) % 3
F2 = metrics.make_scorer(metrics.fbeta_score, beta=2)


def fitted(model, X=FRAME, y=Y, **options):
    result = h.evaluate(model, X, y, **{"cv": 3, "mute": "all"} | options)
    assert result.to_dict()["models"][0]["failure"] is None
    return result


def notes(result):
    return " ".join(result.to_dict()["models"][0]["notes"])


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["groups", "weights too"])
@pytest.mark.parametrize("scoring", [F2, {"f2": F2, "auc": "roc_auc"}], ids=["one", "several"])
def test_a_search_by_groups_with_a_scorer_gives_what_it_gives_alone(weights, scoring):
    grid = {"alpha": [100, 1]} if hasattr(LogisticRegression(), "alpha") else {"C": [0.01, 1]}
    search = GridSearchCV(LogisticRegression(), grid, cv=GroupKFold(3), scoring=scoring, refit="f2")
    result = fitted(search, groups=GROUPS, sample_weight=weights)
    keywords = {} if weights is None else {"sample_weight": weights / weights.mean()}
    expected = search.fit(FRAME, Y, groups=GROUPS, **keywords).best_score_
    assert result.model.best_score_ == pytest.approx(expected)
    assert notes(result) == ""


def test_the_weights_reach_the_predictor_of_a_pipeline_and_not_its_scaler():
    model = fitted(make_pipeline(StandardScaler(), LogisticRegression()), X, sample_weight=WEIGHTS)
    np.testing.assert_allclose(model.model[0].mean_, X.mean(axis=0))
    alone = LogisticRegression().fit(StandardScaler().fit_transform(X), Y, WEIGHTS / WEIGHTS.mean())
    np.testing.assert_allclose(model.model[1].coef_, alone.coef_)


STOCK = {
    "index in a transformer": make_pipeline(
        make_column_transformer((StandardScaler(), FRAME.columns[:2])), LogisticRegression()
    ),
    "index in Prepared": h.Prepared(LogisticRegression(), columns=FRAME.columns[:2]),
    "index around a built-in": h.Prepared("linear", columns=FRAME.columns[:2]),
    "selector": make_pipeline(
        make_column_transformer(
            (OneHotEncoder(), make_column_selector(dtype_include="category")),
            remainder=FunctionTransformer(np.abs),
        ),
        SelectKBest(mutual_info_classif, k=4),
        LogisticRegression(),
    ),
    "range": GridSearchCV(DecisionTreeClassifier(), {"max_depth": range(1, 3)}, cv=GroupKFold(2)),
    "range in Tuned": h.Tuned(DecisionTreeClassifier(), {"max_depth": range(1, 3)}),
    "distribution": RandomizedSearchCV(
        LogisticRegression(),
        {"C": stats.loguniform(0.1, 9), "max_iter": stats.randint(90, 99)},
        n_iter=2,
        cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1),
        scoring=F2,
    ),
    "distribution in Tuned": h.Tuned(LogisticRegression(), {"C": stats.expon()}, n_iter=2),
    "threshold": TunedThresholdClassifierCV(LogisticRegression(), cv=2),
    "categories": HistGradientBoostingClassifier(max_iter=5),
    "stack": StackingClassifier([("a", LogisticRegression()), ("b", DecisionTreeClassifier())]),
}


@pytest.mark.parametrize("model", STOCK.values(), ids=STOCK)
def test_stock_types_are_saved_and_the_command_predicts_with_them(model, cli):
    result = fitted(model, groups=GROUPS)
    result.save("run")
    FRAME.to_csv("new.csv", index=False)
    cli("predict", "run", "new.csv", "--out", "out.csv")
    expected = result.model.predict_proba(FRAME)[:, 1]
    np.testing.assert_allclose(pd.read_csv("out.csv").proba_1, expected, atol=1e-9)
    assert h.load("run").model.predict(FRAME).tolist() == result.model.predict(FRAME).tolist()


@pytest.mark.parametrize("command", ["predict", "test", "monitor"])
def test_a_type_of_your_own_needs_trust_and_the_message_gives_the_flag(command, cli):
    frame = pd.DataFrame({"p": np.linspace(0.1, 0.9, 120), "y": Y})
    fitted(Echo(), frame, "y").save("run")
    frame.to_csv("new.csv", index=False)
    assert "--trust samples.Echo" in cli(command, "run", "new.csv", code=2).stderr
    cli(command, "run", "new.csv", "--trust", "samples.Echo")


def test_a_function_that_could_do_harm_is_not_trusted_for_being_scikit_learns(tmp_path):
    from sklearn.datasets import clear_data_home

    result = fitted(make_pipeline(FunctionTransformer(), LogisticRegression()))
    result.model[0].inverse_func = clear_data_home
    with pytest.raises(h.InputError, match="clear_data_home"):
        _ = h.load(result.save(tmp_path)).model


TEXT = np.where(Y == 1, "ill", "well")
THREE = pd.Categorical.from_codes(linear(120, classes=3)[1], ["low", "mid", "high"])
SCORERS = [
    ("recall", "sensitivity", Y),
    ("neg_log_loss", "log_loss", TEXT),
    ("neg_brier_score", "brier", Y),
    ("f1_weighted", "f1_weighted", THREE),
    ("roc_auc_ovo", "roc_auc_ovo", THREE),
    ("neg_median_absolute_error", "median_absolute_error", X[:, 0] + X[:, 1] ** 2),
    (F2, "fbeta_score", Y),
    (metrics.make_scorer(metrics.f1_score, pos_label="ill"), "f1_score", TEXT),
    (metrics.get_scorer("roc_auc"), "roc_auc_score", TEXT),
    (metrics.get_scorer("neg_log_loss"), "log_loss_score", THREE),
]


@pytest.mark.parametrize(("scorer", "name", "y"), SCORERS, ids=[each[1] for each in SCORERS])
def test_a_scorer_or_its_name_gives_scikit_learns_value_and_direction(scorer, name, y):
    model = Ridge() if name == "median_absolute_error" else LogisticRegression()
    split = list(KFold(2, shuffle=True, random_state=0).split(X))[:1]
    positive = "ill" if y is TEXT else None
    result = fitted(model, X, y, cv=split, metric=scorer, pos_label=positive)
    [expected] = cross_val_score(model, X, np.asarray(y), cv=split, scoring=scorer)
    assert score_of(result, name).estimate == pytest.approx(abs(expected))
    assert result.to_dict()["greater_is_better"] == (expected > 0)


def test_a_scorer_tunes_and_its_name_serves_the_command_up_to_the_test(cli):
    assert h.Tuned("knn", metric=F2).fit(X, Y).predict(X).shape == (120,)
    customers().to_csv("c.csv", index=False)
    options = "--target", "churn", "--models", "linear", "--cv", 2, "--out", "run"
    cli("evaluate", "c.csv", *options, "--metric", "jaccard")
    assert "scores jaccard" in " ".join(cli("test", "run", "c.csv").stdout.split())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("C = 1", 'needs class = "'),
        ('class = "sklearn.svm.Nothing"', "Cannot import"),
        ('class = "sklearn.get_config"', "not an estimator"),
        ('class = "os.getcwd"', "--trust os.getcwd"),
        ('class = "sklearn.svm.SVC"\ncolour = 1', "colour"),
    ],
)
def test_a_wrong_estimator_in_a_config_file_is_named(cli, table, message):
    customers().to_csv("c.csv", index=False)
    Path("run.toml").write_text(f'target = "churn"\n[estimators.mine]\n{table}\n')
    assert message in cli("evaluate", "c.csv", "--config", "run.toml", code=2).stderr


def test_exporting_a_model_of_your_own_is_refused_without_asking_for_trust(cli):
    fitted(Echo(), np.linspace(0.1, 0.9, 120)[:, None]).save("run")
    assert "not one of heldout's own" in cli("export", "run", "--out", "m.onnx", code=2).stderr
