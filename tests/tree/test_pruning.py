import itertools
import re

import numpy as np
import pytest
from samples import customers, linear
from scipy import stats
from sklearn.model_selection import KFold, cross_val_predict
from tree.slow_tree import cheapest
from tree_accuracy import standings

import heldout as h
from heldout.cli.fitting import METHODS as COMMAND_METHODS
from heldout.tree.base import METHODS
from heldout.tree.growing import Grower
from heldout.tree.pruning.by_statistics import description_length


def test_the_command_offers_every_method():
    assert list(METHODS) == COMMAND_METHODS


def test_the_cp_table_is_rparts(reference):
    expected = reference.statistics["rpart_cp_table"]["rows"]
    table = h.TreeClassifier(max_depth=4).fit(*reference.xy("diabetes")).pruning_table_
    assert table.cp.tolist() == pytest.approx([row["CP"] for row in expected])
    assert (table.leaves - 1).tolist() == [row["nsplit"] for row in expected]
    assert (table.train_error * 768).tolist() == pytest.approx(
        [r["training_errors"] for r in expected]
    )


def test_c45_has_the_leaves_of_wekas_j48(reference):
    printed = (reference.folder / "reference" / "j48" / "diabetes.txt").read_text()
    expected = [float(rows) for rows in re.findall(r"\((\d+\.\d+)", printed)]
    model = h.TreeClassifier(criterion="gain_ratio", pruning="pessimistic", min_samples_leaf=2)
    assert sorted(model.fit(*reference.xy("diabetes")).rules().rows) == sorted(expected)


@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize("cp", [0, 0.004, 0.01, 0.03])
def test_a_fixed_penalty_gives_the_cheapest_pruning(cp, splits):
    X = customers(400)
    y = X.pop("churn")
    full = h.TreeClassifier(pruning="none", splits=splits, max_depth=7).fit(X, y).tree_
    pruned = h.TreeClassifier(pruning="none", splits=splits, max_depth=7, cp=cp).fit(X, y)
    assert pruned.get_n_leaves() == cheapest(full, cp * full.risk[0])[1]


@pytest.mark.parametrize("make", [h.TreeClassifier, h.TreeRegressor])
def test_held_out_errors_equal_refitting_each_tree(make):
    X = customers(150).assign(town=[f"t{k % 11}" for k in range(150)])
    y = X.pop("churn").eq("left") * 1 if make is h.TreeClassifier else X.pop("income")

    def error(**settings):
        return (
            (cross_val_predict(make(pruning="none", **settings), X, y, cv=KFold(3)) - y) ** 2
        ).mean()

    model = make(pruning="depth", cv=KFold(3)).fit(X, y)
    table = model.pruning_table_
    assert table.held_out_error.tolist() == pytest.approx([error(max_depth=d) for d in table.depth])
    assert model.get_depth() == table.held_out_error.round(9).idxmin()

    table = make(cv=KFold(3), rule="one_se").fit(X, y).pruning_table_
    middles = np.sqrt(table.cp * table.cp.shift())[1:8]
    assert table.held_out_error[1:8].tolist() == pytest.approx([error(cp=cp) for cp in middles])
    best = table.loc[table.held_out_error.idxmin()]
    assert (
        table.chosen.idxmax()
        == (table.held_out_error <= best.held_out_error + best.standard_error).idxmax()
    )


def test_reduced_error_equals_trying_each_last_split_in_turn():
    X, y = linear(300, classes=2)
    train, test = np.arange(200), np.arange(200, 300)
    tree = h.TreeClassifier(pruning="none").fit(X[train], y[train]).tree_
    closed = ~tree.shape.is_split
    for node in reversed(np.flatnonzero(tree.shape.is_split)):
        if closed[tree.shape.children(node)].all():
            options = (tree.cut(closed), tree.cut(closed | (np.arange(len(tree)) == node)))
            before, after = ((t.predictions[t.descend(X[test])] == y[test]).sum() for t in options)
            closed[node] = after >= before
    ours = h.TreeClassifier(pruning="reduced_error", cv=[(train, test)]).fit(X, y)
    np.testing.assert_array_equal(ours.tree_.shape.threshold, tree.cut(closed).shape.threshold)


def test_early_stopping_grows_as_scikit_learns_best_first_tree():
    from sklearn.tree import DecisionTreeRegressor

    X, y = linear(900)
    X, pair = X.astype(np.float32), (np.arange(600), np.arange(600, 900))
    table = (
        h.TreeRegressor(pruning="early_stopping", cv=[pair], min_samples_leaf=10)
        .fit(X, y)
        .pruning_table_
    )
    for row in table[1:12].itertuples():
        peer = DecisionTreeRegressor(max_leaf_nodes=row.leaves, min_samples_leaf=10).fit(
            X[:600], y[:600]
        )
        assert row.held_out_error == pytest.approx(((peer.predict(X[600:]) - y[600:]) ** 2).mean())
    assert table.chosen.idxmax() == table.held_out_error.idxmin() < len(table) - 1


def test_the_tests_of_a_split_are_scipys():
    X, y = linear(80, classes=3)
    tree = h.TreeClassifier(pruning="none", max_depth=1).fit(X, y).tree_
    assert tree.p_values()[0] == pytest.approx(stats.chi2_contingency(tree.value[1:]).pvalue)
    X, y = linear(80)
    stump = h.TreeRegressor(pruning="none", max_depth=1).fit(X, y)
    sides = (y[stump.apply(X) == leaf] for leaf in (1, 2))
    assert stump.tree_.p_values()[0] == pytest.approx(stats.f_oneway(*sides).pvalue)


def test_chi_square_allows_for_the_splits_tried():
    rng = np.random.default_rng(0)
    model = h.TreeClassifier(pruning="chi_square")
    grew = [
        model.fit(rng.random((100, 10)), np.arange(100) % 2).get_n_leaves() > 1 for _ in range(100)
    ]
    assert sum(grew) <= 5


def test_mdl_gives_the_shortest_of_all_prunings():
    X, y = linear(300, classes=2)
    full = h.TreeClassifier(pruning="none", max_depth=3).fit(X, y).tree_
    splits = np.flatnonzero(full.shape.is_split)
    choices = itertools.product([False, True], repeat=len(splits))
    prunings = (full.cut(np.isin(np.arange(len(full)), splits[list(closed)])) for closed in choices)
    ours = h.TreeClassifier(pruning="mdl", max_depth=3).fit(X, y).tree_
    assert description_length(ours) == pytest.approx(min(map(description_length, prunings)))
    assert 1 < ours.n_leaves < full.n_leaves


@pytest.mark.parametrize("pruning", ["depth", "early_stopping", "reduced_error", "cost_complexity"])
@pytest.mark.parametrize("role", ["groups", "time"])
def test_validation_rows_honour_the_roles(pruning, role, monkeypatch):
    grown, grow = [], Grower.grow
    monkeypatch.setattr(
        Grower, "grow", lambda self, how, w: grown.append(w > 0) or grow(self, how, w)
    )
    values = np.random.default_rng(0).integers(15, size=120)
    h.TreeClassifier(pruning=pruning).fit(*linear(classes=2), **{role: values})
    partial = [used for used in grown if not used.all()]
    assert partial
    for used in partial:
        assert not set(values[used]) & set(values[~used])
        assert role == "groups" or values[used].max() < values[~used].min()


@pytest.mark.parametrize("seed", range(3))
def test_the_first_bit_experiment(seed):
    X, rng = np.array(list(itertools.product([0, 1], repeat=12))), np.random.default_rng(seed)
    train, test = (X[:, 0] ^ (rng.random(len(X)) < 0.25) for _ in range(2))
    assert h.TreeClassifier(pruning="none").fit(X, train).score(X, test) == pytest.approx(
        0.625, abs=0.02
    )
    default = h.TreeClassifier().fit(X, train)
    assert (default.get_n_leaves(), default.score(X, test)) == (2, pytest.approx(0.75, abs=0.02))


@pytest.mark.slow
def test_the_default_tree_is_as_accurate_as_j48_and_smaller(reference):
    found = standings(reference, "classification", {"ours": h.TreeClassifier()})
    assert found.value["ours"] >= found.value.drop("ours").max()
    assert found.leaves["ours"] < found.leaves["weka_j48"]
    assert standings(reference, "regression", {"ours": h.TreeRegressor()}).value["ours"] < 1.05


@pytest.mark.parametrize("pruning", ["reduced_error", "early_stopping", "pessimistic"])
def test_every_training_row_is_in_a_leaf(pruning):
    X = customers(400).assign(town=[f"t{k % 11}" for k in range(400)])
    assert h.TreeClassifier(pruning=pruning).fit(X, X.pop("churn")).rules().rows.sum() == 400


@pytest.mark.parametrize("pruning", ["depth", "cost_complexity"])
@pytest.mark.parametrize("cv", ["auto", 5, h.CrossValidation(5, 4)])
def test_the_standard_error_is_binomial_on_the_rows_however_many_repeats(pruning, cv):
    table = h.TreeClassifier(pruning=pruning, cv=cv).fit(*linear(300, classes=2)).pruning_table_
    rate = table.held_out_error
    assert table.standard_error.tolist() == pytest.approx(np.sqrt(rate * (1 - rate) / 300).tolist())


def test_the_standard_error_of_groups_of_copies_is_that_of_the_groups():
    X, y = linear(12)
    groups = np.repeat(range(12), 25)
    tree = h.TreeRegressor(pruning="depth", cv=12).fit(X[groups], y[groups], groups=groups)
    losses = (y - (y.sum() - y) / 11) ** 2  # the root predicts the mean of the other groups
    assert tree.pruning_table_.standard_error[0] == pytest.approx(stats.sem(losses))
