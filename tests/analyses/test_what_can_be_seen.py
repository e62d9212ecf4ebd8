"""Principal components, forward selection, each fold's score, and any model's figure."""

import numpy as np
import pandas as pd
import pytest
from samples import linear
from sklearn.decomposition import PCA
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h


def fitted(model, X, y, **options):
    return h.evaluate(model, X, y, **{"cv": 3, "mute": "all"} | options)


def correlated(rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 8)) @ rng.normal(size=(8, 8)), columns=list("abcdefgh"))
    return X, X.c - X.f + X.a / 2 + rng.normal(size=rows)


@pytest.mark.parametrize(
    "model", [h.Prepared("linear", reduce=3), make_pipeline(StandardScaler(), PCA(3), Ridge())]
)
def test_components_are_scikit_learns(model):
    X, y = correlated()
    result, peer = fitted(model, X, y), PCA(3).fit(StandardScaler().fit_transform(X))
    table = result.table("components")
    np.testing.assert_allclose(table.share, peer.explained_variance_ratio_)
    np.testing.assert_allclose(table[X.columns], peer.components_, atol=1e-9)
    so_far = result.plot("scree").axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(so_far, np.cumsum(peer.explained_variance_ratio_))


def test_forward_selection_adds_what_scikit_learn_does():
    X, y = correlated()
    table = fitted(h.Prepared("linear", select=4, select_by="forward"), X, y).table("selection")
    all_rows = [(np.arange(200), np.arange(200))]
    for size in range(1, 5):
        peer = SequentialFeatureSelector(LinearRegression(), n_features_to_select=size, cv=all_rows)
        assert set(table.added[:size]) == set(peer.fit(X, y).get_feature_names_out())


def test_with_no_number_forward_selection_stops_at_the_true_features(cli):
    X, y = linear(400, 12)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    options = "--models", "linear", "--select-by", "forward", "--cv", 3, "--out", "run"
    assert "adds x0 and x11" in cli("evaluate", "t.csv", "--target", "y", *options).stdout
    curve = h.load("run").table("selection").set_index("features").estimate
    assert curve[1] == pytest.approx(np.sqrt(1.25), rel=0.08)
    assert curve[2] == pytest.approx(1, rel=0.08)


def test_the_scores_of_a_selection_among_noise_are_not_flattered():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 400)), rng.integers(2, size=120)
    result = fitted(h.Prepared("linear", select=8, select_by="forward"), X, y)
    assert result.table("selection").estimate.max() < 0.65


@pytest.mark.parametrize(
    ("kind", "advice"), [("components", "--reduce"), ("selection", "--select-by forward")]
)
def test_a_table_that_a_run_lacks_says_how_to_get_it(kind, advice):
    with pytest.raises(h.InputError, match=advice):
        fitted("linear", *linear()).table(kind)


def test_each_folds_score_is_scikit_learns(tmp_path):
    (X, y), folds = linear(), KFold(4, shuffle=True, random_state=0)
    models = {"weak": Ridge(500), "strong": Ridge(1)}
    scores = h.load(fitted(models, X, y, cv=folds).save(tmp_path)).scores(by="fold")
    for name, model in models.items():
        own = scores[(scores.model == name) & (scores.metric == "mae")]
        expected = -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_absolute_error")
        np.testing.assert_allclose(own.estimate, expected)
        assert own.rows.tolist() == [30] * 4


def test_the_figure_of_a_model_that_lost_is_of_its_own_predictions():
    result = fitted(["linear", "stump"], *linear(300, classes=2))
    assert result.best == "linear"
    curves = [line.get_xydata() for line in result.plot("roc", model="stump").axes[0].lines]
    drawn = max(curves, key=len)
    area = np.trapezoid(drawn[:, 1], drawn[:, 0])
    scores = result.scores().query("metric == 'roc_auc'").set_index("model").estimate
    assert abs(area - scores["stump"]) < abs(area - scores["linear"]) / 2
    with pytest.raises(h.InputError, match="Only the chosen model"):
        result.plot("effects", model="stump")
