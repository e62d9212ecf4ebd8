"""The answer in plain words. Each expected count follows from how the predictions were made."""

import re

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h
from heldout.analyses.algorithms import BUILT_INS
from heldout.errors import without_folders
from heldout.learners.catalogue import LEARNER_TYPES
from heldout.report.content import page_of


def page(result, **options):
    return page_of(result._summary, **options)


def brief(result):
    return dict(page(result).brief_with_checks)


def section(result, title):
    [found] = [each for each in page(result, whole=True).sections if each.title.startswith(title)]
    return found


def labelled(found, missed, false_alarms, others):
    counts = [found, missed, false_alarms, others]
    actual, predicted = ["left", "left", "stayed", "stayed"], ["left", "stayed", "left", "stayed"]
    return h.score(np.repeat(actual, counts), y_pred=np.repeat(predicted, counts))


def test_two_classes_are_counted():
    """Wilson's intervals of 85 in 100 and 85 in 120 are 0.767 to 0.907 and 0.622 to 0.782."""
    result = labelled(85, 15, 35, 265)
    headline = page(result).headline
    assert 'finds 85 of 100 rows where y is "left" (77 to 91)' in headline
    assert "right in 71 of 100 cases (62 to 78)" in headline
    assert " ".join(str(result).split()).startswith(headline)
    assert result.to_markdown().replace("\\", "").startswith(f"**{headline}**")


def test_a_share_is_not_rounded_up_to_all():
    assert "finds 997 of 1,000 rows" in page(labelled(997, 3, 500, 2000)).headline
    assert "finds 100 of 100 rows" in page(labelled(50, 0, 5, 200)).headline


def test_a_model_that_never_raises_an_alarm_is_not_said_to_be_right():
    result = h.score([1, 0, 0, 0] * 25, y_proba=[0.4, 0.1, 0.2, 0.45] * 25)
    assert "in 67 of 100 pairs" in page(result).headline
    assert "finds no such row" in page(result).headline
    assert "lower threshold" in brief(result)["Threshold"]


def test_numbers_are_off_by_their_mean_absolute_error():
    actual = np.arange(200.0)
    result = h.score(actual, y_pred=actual + np.tile([2.1, -4.1], 100))
    assert "typically off by 3.1" in page(result).headline
    assert set(brief(result)) == {"Score", "Checks"}


def test_costs_and_their_baseline_are_explained():
    frame = customers(300)
    result = h.evaluate("linear", frame, "churn", cv=3, costs={("left", "stayed"): 5})
    lines = brief(result)
    assert '5 for predicting "stayed" when it is "left" and 1 for any other' in lines["Score"]
    assert "probability of 0.1667" in lines["Threshold"]
    assert 'always says "left"' in lines["Baseline"]
    assert "logistic regression" in lines["Model"]
    assert "age (rises with it)" in lines["Drivers"]
    assert "uncorrected" not in str(result)


def test_a_threshold_on_the_other_class_is_not_taken_for_this_ones():
    model = h.Tuned(LogisticRegression(), threshold=0.3, pos_label=0)
    result = h.evaluate(model, *linear(300, classes=2), cv=3)
    assert 'says "1" at or above a probability of 0.7' in brief(result)["Threshold"]


def test_columns_that_repeat_each_other_are_one_driver():
    X, _ = linear(400, 3)
    frame = pd.DataFrame({"a": X[:, 0], "like_a": X[:, 0] + X[:, 2] / 10, "b": X[:, 1]})
    result = h.evaluate("linear", frame, 3 * X[:, 0] + X[:, 1] + X[:, 2] / 6, cv=3, mute="all")
    assert brief(result)["Drivers"].endswith("a (with 1 column like it) and b (rises with it).")


def test_a_column_that_the_model_does_not_need_gets_no_direction():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 4)), columns=["signal", "a", "b", "c"])
    result = h.evaluate("forest", frame, frame.signal + rng.normal(size=400), cv=3)
    drivers = section(result, "What drives").table.rows
    assert {row[0]: row[-1] for row in drivers if row[-1]} == {"signal": "rises with it"}
    assert [axes.get_xlabel() for axes in result.plot("effects").axes] == ["signal"]
    on_noise = h.evaluate("forest", frame, rng.normal(size=400), cv=3)
    assert "with it" not in str(on_noise)
    assert 'id="effects"' not in on_noise.to_html()


def test_a_diagnosis_draws_every_model_that_it_names():
    """No line fits a product of two columns, and a forest does."""
    X = np.random.default_rng(0).normal(size=(400, 2))
    diagnosis = h.diagnose("linear", X, X[:, 0] * X[:, 1], cv=3, rounds=5)
    drawn = {name.get_text() for name in diagnosis.plot("verdict").axes[0].get_yticklabels()}
    assert "A forest scores" in diagnosis.verdict
    advised = re.search(r"another kind of model: (\w+)", diagnosis.verdict)[1]
    assert {"linear", "a forest", "on half of the rows", "baseline"} <= drawn
    assert any(advised in name for name in drawn)


def test_a_monitoring_names_the_file_the_run_and_the_columns(cli, tmp_path):
    h.evaluate("linear", customers(400), "churn", cv=2).save(tmp_path / "spring model")
    new = customers(400, seed=1)
    new.assign(age=new.age + 30).to_csv(tmp_path / "June rows.csv", index=False)
    cli("monitor", tmp_path / "spring model", tmp_path / "June rows.csv", "--out", "checked")
    assert page(h.load("checked")).headline.startswith(
        '1 of 5 columns has shifted in "June rows.csv", against the run "spring model": "age".'
    )


def test_a_weak_segment_is_in_words_and_keeps_the_users_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a == b": rng.choice(["x] in [", "it's", "c", "d", "e"], 2000)})
    frame["z"] = rng.normal(size=2000)
    noise = rng.normal(size=2000) * np.where(frame["a == b"].isin(["x] in [", "it's"]), 5, 1)
    result = h.evaluate("linear", frame, 9 * frame.z + noise, cv=2, mute="all")
    words = section(result, "Where linear is weak").facts[0][1]
    assert words.startswith("""Where a == b is one of "it's", 'x] in [' (""")


def test_the_checks_have_one_true_line():
    frame = customers(200)
    leaky = frame.assign(reason=frame.churn.str.upper())
    assert "Do not rely" in brief(h.evaluate("stump", leaky, "churn", cv=3))["Checks"]
    muted = brief(h.evaluate("stump", leaky, "churn", cv=3, mute="target-leak"))["Checks"]
    assert "1 check was muted" in muted


def test_the_two_intervals_of_a_chosen_model_are_told_apart():
    X, y = linear(60, 12, classes=2, noise=50)
    sets = {str(j): [j] for j in range(12)}
    result = h.evaluate("stump", X, y, feature_sets=sets, cv=3, mute="all")
    assert result.selected.estimate < result.selected.naive - 0.01
    assert "uncorrected" in " ".join(page(result).qualifiers)
    assert "best of 12" in section(result, "Held-out scores").text[0]


@pytest.mark.parametrize("pruning", ["cost_complexity", "pessimistic", "reduced_error"])
def test_a_tree_from_which_nothing_was_cut_says_so(pruning, tmp_path):
    X = np.tile([[0.0], [1.0]], (30, 1))
    model = h.TreeClassifier(pruning=pruning)
    whole = h.evaluate(model, X, X[:, 0] > 0, cv=2, mute="all")
    assert "cut nothing" in section(h.load(whole.save(tmp_path)), "The tree").title
    X, y = linear(200, classes=2)
    assert f"pruned by {pruning} from" in section(h.evaluate(model, X, y, cv=2), "The tree").title


def test_worst_rows_say_how_often_they_were_wrong():
    frame = customers().set_axis(np.arange(160) + 1000)
    result = h.evaluate("knn", frame, "churn", cv=h.CrossValidation(3, 5))
    held_out, worst = result.predictions(), section(result, "Worst mistakes")
    wrong = (held_out.actual != held_out.predicted).groupby(held_out.row).sum()
    assert [row[3] for row in worst.table.rows] == [
        f"{wrong[int(row[0])]} of 5" for row in worst.table.rows
    ]
    assert "label in the index" in worst.text[0]


def test_methods_name_each_algorithm_and_what_a_referee_asks():
    frame = customers().drop(columns="joined")
    search = GridSearchCV(
        make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [1]}, cv=2
    )
    models = {"a": "forest", "b": h.Prepared(search), "c": "id3"}
    result = h.evaluate(models, frame.assign(copy=frame.churn), "churn", cv=2, mute="overfitting")
    text = " ".join(section(result, "Methods").text)
    for words in (
        "a random forest (a)",
        "LogisticRegression from scikit-learn (b)",
        "a decision tree split by entropy (c)",
        f"with {(frame.churn == 'left').sum()} events",
        f"missing in 2 of the 5 features, in up to {frame.isna().sum().max()} rows",
        "The baseline ignored the features",
        "(error target-leak)",
        "muted: overfitting",
    ):
        assert words in text


def test_every_built_in_has_a_name_in_the_fields_words():
    assert set(BUILT_INS) == set(LEARNER_TYPES)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("heldout test /a/run/ '/b c/d e.csv' --by km/h", "heldout test run/ 'd e.csv' --by km/h"),
        (r'heldout tree "C:\My data\a.csv" --missing n/a', 'heldout tree "a.csv" --missing n/a'),
        ("heldout score - --join ../b.csv --on id", "heldout score - --join b.csv --on id"),
    ],
)
def test_a_command_loses_its_folders(command, shown):
    assert without_folders(command) == shown


@pytest.mark.slow
def test_no_report_tells_of_the_senders_folders(cli, tmp_path):
    folder = tmp_path / "top secret"
    folder.mkdir()
    data, run = folder / "rows.csv", folder / "run"
    customers().to_csv(data, index=False)
    (folder / "run.toml").write_text('models = ["stump"]')
    fitting = [data, "--target", "churn", "--cv", "2"]
    cli("evaluate", *fitting, "--config", folder / "run.toml", "--out", run)
    cli("diagnose", *fitting, "--model", "stump", "--rounds", "5", "--out", folder / "diagnosis")
    cli("test", run, data, "--ledger", folder / "ledger")
    reports = [path.read_text(encoding="utf-8") for path in folder.rglob("report.html")]
    assert len(reports) == 3
    assert all("rows.csv" in report and "secret" not in report for report in reports)
