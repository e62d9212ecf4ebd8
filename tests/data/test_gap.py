"""The gap, and the order of the rows, reach every split that is made inside a run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h
from heldout.data import splitting
from heldout.data.dataset import fingerprint, read_dataset
from heldout.data.splits import Splits
from heldout.data.splitting import with_order_of
from heldout.learners.preparation.cleaning import learn_cleaning

GAP, ROWS = 7, 120
FORWARD = h.ForwardChaining(2, gap=GAP)
ALPHAS = {"alpha": [1, 10]}
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 2))
DAY = np.arange(ROWS)
Y = DAY + 0.5
"""The target tells each row's day, wherever the row is taken."""


@pytest.fixture
def gaps(monkeypatch):
    """The days that lie between the two sides, for each split that is made."""
    seen = []

    def watch(owner, name, days_of):
        split = getattr(owner, name)

        def watched(*arguments) -> Splits:
            splits, day = split(*arguments), days_of(*arguments)
            seen.extend(day[test].min() - day[train].max() - 1 for train, test in splits)
            return splits

        monkeypatch.setattr(owner, name, watched)

    for scheme in (h.ForwardChaining, h.Holdout, h.CrossValidation):
        watch(scheme, "_splits", lambda _, target, roles, rng: target.values)
    watch(splitting, "from_splitter", lambda _, data: data.target.values)
    return seen


SPLIT_INSIDE = {
    "tuning": "linear",
    "its own scheme": h.Tuned(Ridge(), ALPHAS, cv=h.ForwardChaining(2)),
    "its own splitter": h.Tuned(Ridge(), ALPHAS, cv=TimeSeriesSplit(3)),
    "pruning": "tree",
    "pruning on a holdout": h.TreeRegressor(pruning="reduced_error"),
    "boosting": h.Tuned("boosting", {"max_iter": [2]}, cv=h.Holdout()),
    "a tree in a pipeline": make_pipeline(StandardScaler(), h.TreeRegressor()),
    "tuning in a pipeline": make_pipeline(StandardScaler(), h.Tuned(Ridge(), ALPHAS)),
}


@pytest.mark.parametrize("time", [DAY, None], ids=["time", "row order"])
@pytest.mark.parametrize("model", SPLIT_INSIDE.values(), ids=SPLIT_INSIDE)
def test_the_gap_of_a_run_reaches_every_split(model, time, gaps):
    h.evaluate(model, X, Y, time=time, cv=FORWARD, mute="all")
    assert len(gaps) >= 5  # two outer splits, one inside each, and one inside the final fit
    assert set(gaps) == {GAP}


@pytest.mark.parametrize("time", [DAY, None], ids=["time", "row order"])
@pytest.mark.parametrize("cv", [FORWARD, TimeSeriesSplit(2, gap=GAP)], ids=["ours", "theirs"])
def test_the_gap_of_tuned_reaches_its_model_and_its_final_fit(cv, time, gaps):
    h.Tuned(h.TreeRegressor(), {"max_depth": [2]}, cv=cv).fit(X, Y, time=time)
    assert len(gaps) == 2 + 3 * 5
    assert set(gaps) == {GAP}


def test_a_diagnosis_keeps_the_gap(monkeypatch):
    gaps, forward_splits = [], h.data.schemes.forward_splits

    def watched(roles, *arguments):
        pairs = forward_splits(roles, *arguments)
        gaps.extend(roles.time[test].min() - roles.time[train].max() - 1 for train, test in pairs)
        return pairs

    monkeypatch.setattr("heldout.data.schemes.forward_splits", watched)
    h.diagnose(Ridge(), X, Y, time=DAY, cv=FORWARD, permutations=1, rounds=5, values=[1])
    assert len(gaps) >= 2 + 1 + 2 * 5  # the run, bias and variance, and the permutation test
    assert set(gaps) == {GAP}


def test_too_few_times_for_an_inner_gap_are_a_warning():
    with pytest.warns(UserWarning, match="too few times for a gap of 7"):
        h.Tuned(Ridge(), ALPHAS).fit(X[:8], Y[:8], gap=GAP)
    with pytest.raises(h.InputError, match="at least 9 distinct times"):
        h.Tuned(Ridge(), ALPHAS, cv=FORWARD).fit(X[:8], Y[:8])


def test_with_no_declared_time_a_search_may_still_choose_to_shuffle():
    h.evaluate(h.Tuned(Ridge(), ALPHAS, cv=KFold(2)), X, Y, cv=FORWARD, mute="all")


def test_a_search_that_cannot_take_the_gap_is_named():
    search = GridSearchCV(Ridge(), ALPHAS, cv=TimeSeriesSplit(2))
    with pytest.warns(UserWarning, match="GridSearchCV ignore the declared gap"):
        h.Prepared(search).fit(X, Y, time=DAY, gap=GAP)


def test_checkpoints_tell_gaps_apart():
    data = read_dataset(X, Y, time=DAY)[0]
    under = [with_order_of(h.ForwardChaining(gap=gap), data) for gap in (0, 1, 2)]
    assert len(set(map(fingerprint, under))) == 3


def target_means(y, **roles):
    shops = pd.DataFrame({"shop": [f"s{k % 4}" for k in range(ROWS)]})
    data = with_order_of(FORWARD, read_dataset(shops, y, **roles)[0]).encoded()
    return learn_cleaning(data, "median", 2, 2, seed=0).matrix[:, 0]


@pytest.mark.parametrize("day", [GAP + 1, 30, 59, 100])
@pytest.mark.parametrize("shuffled", [False, True])
def test_target_means_know_nothing_of_the_gap_or_of_later_rows(day, shuffled):
    time = np.random.default_rng(1).permutation(DAY) if shuffled else DAY
    roles = {"time": time} if shuffled else {}
    change = 100 * rng.normal(size=ROWS) * (time >= day)
    before, after = target_means(Y, **roles), target_means(Y + change, **roles)
    np.testing.assert_array_equal(before[time <= day + GAP], after[time <= day + GAP])
    assert (before != after)[time > day + GAP + 12].all()


def test_target_means_do_not_drift_with_the_seasons():
    of_shops = DAY % 4 + rng.normal(size=ROWS)
    of_seasons = 100.0 * (DAY // 30)
    np.testing.assert_allclose(
        target_means(of_shops + of_seasons, time=DAY), target_means(of_shops, time=DAY), atol=1e-9
    )


def test_target_means_under_groups_and_time_know_nothing_of_their_own_group():
    roles = {"time": DAY, "groups": DAY % 9}
    own = (DAY % 9 == 0) & (DAY > 20)
    before, after = target_means(Y, **roles), target_means(Y + 100 * own, **roles)
    np.testing.assert_array_equal(before[own], after[own])
    assert (before != after).any()
