import numpy as np
import pytest
from samples import Spy
from sklearn import model_selection as sk

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.data.splitting import make_splits

ROWS = 60
X = np.arange(ROWS, dtype=float)[:, None]
Y = np.random.default_rng(0).normal(size=ROWS)
GROUPS = np.random.default_rng(1).integers(12, size=ROWS)
TIME = np.random.default_rng(2).integers(25, size=ROWS)
SHUFFLING = [
    "auto",
    4,
    h.CrossValidation(3, 2),
    h.LeaveOneOut(),
    h.Holdout(),
    h.Bootstrap(5),
    h.Bootstrap(5, ".632+"),
]
FORWARD = ["auto", 3, h.Holdout(), h.ForwardChaining(4, gap=2)]


@pytest.mark.parametrize(
    ("cv", "roles"),
    [(cv, {}) for cv in [*SHUFFLING, sk.ShuffleSplit(3), list(sk.KFold(3).split(X))]]
    + [(cv, {"groups": GROUPS}) for cv in [*SHUFFLING, sk.GroupKFold(3)]]
    + [(cv, {"time": TIME}) for cv in FORWARD]
    + [(cv, {"time": TIME, "groups": GROUPS}) for cv in FORWARD],
)
def test_fit_never_sees_a_held_out_row_group_or_later_time(cv, roles):
    log = []
    held_out = h.evaluate(Spy(log), X, Y, cv=cv, **roles).predictions()
    assert len(held_out) >= 5
    # The spy predicts its own place in the log, which ties each prediction to the fit behind it.
    for fit, rows in held_out.groupby("predicted").row:
        train, test = log[int(fit)][0], rows.to_numpy()
        assert not set(train) & set(test)
        if "groups" in roles:
            assert not set(GROUPS[train]) & set(GROUPS[test])
        if "time" in roles:
            assert TIME[train].max() < TIME[test].min()


def splits_of(cv, y=Y, **roles):
    return make_splits(cv, read_dataset(np.zeros((len(y), 1)), y, **roles)[0], seed=0)


@pytest.mark.parametrize(("rows", "folds", "repeats"), [(199, 10, 3), (200, 5, 5), (20_001, 5, 1)])
def test_auto_follows_the_size(rows, folds, repeats):
    splits = splits_of("auto", np.arange(rows) % 2)
    assert (splits.fold.max() + 1, splits.repeat.max() + 1) == (folds, repeats)
    assert np.bincount(splits.rows).tolist() == [repeats] * rows
    assert splits.test_share == pytest.approx(1 / (folds - 1))


@pytest.mark.parametrize("groups", [None, np.arange(100) // 2])
def test_folds_and_holdout_are_stratified(groups):
    y = np.arange(100) < 20
    for cv in (h.CrossValidation(5, 2), h.Holdout(0.2)):
        assert {(len(t), y[t].sum()) for _, t in splits_of(cv, y, groups=groups)} == {(20, 4)}


def test_repeats_by_group_differ():
    splits = splits_of(h.CrossValidation(3, 4), groups=GROUPS)
    assert len({frozenset(test) for _, test in splits}) > 9


def test_forward_blocks_cover_the_later_half_and_leave_the_gap():
    splits = splits_of(h.ForwardChaining(3, gap=2), time=np.arange(ROWS))
    assert [(a.max(), b.min(), b.max()) for a, b in splits] == [
        (27, 30, 39),
        (37, 40, 49),
        (47, 50, 59),
    ]


def test_the_bootstrap_trains_on_n_rows_and_tests_the_rest():
    for train, test in splits_of(h.Bootstrap(10)):
        assert len(train) == ROWS
        assert sorted({*train, *test}) == list(range(ROWS))


@pytest.mark.parametrize(
    ("cv", "roles", "message"),
    [
        (sk.KFold(3), {"groups": GROUPS}, "one declared group on both sides"),
        (sk.KFold(3), {"time": TIME}, "trains on the future"),
        (h.CrossValidation(), {"time": TIME}, "would train on the future"),
        (h.CrossValidation(13), {"groups": GROUPS}, "at least 13 groups"),
        ([([0, 1, 2], [2, 3])], {}, "row 2 on both sides"),
        ([([0, 1], [60])], {}, "from 0 to 59"),
        ([], {}, "no splits"),
        ("ten", {}, "cv must be"),
        (1, {}, "at least 2"),
    ],
)
def test_bad_splits_are_refused(cv, roles, message):
    with pytest.raises(h.InputError, match=message):
        splits_of(cv, **roles)
