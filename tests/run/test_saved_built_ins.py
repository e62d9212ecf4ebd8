"""A run of every built-in, as each format stored it, against what that version predicted.

Each archive has the training and new rows, and in each run an ``expected.csv``. The runs named
``own-`` hold scikit-learn's estimators, and those named ``sparse-`` were fitted on ``counts.csv``.
"""

import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone

import heldout

ARCHIVES = sorted((Path(__file__).parents[1] / "saved").glob("format-*/built-ins.tar.xz"))
TARGETS = ["churn", "tier", "spend"]


def runs_in(archive):
    with tarfile.open(archive) as tar:
        paths = [Path(name) for name in tar.getnames()]
    return sorted(
        f"{archive.parent.name}/{p.parent.name}" for p in paths if p.name == "expected.csv"
    )


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            tar.extractall(folder / archive.parent.name, filter="data")
    return folder


def folder_of(unpacked, run):
    version, name = run.split("/")
    return unpacked / version / "built-ins" / name


def new_rows(folder):
    if folder.name.startswith("sparse-"):
        return sparse.csr_matrix(pd.read_csv(folder.parent / "counts.csv").to_numpy())
    return heldout.read_table(folder.parent / "new.csv").drop(columns=TARGETS)


def assert_predicts_as_expected(model, folder):
    rows, expected = new_rows(folder), pd.read_csv(folder / "expected.csv")
    if expected.predicted.dtype.kind == "f":
        np.testing.assert_allclose(model.predict(rows), expected.predicted, rtol=1e-9)
        return
    assert model.predict(rows).tolist() == expected.predicted.tolist()
    proba = expected[[f"proba_{label}" for label in model.classes_]]
    np.testing.assert_allclose(model.predict_proba(rows), proba, atol=1e-9)


@pytest.mark.parametrize("run", [run for archive in ARCHIVES for run in runs_in(archive)])
def test_a_stored_model_predicts_what_it_did(unpacked, run):
    folder = folder_of(unpacked, run)
    result = heldout.load(folder)
    if run.endswith(("own-pipeline", "own-prepared")):
        # Only these need scikit-learn's own objects.
        summary = json.loads((folder / "result.json").read_text())
        if (
            summary["stored_model"]["scikit-learn"].split(".")[:2]
            != sklearn.__version__.split(".")[:2]
        ):
            with pytest.raises(heldout.InputError, match="Install scikit-learn=="):
                _ = result.model
            return
    assert_predicts_as_expected(result.model, folder)


@pytest.mark.parametrize(
    "name",
    ["mlp-regression", "svm-regression", "boosting-costs", "linear-feature-sets", "tree-isotonic"],
)
def test_a_run_of_format_1_is_saved_as_plain_data_and_can_be_refitted(unpacked, name, tmp_path):
    folder = folder_of(unpacked, f"format-1/{name}")
    again = heldout.load(heldout.load(folder).save(tmp_path))
    assert again.to_dict()["format"] == 3
    assert not (tmp_path / "model.skops").exists()
    assert_predicts_as_expected(again.model, folder)
    training = heldout.read_table(folder.parent / "training.csv")
    refitted = clone(again.model).fit(
        training.drop(columns=TARGETS), training[again.to_dict()["target"]]
    )
    assert len(refitted.predict(new_rows(folder))) == new_rows(folder).shape[0]


def test_an_edited_forest_of_format_1_gives_a_message(unpacked, tmp_path):
    folder = shutil.copytree(folder_of(unpacked, "format-1/forest-two-classes"), tmp_path / "run")
    with zipfile.ZipFile(folder / "model.skops") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(folder / "model.skops", "w") as archive:
        for name, content in members.items():
            if b"left_child" in content[:200]:
                nodes = np.load(io.BytesIO(content))
                nodes["left_child"][0] = 10**9
                with archive.open(name, "w") as file:
                    np.save(file, nodes)
            else:
                archive.writestr(name, content)
    with pytest.raises(heldout.InputError, match="is damaged"):
        _ = heldout.load(folder).model


def test_a_stored_run_with_a_blend_and_a_dropped_model_opens_whole(unpacked):
    result = heldout.load(folder_of(unpacked, "format-2/blend-dropped"))
    assert [len(result.predictions(name)) for name in ("blend", "b")] == [3 * 70, 70]
    assert result.model.weights_ == result.to_dict()["blend"]["weights"]
    assert "b: clearly worse after 10 of the 30 splits" in result.to_html()


def test_a_stored_explanation_opens_whole(unpacked):
    folder = folder_of(unpacked, "format-2/linear-explained")
    result, expected = heldout.load(folder), pd.read_csv(folder / "contributions.csv")
    np.testing.assert_allclose(result.explain(new_rows(folder)), expected, atol=1e-9)
    for kind in ("importance", "effects", "coefficients", "components", "selection"):
        assert len(result.table(kind)) > 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_of_format_3_knows_how_its_rows_were_read(unpacked):
    """Its table had an identifier, a rate in percent, -9999 for two ages, and one rare plan."""
    folder = folder_of(unpacked, "format-3/linear-two-classes")
    result, rows = heldout.load(folder), new_rows(folder)
    plain = pd.DataFrame(rows.drop(columns="customer_id").to_dict("list"))
    otherwise = plain.assign(
        rate=plain.rate.map("{}%".format), age=plain.age.replace(-9999, np.nan)
    )
    pd.testing.assert_frame_equal(result.predict(otherwise), result.predict(plain))
    assert "legacy" not in result.to_html()
    assert "far-values" in [finding.code for finding in result.monitor(rows).findings]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_earlier_kernel_has_rows_for_centres_and_is_exported_on_request(unpacked, tmp_path):
    pytest.importorskip("onnx")
    earlier = heldout.load(folder_of(unpacked, "format-2/kernel-two-classes"))
    with pytest.raises(heldout.InputError, match="--with-rows"):
        earlier.export(tmp_path / "m.onnx")
    assert earlier.export(tmp_path / "m.onnx", with_rows=True).stat().st_size
    assert heldout.load(folder_of(unpacked, "format-3/kernel-regression")).export(
        tmp_path / "m.onnx"
    )


@pytest.mark.parametrize("task", ["survival", "count", "ordered"])
def test_a_stored_run_of_each_further_task_opens_whole(task, tmp_path):
    with tarfile.open(ARCHIVES[-1].with_name("targets.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    folder = tmp_path / "targets" / task
    result, rows = heldout.load(folder), heldout.read_table(folder.with_suffix(".csv"))
    predicted = result.predict(rows).reset_index(drop=True)
    pd.testing.assert_frame_equal(
        predicted, pd.read_csv(folder / "expected.csv"), check_dtype=False
    )
    assert result.to_dict()["task"] == task
    assert len(result.predictions()) == result.to_dict()["rows"]
    assert len(result.table("coefficients", "linear")) > 1
    assert "Held-out scores" in result.to_html()


def test_a_stored_forecast_takes_newer_history(tmp_path):
    with tarfile.open(ARCHIVES[-1].with_name("targets.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    folder = tmp_path / "targets" / "forecast"
    result, expected = heldout.load(folder), pd.read_csv(folder / "expected.csv")
    found = result.predict(heldout.read_table(folder.with_suffix(".csv")), level=0.9)
    numbers = ["step", "predicted", "lower", "upper"]
    np.testing.assert_allclose(found[numbers], expected[numbers], rtol=1e-6)
    assert len(result.predict()) == 3 * 4
    assert "Held-out scores" in result.to_html()
