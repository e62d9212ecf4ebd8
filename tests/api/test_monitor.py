"""New rows without labels: which shifts are found, and the score to expect."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import Echo, customers, linear
from scipy import sparse
from scipy.stats import fisher_exact
from sklearn.svm import LinearSVC

import heldout as h
from heldout.analyses.checks.shift import NewColumn
from heldout.data.profile import Histogram, Layout, _histogram
from heldout.data.roles import Roles


def fitted(model, X, y, **options):
    return h.evaluate(model, X, y, **{"cv": 5, "mute": "all"} | options)


def with_extras(rows, seed):
    rng, frame = np.random.default_rng(seed), customers(rows, seed)
    frame["bonus"] = np.where(rng.random(rows) < 0.93, 0, rng.lognormal(5, 0.3, rows))
    return frame.assign(region=rng.choice(list("abcd"), rows, p=[0.5, 0.3, 0.16, 0.04]))


@pytest.fixture(scope="module")
def result():
    return fitted("linear", with_extras(1_500, 0), "churn")


NEW = with_extras(1_500, 1).drop(columns="churn")


def shifted(monitoring):
    return monitoring.shifts().query("shifted").set_index("column")


def new_column(histogram, cells):
    return NewColumn(histogram, cells, Layout(sum(histogram.counts)), Layout(len(cells)), None)


def words_of(monitoring):
    return " ".join(str(monitoring).split())


def test_rows_like_those_of_training_have_no_shift_and_keep_the_promise(result):
    monitoring = result.monitor(NEW)
    assert (monitoring.findings, len(shifted(monitoring))) == ([], 0)
    assert set(monitoring.shifts().column) == set(NEW.columns)
    assert monitoring.expected.estimate == pytest.approx(result.selected.estimate, abs=0.02)
    assert "cannot see a change in how the target depends on the features" in words_of(monitoring)


@pytest.mark.parametrize(
    ("column", "change", "how"),
    [
        ("income", lambda cells: cells / 1_000, "beyond the range of training"),
        ("bonus", lambda cells: cells * 100, "beyond the range of training"),
        ("age", lambda cells: cells + 12, "median 6"),
        ("age", lambda cells: cells.mask(cells.index % 3 == 0), "missing in 3"),
        ("joined", lambda cells: cells.mask(cells.index % 2 == 0), "missing in 50%, was 0%"),
        ("region", lambda cells: cells.replace("d", "a"), 'gone: "d"'),
        ("region", lambda cells: cells.replace("d", "D1"), 'new: "D1"'),
        ("member", lambda cells: cells & (cells.index % 2 == 0), "true in"),
    ],
)
def test_a_change_is_found_in_its_column_alone_and_described(result, column, change, how):
    monitoring = result.monitor(NEW.assign(**{column: change(NEW[column])}))
    assert list(shifted(monitoring).index) == [column]
    assert how in shifted(monitoring).how[column]
    assert monitoring.findings[0].columns == (column,)


def test_the_size_is_the_share_of_rows_that_would_have_to_change():
    X = pd.DataFrame({"k": ["a", "b"] * 200})
    new = pd.DataFrame({"k": ["a"] * 70 + ["b"] * 10 + ["c"] * 15 + [None] * 5})
    row = fitted("tree", X, np.arange(400) % 4 == 0).monitor(new).shifts().iloc[0]
    assert (row["size"], row.unfamiliar, row.gaps) == pytest.approx((0.4, 0.15, 0.05))


@pytest.mark.parametrize("new_counts", [(30, 70), (60, 40), (0, 25)])
def test_a_shift_is_no_clearer_than_fishers_exact_test_says(new_counts):
    cells = pd.Series(np.repeat(["a", "b"], new_counts))
    column = new_column(Histogram("category", ["a", "b"], [90, 110, 0, 0]), cells)
    side = "greater" if new_counts[0] < 45 else "less"
    one_sided = fisher_exact([[90, 110], new_counts], side).pvalue
    assert not column.has_shifted(4 * 2 * one_sided)  # there are four bins
    assert column.has_shifted(4 * 2 * one_sided * 3)


COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "rare levels": lambda rng, n: rng.zipf(1.5, n).astype(str),
    "even levels": lambda rng, n: rng.integers(150, size=n).astype(str),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("n_old", "n_new"), [(60, 5_000), (1_000, 5_000), (3_000, 15)])
def test_false_shifts_are_rare_for_any_kind_of_column_and_any_rows(kind, n_old, n_new):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(100):
        old, new = (pd.Series(COLUMNS[kind](rng, n)) for n in (n_old, n_new))
        histogram = _histogram(old, "category" if "levels" in kind else "number", Roles())
        alarms.append(new_column(histogram, new).has_shifted(0.05))
    assert np.mean(alarms) <= 0.05


@pytest.mark.slow
def test_many_columns_bring_no_false_shift():
    X, y = linear(2_300, 400)
    assert fitted("linear", X[:300], y[:300]).monitor(X[300:]).findings == []


@pytest.mark.parametrize("names_its_groups", [True, False])
def test_other_groups_are_no_shift_though_their_rows_are_many(names_its_groups):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(40), 100)
    frame = pd.DataFrame(rng.normal(size=(40, 5))[group]).add_prefix("x").assign(site=group)
    frame["y"] = frame.x0 + rng.normal(size=4_000)
    new = frame[2_000:] if names_its_groups else frame[2_000:].drop(columns="site")
    assert fitted("linear", frame[:2_000], "y", groups="site").monitor(new).findings == []


def test_a_shifts_effect_is_the_slope_times_the_move_and_noise_is_not_sensitive():
    X, y = linear(4_000, noise=0.3)
    monitoring = fitted("linear", X[:2_000], y[:2_000]).monitor(X[2_000:] + np.array([1, 1, 0, 0]))
    found = shifted(monitoring)
    assert found.effect[["x0", "x1"]].tolist() == pytest.approx([1, 0], abs=0.1)
    assert found.sensitive[["x0", "x1"]].tolist() == [True, False]
    assert [each.code for each in monitoring.findings] == ["column-shift", "prediction-shift"]


@pytest.mark.parametrize(
    ("metric", "truth"),
    [("accuracy", 0.6), ("brier", 0.25 - 0.2**2 / 3), ("roc_auc", 0.5 + 0.4 / 3)],
)
def test_the_expected_score_is_that_of_theory_though_the_model_is_too_sure(metric, truth):
    # The true chances of the new rows are uniform from 0.3 to 0.7.
    rng = np.random.default_rng(0)
    chances, new = rng.random((20_000, 1)), rng.uniform(0.3, 0.7, (5_000, 1))
    y = (rng.random(20_000) < chances[:, 0]).astype(int)

    def as_given(p):
        return p if metric == "brier" else p**3 / (p**3 + (1 - p) ** 3)

    expected = fitted(Echo(), as_given(chances), y, metric=metric).monitor(as_given(new)).expected
    assert expected.estimate == pytest.approx(truth, abs=0.012)
    assert expected.lower < truth < expected.upper


def test_the_expected_error_grows_where_the_errors_of_training_did():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (4_000, 1))
    result = fitted("linear", X, 10 * X[:, 0] + X[:, 0] * rng.normal(size=4_000))
    expected = result.monitor(rng.uniform(8, 10, (2_000, 1))).expected
    assert expected.estimate == pytest.approx(np.sqrt(9**2 + 1 / 3), rel=0.06)


@pytest.mark.parametrize("model", ["extra_boosting", LinearSVC()], ids=["probabilities", "scores"])
def test_of_many_classes_the_estimate_is_nearer_the_truth_than_the_promise(model):
    X, y = linear(12_000, classes=4, noise=0.5)
    is_hard = np.arange(12_000) >= 2_000
    is_hard &= np.abs(X[:, 0] - X[:, 3] / 2) < 0.7
    result = fitted(model, X[:2_000], y[:2_000])
    truth = np.mean(result.model.predict(X[is_hard]) == y[is_hard])
    error = result.monitor(X[is_hard]).expected.estimate - truth
    assert abs(error) < abs(result.selected.estimate - truth) / 2


def test_values_that_the_model_has_never_seen_void_the_estimate(result):
    monitoring = result.monitor(NEW.assign(age=NEW.age * 12))
    assert np.isnan([monitoring.expected.estimate, monitoring.expected.lower]).all()
    assert "cannot be estimated. The model has never seen such values of age" in words_of(
        monitoring
    )


def test_by_period_the_one_that_changed_is_named():
    frame = with_extras(3_000, 0).assign(day=np.arange(3_000))
    new = frame[1_400:].assign(income=lambda rows: rows.income * np.where(rows.day >= 2_800, 9, 1))
    monitoring = fitted("linear", frame[:1_400], "churn", time="day").monitor(new)
    found = monitoring.shifts(by="period").query("shifted")
    assert found[["period", "column"]].to_numpy().tolist() == [["2800 to 2999", "income"]]
    assert 'id="expected"' in monitoring.to_html()


def test_a_sparse_matrix_and_a_run_of_format_1_are_monitored():
    X, y = linear(600)
    result = fitted("linear", sparse.csr_matrix(X), y)
    assert result.monitor(sparse.csr_matrix(X + 3)).findings[0].code == "prediction-shift"
    stored = h.load(Path(__file__).parents[1] / "saved" / "format-1" / "tree-run")
    rows = pd.DataFrame({"colour": ["green"] * 60, "size": np.arange(60) % 48})
    assert "colour" in shifted(stored.monitor(rows)).index


@pytest.mark.slow
def test_the_command_saves_a_report_and_is_strict_on_request(cli, result):
    result.save("run")
    NEW.to_csv("same.csv", index=False)
    NEW.assign(income=NEW.income * 12).to_csv("yearly.csv", index=False)
    assert "No shift is found" in cli("monitor", "run", "same.csv", "--strict").stdout
    cli("monitor", "run", "yearly.csv")
    ran = cli("monitor", "run", "yearly.csv", "--strict", "--json", "--out", "june", code=3)
    assert "--strict fails on column-shift" in ran.stderr
    stored = h.load("june")
    assert isinstance(stored, h.Monitoring)
    assert stored.to_dict() == json.loads(ran.stdout)
    assert 'id="shifts"' in Path("june/report.html").read_text()
    assert len(list(Path("run").glob("monitor-*"))) == 2
    fitted("stump", customers(), "churn").save("run", force=True)
    assert not list(Path("run").glob("monitor-*"))


@pytest.mark.parametrize(
    "rows", [NEW[:1], NEW[:40].assign(age=np.nan, plan=None), NEW[:1].iloc[[0] * 50]]
)
def test_one_row_an_empty_column_and_equal_rows_give_a_whole_report(result, rows):
    assert "<svg" in result.monitor(rows).to_html()


def test_rows_that_were_trained_on_do_not_raise_the_expected_score(tmp_path):
    frame = customers(400).assign(id=np.arange(400))
    result = h.load(fitted("forest", frame, "churn").save(tmp_path))
    promise, X = result.selected, frame.drop(columns="churn")
    own = result.monitor(X.sample(frac=1, random_state=0))
    assert own.expected.estimate == pytest.approx(promise.estimate, abs=0.03)
    assert "trained on rows that equal 400 of these 400" in words_of(own)
    assert not own.findings
    assert "trained on" not in words_of(result.monitor(customers(400, 1).assign(id=X.id)))


def test_training_rows_that_were_never_held_out_give_no_estimate():
    frame = customers(300).sort_values("joined")
    result = fitted("forest", frame, "churn", cv="auto", time="joined")
    assert np.isnan(result.monitor(frame[:100]).expected.estimate)


@pytest.mark.parametrize("seed", range(6))
def test_many_rows_that_repeat_by_chance_are_not_taken_for_training_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(10_500, 5))
    y = X[:, 0] + rng.normal(size=len(X)) > 1.5
    result = fitted("stump", X[:500], y[:500], cv=2)
    assert result.monitor(X[500:]).to_dict()["trained_on"] == 0
    findings = result.test(X[500:], y[500:]).findings
    assert "error" not in [finding.severity for finding in findings]
