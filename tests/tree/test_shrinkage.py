"""Leaves that are shrunk toward their ancestors."""

import pickle

import numpy as np
import pytest
from samples import linear
from sklearn.model_selection import GridSearchCV, KFold

import heldout
from heldout import TreeClassifier, TreeRegressor

X = np.arange(8.0)[:, None]


def test_each_node_takes_the_m_estimate_with_its_parent_as_the_prior():
    """The root has 8 rows with a mean of 4. It parts into 0, 0, 0, 0 and 7, 7, 7, 11."""
    tree = TreeRegressor(pruning="none", shrinkage=2).fit(X, [0.0, 0, 0, 0, 7, 7, 7, 11])
    right = (32 + 2 * 4) / (4 + 2)
    expected = [(0 + 2 * 4) / (4 + 2), (21 + 2 * right) / (3 + 2), (11 + 2 * right) / (1 + 2)]
    for each in (tree, TreeRegressor.from_json(tree.to_json()), pickle.loads(pickle.dumps(tree))):
        assert each.predict([[0], [5], [7]]) == pytest.approx(expected)
    assert tree.rules()["prediction"].tolist() == pytest.approx(expected)


def test_a_leaf_of_one_row_keeps_its_label_and_claims_no_certainty():
    tree = TreeClassifier(pruning="none", shrinkage=1).fit(X, list("aaaaaaab"))
    assert tree.predict_proba([[7]])[0] == pytest.approx([7 / 16, 9 / 16])
    assert tree.predict([[7]]) == ["b"]


def test_the_built_in_shrinks_and_the_estimator_does_not():
    X, y = linear(60, classes=2)
    y = X[:, 0] > 0
    assert TreeClassifier().fit(X, y).predict_proba(X).max() == 1
    assert heldout.evaluate("tree", X, y, cv=2).model.predict_proba(X).max() < 1


def test_a_shared_fit_shrinks_as_a_refit_does():
    tree, grid = TreeRegressor(pruning="none", shrinkage=5), {"max_depth": [1, 3, 9]}
    ours = heldout.Tuned(tree, grid, cv=KFold(3), metric="mse").fit(*linear())
    peer = GridSearchCV(tree, grid, cv=KFold(3), scoring="neg_mean_squared_error").fit(*linear())
    by_split = [f"split{j}_test_score" for j in range(3)]
    for name in by_split:
        assert ours.cv_results_[name] == pytest.approx(-peer.cv_results_[name])


@pytest.mark.parametrize("shrinkage", [-1, np.inf, np.nan, "1"])
def test_shrinkage_must_be_a_number(shrinkage):
    with pytest.raises(heldout.InputError, match="shrinkage must be"):
        TreeRegressor(shrinkage=shrinkage).fit(*linear())


def test_a_report_lists_and_draws_the_leaves_as_they_predict():
    y = [0.0, 0, 0, 0, 7, 7, 7, 11]
    result = heldout.evaluate(TreeRegressor(pruning="none", shrinkage=2), X, y, task="regression")
    drawn = " ".join(text.get_text() for text in result.plot("tree").axes[0].texts)
    for shown in (" ".join(result.to_dict()["tree"]["lines"]), drawn):
        assert "1.33" in shown  # (0 + 2 * 4) / (4 + 2)
