import io
import json
import tracemalloc
from dataclasses import asdict

import numpy as np
import pytest
from samples import customers
from scipy import sparse
from sklearn.dummy import DummyClassifier

from heldout import InputError, evaluate
from heldout.data.dataset import read_dataset
from heldout.data.profile import profile_of
from heldout.run.folder import PROFILE, RunFiles
from heldout.run.row_files import profile_file, read_profile


def read_from(folder):
    return read_profile(RunFiles(folder, "run", digests=None, repair="refit it."))


def saved_and_read(profile, folder):
    (folder / PROFILE).write_bytes(profile_file(profile))
    return read_from(folder)


@pytest.fixture
def profile():
    frame = customers().assign(home=np.arange(160) // 4, rich=lambda rows: rows.income > 50)
    return profile_of(*read_dataset(frame, "churn", groups="home"), identifiers=["age"])


def test_a_profile_is_read_back_as_it_was(profile, tmp_path):
    np.testing.assert_equal(asdict(saved_and_read(profile, tmp_path)), asdict(profile))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda facts: facts.pop("target"), "damaged"),
        (lambda facts: facts.pop("format"), "damaged"),
        (lambda facts: facts.update(repeats="few"), "damaged"),
        (lambda facts: facts["kinds"].pop("plan"), "damaged"),
        (lambda facts: facts["target"]["counts"].pop(), "damaged"),
        (lambda facts: facts.update(format=99), "Upgrade"),
    ],
)
def test_an_edited_profile_is_refused(profile, edit, message, tmp_path):
    with np.load(io.BytesIO(profile_file(profile))) as stored:
        arrays = dict(stored)
    facts = json.loads(arrays.pop("facts").tobytes())
    edit(facts)
    np.savez(
        tmp_path / PROFILE, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays
    )
    with pytest.raises(InputError, match=message):
        read_from(tmp_path)


def test_a_profile_costs_nothing_for_each_column_of_a_sparse_table(tmp_path):
    n_rows, n_columns = 2_000, 200_000
    cells = (np.arange(n_rows), np.arange(n_rows) * 100)
    X = sparse.csr_matrix((np.ones(n_rows), cells), shape=(n_rows, n_columns))
    data, source = read_dataset(X, np.arange(n_rows) % 2)
    run = evaluate(DummyClassifier(), X, data.target.values, cv=2, mute="all")._run
    assert run.summary.features == n_columns
    tracemalloc.start()
    try:
        saved_and_read(profile_of(data, source, identifiers=[]), tmp_path)
        run.model.read(data.X)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * n_columns
