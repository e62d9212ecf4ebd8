"""What drives a model: importances with their intervals, effects, and telling words."""

import numpy as np
import pandas as pd
import pytest
from samples import Counted, EchoNumber
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

import heldout as h

SLOPES = {"strong": 3.0, "middling": -2.0, "weak": 1.0, "noise": 0.0}


def with_known_drivers(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list(SLOPES))
    return X, X @ pd.Series(SLOPES) + rng.normal(size=rows)


def fitted(model, X, y, **options):
    return h.evaluate(model, X, y, **{"cv": 5, "mute": "all"} | options)


def importance(result):
    return result.table("importance").set_index("column")


def words_of(result):
    return " ".join(str(result).split())


def test_shuffling_adds_twice_the_variance_that_a_column_explains():
    X, y = with_known_drivers(4_000)
    table = importance(fitted("linear", X, y))
    expected = {name: np.sqrt(1 + 2 * slope**2) - 1 for name, slope in SLOPES.items()}
    assert list(table.index) == list(SLOPES)
    np.testing.assert_allclose(table.importance, list(expected.values()), rtol=0.06, atol=0.002)
    assert ((table.lower <= pd.Series(expected)) & (pd.Series(expected) <= table.upper)).all()


@pytest.mark.parametrize("models", ["tree", "extra_boosting", ["linear", "knn", "blend"]])
def test_drivers_of_a_class_are_found_in_order(models):
    X, y = with_known_drivers(800)
    table = importance(fitted(models, X, y > 0))
    assert list(table.index[:3]) == ["strong", "middling", "weak"]
    assert table.lower["middling"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "knn"])
@pytest.mark.parametrize("in_groups", [False, True])
def test_the_interval_of_a_column_of_noise_holds_zero(model, in_groups):
    held, groups = [], np.arange(300) // 10
    for seed in range(10):
        rng = np.random.default_rng(seed)
        units = groups if in_groups else np.arange(300)
        X = pd.DataFrame(rng.normal(size=(300, 5))[units]).add_prefix("noise")
        X["signal"] = rng.normal(size=300)
        y = 2 * X.signal + rng.normal(size=300)[units]
        result = fitted(model, X, y, groups=groups if in_groups else None)
        table = importance(result).drop("signal")
        held += ((table.lower <= 0) & (table.upper >= 0)).tolist()
    assert np.mean(held) >= 0.9


def test_the_interval_allows_for_copies_of_a_row_as_for_a_declared_group():
    X, y = with_known_drivers(60)
    groups = np.repeat(np.arange(60), 10)
    widths = [
        (table.upper - table.lower)["weak"]
        for table in (
            importance(fitted("linear", X.iloc[groups], y.iloc[groups], groups=each))
            for each in (groups, None)
        )
    ]
    once = importance(fitted("linear", X, y))
    assert widths[0] == widths[1] > (once.upper - once.lower)["weak"] / 2


def test_a_column_that_the_model_ignores_has_an_importance_of_exactly_zero():
    X, y = with_known_drivers()
    table = importance(fitted(EchoNumber(0), X, y))
    assert (table.drop("strong") == 0).all(axis=None)


def test_columns_that_stand_in_for_each_other_are_shuffled_together():
    X, y = with_known_drivers(2_000)
    X["twin"] = X.strong + np.random.default_rng(1).normal(size=2_000) / 1_000
    result = fitted("linear", X, y)
    [together] = result.to_dict()["explanation"]["drivers"]["together"]
    assert together["columns"] == ["strong", "twin"]
    assert together["estimate"] == pytest.approx(np.sqrt(1 + 2 * 3**2) - 1, rel=0.08)
    assert "carry similar information" in words_of(result)


def test_importance_takes_no_further_fit(tmp_path):
    result = fitted(Counted(tmp_path / "log"), *with_known_drivers())
    fits = (tmp_path / "log").read_text()
    assert importance(result).index[0] == "strong"
    assert (tmp_path / "log").read_text() == fits == "." * (5 + 1)


def test_importance_is_the_same_on_two_cores_and_after_a_resume(tmp_path):
    X, y = with_known_drivers(200)
    models = ["linear", "forest", "blend"]
    alone = importance(fitted(models, X, y))
    for options in ({"n_jobs": 2, "checkpoint": tmp_path}, {"checkpoint": tmp_path}):
        pd.testing.assert_frame_equal(importance(fitted(models, X, y, **options)), alone)


def test_a_table_that_changes_after_the_run_does_not_change_its_drivers():
    X, y = with_known_drivers()
    X, expected = X.to_numpy().copy(), importance(fitted("linear", X.to_numpy(), y))
    result = fitted("linear", X, y)
    X[:] = 0
    pd.testing.assert_frame_equal(importance(result), expected)


def test_of_a_wide_table_the_likeliest_columns_are_shuffled():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 150))
    result = fitted("linear", X, 3 * X[:, 140] + 2 * X[:, 7] + rng.normal(size=400))
    assert list(importance(result).index[:2]) == ["x140", "x7"]
    assert "Of 150 columns, only the 100" in words_of(result)


def test_a_model_that_refuses_shuffled_rows_still_gives_its_scores():
    class Picky(EchoNumber):
        def predict(self, X):
            if (X.strong != X.twin).any():
                raise ValueError("these two must be equal")
            return super().predict(X)

    X, y = with_known_drivers()
    result = fitted(Picky(), X.assign(twin=X.strong), y)
    assert "could not be measured" in words_of(result)
    with pytest.raises(h.InputError, match="these two must be equal"):
        result.table("importance")


def test_the_terminal_gives_each_direction_and_speaks_of_causes_once():
    X, y = with_known_drivers(600)
    X["plan"] = np.random.default_rng(1).choice(["basic", "plus", "pro"], 600)
    result = fitted("additive", X, y - 2 * X.noise**2 + 5 * (X.plan == "plus"))
    lines = {line.split()[0]: line for line in str(result).splitlines() if line.strip()}
    assert "rises with it" in lines["strong"]
    assert "falls with it" in lines["middling"]
    assert "highest near" in lines["noise"]
    assert "highest for plus" in lines["plan"]
    assert words_of(result).count("not causes") == result.to_html().count("not causes") == 1


def test_effects_are_scikit_learns_partial_dependence():
    X, y = with_known_drivers(100)  # so few that all rows are the background
    result = fitted("forest", X, y + X.weak * X.strong)
    curve = result.table("effects").query("column == 'weak'")
    expected = partial_dependence(
        result.model, X, ["weak"], custom_values={"weak": curve.value.to_numpy(dtype=float)}
    )
    np.testing.assert_allclose(curve.prediction, expected.average[0])


def test_the_effect_of_a_linear_model_is_in_the_columns_units_and_passes_through_the_mean():
    X, y = with_known_drivers(3_000)
    X["strong"] = 500 + 100 * X.strong
    curve = fitted(LinearRegression(), X, y).table("effects").query("column == 'strong'")
    slope, intercept = np.polyfit(curve.value.astype(float), curve.prediction, 1)
    assert slope == pytest.approx(0.03, rel=0.02)
    assert intercept + slope * X.strong.mean() == pytest.approx(y.mean(), abs=0.05)


def test_the_telling_words_of_a_text_are_found_with_their_direction():
    rng = np.random.default_rng(0)
    liked, filler = rng.random(400) < 0.5, [f"word{k}" for k in range(40)]
    texts = [
        " ".join(rng.permutation([*rng.choice(filler, 7), "superb" if each else "dreadful"]))
        for each in liked
    ]
    result = fitted("linear", pd.DataFrame({"review": texts}), liked)
    by_effect = result.table("effects").sort_values("prediction").value.tolist()
    assert (by_effect[0], by_effect[-1]) == ("dreadful", "superb")
    assert "raise it superb" in words_of(result)
    assert "odds ratio" not in words_of(result)  # which would be for a whole unit of TF-IDF
    assert "superb" in [each.get_text() for each in result.plot("words").axes[0].get_yticklabels()]
