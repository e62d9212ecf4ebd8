"""The blend: its weights, the honesty of its score, and the model that is handed over."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_absolute_error, recall_score
from sklearn.svm import LinearSVC

import heldout
from heldout import InputError, Prepared, Tuned, evaluate
from heldout.fitting.blending import greedy_weights
from heldout.model.model import read_model
from heldout.plain_data import DamagedError, Packed, pack
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Predicted, Target

HALVES = {"a": Prepared("linear", columns=["a"]), "b": Prepared("linear", columns=["b"])}
QUICK = {"cv": 5, "mute": "all"}


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column as it is, so that its predictions do not depend on the target."""

    def __init__(self, name):
        self.name = name

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[self.name].to_numpy()


COLUMNS = {"a": Column("a"), "b": Column("b"), "c": Column("c"), "blend": "blend"}


def two_witnesses(rows=300, classes=False, seed=0):
    """Each of a and b is the target plus noise of its own, so that their mean beats either."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=rows)
    X = pd.DataFrame({name: y + rng.normal(0, 0.6, rows) for name in "ab"})
    return X.assign(c=rng.normal(size=rows)), np.where(y > 0.4, "yes", "no") if classes else y


def blended(result):
    return result.predictions("blend").set_index(["repeat", "row"])["predicted"].sort_index()


@pytest.mark.parametrize("classes", [False, True])
def test_greedy_weights_come_close_to_the_best_of_all_weights(classes):
    rng = np.random.default_rng(0)
    signal, weights = rng.normal(size=400), rng.exponential(size=400)
    guesses = signal + rng.normal(size=(3, 400)) * [[0.5], [0.8], [2.0]]
    if classes:
        y, chances = (
            (rng.logistic(size=400) < 2 * signal).astype(int),
            1 / (1 + np.exp(-2 * guesses)),
        )
        target = Target(y, np.array([0, 1]), 1)
        predictions = [Predicted(proba=np.column_stack([1 - p, p])) for p in chances]
    else:
        target, predictions = Target(signal), [Predicted(guess) for guess in guesses]

    def loss(shares):
        if classes:
            return -weights @ np.log(np.abs(1 - y - shares @ chances))
        return weights @ (shares @ guesses - signal) ** 2

    grid = [np.array([a, b, 25 - a - b]) / 25 for a, b in itertools.product(range(26), repeat=2)]
    best = min(loss(shares) for shares in grid if shares[2] >= 0)
    found = greedy_weights(
        predictions, Cases(target, Predicted(), weights), find_measure("auto", target)
    )
    assert found.sum() == pytest.approx(1)
    assert loss(found) == pytest.approx(best, rel=2e-3)


def test_weights_are_those_of_theory_and_the_model_is_that_mean():
    """Independent errors are best weighted by their inverse variances: here 0.8 and 0.2."""
    rng = np.random.default_rng(0)
    y = rng.normal(size=4_000)
    X = pd.DataFrame(
        {"a": y + rng.normal(0, 1, 4_000), "b": y + rng.normal(0, 2, 4_000), "c": 50.0}
    )
    result = evaluate(COLUMNS, X, y, **QUICK)
    assert result.best == "blend"
    assert result.model.weights_ == {"a": 0.8, "b": 0.2}
    assert result.model.predict(X) == pytest.approx(0.8 * X.a + 0.2 * X.b)
    assert result.selected.lower < np.sqrt(0.8) < result.selected.upper
    text = " ".join(str(result).split())
    assert "80% a and 20% b" in text
    assert "Against the best single model, a," in text


@pytest.mark.parametrize(
    "cv", [5, heldout.CrossValidation(5, 2), heldout.Holdout(0.5), heldout.Bootstrap(5), "loo"]
)
@pytest.mark.parametrize("grouped", [False, True])
def test_no_row_sets_its_own_weights_nor_does_its_group(cv, grouped):
    X, y = two_witnesses(60)
    groups = np.arange(60) // 3 if grouped else None
    options = {"cv": heldout.LeaveOneOut() if cv == "loo" else cv, "groups": groups, "mute": "all"}
    before = blended(evaluate(COLUMNS, X, y, **options))
    row = before.index[0][1]
    changed = np.arange(60) // 3 == row // 3 if grouped else np.arange(60) == row
    after = blended(evaluate(COLUMNS, X, np.where(changed, y + 10 * X.c, y), **options))
    is_own = changed[before.index.get_level_values("row")]
    assert after[is_own].tolist() == before[is_own].tolist()
    assert (after[~is_own] != before[~is_own]).any()


def test_under_time_only_earlier_periods_set_the_weights():
    X, y = two_witnesses(400)
    options = {"time": np.arange(400), "mute": "all"}
    result = evaluate(COLUMNS, X, y, **options)
    first = result.predictions("blend").query("fold == 0")
    assert first["predicted"].to_numpy() == pytest.approx(X.loc[first["row"]].mean(axis=1))
    later = np.arange(400) >= 320
    after = blended(evaluate(COLUMNS, X, np.where(later, X.c, y), **options))[0]
    assert after.loc[:359].tolist() == blended(result)[0].loc[:359].tolist()
    assert (after.loc[360:] != blended(result)[0].loc[360:]).any()


def test_a_blend_of_noise_is_not_flattered():
    """Weights from the same rows would fit the noise of 30 columns, and so beat the truth."""
    gaps = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = pd.DataFrame(rng.normal(size=(40, 30))).add_prefix("x"), rng.normal(size=40)
        result = evaluate({**{name: Column(name) for name in X}, "blend": "blend"}, X, y, **QUICK)
        gaps.append(np.mean((blended(result).to_numpy() - y) ** 2) - np.mean(y**2))
    assert np.mean(gaps) > 0  # nothing can beat the constant 0 on fresh rows


def test_it_costs_no_fits():
    class Counted(Column):
        fits = 0

        def fit(self, X, y):
            Counted.fits += 1
            return self

    result = evaluate(
        {"a": Counted("a"), "b": Counted("b"), "m": "blend"}, *two_witnesses(), **QUICK
    )
    assert result.best == "m"
    assert Counted.fits == 2 * (5 + 1)


@pytest.mark.slow
@pytest.mark.parametrize(("wild_rows", "chosen"), [(0, "blend"), (1, "a")])
def test_a_single_model_must_lead_the_blend_by_a_standard_error(wild_rows, chosen):
    """For a user's metric the weights go by squared errors, so rare huge ones mislead them."""
    leads = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=400)
        X = pd.DataFrame({"a": y + rng.normal(size=400), "b": y + 7 * rng.normal(size=400)})
        X.loc[: 10 * wild_rows - 1, "a"] += 30
        own = heldout.Metric("own", mean_absolute_error, greater_is_better=False)
        result = evaluate(COLUMNS, X.assign(c=50), y, metric=own, **QUICK)
        scores = result.scores().query("metric == 'own'").set_index("model").estimate
        if scores["a"] < scores["blend"]:
            leads.append(result)
    assert {result.best for result in leads} == {chosen}
    assert ("The lead of a is under one" in " ".join(str(leads[0]).split())) == (chosen == "blend")


def test_a_blend_of_one_model_is_not_chosen_over_it():
    X, y = two_witnesses()
    result = evaluate(
        {"a": Column("a"), "c": Column("c"), "blend": "blend"}, X.assign(c=99), y, cv=5
    )
    assert result.best == "a"
    assert "Only a" in str(result)
    assert "cannot separate it from blend" not in " ".join(str(result).split())


@pytest.mark.parametrize("own", [False, True], ids=["built-ins", "with a user's estimator"])
def test_a_saved_blend_predicts_the_same(own, tmp_path, cli):
    X, y = two_witnesses(classes=True)
    X = X.assign(kind=np.resize(["x", "y", None], len(X)))
    models = HALVES | {"blend": "blend"}
    if own:
        models["b"] = Prepared(LogisticRegression(), columns=["b"])
    result = evaluate(models, X, y, **QUICK)
    assert result.best == "blend"
    expected = sum(
        weight * clone(models[name]).fit(X, y).predict_proba(X)
        for name, weight in result.model.weights_.items()
    )
    folder = result.save(tmp_path / "run")
    assert (folder / "model.skops").exists() == own
    for model in (
        result.model,
        heldout.load(folder).model,
        pickle.loads(pickle.dumps(result.model)),
    ):
        assert model.predict_proba(X[X.columns[::-1]]) == pytest.approx(expected, abs=0.03)
        assert np.array_equal(model.predict_proba(X), result.model.predict_proba(X))
    assert str(heldout.load(folder)) == str(result)
    X.to_csv("new.csv", index=False)
    cli("predict", folder, "new.csv", "--out", "out.csv")
    by_command = pd.read_csv("out.csv")["proba_yes"].to_numpy()
    assert by_command == pytest.approx(result.model.predict_proba(X)[:, 1], abs=1e-5)
    fresh, truth = two_witnesses(classes=True, seed=1)
    assert result.test(fresh.assign(kind="x"), truth).selected.estimate > 0.9


def test_a_clone_learns_its_weights_afresh_and_can_be_evaluated():
    X, y = two_witnesses()
    model = evaluate(HALVES | {"blend": "blend"}, X, y, **QUICK).model
    assert clone(model).fit(X.assign(b=X.c), y).weights_["a"] > 0.9
    assert evaluate(model, X, y, cv=3).selected.upper < 0.55  # either alone has 0.51


def test_costs_decide_the_blends_labels():
    X, y = two_witnesses(classes=True)
    costs = {("yes", "no"): 4}
    result = evaluate(HALVES | {"blend": "blend"}, X, y, costs=costs, metric="log_loss", **QUICK)
    rows = result.predictions("blend")
    assert ((rows["predicted"] == "yes") == (rows["proba_yes"] > 1 / 5)).all()
    assert ((result.model.predict(X) == "yes") == (result.model.predict_proba(X)[:, 1] > 0.2)).all()


@pytest.mark.parametrize("time", [None, np.arange(900)], ids=["rows", "time"])
def test_the_blend_reaches_a_sensitivity(time):
    X, y = two_witnesses(900, classes=True)
    models = {
        name: Tuned(each, sensitivity=0.95) for name, each in (HALVES | {"m": "blend"}).items()
    }
    result = evaluate(models, X, y, time=time, **QUICK)
    assert result.best == "m"
    rows, (fresh, truth) = result.predictions(), two_witnesses(3_000, classes=True, seed=1)
    for actual, predicted in ((rows.actual, rows.predicted), (truth, result.model.predict(fresh))):
        assert recall_score(actual, predicted, pos_label="yes") == pytest.approx(0.95, abs=0.04)
    assert 0 < result.model.threshold_ < 0.5


@pytest.mark.parametrize("as_matrix", [False, True])
def test_each_feature_set_has_its_blend(as_matrix, tmp_path):
    X, y = two_witnesses()
    X = X[["c", "a", "b"]]
    y = y + np.abs(X.a.to_numpy())
    sets = {"noise": [0], "both": [2, 1]} if as_matrix else {"noise": ["c"], "both": ["b", "a"]}
    X = X.to_numpy() if as_matrix else X
    result = evaluate(["linear", "stump", "blend"], X, y, feature_sets=sets, **QUICK)
    assert result.best == "blend[both]"
    assert "blend[noise]" in set(result.scores()["model"])
    members = {
        name: evaluate(name, X, y, feature_sets={"both": sets["both"]}, **QUICK).model.predict(X)
        for name in ("linear", "stump")
    }
    weights = result.model[-1].weights_
    expected = sum(weights[f"{name}[both]"] * each for name, each in members.items())
    assert heldout.load(result.save(tmp_path / "run")).model.predict(X) == pytest.approx(expected)


def test_a_model_with_no_probabilities_or_that_fails_stays_out():
    X, y = two_witnesses(classes=True)
    models = HALVES | {"svm": LinearSVC(), "broken": LogisticRegression(C=-1), "blend": "blend"}
    assert set(evaluate(models, X, y, **QUICK)._summary.blend.weights) == {"a", "b"}


def test_the_simplest_model_that_is_about_as_good_is_named():
    X, y = two_witnesses(100)
    result = evaluate(["linear", "additive", "kernel", "blend"], X, y + 0.12 * X.a**2, **QUICK)
    simple = evaluate(
        ["linear", "additive", "kernel", "blend"], X, y + 0.12 * X.a**2, prefer="simple", **QUICK
    )
    assert simple.best != result.best
    assert f"simplest model that is about as good is {simple.best}." in " ".join(
        str(result).split()
    )


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ("blend", {}, "needs two other models"),
        (["linear", "blend"], {}, "needs two other models"),
        (["linear", "knn", Prepared("blend", select=1)], {}, "no preparation of its own"),
        (["linear", "knn", Tuned("blend", {"steps": [1]})], {}, "no settings to tune"),
        (
            ["linear", Ridge(), "blend"],
            {"time": np.arange(300), "cv": heldout.Holdout()},
            "earlier",
        ),
    ],
)
def test_what_cannot_be_blended_is_refused(models, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(models, *two_witnesses(), **options)


def test_edited_weights_are_refused():
    packed = pack(evaluate(HALVES | {"blend": "blend"}, *two_witnesses(), **QUICK)._run.model)
    stored = json.loads(packed.text)
    stored["learned"]["predictor"]["weights"]["a"] = 2.0
    with pytest.raises(DamagedError, match="add to 1"):
        read_model(Packed(json.dumps(stored), packed.attachments))
