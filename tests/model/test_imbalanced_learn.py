"""imbalanced-learn as the peer of our resampling, and as the source of a user's own pipeline."""

import sys

import numpy as np
import pandas as pd
import pytest
from processes import running
from samples import linear
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import heldout as h
from heldout.data.dataset import Dataset
from heldout.learners.preparation.resampling import rebalance
from heldout.tasks.target import Target

pytest.importorskip("imblearn")
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler

X, Y = linear(120, classes=2)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(k=pd.Categorical(np.arange(120) % 3))
GROUPS, WEIGHTS = np.arange(120) // 4, 1.0 + np.arange(120) % 3


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize("decimals", [0, 6], ids=["with equal rows", "distinct rows"])
@pytest.mark.parametrize("sizes", [(90, 20), (9, 40, 40, 9), (30, 3, 12), (2, 9), (8, 8)], ids=str)
@pytest.mark.parametrize("method", ["under", "over", "smote"])
def test_resampling_draws_the_rows_that_the_peer_does(method, sizes, decimals, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(y), 3)).round(decimals)
    peer = {
        "under": RandomUnderSampler(random_state=seed),
        "over": RandomOverSampler(random_state=seed),
        "smote": SMOTE(random_state=seed, k_neighbors=min(5, min(sizes) - 1)),
    }[method]
    expected_X, expected_y = peer.fit_resample(X, y)
    ours = rebalance(Dataset(X, Target(y, np.arange(len(sizes)))), method, seed)
    np.testing.assert_array_equal(ours.X, expected_X)
    np.testing.assert_array_equal(ours.target.values, expected_y)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
def test_smote_keeps_a_matrix_sparse_and_draws_the_rows_that_the_peer_does(kind):
    matrix, y = kind(np.maximum(X, 0)), (np.arange(120) < 20).astype(int)
    expected, _ = SMOTE(random_state=0).fit_resample(matrix, y)
    ours = rebalance(Dataset(matrix, Target(y, np.arange(2))), "smote", 0).X
    assert type(ours) is kind
    np.testing.assert_allclose(ours.toarray(), expected.toarray())


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomUnderSampler(random_state=0)])
def test_a_pipeline_that_resamples_is_not_run_with_weights(sampler):
    model, y = make_pipeline(sampler, LogisticRegression()), (X[:, 0] > 0.6).astype(int)
    with pytest.raises(h.InputError, match="resamples the rows, and their weights do not follow"):
        h.evaluate(model, X, y, sample_weight=WEIGHTS, cv=3, mute="all")


@pytest.fixture
def saved(cli):
    """The result of a pipeline with two samplers, which is saved as "run"."""
    model = make_pipeline(StandardScaler(), SMOTE(), RandomUnderSampler(), LogisticRegression())
    result = h.evaluate(model, FRAME, Y, groups=GROUPS, cv=3, mute="all")
    assert result.to_dict()["models"][0]["failure"] is None
    result.save("run")
    FRAME.to_csv("new.csv", index=False)
    return result


def test_a_pipeline_is_saved_and_the_command_predicts_with_it(saved, cli):
    cli("predict", "run", "new.csv", "--out", "out.csv")
    expected = saved.model.predict_proba(FRAME)[:, 1]
    np.testing.assert_allclose(pd.read_csv("out.csv").proba_1, expected, atol=1e-9)
    assert h.load("run").model.predict(FRAME).tolist() == saved.model.predict(FRAME).tolist()


@pytest.mark.slow
def test_without_the_library_a_saved_pipeline_says_what_it_needs(saved):
    script = """
import runpy, sys

class Absent:
    def find_spec(name, path, target=None):
        if name == "imblearn":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent)
runpy.run_module("heldout", run_name="__main__")
"""
    with running(sys.executable, "-c", script, "predict", "run", "new.csv") as command:
        errors = command.communicate()[1]
    assert command.returncode == 2
    assert "needs imblearn, which is not installed" in errors
