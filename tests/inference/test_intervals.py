import numpy as np
import pytest
from samples import Echo, EchoNumber, linear, score_of
from scipy import stats
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import heldout as h


def five_folds():
    """Folds of 20 rows, with 11, 17, 16, 13 and 16 of them predicted rightly."""
    y = np.arange(100) % 2
    right = np.concatenate([np.arange(20) < k for k in (11, 17, 16, 13, 16)])
    return np.where(right, y, 1 - y)[:, None].astype(float), y


def test_five_folds_give_73_percent_and_the_interval_of_the_formula():
    score = score_of(h.evaluate(Echo(), *five_folds(), cv=KFold(5)), "accuracy")
    assert score.estimate == pytest.approx(0.73)
    over_rows = 0.73 * 0.27 / 99
    over_folds = np.var(np.array([11, 17, 16, 13, 16]) / 20, ddof=1) / 5
    variance = 1.05 * over_rows + 2 * (over_folds - over_rows)  # Echo overfits nothing
    size, q = 0.73 * 0.27 / variance, stats.t.ppf(0.975, 99)
    # Wilson's ends are the roots of (0.73 - p)² = q² p (1 - p) / size.
    ends = np.roots([1 + q**2 / size, -2 * 0.73 - q**2 / size, 0.73**2])
    assert [score.lower, score.upper] == pytest.approx(sorted(ends))


def test_the_screening_table():
    y = np.repeat([1, 1, 0, 0], [20, 10, 180, 1820])
    said = np.repeat([1.0, 0, 1, 0], [20, 10, 180, 1820])[:, None]
    result = h.evaluate(Echo(), said, y)
    found = [score_of(result, m).estimate for m in ("accuracy", "sensitivity", "specificity")]
    assert found == pytest.approx([0.9064, 0.6667, 0.91], abs=5e-5)
    matrix = result.confusion_matrix()
    assert (matrix.index.name, matrix.columns.name) == ("actual", "predicted")
    assert matrix.to_numpy().tolist() == [[1820, 180], [10, 20]]


def test_a_perfect_score_still_has_a_width():
    y = np.arange(60) % 2
    result = h.evaluate(Echo(), y[:, None] * 1.0, y, costs={(1, 0): 3})
    bounded = result.scores().query("model == 'Echo' and metric != 'log_loss'")
    assert (bounded.upper - bounded.lower > 0.02).all()


def test_copies_of_rows_in_groups_do_not_narrow_the_interval():
    X, y = linear(60)
    once = h.evaluate(EchoNumber(), X, y, cv=h.LeaveOneOut()).selected
    rows = np.repeat(np.arange(60), 5)
    copied = h.evaluate(EchoNumber(), X[rows], y[rows], groups=rows, cv=h.LeaveOneOut()).selected
    assert vars(copied) == pytest.approx(vars(once))


def test_roots_are_taken_last():
    result = h.evaluate("linear", *linear(), cv=h.CrossValidation(4, 3))
    mse, rmse = (score_of(result, m)[["estimate", "lower", "upper"]] for m in ("mse", "rmse"))
    assert (rmse**2).tolist() == pytest.approx(mse.tolist())
    held_out = result.predictions()
    assert mse.estimate == pytest.approx(((held_out.actual - held_out.predicted) ** 2).mean())


def test_the_best_of_many_guessers_is_corrected_to_chance():
    runs = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        guessers = {f"guess {j}": Echo(j) for j in range(20)}
        runs.append(
            h.evaluate(
                guessers, rng.random((200, 20)), np.arange(200) % 2, cv=2, mute="all"
            ).selected
        )
    assert np.mean([run.naive for run in runs]) > 0.56
    assert np.mean([run.estimate for run in runs]) == pytest.approx(0.5, abs=0.025)


def test_a_winner_that_wins_every_draw_is_not_corrected():
    X, y = linear(200, noise=0.1)
    selected = h.evaluate({"good": EchoNumber(0), "bad": EchoNumber(1)}, X, y).selected
    assert selected.estimate == selected.naive


def test_the_632_estimates_on_noise_that_a_model_memorises():
    """Efron and Tibshirani's example: the truth is 0.5, and the training error is 0."""
    X, y = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) % 2
    oob, plain, plus = (
        h.evaluate(
            KNeighborsClassifier(1), X, y, cv=h.Bootstrap(20, e), metric="error"
        ).selected.naive
        for e in ("oob", ".632", ".632+")
    )
    assert oob == pytest.approx(0.5, abs=0.06)
    assert plain == pytest.approx(0.632 * oob)
    rate = min(oob, 0.5) / 0.5
    assert plus == pytest.approx(plain + min(oob, 0.5) * 0.368 * 0.632 * rate / (1 - 0.368 * rate))


def test_leave_one_out_holds_the_baseline_and_ranks_by_brier():
    result = h.evaluate(KNeighborsClassifier(), *linear(60, classes=2), cv=h.LeaveOneOut())
    assert result.to_dict()["metric"] == "brier"
    assert score_of(result, "accuracy", "baseline").estimate == 0.5
    assert score_of(result, "roc_auc", "baseline").estimate == 0.5


class Moody(Echo):
    """Cuts the probability where its training rows happen to put it, anywhere from 0.2 to 0.8."""

    def fit(self, X, y, sample_weight=None):
        self.cut_ = 0.2 + 0.6 * (1_000 * X.sum() % 1)
        return super().fit(X, y)

    def predict(self, X):
        return (X[:, 0] > self.cut_).astype(int)


@pytest.mark.slow
def test_the_interval_of_an_erratic_fit_holds_the_one_model_that_is_handed_over():
    """With uniform probabilities, a cut at c has a recall of 1 - c²."""
    held, widths = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.random((3_000, 1))
        y = (rng.random(3_000) < X[:, 0]).astype(int)
        result = h.evaluate(Moody(), X, y, metric="sensitivity", mute="all")
        recall = score_of(result, "sensitivity")
        held.append(recall.lower < 1 - result.model.cut_**2 < recall.upper)
        widths.append(recall.upper - recall.lower)
    assert np.mean(held) >= 0.85
    assert np.mean(widths) < 4.5 * 0.176  # the deviation of 1 - c² between fits
