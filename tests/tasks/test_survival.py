"""Times to an event, against R's answers, statsmodels, SciPy, and slow obvious formulas."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import codes, of_task, score_of
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import heldout as h
from heldout.inference.variance import variance_of
from heldout.tasks.censoring import FollowUp
from heldout.tasks.metrics import censored
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Predicted, Target

Z = stats.norm.ppf(0.975)


def cohort(rows=300, seed=0):
    X, time, declared = of_task("times", rows, seed)
    return X.assign(time=time, event=declared["event"].astype(int))


def fitted(frame, models="linear", **options):
    options = {"event": "event", "horizon": 8, "cv": 3} | options
    return h.evaluate(models, frame, "time", **options)


@pytest.fixture(scope="module")
def answers(reference):
    return json.loads((reference.folder / "targets" / "survival.json").read_text())


@pytest.fixture(scope="module")
def gbsg(reference):
    rows = pd.read_csv(reference.folder / "targets" / "gbsg-predictions.csv")
    return rows, h.score(rows.time, y_proba=rows.risk, event=rows.event, horizon=1826)


class TestAgainstR:
    @pytest.mark.parametrize(
        ("metric", "entry", "tool"),
        [
            ("harrell_c", "harrell_c", "r_survival"),
            ("concordance", "uno_c", "r_survival"),
            ("roc_auc", "auc", "r_riskregression"),
            ("brier", "brier", "r_riskregression"),
        ],
    )
    def test_each_metric_and_its_standard_error(self, gbsg, answers, metric, entry, tool):
        expected, board = answers["predictions"][entry][tool], gbsg[1]._run._board
        [measure] = [each for each in board.measures if each.name == metric]
        statistic = board.statistic_of("model", measure)
        assert score_of(gbsg[1], metric).estimate == pytest.approx(expected["value"], abs=1e-9)
        assert variance_of([(1, statistic)]).value ** 0.5 == pytest.approx(expected["se"], rel=0.01)

    def test_harrells_c_to_the_horizon(self, gbsg, answers):
        rows, _ = gbsg
        by_then = rows.event * (rows.time <= 1826)
        result = h.score(rows.time, y_score=rows.risk, event=by_then, horizon=1826)
        expected = answers["predictions"]["harrell_c_to_horizon"]["r_survival"]["value"]
        assert score_of(result, "harrell_c").estimate == pytest.approx(expected, abs=1e-9)

    def test_the_null_model_and_the_gain_over_it(self, gbsg, answers):
        (rows, _), of_r = gbsg, answers["predictions"]
        null = np.full(len(rows), of_r["observed_risk"]["r_survival"]["value"])
        risks = {"cox": rows.risk, "null": null}
        result = h.score(rows.time, y_proba=risks, event=rows.event, horizon=1826, metric="brier")
        brier, of_null = (score_of(result, "brier", name).estimate for name in risks)
        gain, expected = result.compare().iloc[0], of_r["brier_minus_null"]["r_riskregression"]
        assert of_null == pytest.approx(of_r["null_brier"]["r_riskregression"]["value"])
        assert 1 - brier / of_null == pytest.approx(
            of_r["scaled_brier"]["r_riskregression"]["value"]
        )
        assert -gain.difference == pytest.approx(expected["value"])
        error = gain.difference / stats.norm.isf(gain.p_value / 2)
        assert error == pytest.approx(expected["se"], rel=0.05)

    def test_calibration(self, gbsg, answers):
        of_r = {
            name: each["r_survival"]
            for name, each in answers["predictions"].items()
            if isinstance(each, dict) and "r_survival" in each
        }
        found, line = (
            gbsg[1].to_dict()["survival"],
            gbsg[1].table("calibration_line").set_index("measure"),
        )
        risk, lower, upper = found["risk"]
        assert (found["cases"], found["controls"]) == (285, 121)
        assert risk == pytest.approx(of_r["observed_risk"]["value"])
        assert (upper - lower) / 2 / Z == pytest.approx(of_r["observed_risk"]["se"], rel=0.01)
        assert found["predicted_risk"] == pytest.approx(of_r["expected_risk"]["value"])
        assert line.estimate["observed_over_expected"] == pytest.approx(
            of_r["observed_over_expected"]["value"]
        )
        assert line.estimate["slope"] == pytest.approx(of_r["calibration_slope"]["value"], abs=1e-5)

    def test_the_slope_over_all_follow_up(self, gbsg, answers):
        rows, _ = gbsg
        result = h.score(rows.time, y_proba=rows.risk, event=rows.event, horizon=rows.time.max())
        expected = answers["predictions"]["calibration_slope_all_follow_up"]["r_survival"]["value"]
        assert result.table("calibration_line").estimate[0] == pytest.approx(expected, abs=1e-5)

    @pytest.mark.parametrize("name", ["veteran", "gbsg", "rotterdam_logged"])
    def test_the_coefficients_of_cox_and_their_errors(self, reference, answers, name):
        frame = reference.frame(name.removesuffix("_logged"))
        if name.endswith("logged"):
            frame[["nodes", "pgr", "er"]] = np.log1p(frame[["nodes", "pgr", "er"]])
        # R sets each level against the first, and heldout against the commonest.
        for column, first in (("celltype", "adeno"), ("size", "<=20"), ("trt", "standard")):
            if column in frame:
                levels = pd.get_dummies(frame.pop(column), dtype=float).drop(columns=first)
                frame = frame.join(levels.add_prefix(column))
        result = fitted(frame, horizon=90 if name == "veteran" else 1826, cv=2, mute="all")
        table = result.table("coefficients").set_index("term").drop("(intercept)")
        expected = pd.DataFrame(
            {part: answers["cox"][name][part] for part in ("coefficient", "se")}
        )
        table = table.loc[expected.index]
        np.testing.assert_allclose(table.coefficient, expected.coefficient, rtol=5e-5)
        np.testing.assert_allclose((table.upper - table.lower) / 2 / Z, expected.se, rtol=5e-5)
        np.testing.assert_allclose(table.hazard_ratio, np.exp(expected.coefficient), rtol=5e-5)

    def test_the_risks_of_a_cox_model_on_other_rows(self, reference, gbsg):
        frames = [reference.frame(name) for name in ("rotterdam", "gbsg")]
        for frame in frames:
            frame[["nodes", "pgr", "er"]] = np.log1p(frame[["nodes", "pgr", "er"]])
        result = fitted(frames[0], horizon=1826, cv=2, mute="all")
        with pytest.warns(UserWarning, match="nodes|grade3"):
            np.testing.assert_allclose(result.predict(frames[1]).risk, gbsg[0].risk, atol=1e-6)


ROWS = st.lists(
    st.tuples(st.integers(0, 6), st.booleans(), st.integers(0, 4), st.integers(1, 3)),
    min_size=2,
    max_size=25,
)


def cases_of(rows, horizon=3.5):
    time, event, risk, weights = map(np.array, zip(*rows, (7, False, 2, 1), strict=True))
    target = Target(time * 1.0, declared_task="survival", event=event, horizon=horizon)
    return Cases(target, Predicted(risk / 4), weights * 1.0)


def still_followed(cases, time):
    """The reverse Kaplan-Meier curve just before a time, as its definition has it."""
    times, event, chance = cases.target.values, cases.target.event, 1.0
    for each in np.unique(times[times < time]):
        leaving = cases.weights[(times == each) & ~event].sum()
        chance *= 1 - leaving / (leaving + cases.weights[times > each].sum())
    return chance


@given(ROWS)
def test_each_concordance_counts_its_pairs(rows):
    cases = cases_of(rows)
    time, event, risk = cases.target.values, cases.target.event, cases.pred
    is_case, followed = event & (time <= 3.5), np.array([still_followed(cases, t) for t in time])
    is_later = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    weights_of_pairs = {
        censored.HARRELL_C: event[:, None] * is_later,
        censored.CONCORDANCE: (is_case / followed**2)[:, None] * is_later,
        censored.AUC_AT_HORIZON: (is_case / followed)[:, None] * (time > 3.5),
    }
    for measure, weights in weights_of_pairs.items():
        weights = weights * np.outer(cases.weights, cases.weights)
        right = (weights * (np.sign(risk[:, None] - risk) + 1) / 2).sum()
        expected = right / weights.sum() if weights.any() else np.nan
        assert measure.value(cases) == pytest.approx(expected, nan_ok=True)


@given(ROWS, st.sampled_from([0.5, 3, 3.5, 7]))
def test_pseudo_values_are_the_influence_on_kaplan_meier(rows, horizon):
    cases = cases_of(rows)
    target, weights = cases.target, cases.weights
    times, event = (np.repeat(part, weights.astype(int)) for part in (target.values, target.event))
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~event)).cdf

    def risk(weights):
        return np.average(FollowUp(target, weights).by(horizon).pseudo_values, weights=weights)

    assert risk(weights) == pytest.approx(curve.evaluate(horizon))
    nudged = [risk(weights + 1e-6 * row) for row in np.eye(len(weights))]
    influence = (np.array(nudged) - risk(weights)) / 1e-6 * weights.sum()
    pseudo_values = FollowUp(target, weights).by(horizon).pseudo_values
    np.testing.assert_allclose(pseudo_values, risk(weights) + influence, atol=1e-4)


def test_where_the_study_ends_at_the_horizon_the_scores_are_those_of_two_classes():
    rng = np.random.default_rng(0)
    risk = rng.random(200)
    has_event = rng.random(200) < risk
    time = np.where(has_event, rng.integers(1, 366, 200), 365)
    result = h.score(time, y_proba=risk, event=has_event, horizon=365)
    plain = h.score(has_event, y_proba=risk)
    for metric in ("brier", "roc_auc"):
        assert score_of(result, metric).estimate == pytest.approx(score_of(plain, metric).estimate)
    benefit = plain.table("threshold").set_index("threshold").net_benefit
    own = result.table("net_benefit").set_index("threshold").net_benefit
    np.testing.assert_allclose(own, benefit[own.index])


def test_the_curves_are_kaplan_meiers_of_each_third():
    rows = cohort()
    risk = stats.norm.cdf(rows.a)
    table = h.score(rows.time, y_proba=risk, event=rows.event, horizon=8).table("survival")
    assert list(table) == ["group", "time", "at_risk", "observed", "lower", "upper", "predicted"]
    highest, curve = rows[risk > np.quantile(risk, 2 / 3)], table[table.group == "high risk"]
    times = stats.CensoredData.right_censored(highest.time, highest.event == 0)
    np.testing.assert_allclose(
        curve.observed, stats.ecdf(times).sf.evaluate(curve.time), atol=1e-12
    )
    assert curve.at_risk.tolist() == [(highest.time >= each).sum() for each in curve.time]
    assert curve.predicted.iloc[-1] == pytest.approx(1 - stats.norm.cdf(highest.a).mean())


def test_with_groups_the_errors_of_cox_are_the_sandwich():
    sm = pytest.importorskip("statsmodels.api")
    rows = cohort(600)
    rows["time"] += np.random.default_rng(1).random(600) / 100  # its sandwich has no rule for ties
    rows = rows.loc[rows.index.repeat(2)].reset_index(names="person")
    single = rows[::2]
    peer = sm.PHReg(single.time, single[list("abcd")], single.event).fit(groups=single.person)
    table = fitted(rows, groups="person", mute="all").table("coefficients")[1:]
    np.testing.assert_allclose((table.upper - table.lower) / 2 / Z, peer.bse, rtol=0.03)


def test_the_report_has_its_figures_and_speaks_of_the_risk():
    result = fitted(cohort(), ["linear", "tree"])
    page = result.to_html()
    assert "risk by time 8" in " ".join(str(result).split())
    for words in (
        "Risk groups",
        "Calibration at the horizon",
        "Net benefit",
        "hazard ratio",
        "at risk",
    ):
        assert words in page
    assert result.plot("survival", "tree").axes[0].get_xlabel() == "time"
    assert list(result.predictions()) == ["row", "repeat", "fold", "actual", "event", "risk"]


def test_with_no_horizon_it_takes_a_round_one_and_says_so():
    rows = cohort()
    summary = fitted(rows, horizon=None).to_dict()
    assert summary["horizon"] == 6 <= rows.time.quantile(2 / 3) < 8
    assert "horizon" in summary["assumed"]
    assert any("No horizon was given" in note for note in summary["notes"])


@pytest.mark.parametrize("model", ["tree", "kernel", LinearRegression()], ids=str)
def test_a_model_of_means_gives_risks_from_0_to_1(model):
    result, far = fitted(cohort(), model), cohort(seed=1).assign(a=lambda rows: 1.5 * rows.a)
    assert result.predict(far).risk.between(0, 1, "neither").all()
    np.testing.assert_allclose(result.model.predict(far[list("abcd")]), result.predict(far).risk)


@pytest.mark.parametrize(
    ("cells", "value"),
    [((False, True), None), (("No", "yes"), None), ((1, 2), 2), (("alive", "dead"), "Dead")],
)
def test_any_spelling_of_the_event_gives_the_same(cells, value, tmp_path):
    rows, new = cohort(), cohort(seed=1)

    def spelled(frame):
        return frame.assign(event=np.array(cells)[frame.event])

    plain, result = fitted(rows), h.load(fitted(spelled(rows), pos_label=value).save(tmp_path))
    assert result.selected == plain.selected
    assert result.test(spelled(new), "time").selected == plain.test(new, "time").selected


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"event": np.arange(300) % 3}, {}, 'has "0", "1" and "2". Recode it as 1 for the event'),
        ({"event": np.arange(300) % 2 + 1}, {}, "which of them is the event, such as --positive 2"),
        ({"censored": 1}, {"event": "censored"}, "which of them is the event"),
        ({"event": ["a", "b"] * 150}, {"pos_label": "c"}, 'and no "c"'),
        ({"event": 0}, {}, "No row has the event"),
        ({"time": np.arange(300) - 1}, {}, "times from 0 on, but row 0 holds -1"),
        ({"time": np.arange(300) + 9}, {}, "No row has the event by time 8"),
        ({}, {"horizon": 31}, "beyond all follow-up"),
        ({}, {"horizon": 0}, "must be a time above 0"),
        ({}, {"horizon": "5y"}, "must be a time above 0"),
        ({}, {"event": None}, "Survival needs the column"),
        ({}, {"task": "regression"}, "is for the task survival"),
        ({}, {"exposure": "d"}, "is for the task count, but --horizon is for survival"),
        ({}, {"metric": "rmse"}, "does not apply to survival"),
        (
            {},
            {"metric": h.Metric("mine", lambda y, pred: 0, greater_is_better=True)},
            "does not apply to survival",
        ),
        ({}, {"models": LogisticRegression()}, "is no regressor"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, message):
    with pytest.raises(h.InputError, match=message):
        fitted(cohort().assign(**change), **options)


def test_new_rows_are_refused_what_they_cannot_have():
    result, new = fitted(cohort()), cohort(seed=1)
    with pytest.raises(h.InputError, match="has no ranges"):
        result.predict(new, level=0.9)
    with pytest.raises(h.InputError, match='need their event: the column "event"'):
        result.test(new.drop(columns="event"), "time")
    with pytest.raises(h.InputError, match="beyond all follow-up"):
        result.test(new[new.time < 5], "time")
    with pytest.raises(h.InputError, match="their horizons differ"):
        result.compare(fitted(cohort(), horizon=5))
    with pytest.raises(h.InputError, match="A risk is by some time"):
        h.score(new.time, y_proba=result.predict(new).risk, event=new.event)
    with pytest.raises(h.InputError, match="Use --proba"):
        h.score(new.time, y_pred=new.time, event=new.event)


class TestChecks:
    @pytest.mark.parametrize("target", ["time", "event"])
    def test_half_of_a_follow_up_is_found_and_the_flags_are_named(self, target):
        [finding] = [
            f
            for f in h.evaluate("linear", cohort(), target, cv=3).findings
            if f.code == "undeclared-event"
        ]
        assert finding.severity == "warning"
        assert "--target time --event event" in finding.advice

    @pytest.mark.parametrize("target", ["c5", "c6"])
    def test_it_is_found_without_names(self, target):
        rows = cohort(600).set_axis([f"c{k}" for k in range(1, 7)], axis=1)
        result = h.evaluate("linear", rows, target, cv=3)
        assert ("c5", "c6") in [f.columns for f in result.findings if f.code == "undeclared-event"]

    def test_an_amount_that_goes_with_a_class_is_no_follow_up(self):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame({"time": rng.lognormal(size=600), "x": rng.normal(size=600)})
        rows["late"] = np.log(rows.time) + rng.logistic(size=600) > 0
        assert "undeclared-event" not in codes(h.evaluate("linear", rows, "late", cv=3))

    def test_a_declared_cohort_is_sound(self):
        assert not fitted(cohort()).findings

    def test_leaks_of_the_event_and_of_its_time_are_errors(self):
        rows = cohort()
        rows = rows.assign(cause=np.where(rows.event, "heart", None), last_visit=rows.time + 0.01)
        leaks = {f.columns: f.severity for f in fitted(rows).findings if f.code == "target-leak"}
        assert leaks == {("cause",): "error", ("last_visit",): "error"}

    def test_a_chance_of_surviving_is_not_taken_for_a_risk(self):
        new = cohort(seed=1)
        surviving = 1 - fitted(cohort()).predict(new).risk
        result = h.score(new.time, y_proba=surviving, event=new.event, horizon=8)
        assert result.findings[0].code == "reversed-scores"

    def test_risks_that_are_too_low_are_found(self):
        new = cohort(1_000, seed=1)
        risk = fitted(cohort(1_000)).predict(new).risk
        assert not h.score(new.time, y_proba=risk, event=new.event, horizon=8).findings
        [finding] = h.score(new.time, y_proba=risk / 2, event=new.event, horizon=8).findings
        assert (finding.code, finding.severity) == ("miscalibrated", "warning")


@pytest.mark.slow
def test_the_commands(cli):
    cohort().to_csv("old.csv", index=False)
    cohort(seed=1).to_csv("new.csv", index=False)
    flags = "--target", "time", "--event", "event", "--horizon", 8
    cli("evaluate", "old.csv", *flags, "--models", "linear", "--cv", 3, "--jobs", 1, "--out", "run")
    cli("predict", "run", "new.csv", "--keep", "time", "--keep", "event", "--out", "risks.csv")
    tested = json.loads(cli("test", "run", "new.csv", "--json").stdout)
    scored = json.loads(cli("score", "risks.csv", *flags, "--proba", "risk", "--json").stdout)
    assert scored["selected"] == pytest.approx(tested["selected"])
    assert "no score is estimated" in cli("monitor", "run", "new.csv").stdout
    assert "risk by time 8" in cli("tree", "old.csv", *flags, "--cv", 3, "--jobs", 1).stdout
    assert "undeclared-event" in cli("inspect", "old.csv", "--target", "time").stdout
    assert "undeclared-event" not in cli("inspect", "old.csv", *flags[:4]).stdout
