import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import Echo, EchoNumber, codes, linear
from scipy import stats

import heldout as h
from heldout.inference.comparison import AllPairs
from heldout.inference.differences import MatchedPairs


@pytest.mark.parametrize(
    "counts", [(12, 3, 100), (2, 7, 67), (0, 0, 100), (5, 0, 40), (3, 4, 7), (0, 9, 9)]
)
def test_the_interval_of_matched_pairs_is_the_melded_one(counts):
    """Fay and Lumbard's definition, by simulation."""
    wins, losses, n = counts
    rng, m = np.random.default_rng(0), wins + losses

    def beta(a, b):
        return np.full(400_000, float(a > 0)) if 0 in (a, b) else rng.beta(a, b, 400_000)

    ends = []
    for theta, tail in ((beta(wins, losses + 1), 0.025), (beta(wins + 1, losses), 0.975)):
        points_outwards = (np.quantile(theta, tail) > 0.5) == (tail > 0.5)
        share = beta(m + 1, n - m) if points_outwards else beta(m, n - m + 1)
        ends.append(np.quantile(share * (2 * theta - 1), tail))
    assert MatchedPairs(*counts).interval(0.95) == pytest.approx(ends, abs=3e-3)


@pytest.mark.parametrize("n_models", [3, 5, 30])
def test_the_adjustment_for_all_pairs_is_tukeys(n_models):
    for z in (0.5, 2, 3.5):
        expected = stats.studentized_range.sf(z * np.sqrt(2), n_models, np.inf)
        assert AllPairs(n_models).adjusted(2 * stats.norm.sf(z)) == pytest.approx(
            expected, rel=1e-5
        )


@pytest.mark.slow
@given(
    st.integers(0, 10**6),
    st.sampled_from(["accuracy", "roc_auc", "f1", "cost", "log_loss", "mcc"]),
    st.sampled_from(["score", "folds", "groups", "time"]),
    st.integers(2, 4),
)
def test_an_interval_leaves_out_zero_just_where_the_test_rejects_it(seed, metric, design, n_models):
    rng, y = np.random.default_rng(seed), np.arange(80) % 2
    proba = stats.norm.cdf(
        (y[:, None] - 0.5) * rng.uniform(0, 3, n_models) + rng.normal(size=(80, n_models))
    )
    options = {"metric": metric, "costs": {(1, 0): 3}, "mute": "all"}
    if design == "score":
        result = h.score(y, y_proba={str(j): p for j, p in enumerate(proba.T)}, **options)
    else:
        options |= {} if design == "folds" else {design: np.arange(80) // 4}
        result = h.evaluate({str(j): Echo(j) for j in range(n_models)}, proba, y, cv=4, **options)
    for row in result.compare().itertuples():
        assert row.lower <= row.difference <= row.upper
        assert (
            (row.lower > 0 or row.upper < 0)
            == (row.p_value < 0.05)
            == (row.verdict != "cannot tell")
        )


@pytest.mark.parametrize("verb", ["score", "evaluate"])
def test_a_true_gap_as_large_as_the_margin_is_never_called_equivalent(verb):
    y = np.arange(100) % 2
    for mistakes in range(4):
        labels = np.column_stack([y, np.where(np.arange(100) < mistakes, 1 - y, y)]).astype(float)
        if verb == "score":
            result = h.score(y, y_pred={"a": labels[:, 0], "b": labels[:, 1]})
        else:
            result = h.evaluate({"a": Echo(0), "b": Echo(1)}, labels, y, metric="accuracy")
        assert result.compare(margin=0.03).verdict[0] == "cannot tell"


def test_a_new_margin_counts():
    X, y = linear(400)
    close = np.column_stack([X[:, 0], X[:, 0] + 0.01 * X[:, 1]])
    result = h.evaluate({"a": EchoNumber(0), "b": EchoNumber(1)}, close, y, margin=0.2)
    assert result.compare().verdict[0] == "equivalent"
    assert result.compare(margin=1e-6).verdict[0] == "cannot tell"


def seasons():
    """The mean misses by very different amounts in different periods, and the model by a third."""
    rng, time = np.random.default_rng(0), np.arange(1000)
    signal = np.repeat([0, 0, 0, 0, 0, 1, 8, 2, 12, 1], 100) * rng.normal(size=1000) * 3
    return signal[:, None], signal + (1 + np.abs(signal) / 4) * rng.normal(size=1000), time


def test_a_model_that_is_far_better_in_every_period_is_told_from_the_baselines():
    X, y, time = seasons()
    result = h.evaluate(EchoNumber(), X, y, time=time)
    assert result.compare().verdict.tolist() == ["worse", "worse"]
    assert "no-better-than-baseline" not in codes(result)


@pytest.mark.slow
def test_on_the_hotel_data_the_baselines_are_worse_and_a_stump_is_not_preferred(reference):
    frame = h.read_table(reference.folder / "more" / "data" / "hotel.csv")
    options = {"time": "arrival_date", "mute": "all", "prefer": "simple"}
    result = h.evaluate(["stump", "boosting"], frame, "avg_price_per_room", **options)
    assert result.best == "boosting"
    assert set(result.compare().verdict) == {"worse"}


class Small(EchoNumber):
    """It has one coefficient, and so is simpler than a model of unknown size."""

    def fit(self, X, y):
        self.coef_ = np.ones(1)
        return self


@pytest.mark.parametrize(
    ("noise", "margin", "expected"),
    [(0.1, None, "small"), (0.6, None, "large"), (0.6, 0.3, "small"), (0.3, 0.001, "large")],
)
def test_prefer_gives_up_one_standard_error_or_the_margin(noise, margin, expected):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1000)
    X = np.column_stack([signal, signal + noise * rng.normal(size=1000)])
    models = {"large": EchoNumber(0), "small": Small(1)}
    y = signal + rng.normal(size=1000)
    assert h.evaluate(models, X, y, prefer="simple", margin=margin, cv=5).best == expected


def against_the_better(worse_errors, better_errors, metric):
    """Compare two models that make these errors, whatever they are trained on."""
    y = np.random.default_rng(0).normal(0, 1000, len(worse_errors))
    X = np.column_stack([y + worse_errors, y + better_errors])
    models = {"worse": EchoNumber(0), "better": EchoNumber(1)}
    result = h.evaluate(models, X, y, metric=metric, cv=h.CrossValidation(5, 3), mute="all")
    return result.compare().set_index("model").loc["worse"]


def test_a_few_huge_errors_do_not_hide_in_their_own_variance():
    small = np.random.default_rng(1).normal(0, 0.1, 300)
    huge = np.where(np.arange(300) % 100 == 0, 90, small)
    assert stats.ttest_rel(huge**2, small**2).pvalue > 0.05
    row = against_the_better(huge, small, "rmse")
    assert row.verdict == "worse"
    assert 0 < row.lower < row.difference < row.upper


@pytest.mark.parametrize("share", [None, 0.5])
def test_the_interval_of_a_ratio_of_losses_has_its_closed_forms(share):
    """Errors of 1 and 3 have a mean of 2, whose logarithm has the variance c / (4 (n - 1)).

    The other model's are all 0.5, which is then subtracted, or in each row a share of the first's.
    """
    n, errors = 100, np.tile([1.0, 3.0], 50)
    reach = stats.t.ppf(0.975, n - 1) * np.sqrt(1.15 / (4 * (n - 1)))
    ends = 2 * np.exp([-reach, reach])
    row = against_the_better(errors, np.full(n, 0.5) if share is None else share * errors, "mae")
    expected = ends - 0.5 if share is None else ends * (1 - share)
    assert [row.lower, row.upper] == pytest.approx(expected, rel=1e-3)


def test_no_model_can_be_more_than_a_half_ahead_of_the_baselines_auc():
    y = np.arange(200) % 2
    proba = stats.norm.cdf(4 * (y - 0.5) + np.random.default_rng(0).normal(size=200))
    row = h.evaluate(Echo(0), proba[:, None], y, metric="roc_auc", mute="all").compare().iloc[0]
    assert -0.5 == row.lower < row.difference < row.upper < 0
