"""What earlier releases stored still opens. The files under ``saved`` are never regenerated.

Those that are tested here were made from ``table()``, unless a test says otherwise. Reports and
checkpoints are left out, since no later version reads them.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import heldout

NEW = pd.DataFrame({"colour": ["red", "red", "blue", "blue"], "size": [3, 30, 3, 30]})
RIGHT = ["no", "yes", "no", "no"]


def table(first=0):
    """Yes for large red things. The regressor was given 10 for those, and otherwise 1."""
    size = np.tile([1, 2, 4, 5, 21, 22, 24, 25], 6) + first + np.arange(48) / 100
    frame = pd.DataFrame({"size": size, "colour": np.repeat(["red", "blue"], 24)})
    return frame.assign(y=np.where((frame["size"] > 15) & (frame.colour == "red"), "yes", "no"))


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "saved" / "format-1", tmp_path / "saved")


@pytest.mark.parametrize("name", ["tree-run", "linear-run", "score-run", "tree-run/test"])
def test_a_run_opens_whole(saved, name):
    result = heldout.load(saved / name)
    held_out = result.predictions()
    scores = result.scores().query("model == @result.best").set_index("metric").estimate
    assert scores["accuracy"] == pytest.approx(accuracy_score(held_out.actual, held_out.predicted))
    folds = (roc_auc_score(f.actual == "yes", f.proba_yes) for _, f in held_out.groupby("fold"))
    assert scores["roc_auc"] == pytest.approx(np.mean(list(folds)))
    assert result.confusion_matrix().sum(axis=1).to_dict() == {"no": 36, "yes": 12}
    assert result.selected.lower < result.selected.estimate
    assert all(result.best in text for text in (str(result), result.to_html()))
    stored = json.loads((saved / name / "result.json").read_text())
    assert result.to_dict()["scores"] == stored["scores"]


def test_a_stored_tree_predicts_and_is_tested(saved):
    result = heldout.load(saved / "tree-run")
    assert result.model.predict(NEW).tolist() == RIGHT
    assert "test-overlap" in [finding.code for finding in result.test(table(), "y").findings]


def test_a_stored_linear_model_predicts(saved):
    assert heldout.load(saved / "linear-run").model.predict(NEW).tolist() == RIGHT


@pytest.mark.parametrize(
    ("name", "right"),
    [("TreeClassifier", RIGHT), ("RuleClassifier", RIGHT), ("TreeRegressor", [1, 10, 1, 1])],
)
def test_a_tree_opens(saved, name, right):
    model = getattr(heldout, name).from_json((saved / f"{name}.json").read_text())
    assert model.predict(NEW).tolist() == right
    assert "colour = red" in model.export_text()


def test_what_was_trained_on_local_times_still_takes_them_in_utc(saved):
    """Both were given these times in Australia/Brisbane.

    The run's target was 100 on a Saturday or Sunday in UTC, and otherwise 10. The tree's was 1 from
    the 101st row on.
    """
    utc = pd.Series(pd.date_range("2024-01-01", periods=200, freq="17h", tz="UTC"))
    local = utc.dt.tz_convert("Australia/Brisbane")
    run = heldout.load(saved / "zoned-run")
    saved_again = heldout.load(run.save(saved / "again"))
    tree = heldout.TreeRegressor.from_json((saved / "ZonedTree.json").read_text())
    for times in (local, local.astype(str), utc, utc.dt.tz_localize(None)):
        X, expected = times.to_frame("t"), np.where(utc.dt.day_of_week > 4, 100, 10)
        assert run.model.predict(X) == pytest.approx(expected, abs=0.1)
        assert saved_again.model.predict(X) == pytest.approx(expected, abs=0.1)
        assert tree.predict(X).tolist() == [0] * 100 + [1] * 100


def test_a_diagnosis_opens(saved):
    diagnosis = heldout.load(saved / "diagnosis")
    assert diagnosis.verdict.startswith("Underfitting")
    assert diagnosis.complexity_curve().value.tolist() == [1, 2]
    assert "Underfitting" in diagnosis.to_html()


def test_a_ledger_goes_on_counting(saved):
    def reused(result):
        findings = result.test(table(1), "y", ledger=saved / "ledger").findings
        return [finding.message for finding in findings if finding.code == "test-reused"]

    assert not reused(heldout.load(saved / "tree-run"))
    [message] = reused(heldout.evaluate("stump", table(), "y", cv=3))
    assert message.startswith("2 distinct models")


def test_a_stored_monitoring_opens_whole():
    """A tree of ``table()`` was given the same rows, with their sizes times 1,000."""
    monitoring = heldout.load(Path(__file__).parents[1] / "saved" / "format-2" / "monitoring")
    shifted = monitoring.shifts().set_index("column").shifted
    assert shifted.to_dict() == {"size": True, "colour": False}
    assert all("size" in text for text in (str(monitoring), monitoring.to_html()))


def test_a_run_of_format_2_opens_whole():
    """A tree of ``table()``, by colour, with a miss costing 3."""
    result = heldout.load(Path(__file__).parents[1] / "saved" / "format-2" / "run")
    assert result.predict(NEW).predicted.tolist() == RIGHT
    assert result.table("subgroups").set_index("subgroup").events.to_dict() == {
        "blue": 0,
        "red": 12,
    }
    assert result.table("data").query("column == 'size'")["max"].item() == table()["size"].max()
    assert result.explain(NEW).sum(axis=1).tolist() == pytest.approx(result.predict(NEW).proba_yes)
    assert "probability of 0.25" in result.to_html()
    assert result.monitor(table()).to_dict()["trained_on"] == 48


STORED_BY_FORMAT_2 = [
    "heldout.estimators.blend.BlendEstimator",
    "heldout.estimators.built_in.BuiltInEstimator",
    "heldout.estimators.feature_sets.OnlyColumns",
    "heldout.estimators.prepared.Prepared",
    "heldout.estimators.tuned.Tuned",
    "heldout.foreign.adapted_booster.AdaptedBooster",
    "heldout.metrics.scorers.ScorerMetric",
    "heldout.splits.schemes.Bootstrap",
    "heldout.splits.schemes.CrossValidation",
    "heldout.splits.schemes.ForwardChaining",
    "heldout.splits.schemes.Holdout",
    "heldout.splits.schemes.LeaveOneOut",
    "heldout.tree.estimators.TreeClassifier",
    "heldout.tree.estimators.TreeRegressor",
    "heldout.tree.rule_classifier.RuleClassifier",
]


@pytest.mark.parametrize("path", STORED_BY_FORMAT_2)
def test_a_stored_pipeline_finds_our_classes_where_it_left_them(path):
    module, _, name = path.rpartition(".")
    assert pickle.loads(f"c{module}\n{name}\n.".encode()).__name__ == name
