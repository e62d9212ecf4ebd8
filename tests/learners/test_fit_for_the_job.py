"""The built-ins are tuned for the metric in use, stably, and predict only what can occur."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from samples import linear
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import KFold, cross_val_predict

import heldout as h
from heldout.tasks.limits import Limits, limits_of

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(600, 3)), columns=list("abc"))
SIGNAL = (X.a + X.b / 2 + RNG.normal(0, 0.3, 600)).to_numpy()
TARGETS = {
    "counts": (RNG.poisson(np.exp(SIGNAL)), 0, np.inf),
    "losses": (-np.exp(SIGNAL), -np.inf, 0),
    "shares": (expit(2 * SIGNAL), 0, 1),
    "percentages": (100 * expit(2 * SIGNAL), 0, 100),
    "ratings": (np.clip(np.round(3 + SIGNAL), 1, 5), 1, 5),
    "a capped price": (np.minimum(400 + 90 * SIGNAL, 500), 0, 500),
}


def fitted(model, y, **options):
    return h.evaluate(model, X, y, **{"task": "regression", "cv": 2, "mute": "all"} | options)


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize("model", ["linear", "additive", "boosting"])
def test_predictions_and_ranges_stay_within_what_the_target_can_be(name, model):
    y, least, most = TARGETS[name]
    result = fitted(model, y)
    said = pd.concat([result.predict(2 * X, level=0.9).stack(), result.predictions().predicted])
    assert said.between(least, most).all()
    assert result.model.predict(2 * X).min() >= least


@pytest.mark.parametrize("name", ["counts", "losses", "ratings"])
def test_exports_and_saved_runs_keep_the_limits(name, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    result = h.load(fitted("linear", TARGETS[name][0]).save(tmp_path / "run"))
    expected, database = result.predict(2 * X).predicted, sqlite3.connect(":memory:")
    assert expected.isin(TARGETS[name][1:]).any()
    (2 * X).to_sql("new", database)
    for dialect in (None, "sqlite"):
        text = result.export(tmp_path / f"{dialect}.sql", dialect=dialect).read_text()
        np.testing.assert_allclose(
            pd.read_sql(f"SELECT {text} FROM new", database).predicted, expected
        )
    session = onnxruntime.InferenceSession(result.export(tmp_path / "model.onnx"))
    [exported] = session.run(None, {column: 2 * X[[column]].to_numpy() for column in X})
    np.testing.assert_allclose(exported, expected, atol=1e-9)


def test_only_what_the_values_show_is_a_limit():
    assert limits_of(SIGNAL, in_time=False) is None
    assert limits_of(TARGETS["counts"][0], in_time=False) == Limits(0, None)
    assert limits_of(np.linspace(3, 97, 200), in_time=False) == Limits(0, 100)
    assert limits_of(np.linspace(3, 97, 200), in_time=True) == Limits(0, None)


def test_ones_own_estimator_predicts_as_it_does_anywhere():
    y = TARGETS["counts"][0]
    expected = LinearRegression().fit(X, y).predict(X)
    np.testing.assert_allclose(fitted(LinearRegression(), y).predict(X).predicted, expected)


def test_a_search_scores_the_predictions_as_they_are_held():
    y, cv = TARGETS["shares"][0], KFold(3)
    tuned = h.Tuned("linear", {"alpha": [1, 10]}, cv=cv, metric="mse").fit(X, y)
    refitted = cross_val_predict(h.Tuned("linear", {"alpha": [1]}), X, y, cv=cv)
    assert tuned.cv_results_["mean_test_score"][0] == pytest.approx(np.mean((refitted - y) ** 2))


@pytest.mark.parametrize(("model", "classes"), [("linear", 2), ("linear", 0), ("additive", 2)])
def test_the_penalty_does_not_follow_the_seed(model, classes):
    rows, y = linear(150, 9, classes=classes, noise=2)
    results = [h.evaluate(model, rows, y, cv=2, random_state=seed) for seed in range(3)]
    assert all(each.predict(rows).equals(results[0].predict(rows)) for each in results)


@pytest.mark.parametrize("seed", range(3))
def test_three_unlike_centres_do_not_flatten_the_model(seed):
    rng, centre = np.random.default_rng(seed), np.repeat([0, 1, 2], [300, 250, 50])
    rows = rng.normal(size=(600, 8))
    rows[:, 2:] += rng.normal(0, 2, (3, 6))[centre]
    y = rng.random(600) < expit(np.array([-0.5, -2.2, -1.5])[centre] + rows[:, :2] @ [0.7, 0.5])
    own = h.evaluate("linear", rows, y, groups=centre).table("coefficients").coefficient[1:3]
    assert own.sum() > 0.7 * LogisticRegression().fit(rows, y).coef_[0, :2].sum()


class TestTreeForARareClass:
    rows = np.random.default_rng(1).normal(size=(2_500, 4))
    y = np.random.default_rng(2).random(2_500) < expit(rows[:, 0] + rows[:, 1] / 2 - 3.3)

    @pytest.mark.parametrize("metric", ["auto", "average_precision", "log_loss"])
    def test_it_is_pruned_for_its_probabilities_unless_errors_are_counted(self, metric):
        result = h.evaluate("tree", self.rows, self.y, cv=3, metric=metric)
        assert result.scores().set_index(["model", "metric"]).estimate["tree", "roc_auc"] > 0.6
        assert h.evaluate("tree", self.rows, self.y, cv=2, metric="accuracy").model.loss == "error"

    def test_so_it_is_by_the_command(self, cli):
        pd.DataFrame(self.rows, columns=list("abcd")).assign(y=self.y).to_csv("t.csv", index=False)
        cli("tree", "t.csv", "--target", "y", "--cv", 3, "--jobs", 1, "--out", "run")
        assert h.load("run").selected.estimate > 0.6

    def test_its_table_has_the_brier_scores_of_scikit_learn(self):
        train, test = np.arange(1_500), np.arange(1_500, 2_500)
        tree = h.TreeClassifier(pruning="depth", loss="brier", cv=[(train, test)])
        table = tree.fit(self.rows, self.y).pruning_table_.set_index("depth")
        two_deep = h.TreeClassifier(pruning="none", max_depth=2)
        for column, fitted_on, scored in [
            ("held_out_error", train, test),
            ("train_error", slice(None), slice(None)),
        ]:
            proba = two_deep.fit(self.rows[fitted_on], self.y[fitted_on]).predict_proba(
                self.rows[scored]
            )
            assert table[column][2] == pytest.approx(brier_score_loss(self.y[scored], proba[:, 1]))


def test_weights_in_kg_have_no_ceiling():
    assert limits_of(np.linspace(51, 95, 200), in_time=False) == Limits(0, None)


def test_ranges_keep_to_the_limits_of_all_training_rows_also_once_saved(tmp_path):
    y = SIGNAL + np.where(np.arange(600) < 6, 0, 6)  # only rows that are never tested are below 0
    result = fitted("linear", y, cv=h.ForwardChaining())
    said = result.predict(5 * X, level=0.9)
    assert (said.lower < said.predicted).all()
    assert h.load(result.save(tmp_path)).predict(5 * X, level=0.9).equals(said)
