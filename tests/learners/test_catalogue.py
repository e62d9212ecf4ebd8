"""The built-ins on real data, and on tables large enough to change how they are set up."""

import numpy as np
import pytest
from samples import customers, linear

import heldout as h
from heldout.fitting import assembly
from heldout.learners import base, forest, knn, tree
from heldout.learners.boosted import rounds


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["credit-g", "diabetes", "vote", "soybean", "breast-cancer", "glass", "labor", "ionosphere"],
)
def test_auto_beats_the_baseline_on_real_classes(reference, name):
    result = h.evaluate("auto", *reference.xy(name), cv=3)
    scores = result.scores().query("metric == @result.to_dict()['metric']").set_index("model")
    assert scores.estimate.notna().all()
    assert result.selected.estimate > scores.estimate["baseline"] + 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["concrete", "cpu.with.vendor", "ames"])
def test_auto_explains_most_of_a_real_number(reference, name):
    scores = h.evaluate("auto", *reference.xy(name), cv=3).scores().query("metric == 'r2'")
    assert scores.estimate.notna().all()
    assert scores.estimate.max() > 0.7


@pytest.fixture
def small_limits(monkeypatch):
    """Makes 400 rows a huge table."""
    monkeypatch.setattr(assembly, "LARGE_TABLE", 100)
    monkeypatch.setattr(rounds, "PLENTY_OF_ROWS", 100)
    monkeypatch.setattr(forest, "MOST_ROWS_A_TREE", 100)
    monkeypatch.setattr(knn, "PLENTY_OF_ROWS", 300)
    for module in (forest, tree):
        monkeypatch.setattr(module, "HUGE_TABLE", 300)


@pytest.mark.usefixtures("small_limits")
def test_a_huge_table_changes_the_set_up_and_says_so():
    result = h.evaluate("auto", customers(400), "churn", cv=2)
    summary = result.to_dict()
    assert summary["notes"][:4] == [
        "auto leaves out knn: it is too slow above 300 rows.",
        "For this many rows, linear is tuned on one inner split.",
        "For this many rows, tree prunes on one inner split, with leaves of at least 20 rows.",
        "For this many rows, forest grows each tree on a sample of at most 100 rows.",
    ]
    assert summary["recipes"]["linear"]["cv"]["fraction"] == 0.2
    assert summary["recipes"]["tree"]["min_samples_leaf"] == 20
    assert summary["recipes"]["forest"]["model"]["settings"]["max_samples"] == 100 / 400
    assert (
        result.scores().query("metric == 'roc_auc' and model != 'baseline'").estimate > 0.65
    ).all()


@pytest.mark.slow
def test_auto_runs_on_a_table_that_really_is_huge():
    X, y = linear(base.HUGE_TABLE + 1, 3, noise=0.5)
    result = h.evaluate("auto", X, y, cv=h.Holdout())
    assert "auto leaves out knn" in repr(result)
    scores = result.scores().query("metric == 'rmse' and model != 'baseline'")
    assert len(scores) == 8
    np.testing.assert_allclose(scores.estimate, 0.5, rtol=0.1)  # the noise
