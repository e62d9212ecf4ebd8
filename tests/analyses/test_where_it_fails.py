"""Weak segments, suspect labels and outliers, against what was planted."""

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import heldout as h


def table(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "unit price", "class"])
    X["town"] = rng.choice([*"ABCDEFGHI", "St. John's"], rows)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=rows), "D")
    X["count"] = pd.array(
        np.where(rng.random(rows) < 0.1, None, rng.integers(50, size=rows)), "Int64"
    )
    X["flag"] = rng.random(rows) < 0.1
    return X, X.a + X.b, rng.normal(size=rows)


def run(X, y, **options):
    return h.evaluate("linear", X, y, cv=5, mute="all", **options)


def overlap(X, rule, planted):
    found, inside = (set(X.query(each).index) for each in (rule, planted))
    return len(found & inside) / len(found | inside)


@pytest.mark.parametrize(
    "planted",
    [
        "`unit price` > 1.28",
        "-0.13 < `class` < 0.13",
        'town == "St. John\'s"',
        "day > '2022-06-19'",
        "count.isna()",
        "flag",
        "`unit price` > 0.48 and `class` < -0.48",
    ],
)
def test_a_planted_segment_is_found_with_its_error(planted):
    X, signal, noise = table()
    result = run(X, signal + noise * (1 + 2 * X.eval(planted)))
    first = result.table("segments").iloc[0]
    assert overlap(X, first.rule, planted) > 0.7
    assert first.rows == len(X.query(first.rule))
    assert first.lower < 3 < 1.1 * first.upper
    assert first.elsewhere == pytest.approx(1, abs=0.2)
    assert "Where linear is weak" in str(result)


def test_a_segment_that_is_off_in_one_direction_is_named_so():
    X, signal, noise = table()
    found = run(X, signal + noise + 1.5 * (X["class"].abs() < 0.13)).table("segments")
    first = found[found.fault == "too low"].iloc[0]
    assert overlap(X, first.rule, "-0.13 < `class` < 0.13") > 0.7
    assert first.lower < -1.5 * 0.9 < first.upper  # the intercept takes a tenth


def test_a_test_has_segments_and_a_saved_run_keeps_them(tmp_path):
    (X, signal, noise), (new, of_new, more) = table(), table(seed=1)
    tested = run(X, signal + noise).test(new, of_new + more * (1 + 2 * new.flag))
    assert tested.table("segments").rule[0] == "flag == True"
    pd.testing.assert_frame_equal(
        h.load(tested.save(tmp_path)).table("segments"), tested.table("segments")
    )


@pytest.mark.slow
@pytest.mark.parametrize("by_groups", [False, True])
def test_even_noise_seldom_gives_a_segment(by_groups):
    found = 0
    for seed in range(60):
        X, signal, noise = table(600, seed)
        groups = np.arange(600) // 10
        if by_groups:  # whose rows share a column, and the size of their noise
            X["class"], noise = (
                X["class"][groups].to_numpy(),
                noise * np.exp(noise[::-1][groups] / 2),
            )
        found += (
            len(run(X, signal + noise, groups=groups if by_groups else None).table("segments")) > 0
        )
    assert found <= 4


@pytest.mark.parametrize("classes", [2, 4])
def test_flipped_labels_come_first_and_are_counted(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=2000)
    X = pd.DataFrame(
        5 * np.eye(classes)[y] + rng.normal(size=(2000, classes)), 10 + np.arange(2000)
    )
    y[:100] = (y[:100] + rng.integers(1, classes, 100)) % classes
    result = h.evaluate("linear", X, np.array(list("pqrs"))[y], cv=h.CrossValidation(5, 2))
    found = result.table("suspects")
    assert found.columns.tolist() == ["row", "actual", "predicted", "doubt"]
    assert sorted(found.row) == X.index.tolist()
    assert (found.row[:100] < 110).mean() > 0.95
    assert found.attrs["wrong"]["lower"] < 100 < found.attrs["wrong"]["upper"]
    first = found.iloc[0]
    own = result.predictions().query("row == @first.row")[f"proba_{first.actual}"]
    assert first.doubt == pytest.approx(1 - own.mean())


def test_a_mistyped_number_is_the_first_suspect():
    X, y = linear(200)
    y[17] += 20
    assert run(X, y).table("suspects").row[0] == 17


@pytest.mark.parametrize(("how", "action"), [("remove", "removed"), ("clip", "clipped")])
def test_outliers_are_listed_with_tukeys_fences(how, action, tmp_path):
    X, signal, noise = table(200)
    X = X[["a", "b"]].set_axis(np.arange(200) + 1000)
    X.loc[1007, "b"] = 9
    result = h.evaluate(h.Prepared("linear", outliers=how), X, (signal + noise).to_numpy(), cv=3)
    [found] = h.load(result.save(tmp_path)).table("outliers").itertuples(index=False)
    first, third = X.b.quantile([0.25, 0.75])
    fences = pytest.approx(4 * first - 3 * third), pytest.approx(4 * third - 3 * first)
    assert found == (1007, "b", 9, *fences, action)
    with pytest.raises(h.InputError, match="--outliers"):
        run(X, noise).table("outliers")


def test_the_prepared_rows_are_a_frame():
    X, signal, _ = table(50)
    X = X[["a", "b"]].set_axis(np.arange(50) + 7)
    expected = StandardScaler().set_output(transform="pandas").fit_transform(X)
    for model in (Ridge(), "linear"):
        found = h.Prepared(model).fit(X, signal.to_numpy()).transform(X)
        pd.testing.assert_frame_equal(found, expected, check_column_type=False)


class TestSeeingWhatWasDone:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls):
        return h.evaluate(["linear", "tree"], customers(), "churn", cv=8)

    def test_each_fold_says_how_many_were_right(self, result):
        first = result.predictions().query("fold == 0")
        assert f"{(first.actual == first.predicted).sum()} of 20 right" in result.to_html()

    def test_the_confusion_matrix_in_shares(self, result):
        rows = result.predictions()
        expected = pd.crosstab(rows.actual, rows.predicted, normalize="index")
        np.testing.assert_allclose(result.confusion_matrix(normalize=True), expected)

    def test_curves_of_several_models_share_axes_and_other_figures_stand_side_by_side(self, result):
        [axes] = result.plot("roc", ["linear", "tree"]).axes
        lines = {line.get_label(): line for line in axes.lines}
        assert len(axes.lines) == 3 and lines["linear"].get_color() != lines["tree"].get_color()
        np.testing.assert_allclose(
            lines["tree"].get_ydata(), result.table("roc", "tree").sensitivity
        )
        panels = result.plot("confusion_matrix", ["linear", "tree"]).axes
        assert [each.get_title() for each in panels] == ["linear", "tree"]
        with pytest.raises(h.InputError, match="no model"):
            result.plot("roc", ["linear", "forest"])


def test_labels_that_one_class_lost_are_counted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    is_lost = (x > 0) & (rng.random(2000) < 0.4)
    wrong = run(x[:, None], (x > 0) & ~is_lost).table("suspects").attrs["wrong"]
    assert wrong["lower"] < is_lost.sum() < wrong["upper"]


def test_a_rule_on_times_with_a_zone_can_be_queried():
    X, signal, noise = table()
    X["day"] = X.day.dt.tz_localize("US/Eastern")
    y = signal + noise * np.where(X.day.dt.year == 2020, 3, 1)
    first = run(X, y).table("segments").iloc[0]
    assert "day" in first.rule
    assert len(X.query(first.rule)) == first.rows
