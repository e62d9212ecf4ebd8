"""Every kind of model, table and design is explained, and the same from a saved run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import heldout as h

ROWS = 150
FORMAT_1 = Path(__file__).parents[1] / "saved" / "format-1"


def every_kind_of_column():
    rng = np.random.default_rng(0)
    hours = pd.to_timedelta(rng.integers(9_000, size=ROWS), "h")
    X = pd.DataFrame(
        {
            "driver": rng.normal(size=ROWS),
            "gaps": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS)),
            "plan": rng.choice(["x", "y", "z", None], ROWS),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(ROWS), "D"),
            "moment": pd.Timestamp("2020-01-01", tz="Europe/Oslo") + hours,
            "duration": hours[::-1],
            "flag": rng.random(ROWS) < 0.5,
            "constant": 1,
            "town": rng.choice([f"town {k}" for k in range(40)], ROWS),
            "code": pd.Categorical(rng.choice([1, 2, 3], ROWS)),
            "count": pd.array(rng.choice([0, 1, 2, None], ROWS), dtype="Int64"),
        },
        index=[f"row {k}" for k in range(ROWS)],
    )
    return X, 3 * X.driver + (X.plan == "x") + rng.normal(size=ROWS)


X, NUMBER = every_kind_of_column()
TWO, THREE = np.where(NUMBER > 1, "bad", "good"), pd.qcut(NUMBER, 3, ["low", "mid", "high"])
PLAIN = X[["driver", "gaps"]].fillna(0)
WITH_TEXT = PLAIN.assign(note=[f"seen on day {k} by nurse {k % 7}" for k in range(ROWS)])
CODED = make_column_transformer(("passthrough", ["driver"]), (OneHotEncoder(), ["flag"]))
OTHERS = ["tree", "rules", "knn", "svm", "naive_bayes", "forest", "boosting", "additive", "kernel"]
QUICK = {
    "number": ("linear", X, NUMBER, {}),
    "three classes": ("extra_boosting", X, THREE, {}),
    "pipeline": (make_pipeline(CODED, LogisticRegression()), X, TWO, {}),
    "array": ("linear", X[["driver", "plan"]].to_numpy(), NUMBER, {}),
}
SLOW = {
    **{name: (name, X, THREE, {}) for name in OTHERS},
    "blend": (["linear", "tree", "blend"], X, TWO, {"feature_sets": {"a": ["plan", "driver"]}}),
    "text": ("linear", WITH_TEXT, TWO, {}),
    "panel": ("linear", X, NUMBER, {"time": "day", "groups": "town", "cv": "auto"}),
    "weights": ("linear", X, TWO, {"sample_weight": np.arange(ROWS) % 4}),
    "costs": (h.Tuned("linear", calibrate="sigmoid"), X, TWO, {"costs": {("bad", "good"): 2}}),
    "leave-one-out": ("linear", PLAIN, NUMBER, {"cv": h.LeaveOneOut()}),
    "bootstrap": ("linear", PLAIN, TWO, {"cv": h.Bootstrap(20)}),
    "holdout": ("linear", PLAIN, TWO, {"cv": h.Holdout(0.3)}),
}
CASES = [
    *(pytest.param(*case, id=name) for name, case in QUICK.items()),
    *(pytest.param(*case, id=name, marks=pytest.mark.slow) for name, case in SLOW.items()),
]


def explained_by(predictions):
    if "proba_bad" in predictions:
        return predictions.proba_bad
    if "lower" in predictions:
        return predictions.predicted
    return [row[f"proba_{row.predicted}"] for _, row in predictions.iterrows()]


@pytest.mark.parametrize(("models", "table", "y", "options"), CASES)
def test_the_driver_is_found_and_contributions_add_up(models, table, y, options, tmp_path):
    result = h.evaluate(models, table, y, **{"cv": 3, "mute": "all"} | options)
    assert result.to_dict()["explanation"]["absent"] == {}
    assert result.table("importance").column[0] in ("driver", "x0")

    rows, stored = table[:7], h.load(result.save(tmp_path))
    predictions, contributions = result.predict(rows, level=0.8, reasons=2), result.explain(rows)
    np.testing.assert_allclose(contributions.sum(axis=1), explained_by(predictions), atol=1e-9)
    assert contributions.index.equals(pd.DataFrame(rows).index)
    pd.testing.assert_frame_equal(stored.predict(rows, level=0.8, reasons=2), predictions)
    pd.testing.assert_frame_equal(stored.explain(rows), contributions)
    for kind in ("importance", "effects"):
        pd.testing.assert_frame_equal(stored.table(kind), result.table(kind))


@pytest.mark.parametrize("kind", ["importance", "effects", "coefficients", "components"])
def test_a_run_of_format_1_says_how_to_refit_for_a_table(kind):
    with pytest.raises(h.InputError, match=r"earlier version.*refit it"):
        h.load(FORMAT_1 / "tree-run").table(kind)


def test_a_run_of_format_1_gives_sets_of_classes_and_says_how_to_refit_for_reasons():
    stored = h.load(FORMAT_1 / "tree-run")
    rows = pd.DataFrame({"colour": ["red", "blue"], "size": [3, 30]})
    assert stored.predict(rows, level=0.9).filter(like="possible_").any(axis=1).all()
    with pytest.raises(h.InputError, match=r"earlier version.*refit it"):
        stored.predict(rows, reasons=1)


def test_scores_of_predictions_made_elsewhere_have_no_model_to_explain():
    with pytest.raises(h.InputError, match="holds no model"):
        h.load(FORMAT_1 / "score-run").explain(X)
