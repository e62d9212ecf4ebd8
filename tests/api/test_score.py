import json

import numpy as np
import pandas as pd
import pytest
from coverage_of_intervals import cells
from coverage_settings import Setting
from samples import EchoNumber, codes, customers, linear, score_of
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import heldout as h

SIX_DIGITS = {"rel": 1e-6}


def ends(row):
    return [row.lower, row.upper]


def test_delong_is_procs(reference):
    frame, expected = reference.frame("aSAH"), reference.statistics["roc"]
    for pair in expected["paired_delong"]:
        names = pair["first"], pair["second"]
        result = h.score(
            frame.outcome, y_score={name: frame[name] for name in names}, pos_label="Poor"
        )
        for name in names:
            ours, theirs = score_of(result, "roc_auc", name), expected["auc"][name]
            assert [ours.estimate, *ends(ours)] == pytest.approx(
                [theirs[k] for k in ("auc", "lower", "upper")], **SIX_DIGITS
            )
        [row] = result.compare().itertuples()
        assert (row.difference, row.p_value) == pytest.approx(
            (-abs(pair["difference"]), pair["p_two_sided"]), **SIX_DIGITS
        )
        assert row.verdict == ("worse" if pair["p_two_sided"] < 0.05 else "cannot tell")


def test_wilson_and_likelihood_ratios_are_rs(reference):
    expected, counts = reference.statistics["confusion_table"], [20, 10, 180, 1820]
    result = h.score(np.repeat([1, 1, 0, 0], counts), y_pred=np.repeat([1, 0, 1, 0], counts))
    for ours in ("sensitivity", "specificity", "precision", "npv", "accuracy"):
        theirs = expected[ours.replace("precision", "ppv")]["wilson"]
        assert ends(score_of(result, ours)) == pytest.approx(theirs, **SIX_DIGITS)
    for row in result.table("likelihood_ratios").itertuples():
        theirs = expected[row.measure]
        assert [row.estimate, *ends(row)] == pytest.approx(
            [theirs["estimate"], *theirs["log_method_interval"]], **SIX_DIGITS
        )


def test_mcnemar_is_exact():
    """Twelve of the fifteen disagreements favour the first: R's binom.test gives 0.03515625."""
    y = np.arange(100) % 2
    right = {
        "a": np.repeat([1, 1, 0, 0], [70, 12, 3, 15]),
        "b": np.repeat([1, 0, 1, 0], [70, 12, 3, 15]),
    }
    result = h.score(y, y_pred={name: np.where(hit, y, 1 - y) for name, hit in right.items()})
    assert result.compare().p_value.tolist() == pytest.approx([0.03515625])


def test_the_plain_corrected_t_is_nadeau_and_bengios(reference):
    expected = reference.statistics["nadeau_bengio"]
    y = np.arange(1000.0)
    X = np.column_stack([y + 1, y + 1 + np.repeat(expected["inputs"]["fold_differences"], 100)])
    result = h.evaluate(
        {"a": EchoNumber(0), "b": EchoNumber(1)},
        X,
        y,
        metric="mae",
        cv=KFold(10),
        interval="corrected_t",
    )
    row = result.compare().iloc[0]
    assert [*ends(row), row.p_value] == pytest.approx(
        [*expected["interval"], expected["p_two_sided"]], **SIX_DIGITS
    )
    assert [result.compare(margin=m).verdict[0] for m in (0.03, 0.04)] == [
        "cannot tell",
        "equivalent",
    ]


def test_calibration_is_rs(reference):
    frame, expected = reference.frame("diabetes-predictions"), reference.statistics["calibration"]
    line = h.score(frame.actual, y_proba=frame.logistic).table("calibration_line")
    names = "slope", "intercept_fitted_with_slope", "intercept_with_slope_fixed_at_1"
    assert line.estimate.tolist() == pytest.approx([expected[name] for name in names], **SIX_DIGITS)


def test_three_models_are_compared_by_tukeys_method():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    scores = {
        name: y * edge + rng.normal(size=300) for name, edge in (("a", 2), ("b", 1.5), ("c", 1.4))
    }
    pairs = (h.score(y, y_score={k: scores[k] for k in ("a", other)}) for other in "bc")
    z = stats.norm.isf(np.sort([pair.compare().p_value[0] for pair in pairs]) / 2)
    assert sorted(h.score(y, y_score=scores).compare().p_value) == pytest.approx(
        stats.studentized_range.sf(z * np.sqrt(2), 3, np.inf), rel=1e-4
    )


def test_curves_and_thresholds_equal_scikit_learns():
    X, y = linear(200, classes=2)
    p, w = (1 / (1 + np.exp(-X[:, 0]))).round(1), np.linspace(0.5, 1.5, 200)
    result = h.score(y, y_proba=p, sample_weight=w)
    roc, peer = (
        result.table("roc"),
        metrics.roc_curve(y, p, sample_weight=w, drop_intermediate=False),
    )
    np.testing.assert_allclose([roc.false_positive_rate, roc.sensitivity], peer[:2], atol=1e-12)
    assert ((roc.lower <= roc.sensitivity + 1e-12) & (roc.sensitivity <= roc.upper + 1e-12)).all()
    curve = result.table("precision_recall")
    area = np.diff(curve.sensitivity, prepend=0) @ curve.precision
    assert area == pytest.approx(metrics.average_precision_score(y, p, sample_weight=w))
    table = result.table("threshold")
    assert table.set_index("threshold").f1[0.3] == pytest.approx(
        metrics.f1_score(y, p >= 0.3, sample_weight=w)
    )
    assert [why for why in table.picked if why] == ["best balanced_accuracy on these rows"]


def test_the_area_under_a_cross_validated_curve_is_the_auc():
    result = h.evaluate(LogisticRegression(), *linear(classes=2))
    roc = result.table("roc")
    assert np.trapezoid(roc.sensitivity, roc.false_positive_rate) == pytest.approx(
        result.selected.estimate, abs=1e-3
    )


def test_subgroups_score_as_their_rows_alone():
    frame = customers()
    result = h.evaluate("linear", frame, "churn", by="plan", cv=4, metric="accuracy")
    held_out = result.predictions().assign(
        plan=lambda f: frame.plan.fillna("(missing)")[f.row].to_numpy()
    )
    expected = (held_out.actual == held_out.predicted).groupby(held_out.plan).mean().to_dict()
    found = result.scores(by="subgroup").query("metric == 'accuracy'")
    assert dict(zip(found.subgroup, found.estimate, strict=True)) == pytest.approx(expected)


def test_columns_follow_their_names_or_the_classes_given():
    y, proba = (
        list("abca"),
        np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6], [0.3, 0.4, 0.3]]),
    )
    named = pd.DataFrame(proba[:, ::-1], columns=["p_c", "p_b", "p_a"])
    for result in (
        h.score(y, y_proba=named),
        h.score(y, y_proba=proba[:, ::-1], classes=list("cba")),
    ):
        assert score_of(result, "log_loss").estimate == pytest.approx(metrics.log_loss(y, proba))


def test_probabilities_of_the_other_class_are_caught():
    X, y = linear(classes=2)
    assert codes(h.score(y, y_score=-X[:, 0])) == ["reversed-scores"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y_proba": [0.1, 1.2, 0.3, 0.4]}, "row 1 holds 1.2"),
        ({"y_proba": [[0.5, 0.5]] * 3 + [[0.5, 0.6]]}, "add up to 1.1 in row 3"),
        ({"y_pred": [0, 1, 2, 1]}, 'row 2. There is no class "2"'),
        ({"y_pred": [0.12, 0.87, 0.3, 0.5]}, "y_proba="),
        ({"y_pred": [0, 1, None, 1]}, "empty in row 2"),
        ({"y_pred": [0, 1]}, "has 2 rows"),
        ({}, "nothing to score"),
    ],
)
def test_bad_predictions_are_named(given, message):
    with pytest.raises(h.InputError, match=message):
        h.score([0, 1, 0, 1], **given)


def test_the_command_holds_the_cautious_end_to_the_requirement(cli):
    X, y = linear(200, classes=2)
    p = 1 / (1 + np.exp(-X[:, 0]))
    pd.DataFrame({"truth": np.array(["no", "yes"])[y], "p_no": 1 - p}).to_csv(
        "said.csv", index=False
    )
    words = ["score", "said.csv", "--target", "truth", "--proba", "p_no"]
    summary = json.loads(cli(*words, "--json").stdout)
    assert (summary["pos_label"], summary["selected"]["estimate"]) == (
        "no",
        pytest.approx(metrics.roc_auc_score(y, p)),
    )
    lower = summary["selected"]["lower"]
    assert "Picked here" in cli(*words, "--full", "--require", f"roc_auc>={lower - 0.001}").stdout
    assert "not met" in cli(*words, "--require", f"roc_auc>={lower + 0.001}", code=3).stderr
    assert "--require takes" in cli(*words, "--require", "good", code=2).stderr


@pytest.mark.slow
def test_a_slice_of_the_coverage_benchmark():
    found = cells(
        [Setting("linear", 60, scheme="5 folds"), Setting("regression, groups of 5", 200)],
        40,
        n_jobs=1,
    )
    assert found.heldout.mean() >= 0.94
    assert found["t over folds"].mean() < 0.9


def test_columns_of_probabilities_find_their_classes():
    y = pd.Series(pd.Categorical(["low", "mid", "high"] * 5, ["low", "mid", "high"]))
    in_sorted_order = pd.get_dummies(y.astype(str)).to_numpy(float)
    assert h.score(y, y_proba=in_sorted_order).selected.estimate == 1
    codes = np.arange(15) % 3
    named_by_numbers = pd.get_dummies(codes).astype(float)[[2, 0, 1]]
    assert h.score(codes, y_proba=named_by_numbers).selected.estimate == 1
