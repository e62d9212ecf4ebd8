"""A budget, gaps between groups, an existing score, a primary model, sites and updates."""

import io
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from samples import codes, of_new_rows, of_task, score_of
from scipy import special, stats
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import heldout as h


def patients(rows=1000, seed=0, shift=0.0, slope=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    risk = special.expit(shift + slope * (-2.2 + 1.2 * X.a + X.b))
    return X.assign(y=np.where(rng.random(rows) < risk, "ill", "well"))


def run(rows=None, models="linear", **options):
    return h.evaluate(models, patients() if rows is None else rows, "y", **{"cv": 5} | options)


def text(result):
    return " ".join(str(result).split())


class TestBudget:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls, tmp_path_factory):
        fresh = run(models=["linear", "tree", "blend"], top=100)
        return h.load(fresh.save(tmp_path_factory.mktemp("run")))

    def test_the_scores_are_those_of_the_highest_rows_of_each_fold(self, result):
        rows = result.predictions("linear")
        chosen = rows.sort_values("proba_ill").groupby("fold").tail(20)
        hits, all_hits = (chosen.actual == "ill").sum(), (rows.actual == "ill").sum()
        expected = {
            "precision": hits / 100,
            "recall": hits / all_hits,
            "lift": 10 * hits / all_hits,
        }
        for kind, value in expected.items():
            assert score_of(result, f"{kind}_at_top", "linear").estimate == pytest.approx(value)
            assert result.table("lift", "linear").set_index("share")[kind][0.1] == pytest.approx(
                value
            )
        assert sorted(rows.row[rows.predicted == "ill"]) == sorted(chosen.row)
        assert score_of(result, "lift_at_top", "baseline").estimate == pytest.approx(1)
        assert result.to_dict()["metric"] == "precision_at_top"
        assert "chooses the top 100 of 1,000 rows" in text(result)

    def test_the_model_chooses_about_that_share_and_predict_exactly_so_many(self, result):
        new = patients(4000, seed=1)
        assert (result.model.predict(new.drop(columns="y")) == "ill").mean() == pytest.approx(
            0.1, abs=0.025
        )
        for top, n_chosen in ((None, 100), ("10%", 400)):
            found = result.predict(new, top=top)
            assert found.proba_ill[found.chosen].min() >= found.proba_ill[~found.chosen].max()
            hits = found.attrs["hits"]
            assert found.chosen.sum() == hits["chosen"] == n_chosen
            assert hits["lower"] < (new.y[found.chosen] == "ill").sum() < hits["upper"]
        assert result.test(new, "y").to_dict()["promised"]["verdict"] == "within"

    def test_ties_favour_no_end_of_a_sorted_table(self):
        y = np.repeat([1, 0], [100, 300])
        result = h.score(y, y_score=np.zeros(400), top=0.25)
        assert result.selected.estimate == pytest.approx(0.25)
        assert score_of(result, "precision").estimate == pytest.approx(0.25, abs=0.1)

    def test_tuned_chooses_by_the_budget(self):
        """One column orders the bulk of the rows, and the other finds the very top."""
        rng = np.random.default_rng(0)
        X = pd.DataFrame({"bulk": rng.normal(size=3000), "tip": rng.random(3000) < 0.05})
        y = X.tip | (rng.random(3000) < 0.5 * special.expit(5 * X.bulk))
        model, grid = h.Prepared(LogisticRegression()), {"columns": [["bulk"], ["tip"]]}
        assert h.Tuned(model, grid).fit(X, y).best_params_ == {"columns": ["bulk"]}
        tuned = h.Tuned(model, grid, top="5%").fit(X, y)
        assert tuned.best_params_ == {"columns": ["tip"]}
        assert tuned.predict(X).mean() == pytest.approx(0.05, abs=0.025)

    def test_a_rare_class_gets_no_headline_at_one_half(self):
        result = run()
        assert text(result).startswith('On new data, linear ranks a row that is "ill"')
        assert "In its top 10%" in text(result) and result.plot("lift").axes

    @pytest.mark.parametrize("sample", ["counts", "times"])
    def test_other_tasks_have_one(self, sample):
        X, y, declared = of_task(sample, 400)
        result = h.evaluate(["linear", "stump"], X, y, cv=3, top=0.2, **declared)
        assert score_of(result, "lift_at_top", "linear").lower > 1
        assert result.predict(X, **of_new_rows(declared, "exposure")).chosen.sum() == 80
        assert "chooses the top 20%" in result.to_html()

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"top": 0}, "top must be"),
            ({"top": "five"}, "top must be"),
            ({"top": 1.0}, "top must be"),
            ({"top": 1000}, "leaves nothing to choose"),
            ({"top": 0.1, "costs": {("ill", "well"): 5}}, "each fix the decision"),
            ({"top": 0.1, "models": h.Tuned("linear", threshold=0.2)}, "fixes the decision"),
            ({"metric": "lift_at_top"}, "needs a budget"),
            ({"primary": "forest"}, "no model in this run"),
            ({"given": "y"}, "another role"),
            ({"given": np.where(np.arange(1000) == 7, np.nan, 1)}, "is empty in 1 row"),
        ],
    )
    def test_bad_options_are_named(self, options, message):
        with pytest.raises(h.InputError, match=message):
            run(**options)


class TestGaps:
    def test_each_is_the_difference_of_its_definition_with_newcombes_interval(self):
        peer = pytest.importorskip("statsmodels.stats.proportion")
        rows, rng = patients(600, shift=2), np.random.default_rng(1)
        sex, proba = rng.choice(["f", "m"], 600, p=[0.3, 0.7]), special.expit(rows.a)
        gaps = h.score(rows.y == "ill", y_proba=proba, by=pd.Series(sex, name="sex")).table("gaps")
        assert set(zip(gaps.column, gaps.level, gaps.against, strict=True)) == {("sex", "f", "m")}

        def figures(own):
            actual, called = (rows.y == "ill")[own], proba[own] >= 0.5
            recalls = metrics.recall_score(actual, called, average=None)
            precision = metrics.precision_score(actual, called)
            return np.array(
                [called.mean(), recalls[1], 1 - recalls[0], precision, (proba[own] - actual).mean()]
            )

        np.testing.assert_allclose(gaps.difference, figures(sex == "f") - figures(sex == "m"))
        counts = [
            n for own in (sex == "f", sex == "m") for n in ((proba[own] >= 0.5).sum(), own.sum())
        ]
        ends = peer.confint_proportions_2indep(*counts, method="newcomb", alpha=0.05 / 5)
        np.testing.assert_allclose(gaps.loc[0, ["lower", "upper"]].astype(float), ends, atol=0.002)

    def test_a_column_that_is_no_feature_shows_a_planted_bias(self):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(
            {"x": rng.normal(size=900), "town": np.repeat(["p", "q", "r"], [400, 300, 200])}
        )
        rows["y"] = rows.x + (rows.town == "r") + rng.normal(size=900)
        result = run(rows, by="town", drop="town")
        bias = result.table("gaps").query("metric == 'bias'").set_index("level")
        assert bias.lower["r"] < -1 < bias.upper["r"] < 0 and bias.lower["q"] < 0 < bias.upper["q"]
        assert result.to_dict()["features"] == 1
        assert "Gaps between subgroups" in text(result) and "fair" not in text(result)


class TestExistingScore:
    @pytest.mark.parametrize("sign", [1, -1])
    def test_it_ranks_as_it_is_and_is_no_feature(self, sign, tmp_path):
        rows = patients().assign(site=np.arange(1000) % 10)
        rows["points"] = sign * (10 * rows.a).round()
        result = h.load(run(rows, given="points", groups="site").save(tmp_path))
        expected = metrics.roc_auc_score(rows.y == "ill", sign * rows.points)
        assert score_of(result, "roc_auc", "points").estimate == pytest.approx(expected)
        assert (
            score_of(result, "brier", "points").estimate
            < score_of(result, "brier", "baseline").estimate
        )
        assert len(result.predict(rows[["a", "b", "c"]])) == 1000
        added = result.table("added").set_index("metric")
        [pair] = result.compare(metric="brier").query("model == 'points'").itertuples()
        assert (pair.verdict, -pair.difference) == (
            "worse",
            pytest.approx(added.difference["brier"]),
        )

        def net_benefit(model):
            own = result.predictions(model)
            return np.mean((own.proba_ill >= 0.2) * np.where(own.actual == "ill", 1, -0.25))

        gain = net_benefit("linear") - net_benefit("points")
        assert added.difference["net benefit at 0.2"] == pytest.approx(gain)

    def test_the_headline_says_when_it_is_not_beaten(self):
        rows = patients()
        rows["old"] = 1.2 * rows.a + rows.pop("b")
        assert "It is worse than old." in text(run(rows, given="old"))

    def test_a_prediction_of_a_number_competes_as_it_is(self):
        X, y, _ = of_task("numbers")
        old = y + np.random.default_rng(5).normal(0, 0.5 * np.std(y), len(y))
        result = h.evaluate("linear", X, y, given=pd.Series(old, name="old"), cv=3)
        assert score_of(result, "mae", "old").estimate == pytest.approx(np.abs(old - y).mean())

    @pytest.mark.parametrize("sample", ["counts", "grades", "times"])
    def test_every_task_takes_one(self, sample, tmp_path):
        X, y, declared = of_task(sample, 400)
        result = h.evaluate("linear", X.assign(old=100 * X.a), y, given="old", cv=3, **declared)
        assert (
            h.load(result.save(tmp_path)).compare(metric=result.to_dict()["metric"]).shape[0] == 2
        )
        assert "What linear adds to old" in text(result)

    def test_a_frozen_model_with_only_scores_gets_probabilities(self):
        earlier = patients(seed=3)
        frozen = FrozenEstimator(LinearSVC().fit(earlier[["a", "b", "c"]].assign(b=0), earlier.y))
        result = run(models={"new": "linear", "old": frozen}, metric="log_loss")
        assert result.table("added").set_index("metric").upper["log_loss"] < 0


def test_a_primary_model_is_handed_over_uncorrected():
    result, alone = run(models=["linear", "stump", "blend"], primary="stump"), run(models="stump")
    assert (result.best, result.selected) == ("stump", alone.selected)
    assert result.compare().set_index("model").verdict["linear"] == "better"
    assert "named beforehand" in text(result) and "clearly worse than" in text(result)
    assert run(models=["linear", "tree", "blend"], primary="blend").to_dict()["blend"]["weights"]


class TestSites:
    def hospitals(self, spread):
        slopes = 1 + spread * stats.norm.ppf((np.arange(12) + 0.5) / 12)
        parts = [
            patients(300, k, slope=slope).assign(site=f"H{k}") for k, slope in enumerate(slopes)
        ]
        return run(pd.concat(parts, ignore_index=True), groups="site"), pd.concat(
            parts, ignore_index=True
        )

    def test_each_has_its_own_score_and_a_new_one_a_wider_range(self):
        result, rows = self.hospitals(0.5)
        sites, held_out = result.table("sites").set_index("group"), result.predictions()
        own = held_out[rows.site[held_out.row].to_numpy() == "H3"]
        assert sites.estimate["H3"] == pytest.approx(
            metrics.roc_auc_score(own.actual == "ill", own.proba_ill)
        )
        new, each = sites.loc["(new)"], sites[:-1]
        assert each.estimate.between(new.lower, new.upper).sum() >= 11
        assert new.upper - new.lower > (each.upper - each.lower).max()
        assert "The 12 groups differ:" in text(result) and result.plot("sites").axes

    def test_equal_sites_are_not_said_to_differ(self):
        assert "differ no more than chance" in text(self.hospitals(0)[0])


class TestUpdate:
    @pytest.fixture(scope="class")
    @classmethod
    def trained(cls):
        return run(patients(4000))

    @pytest.mark.parametrize(
        ("site", "changed"),
        [
            ({}, "nothing"),
            ({"shift": 1}, "the intercept"),
            ({"slope": 0.4}, "the intercept and the slope"),
        ],
    )
    def test_it_changes_what_the_rows_support(self, trained, site, changed, tmp_path):
        rows = patients(800, seed=1, **site)
        updated = h.load(trained.update(rows, "y").save(tmp_path))
        assert updated.to_dict()["final_settings"]["recalibrated"] == changed
        before, after = (special.logit(each.predict(rows).proba_ill) for each in (trained, updated))
        if "slope" in site:
            peer = LogisticRegression(C=1e9, tol=1e-9).fit(before.to_frame(), rows.y == "ill")
            np.testing.assert_allclose(after, peer.decision_function(before.to_frame()), atol=0.01)
        else:
            assert np.ptp(after - before) < 1e-6
        verdict = updated.compare().set_index("model").verdict["linear as it was"]
        assert (verdict == "worse") == bool(site)
        new = patients(3000, seed=2, **site)
        assert updated.test(new, "y").to_dict()["promised"]["verdict"] == "within"
        np.testing.assert_allclose(
            updated.model.predict_proba(new.drop(columns="y"))[:, 0], updated.predict(new).proba_ill
        )
        assert updated.explain(new[:3]).sum(axis=1).tolist() == pytest.approx(
            updated.predict(new[:3]).proba_ill.tolist()
        )

    def test_rows_of_training_are_found(self, trained):
        assert "test-overlap" in codes(trained.update(patients(4000)[:300], "y"))

    @pytest.mark.filterwarnings("ignore::UserWarning")
    @pytest.mark.parametrize("model", ["linear", "tree"])
    @pytest.mark.parametrize("sample", ["numbers", "counts", "times"])
    def test_numbers_move_too_and_are_exported(self, sample, model, tmp_path):
        runtime = pytest.importorskip("onnxruntime")
        (X, y, declared), (new, actual, of_new) = of_task(sample, 600), of_task(sample, 600, seed=1)
        declared.pop("exposure", None)
        trained = h.evaluate(model, X, y, cv=3, **declared)
        updated = trained.update(new, 2 * actual + 1, **of_new_rows(of_new, "event"))
        updated = h.load(updated.save(tmp_path / "run"))
        assert updated.compare().set_index("model").verdict[f"{model} as it was"] == "worse"
        expected = updated.predict(new).iloc[:, 0]
        np.testing.assert_allclose(updated.model.predict(new), expected)
        session = runtime.InferenceSession(updated.export(tmp_path / "m.onnx"))
        found = session.run(
            None, {each.name: new[[each.name]].to_numpy() for each in session.get_inputs()}
        )
        np.testing.assert_allclose(found[0], expected)
        with sqlite3.connect(":memory:") as database:
            new.to_sql("new", database)
            sql = updated.export(tmp_path / "m.sql", dialect="sqlite").read_text()
            np.testing.assert_allclose(
                np.ravel(database.execute(f"SELECT {sql} FROM new").fetchall()), expected
            )

    def test_a_risk_gets_the_slope_of_a_cox_regression(self):
        """At the new site the same column has half the effect, and follow-up is cut at random."""
        peer = pytest.importorskip("statsmodels.api")
        rng = np.random.default_rng(0)

        def cohort(effect):
            x = rng.lognormal(0, 0.7, 1500)
            time, lost = rng.exponential(12 * np.exp(-effect * x)), rng.exponential(10, 1500)
            return pd.DataFrame({"x": x, "time": np.minimum(time, lost), "event": time <= lost})

        trained, site = (
            h.evaluate("linear", cohort(0.6), "time", event="event", horizon=4),
            cohort(0.3),
        )
        risk = trained.update(site, "time").predict(site).risk
        log_hazard, is_case = np.log(-np.log1p(-risk)), site.event & (site.time <= 4)
        fitted = peer.PHReg(site.time.clip(upper=4), log_hazard.to_frame(), is_case).fit()
        assert fitted.params[0] == pytest.approx(1, abs=0.01)
        curve = peer.SurvfuncRight(site.time, site.event)
        by_kaplan_meier = 1 - curve.surv_prob[curve.surv_times <= 4][-1]
        assert risk.mean() == pytest.approx(by_kaplan_meier, abs=0.005)

    def test_many_classes_get_their_new_shares(self):
        (X, y, _), (new, actual, _) = of_task("grades", 600), of_task("grades", 1500, seed=1)
        kept = (np.asarray(actual) != np.asarray(actual)[0]) | (np.arange(1500) % 4 == 0)
        updated = h.evaluate(["linear", "tree", "blend"], X, y, cv=3).update(
            new[kept], np.asarray(actual)[kept]
        )
        shares = pd.Series(np.asarray(actual)[kept]).value_counts(normalize=True)
        found = updated.predict(new[kept]).filter(like="proba_").mean()
        np.testing.assert_allclose(
            found[[f"proba_{each}" for each in shares.index]], shares, atol=0.02
        )


@pytest.mark.slow
def test_the_commands(cli):
    patients().assign(old=lambda rows: rows.a.round()).to_csv("p.csv", index=False)
    patients(400, 1, shift=1).to_csv("site.csv", index=False)
    flags = ["--target", "y", "--cv", 3, "--jobs", 1, "--top", "10%", "--given", "old"]
    cli("evaluate", "p.csv", *flags, "--models", "lasso,stump", "--primary", "lasso", "--out", "a")
    cli("evaluate", "p.csv", *flags, "--models", "stump", "--out", "b")
    compared = json.loads(cli("compare", "a", "b", "--metric", "brier", "--json").stdout)
    assert (compared["metric"], compared["comparisons"][0]["verdict"]) == ("brier", "better")
    assert "changing the intercept" in " ".join(
        cli("update", "a", "site.csv", "--out", "c").stdout.split()
    )
    printed = cli("predict", "c", "site.csv", "--top", 25)
    assert pd.read_csv(io.StringIO(printed.stdout)).chosen.sum() == 25
    assert "The 25 chosen rows should bring" in printed.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_model_adds_nothing_to_its_own_ranking_at_a_few_sites(seed):
    rng, site = np.random.default_rng(seed), np.repeat(range(5), 200)
    a = rng.normal(size=1000)
    y = rng.random(1000) < special.expit(a + np.linspace(-2.5, 0.5, 5)[site])
    result = run(pd.DataFrame({"a": a, "old": a, "site": site, "y": y}), groups="site", given="old")
    [auc] = result.table("added").query("metric == 'roc_auc'").itertuples()
    assert auc.within_groups
    assert auc.difference == pytest.approx(0, abs=1e-9)
    assert "within the held-out groups" in text(result)


@pytest.mark.parametrize("seed", range(6))
def test_a_small_sample_shows_no_gain_over_a_score_that_runs_backward(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=150)
    rows = pd.DataFrame({"a": a, "old": -a, "y": rng.random(150) < special.expit(0.6 * a - 1)})
    assert run(rows, given="old").table("added").set_index("metric").lower["roc_auc"] <= 0


@pytest.mark.parametrize("bias", [0, 2.2, 4])
def test_a_biased_prediction_is_scored_with_its_bias(bias):
    rows = patients(300).eval("old = a + b + @bias").eval("y = a + b + c / 2")
    added = run(rows.drop(columns="c"), given="old").table("added").set_index("metric")
    assert added.existing["rmse"] == pytest.approx(np.sqrt(np.mean((rows.old - rows.y) ** 2)))


def test_an_update_keeps_a_budget_in_rows():
    new = patients(600, seed=1)
    assert run(top=100).update(new, "y").predict(new).chosen.sum() == 100


def test_an_update_follows_a_change_of_units():
    old, new = (patients(400, seed).eval("y = a + c / 2").drop(columns="c") for seed in (0, 1))
    updated = run(old).update(new.assign(y=10 * new.y), "y")
    assert updated.to_dict()["final_settings"]["slope"] == pytest.approx(10, rel=0.1)


def test_the_lift_of_a_small_budget_stays_near_what_is_possible():
    rows = patients(1500, shift=1.5, slope=1.5)
    lift = run(rows).table("lift")
    assert (lift.lift_upper < 1.25 / (rows.y == "ill").mean()).all()
