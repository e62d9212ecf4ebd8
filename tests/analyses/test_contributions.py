"""Shapley contributions against the shap library's and against derivations; and reasons."""

import io

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC

import heldout as h


def fitted(model, X, y, **options):
    return h.evaluate(model, X, y, cv=3, mute="all", **options)


def with_interactions(columns, rows=100):
    """So few rows that all of them are the background."""
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, 2 * X[:, 0] * X[:, 1] + X[:, 2] + (X[:, 3] > 0) * X[:, 0]


def exact_by_shap(predict, background, rows):
    shap = pytest.importorskip("shap")
    masker = shap.maskers.Independent(background, len(background))
    found = shap.ExactExplainer(predict, masker)(rows, silent=True)
    return np.column_stack([found.values, found.base_values])


@pytest.mark.slow
@pytest.mark.parametrize("models", ["forest", ["kernel", "extra_boosting", "blend"]])
def test_with_few_columns_they_are_shaps_exact_ones(models):
    X, y = with_interactions(4)
    result, rows = fitted(models, X, y > 0), X[:5] * 0.9
    expected = exact_by_shap(lambda X: result.model.predict_proba(X)[:, 1], X, rows)
    np.testing.assert_allclose(result.explain(rows), expected, atol=1e-9)


@pytest.mark.slow
def test_with_more_columns_they_are_near_shaps_exact_ones():
    X, y = with_interactions(8)
    result, rows = fitted("extra_boosting", X, y), X[:10] * 0.9
    expected = exact_by_shap(result.model.predict, X, rows)[:, :-1]
    errors = result.explain(rows).to_numpy()[:, :-1] - expected
    assert np.linalg.norm(errors) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize("columns", [1, 3, 30])
def test_a_linear_model_gives_its_slope_times_the_distance_from_the_mean(columns):
    X, y = linear(100, columns)
    result, peer = fitted(LinearRegression(), X, y), LinearRegression().fit(X, y)
    found = result.explain(2 * X[:4])
    np.testing.assert_allclose(found.iloc[:, :-1], peer.coef_ * (2 * X[:4] - X.mean(0)), atol=1e-9)
    np.testing.assert_allclose(found["(base)"], y.mean())


def test_the_background_of_a_large_table_has_nearly_its_weighted_mean():
    X, y = linear(5_000, noise=0.1)
    weights = np.where(X[:, 0] > 0, 5, 1)
    base = fitted("linear", X, y, sample_weight=weights).explain(X[:1])["(base)"]
    assert base[0] == pytest.approx(np.average(y, weights=weights), abs=0.05 * y.std())


@pytest.mark.parametrize("model", ["knn", "kernel", "forest"])
def test_a_rows_contributions_do_not_depend_on_the_other_rows(model):
    X, y = with_interactions(12)
    result = fitted(model, X, y)
    np.testing.assert_allclose(result.explain(X[7:8]), result.explain(X[:20])[7:8], atol=1e-9)


@pytest.mark.slow
def test_a_blends_are_near_shaps_exact_ones():
    X, y = with_interactions(8)
    result, rows = fitted(["kernel", "forest", "boosting", "blend"], X, y > 0), X[:10] * 0.9
    expected = exact_by_shap(lambda X: result.model.predict_proba(X)[:, 1], X, rows)
    errors = result.explain(rows).to_numpy() - expected
    assert np.linalg.norm(errors) < 0.05 * np.linalg.norm(expected[:, :-1])
    np.testing.assert_allclose(errors.sum(axis=1), 0, atol=1e-9)


def test_a_model_with_no_probabilities_has_its_score_explained():
    X, y = linear(100, classes=2)
    result = fitted(SVC(), X, y)
    totals = result.explain(X[:5]).sum(axis=1)
    np.testing.assert_allclose(totals, result.model.decision_function(X[:5]))


def test_columns_outside_the_feature_set_contribute_nothing_and_are_not_stored(tmp_path):
    frame = customers()
    result = fitted("linear", frame, "churn", feature_sets={"few": ["plan", "age"]})
    found = h.load(result.save(tmp_path)).explain(frame[["age", "plan"]][:5])
    assert (found[["income", "member", "joined"]] == 0).all(axis=None)
    assert found[["age", "plan"]].abs().min(axis=None) > 0
    kept = pd.read_parquet(tmp_path / "background.parquet")
    assert kept.shape[0] == 100
    assert kept.notna().any().tolist() == [True, False, True, False, False]


def test_without_its_training_rows_a_run_still_predicts(tmp_path):
    frame = customers()
    result = fitted("linear", frame, "churn")
    (result.save(tmp_path) / "background.parquet").unlink()
    stored = h.load(tmp_path)
    pd.testing.assert_frame_equal(
        stored.predict(frame, level=0.9), result.predict(frame, level=0.9)
    )
    with pytest.raises(h.InputError, match=r'background\.parquet" is missing'):
        stored.explain(frame)


def test_a_sparse_matrix_is_refused_with_the_reason():
    X, y = linear()
    with pytest.raises(h.InputError, match="dense table"):
        fitted("linear", sparse.csr_matrix(X), y).explain(sparse.csr_matrix(X))


def test_reasons_put_the_largest_contributions_in_words():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"savings": ["none", "some"] * 50, "age": np.tile([30, 30, 50, 50], 25)})
    X["noise"] = rng.normal(size=100)
    y = 8 * (X.savings == "none") - X.age / 20
    row = pd.DataFrame({"savings": ["none"], "age": [45], "noise": [1.0]}, index=["Ada"])
    found = fitted(h.Prepared(LinearRegression()), X, y).predict(row, reasons=4)
    reasons = found.loc["Ada", "reason_1":].tolist()
    assert reasons == ["savings = none (+4.0)", "age = 45 (-0.25)", "", ""]


def test_a_gap_is_named_as_the_reason():
    X = pd.DataFrame({"age": np.tile([np.nan, 20, 30, 40], 25)})
    result = fitted(h.Prepared(LinearRegression()), X, 8.0 * X.age.isna(), task="regression")
    assert result.predict(X[:1], reasons=1).reason_1[0] == "age is missing (+6.0)"


def test_the_command_gives_the_reasons_and_classes_of_python(cli):
    customers().to_csv("c.csv", index=False)
    cli("evaluate", "c.csv", "--target", "churn", "--models", "linear", "--cv", 3, "--out", "run")
    ran = cli("predict", "run", "c.csv", "--reasons", 2, "--level", 0.9)
    expected = h.load("run").predict(h.read_table("c.csv"), level=0.9, reasons=2)
    found = pd.read_csv(io.StringIO(ran.stdout))
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_dtype=False)
    assert "hold about 90% or more" in ran.stderr


def test_a_reason_that_starts_like_a_formula_stays_text_in_the_csv(cli):
    frame = customers().rename(columns={"age": "=1+1"})
    frame.to_csv("c.csv", index=False)
    cli("evaluate", "c.csv", "--target", "churn", "--models", "linear", "--cv", 3, "--out", "run")
    found = pd.read_csv(io.StringIO(cli("predict", "run", "c.csv", "--reasons", 1).stdout))
    assert found.reason_1.str.contains("=1+1", regex=False).any()
    assert not found.reason_1.str.startswith("=").any()
