import numpy as np
import pandas as pd
import pytest
from samples import CLASSIFIERS, Broken, Echo, codes, customers, linear, score_of
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h


def test_predictions_and_training_scores_equal_scikit_learns():
    X, y = linear(classes=3)
    y, folds = np.array(["b", "c", "a"])[y], KFold(4, shuffle=True, random_state=1)
    models = {
        "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(10, random_state=0),
    }
    result = h.evaluate(models, X, y, cv=folds)
    for name, model in models.items():
        ours = result.predictions(name).sort_values("row")
        assert ours.predicted.tolist() == cross_val_predict(model, X, y, cv=folds).tolist()
        proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        np.testing.assert_allclose(ours[["proba_a", "proba_b", "proba_c"]], proba)
        train = cross_validate(model, X, y, cv=folds, return_train_score=True)["train_score"]
        assert score_of(result, "accuracy", name).train == pytest.approx(train.mean())
    assert result.model.predict(X).tolist() == models[result.best].fit(X, y).predict(X).tolist()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_built_in_model_learns_from_a_raw_frame(name):
    frame = customers(240)
    result = h.evaluate(name, frame, "churn", cv=2)
    assert result.best == name
    assert result.selected.estimate > 0.65
    assert set(result.model.predict(frame.iloc[:, ::-1])) == {"left", "stayed"}


@pytest.mark.parametrize("name", ["linear", "knn", "forest", "boosting", "bagging", "svm", "mlp"])
def test_built_in_regressors_do_not_depend_on_the_scale_of_the_target(name):
    X, y = linear(200, noise=0.3)
    assert score_of(h.evaluate(name, X, 2e5 + 5e4 * y, cv=2), "r2").estimate > 0.5


def test_weights_reach_the_fit_through_a_pipeline_and_the_score():
    X, y = linear()
    w = np.random.default_rng(0).exponential(size=len(y))
    model = make_pipeline(StandardScaler(), LinearRegression())
    result = h.evaluate(model, X, y, sample_weight=w * 100, cv=KFold(3))
    expected = cross_val_predict(LinearRegression(), X, y, cv=KFold(3), params={"sample_weight": w})
    np.testing.assert_allclose(result.predictions().predicted, expected)
    assert result.selected.estimate == pytest.approx(
        metrics.root_mean_squared_error(y, expected, sample_weight=w)
    )


def test_roles_that_cannot_reach_a_model_are_noted():
    X, y = linear()
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 5]}, cv=2)
    weighted = h.evaluate([KNeighborsRegressor(), "linear"], X, y, sample_weight=y**2, cv=2)
    assert "takes no weights, so it is not run" in " ".join(repr(weighted).split())
    assert weighted.best == "linear"
    assert "ignore the declared groups" in repr(
        h.evaluate(search, X, y, groups=np.arange(120) // 2, cv=2)
    )


def test_rows_with_no_target_are_left_out_and_counted():
    frame = customers().set_axis([f"id{k}" for k in range(160)])
    frame.loc[["id0", "id7"], "churn"] = None
    pairs = [(np.arange(80, 160), np.arange(80))]
    result = h.evaluate("linear", frame, "churn", cv=pairs)
    assert result.to_dict()["rows"] == 158
    assert "Left out 2 rows with no target." in repr(result)
    assert result.predictions().row.tolist() == [f"id{k}" for k in range(80) if k not in (0, 7)]


def test_a_failing_model_is_reported_and_the_others_go_on():
    result = h.evaluate([Broken(), LogisticRegression()], *linear(classes=2), cv=3)
    assert result.best == "LogisticRegression"
    assert "model-failed" in codes(result)
    score = score_of(result, "roc_auc", "Broken")
    assert np.isnan(score.estimate)
    assert score.note == "failed: RuntimeError: out of cheese"
    with pytest.raises(h.InputError, match="out of cheese"):
        h.evaluate(Broken(), *linear(classes=2))


def test_the_seed_decides_the_result_and_the_cores_do_not():
    def scores(**options):
        models = [RandomForestClassifier(5), LogisticRegression()]
        return h.evaluate(models, *linear(classes=2), cv=3, **options).scores()

    pd.testing.assert_frame_equal(scores(), scores(n_jobs=2), check_exact=True)
    assert not scores().equals(scores(random_state=1))


def test_the_callers_estimator_is_left_alone():
    forest = RandomForestClassifier(3)
    h.evaluate(forest, *linear(classes=2), cv=2)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_a_users_metric_ranks_and_has_an_interval_even_if_it_ignores_weights():
    X, y = linear(classes=2)
    hits = h.Metric(
        "hits", lambda y, said, w: np.mean(y == said), greater_is_better=True, bounds=(0, 1)
    )
    result = h.evaluate(LogisticRegression(), X, y, metric=hits, cv=h.Holdout(0.5))
    own, built_in = score_of(result, "hits"), score_of(result, "accuracy")
    assert own.estimate == built_in.estimate
    assert [own.lower, own.upper] == pytest.approx([built_in.lower, built_in.upper], abs=0.03)


def test_scores_by_class_equal_scikit_learns():
    result = h.evaluate(LogisticRegression(), *linear(classes=3), cv=3)
    held_out, table = result.predictions(), result.scores(by="class")
    expected = metrics.f1_score(held_out.actual, held_out.predicted, average=None)
    np.testing.assert_allclose(table.query("metric == 'f1'").estimate, expected)


X10, Y10 = np.arange(20.0).reshape(10, 2), np.arange(10) % 2


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("linear", X10, Y10[:9]), {}, "y has 9 values, but there are 10 rows"),
        (("linear", X10, Y10), {"groups": [1, 2]}, "groups has 2 values"),
        (("linear", X10, Y10 * 0), {}, "only one class"),
        (("linear", X10[:2], Y10[:2]), {}, "at least 4 rows"),
        (("forrest", X10, Y10), {}, 'Did you mean "forest"'),
        (("linear", customers(), "chrun"), {}, 'Did you mean "churn"'),
        (("linear", X10, Y10), {"metric": "rmse"}, "does not apply to classification"),
        (("linear", X10, Y10), {"metric": "cost"}, "needs costs"),
        (("linear", X10, Y10), {"pos_label": 7}, 'no class "7"'),
        (("linear", X10, Y10), {"sample_weight": -np.ones(10)}, "negative weight"),
        (("linear", X10, Y10), {"time": ["soon"] * 10}, 'row 0 holds "soon"'),
        (("linear", X10, Y10), {"level": 95}, "between 0 and 1"),
        ((LinearRegression(), X10, Y10), {}, 'pass task="regression"'),
        ((Echo, X10, Y10), {}, "not the class itself"),
        (("linear", pd.DataFrame(X10), pd.Series(Y10)[::-1]), {}, "in another order"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(h.InputError, match=message):
        h.evaluate(*arguments, **options)
