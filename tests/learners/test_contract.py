"""What every built-in must do, for every task that it suits."""

import pickle

import numpy as np
import pytest
from samples import OTHER_SAMPLES, PLAIN_SAMPLES, of_new_rows, of_task, signal_of
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.learners.catalogue import BUILT_IN
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Cases


def on_splines(model):
    return make_pipeline(SplineTransformer(), model)


def single_trees(**settings):
    return tree.DecisionTreeClassifier(**settings), tree.DecisionTreeRegressor(**settings)


BOOSTED = ensemble.GradientBoostingClassifier(), ensemble.GradientBoostingRegressor()
MACHINES = svm.SVC(), svm.SVR()
PEERS = {
    "linear": (linear_model.LogisticRegression(), linear_model.LinearRegression()),
    "additive": (on_splines(linear_model.LogisticRegression()), on_splines(linear_model.Ridge())),
    "kernel": MACHINES,
    "knn": (neighbors.KNeighborsClassifier(10), neighbors.KNeighborsRegressor(10)),
    "tree": single_trees(min_samples_leaf=10),
    "forest": (ensemble.RandomForestClassifier(), ensemble.RandomForestRegressor()),
    "boosting": BOOSTED,
    "extra_boosting": BOOSTED,
    "stump": single_trees(max_depth=1),
    "id3": single_trees(criterion="entropy"),
    "c45": single_trees(min_samples_leaf=10),
    "cart": single_trees(min_samples_leaf=10),
    "rules": single_trees(min_samples_leaf=10),
    "model_tree": single_trees(min_samples_leaf=10),
    "lasso": (linear_model.LogisticRegression(), linear_model.LassoCV()),
    "bagging": (ensemble.BaggingClassifier(n_estimators=50), ensemble.BaggingRegressor(None, 50)),
    "svm": MACHINES,
    "naive_bayes": (naive_bayes.GaussianNB(), None),
    "mlp": (neural_network.MLPClassifier(), neural_network.MLPRegressor()),
}
"""scikit-learn's nearest classifier and regressor, whose error bounds that of each built-in."""
SLACK = 1.2


def suits(name, sample):
    X, y, declared = of_task(sample)
    return BUILT_IN[name].suits(read_dataset(X, y, **declared)[0].task)


CASES = [(name, sample) for name in BUILT_IN for sample in PLAIN_SAMPLES if suits(name, sample)]


def fitted(name, sample):
    X, y, _ = of_task(sample, 600)
    return h.Tuned(name).fit(X, y)


@pytest.fixture(scope="module", params=CASES, ids=", ".join)
def case(request):
    return *request.param, fitted(*request.param)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_errs_little_more_than_scikit_learns_nearest(case):
    name, sample, model = case
    (X, y, _), (new, actual, _) = of_task(sample, 600), of_task(sample, 4_000, seed=1)
    np.random.seed(0)  # noqa: NPY002, which seeds whichever peer is random
    peer = PEERS[name][sample == "numbers"].fit(X, y)

    def error(predicted):
        return np.mean((predicted - actual) ** 2 if sample == "numbers" else predicted != actual)

    assert error(model.predict(new)) < SLACK * error(peer.predict(new))


def test_a_rows_prediction_does_not_depend_on_the_other_rows(case):
    _, sample, model = case
    new, _, _ = of_task(sample, 50, seed=1)
    together = model.predict(new)
    alone = np.concatenate([model.predict(new[row : row + 1]) for row in range(5)])
    assert alone == pytest.approx(together[:5])
    assert model.predict(new[::-1])[::-1] == pytest.approx(together)


def test_a_second_fit_and_a_stored_copy_predict_the_same(case):
    name, sample, model = case
    new, _, _ = of_task(sample, 50, seed=1)
    for other in (fitted(name, sample), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict(new), model.predict(new))


SCORED_BY = {"counts": "poisson_deviance", "grades": "rps", "times": "brier"}
LEAST_SHARE_OF_THE_GAIN = {
    "stump": 0.2,
    "id3": 0.05,
    "rules": 0.4,
    "c45": 0.4,
    "cart": 0.3,
    "tree": 0.3,
}
"""Of the gain over the baseline that a linear model of the true signal has. Others reach half."""


@pytest.mark.parametrize(
    ("name", "sample"), [(n, each) for n in BUILT_IN for each in OTHER_SAMPLES if suits(n, each)]
)
def test_it_learns_much_of_what_there_is_to_a_count_an_order_or_a_time(name, sample):
    (X, y, declared), (new, actual, of_new) = of_task(sample, 600), of_task(sample, 4_000, seed=1)

    def gain(model, features):
        result = h.evaluate(model, features(X), y, cv=h.Holdout(), mute="all", **declared)
        roles = of_new_rows(of_new, "event", "exposure")
        tested = result._run.model.predict(features(new), result._run.study.target)
        target = read_dataset(new, actual, **declared | roles)[0].target
        measure = find_measure(SCORED_BY[sample], target)
        constant = target.task.constant(
            target.task.typical(None)[0], target.task.typical(None), len(new), 0
        )
        ones = np.ones(len(new))
        return measure.value(Cases(target, constant, ones)) - measure.value(
            Cases(target, tested, ones)
        )

    best = gain("linear", lambda X: signal_of(X).to_frame("signal"))
    assert gain(name, lambda X: X) > LEAST_SHARE_OF_THE_GAIN.get(name, 0.5) * best
