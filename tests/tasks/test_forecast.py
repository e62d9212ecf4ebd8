"""Forecasts of series: nothing after an origin is seen, and scores are what their formulas give."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from samples import codes, score_of
from sklearn.linear_model import Ridge

import heldout as h

MODELS = ["smoothing", "linear", "blend"]
DAYS = pd.date_range("2024-01-01", periods=140)


def stores(n_stores=5, n_days=120, seed=0):
    rng = np.random.default_rng(seed)
    shape, week = (n_stores, n_days), 8 * np.sin(2 * np.pi * np.arange(n_days) / 7)
    sold = 60 + week + rng.normal(size=shape).cumsum(axis=1) + rng.normal(size=shape)
    names = [f"S{number}" for number in range(n_stores)]
    rows = pd.MultiIndex.from_product([names, DAYS[:n_days]], names=["store", "day"])
    return pd.DataFrame(
        {"sold": (sold * np.arange(1, n_stores + 1)[:, None]).ravel()}, rows
    ).reset_index()


def with_prices(rows, seed=0):
    price = np.random.default_rng(seed + 1).normal(10, 1, len(rows))
    return rows.assign(price=price, sold=rows.sold * (1 - 0.03 * (price - 10)))


def fitted(rows, models=MODELS, **options):
    return h.evaluate(
        models, rows, "sold", **{"time": "day", "series": "store", "horizon": 4} | options
    )


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return h.load(fitted(stores()).save(tmp_path_factory.mktemp("run")))


@pytest.mark.slow
@settings(max_examples=6, phases=[Phase.generate])  # shrinking would take minutes
@given(st.integers(0, 2**16), st.integers(1, 7), st.integers(0, 2), st.floats(0, 1))
def test_no_forecast_moves_when_all_after_its_origin_does(seed, horizon, gap, place):
    rows = with_prices(stores(4, 70, seed)).sample(frac=0.9, random_state=seed)
    models, options = [*MODELS, "extra_boosting"], {"horizon": horizon, "gap": gap, "mute": "all"}
    before = fitted(rows, models, **options)
    held_out = before.predictions()
    origins = held_out.time - pd.to_timedelta(held_out.step + gap, "D")
    origin = origins.quantile(place, interpolation="lower")
    noise = np.random.default_rng(seed).normal(-50, 500, len(rows))
    after = fitted(rows.assign(sold=rows.sold.where(rows.day <= origin, noise)), models, **options)
    for model in [*models, "baseline", "baseline_last", "baseline_season"]:
        old, new = (run.predictions(model).predicted for run in (before, after))
        np.testing.assert_array_equal(new[origins <= origin], old[origins <= origin])
        assert (origins <= origin).all() or not new.equals(old)


def test_the_baselines_and_mase_are_those_of_their_definitions(result):
    wide, found = stores().pivot(index="day", columns="store", values="sold"), result.predictions()
    expected = []
    for row in found.itertuples():
        known = wide[row.series][: row.time - pd.Timedelta(days=row.step)]
        scale = known.diff(7).abs().mean()
        expected.append([known.mean(), known.iloc[-1], known.iloc[row.step - 8], scale])
    *baselines, scales = np.transpose(expected)
    for name, values in zip(
        ("baseline", "baseline_last", "baseline_season"), baselines, strict=True
    ):
        np.testing.assert_allclose(result.predictions(name).predicted, values, rtol=1e-12)
    errors = (found.actual - found.predicted).abs() / scales
    assert score_of(result, "mase").estimate == pytest.approx(errors.mean())
    for by in ("step", "series"):
        scores = result.scores(by=by).query("metric == 'mase'").set_index(by).estimate
        assert scores.to_dict() == pytest.approx(errors.groupby(found[by]).mean().to_dict())


def test_each_fold_is_one_origin_and_a_step_falls_on_any_weekday():
    found = fitted(stores(), "smoothing", horizon=7).predictions()
    origins = found.time - pd.to_timedelta(found.step, "D")
    assert (origins.groupby(found.fold).nunique() == 1).all()
    assert found.time.max() == DAYS[119]
    assert found.time[found.step == 1].dt.day_of_week.nunique() == 7


def test_series_that_copy_each_other_add_no_certainty():
    one = stores(1)
    many = pd.concat([one.assign(store=name) for name in "abcdefgh"], ignore_index=True)
    alone, together = (fitted(rows, "smoothing").selected for rows in (one, many))
    assert (together.lower, together.upper) == pytest.approx((alone.lower, alone.upper))


def test_a_saved_run_goes_on_by_itself_with_ranges_that_widen(result):
    ahead = result.predict(level=0.9)
    assert list(ahead) == ["store", "day", "predicted", "lower", "upper", "step"]
    assert ahead.day.tolist() == DAYS[120:124].tolist() * 5
    assert ((ahead.upper - ahead.lower).groupby(ahead.store).diff().dropna() > 0).all()
    named = ahead[["day", "store"]][::-1]
    np.testing.assert_array_equal(result.predict(named).predicted, ahead.predicted[::-1])
    copy = pickle.loads(pickle.dumps(result.model))
    np.testing.assert_array_equal(copy.predict(named), ahead.predicted[::-1])


def test_newer_history_gives_what_a_run_on_it_would():
    rows = stores(n_days=140)
    old, new = (fitted(rows[rows.day < DAYS[end]], "smoothing") for end in (100, 130))
    newer = rows[rows.day.between(DAYS[100], DAYS[133])]
    newer = newer.assign(sold=newer.sold.where(newer.day < DAYS[130]))
    found = old.predict(newer)[newer.sold.isna()]
    np.testing.assert_allclose(found.predicted, new.predict().predicted)
    with pytest.raises(h.InputError, match="is 5 steps after the last known value"):
        old.predict(newer.drop(columns="sold"))


def test_a_test_rolls_the_origin_and_is_held_to_the_promise():
    rows = with_prices(stores(n_days=140))
    run, later = fitted(rows[rows.day < DAYS[120]]), rows[rows.day >= DAYS[120]]
    tested = run.test(later, "sold")
    found, first = tested.predictions(), later[later.day < DAYS[124]].drop(columns="sold")
    assert found.step.tolist() == [1, 2, 3, 4] * 25
    np.testing.assert_allclose(
        found.predicted[found.time < DAYS[124]], run.predict(first).predicted
    )
    assert tested.to_dict()["promised"]["verdict"] == "within"
    assert not tested.findings
    assert "below-promise" in codes(
        run.test(later.assign(sold=np.random.default_rng(0).permutation(later.sold)), "sold")
    )


def test_a_column_that_is_known_in_advance_helps_and_must_be_given():
    rows = with_prices(stores(10))
    run, without = fitted(rows, "linear"), fitted(rows.drop(columns="price"), "linear")
    assert run.compare(without).verdict[0] == "better"
    with pytest.raises(h.InputError, match='needs "price" for the periods to forecast'):
        run.predict()
    new = rows[-3:].assign(day=DAYS[120:123]).drop(columns="sold")
    np.testing.assert_allclose(run.explain(new).sum(axis=1), run.predict(new).predicted)


def test_what_never_changes_in_a_series_is_carried_on():
    rows = stores()
    rows = rows.assign(size=rows.groupby("store").sold.transform("mean"), kind=rows.store < "S2")
    run = fitted(rows, "linear")
    ahead = run.predict()
    given = ahead[["store", "day"]].merge(rows[["store", "size", "kind"]].drop_duplicates())
    np.testing.assert_allclose(run.predict(given).predicted, ahead.predicted)
    assert "target-leak" not in codes(run)


def test_ragged_series_and_a_new_one():
    rows = stores().sample(frac=0.85, random_state=0)
    has_ended, is_early = rows.day > DAYS[80], rows.day < DAYS[101]
    run = fitted(rows[~(has_ended & (rows.store == "S0")) & ~(is_early & (rows.store == "S1"))])
    assert any("count as unknown" in note for note in run.to_dict()["notes"])
    with pytest.warns(UserWarning, match='left out: "S0"'):
        ahead = run.predict(level=0.9)
    assert set(ahead.store) == {"S1", "S2", "S3", "S4"}
    with pytest.warns(UserWarning, match='no earlier value of "new"'):
        new = run.predict(pd.DataFrame({"store": ["new"], "day": DAYS[120]}), level=0.9)
    assert new.upper[0] - new.lower[0] > (ahead.upper - ahead.lower).max()


def test_many_zeros_get_no_negative_forecast_and_no_infinite_score():
    rows = stores()
    rows["sold"] = np.random.default_rng(0).poisson(0.3, len(rows)) * (rows.store != "S0")
    run = fitted(rows, [*MODELS, Ridge()])
    assert run.to_dict()["task"] == "forecast"
    assert "had not yet changed" in score_of(run, "mase").note
    assert np.isfinite(run.selected.upper)
    assert run.predict(level=0.9).lower.min() == run.predictions("Ridge").predicted.min() == 0


def test_series_that_two_columns_name_and_a_single_one():
    rows = stores(4)
    two = rows.assign(town=rows.store.isin(["S0", "S1"]), store=rows.store.isin(["S0", "S2"]))
    by_two, by_one = fitted(two, "smoothing", series=["town", "store"]), fitted(rows, "smoothing")
    assert by_two.selected == by_one.selected
    alone = fitted(rows[:120].drop(columns="store"), "smoothing", series=None)
    np.testing.assert_allclose(alone.predict().predicted, by_one.predict().predicted[:4])


@pytest.mark.slow
def test_on_random_walks_no_model_is_called_better_than_the_last_value():
    verdicts = []
    for seed in range(40):
        shocks = np.random.default_rng(seed).normal(size=(6, 80))
        rows = stores(6, 80).assign(sold=(shocks + shocks[0]).cumsum(axis=1).ravel())
        verdicts.append(fitted(rows, mute="all").compare().set_index("model").verdict.baseline_last)
    assert verdicts.count("worse") <= 2


class TestYesOrNo:
    def labels(self, ends_its_series):
        """Whether an event, which nothing foretells, comes in the next 10 days."""
        events = np.random.default_rng(0).random((150, 90)) < 0.02
        ahead = np.array([events[:, day + 1 : day + 11].any(axis=1) for day in range(80)]).T
        rows = stores(150, 80).assign(sold=ahead.ravel())
        return (
            rows[~events.cumsum(axis=1)[:, :80].astype(bool).ravel()] if ends_its_series else rows
        )

    @pytest.mark.parametrize("ends_its_series", [False, True])
    @pytest.mark.parametrize(
        "options", [{"horizon": 1}, {"horizon": 10}, {"horizon": 1, "gap": 10}], ids=str
    )
    def test_a_label_that_looks_ahead_does_not_leak(self, ends_its_series, options):
        score = fitted(self.labels(ends_its_series), "linear", mute="all", **options).selected
        assert score.lower < 0.5 and score.estimate < 0.6

    def test_labels_that_are_known_at_once_are_looked_back_on(self):
        assert fitted(self.labels(False), "linear", horizon=1, gap=0).selected.lower > 0.9

    def test_todays_rows_are_predicted_though_their_labels_are_not_in(self):
        run = fitted(self.labels(False), "linear", horizon=1)
        assert run.predict(pd.DataFrame({"store": ["S1"], "day": DAYS[89]})).proba_True[0] < 0.5


class TestChecks:
    def test_undeclared_series_are_found_and_their_key_is_no_leak(self):
        [finding] = [
            f
            for f in h.evaluate("linear", stores(), "sold", time="day").findings
            if "store" in f.columns
        ]
        assert (finding.code, "--series store" in finding.advice) == ("undeclared-series", True)

    def test_a_column_that_is_measured_with_the_target_is_asked_about(self):
        rows, rng = stores(), np.random.default_rng(1)
        rows["c1"] = rows.sold * rng.lognormal(0, 0.01, len(rows))
        rows["c2"], rows["c3"] = rows.groupby("store").sold.shift(4), rng.normal(size=len(rows))
        found = {f.columns: f.severity for f in fitted(rows).findings if f.code == "same-period"}
        assert found.pop(("c1",)) == "warning"
        assert "warning" not in found.values() and ("c3",) not in found

    def test_a_sound_table_draws_nothing(self, result):
        assert not result.findings


class TestCalendarOfAPlainTime:
    def test_a_weekly_pattern_is_learned(self):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame({"day": DAYS, "x": rng.normal(size=140)})
        rows["y"] = 10 * (DAYS.day_of_week == 5) + rows.x + rng.normal(size=140)
        run = h.evaluate("linear", rows, "y", time="day")
        assert run.selected.estimate < 1.5
        saturday, sunday = run.predict(rows[5:7].assign(x=0)).predicted
        assert saturday - sunday == pytest.approx(10, abs=1.5)

    @pytest.mark.parametrize("effect", [0, 10])
    def test_new_rows_need_no_time_where_it_adds_nothing(self, effect):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(
            {"day": DAYS, "x": DAYS.day_of_week == 5 if effect else rng.random(140)}
        )
        run = h.evaluate(
            "linear", rows, effect * rows.x + rng.normal(size=140).cumsum(), time="day"
        )
        assert len(run.predict(rows[["x"]])) == 140


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda rows: rows.iloc[[*range(600), 5]].reset_index(drop=True),
            {},
            'Rows 5 and 600 are both for store "S0" and day 2024-01-06',
        ),
        (lambda rows: rows, {"series": None}, "pass --series store"),
        (lambda rows: rows.assign(store=rows.store.mask(rows.index == 3)), {}, "empty in row 3"),
        (lambda rows: rows, {"time": None}, "needs the time of each row"),
        (lambda rows: rows, {"horizon": 200}, "takes 204 periods, and the table has 120"),
        (lambda rows: rows, {"horizon": 1.5}, "horizon must be a whole number"),
        (lambda rows: rows, {"season": 0}, "season must be a whole number"),
        (lambda rows: rows, {"groups": "store"}, "asks about new groups"),
        (lambda rows: rows, {"cv": h.CrossValidation()}, "would train on the future"),
        (lambda rows: rows, {"series": "day"}, "cannot be the target or the time too"),
        (
            lambda rows: rows.assign(sold=list("abc") * 200),
            {"models": "linear"},
            "Give their --order",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, message):
    with pytest.raises(h.InputError, match=message):
        fitted(change(stores()), **options)


def test_what_a_forecast_cannot_do_is_refused_by_name(result, tmp_path):
    with pytest.raises(h.InputError, match="cannot be monitored"):
        result.monitor(stores())
    with pytest.raises(h.InputError, match="cannot be exported"):
        result.export(tmp_path / "model.sql")
    with pytest.raises(h.InputError, match="horizons, seasons or gaps differ"):
        result.compare(fitted(stores(), horizon=3))
    with pytest.raises(h.InputError, match="need --series"):
        h.evaluate("linear", with_prices(stores()), "sold", cv=2).scores(by="step")


def test_the_report_draws_the_largest_series_and_names_no_person(result):
    assert "the largest" in result.plot("forecast").axes[0].get_xlabel()
    assert result.to_dict()["drawn_series"][0]["name"] == "S4"
    assert "History and forecast" in result.to_html()
    rows = stores(12).rename(columns={"store": "patient"})
    assert "S11" not in fitted(rows, "smoothing", series="patient").to_html().split("base64")[0]


def test_the_commands(cli):
    rows = stores(n_days=130).assign(store=lambda rows: rows.store.str.replace("S", "0"))
    rows[rows.day < DAYS[120]].to_csv("old.csv", index=False)
    rows[rows.day >= DAYS[120]].to_csv("new.csv", index=False)
    flags = "--target", "sold", "--time", "day", "--series", "store", "--horizon", 4, "--jobs", 1
    assert (
        "MASE by step"
        in cli("evaluate", "old.csv", *flags, "--models", "smoothing", "--out", "run").stdout
    )
    ahead = pd.read_csv(io.StringIO(cli("predict", "run").stdout), dtype={"store": str})
    ahead[["store", "day"]].to_csv("ahead.csv", index=False)
    again = pd.read_csv(io.StringIO(cli("predict", "run", "ahead.csv").stdout))
    assert (ahead.store[0], ahead.day[0]) == ("00", "2024-04-30")
    np.testing.assert_allclose(again.predicted, ahead.predicted)
    assert json.loads(cli("test", "run", "new.csv", "--json").stdout)["rows"] == 50
