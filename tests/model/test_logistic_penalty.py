"""The penalty of logistic regression means the same under each scikit-learn."""

import numpy as np
import pytest
from samples import linear
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import heldout as h
from heldout.learners.foreign import learner_of

X, Y = linear(150, classes=2)
TAKES_ALPHA = hasattr(LogisticRegression(), "alpha")


def logistic(penalty, **settings):
    strength = {"alpha": penalty} if TAKES_ALPHA else {"C": 1 / penalty}
    return LogisticRegression(**strength, **settings)


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_c_of_the_built_in_is_one_over_the_penalty_and_does_not_warn(form):
    standard = form((X - X.mean(axis=0)) / X.std(axis=0))
    ours = h.Tuned("linear", {"C": [0.05]}).fit(standard, Y)
    peer = h.Prepared(logistic(20), scale="standard")
    expected = peer.fit(standard, Y).predict_proba(standard)
    np.testing.assert_allclose(ours.predict_proba(standard), expected, atol=1e-3)
    h.Tuned("linear", {"C": [0.05, 1]}, calibrate="sigmoid").fit(standard, Y)


def test_the_effective_parameters_follow_the_penalty():
    counts = [h.information_criteria(logistic(each), X, Y).n_parameters for each in (1e7, 1e-5)]
    assert counts == pytest.approx([1, 5], abs=0.01)


def test_the_complexity_is_the_parameter_that_is_in_use():
    assert learner_of(LogisticRegression()).complexity == ("alpha" if TAKES_ALPHA else "C")
    assert learner_of(LogisticRegression(C=3)).complexity == "C"


@pytest.mark.parametrize("lasso", [False, True])
def test_coefficients_have_intervals_only_under_a_ridge_penalty(lasso):
    model = logistic(2, solver="saga", max_iter=1000, l1_ratio=float(lasso))
    if getattr(model, "penalty", None) == "l2":
        model.set_params(penalty="l1" if lasso else "l2", l1_ratio=None)
    table = h.evaluate(model, X, Y, cv=3, mute="all").table("coefficients")
    assert table.lower.isna().all() == lasso
