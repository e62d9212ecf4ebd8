"""What is done once for all the jobs of a run."""

from unittest import mock

import numpy as np
import pytest
from samples import customers
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h
from heldout.data.input_spec import InputSpec
from heldout.fitting.executors import batches_of
from heldout.fitting.jobs import Fit, Refit
from heldout.learners.preparation import training
from heldout.learners.preparation.cleaning import learn_cleaning


def test_a_table_is_encoded_once_and_a_split_is_cleaned_once():
    models = ["forest", "boosting", h.Prepared(LogisticRegression()), "tree"]
    with (
        mock.patch.object(training, "learn_cleaning", wraps=learn_cleaning) as cleaning,
        mock.patch.object(
            InputSpec, "encode", autospec=True, side_effect=InputSpec.encode
        ) as encoding,
    ):
        h.evaluate(models, customers(), "churn", cv=3, mute="all")
    assert cleaning.call_count in (3, 4)  # the refit cleans too, unless the tree is chosen
    assert (
        sum(call.args[1].shape == (160, 5) for call in encoding.call_args_list) <= 2
    )  # the profile


def test_an_estimator_that_writes_to_its_rows_spoils_no_other_models():
    in_place = h.Prepared(
        make_pipeline(StandardScaler(copy=False), LogisticRegression()), scale=None
    )
    other = h.Prepared(LogisticRegression(solver="newton-cholesky"), scale=None, columns=None)
    alone, together = (
        h.evaluate(models, customers(), "churn", drop="joined", cv=2).predictions("other")
        for models in ({"other": other}, {"first": in_place, "other": other})
    )
    np.testing.assert_array_equal(together.proba_left, alone.proba_left)


@pytest.mark.parametrize(("workers", "sizes"), [(1, [3, 3, 3]), (2, [3, 3, 1, 1, 1]), (9, [1] * 9)])
def test_a_worker_gets_a_whole_split_unless_that_leaves_another_idle(workers, sizes):
    splits = [np.arange(n) for n in (4, 5, 6)]
    jobs = [Fit(model, 0, 0, None, rows, rows) for rows in splits for model in "abc"]
    batches = list(batches_of(jobs, len(jobs), workers))
    assert [len(batch) for batch in batches] == sizes
    assert [job for batch in batches for job in batch] == jobs


@pytest.mark.parametrize("name", ["linear", "tree", "forest", "mlp"])
def test_the_refit_is_checkpointed(name, tmp_path, monkeypatch):
    def run():
        return h.evaluate(name, customers(), "churn", cv=2, checkpoint=tmp_path, mute="all")

    first = run()
    monkeypatch.setattr(Refit, "work", None)
    np.testing.assert_array_equal(
        run().model.predict_proba(customers(seed=1)), first.model.predict_proba(customers(seed=1))
    )
