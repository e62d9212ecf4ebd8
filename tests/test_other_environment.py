"""A run that was saved under one scikit-learn predicts the same under another.

The tests run this file as a script in each of the two environments.
"""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import customers

import heldout

ROOT = Path(__file__).parents[1]
TARGETS = ("churn", "band", "income")
"""Two classes, three classes and a number."""
ONLY_FOR_CLASSES = {"id3", "c45", "rules", "naive_bayes"}
ONLY_FOR_NUMBERS = {"model_tree"}


def table(seed):
    frame = customers(90, seed=seed).dropna(subset="income")
    return frame.assign(band=pd.qcut(frame.income, 3, labels=["low", "mid", "top"]).astype(str))


def columns_for(target, frame):
    return frame.drop(columns=[name for name in ("band", "income") if name != target])


def predictions(model, target):
    rows = columns_for(target, table(seed=1)).drop(columns=target)
    found = {"predicted": np.asarray(model.predict(rows)).tolist()}
    if target != "income" and hasattr(model, "predict_proba"):
        found |= dict(enumerate(model.predict_proba(rows).T))
    return pd.DataFrame(found).rename(columns=str)


def save(folder, names):
    (folder / "version").write_text(sklearn.__version__)
    for name in names:
        for target in TARGETS:
            if name in (ONLY_FOR_CLASSES if target == "income" else ONLY_FOR_NUMBERS):
                continue
            rows = columns_for(target, table(seed=0))
            result = heldout.evaluate(name, rows, target, cv=heldout.Holdout(), mute="all")
            assert result.best == name
            with mock.patch("heldout.report.html.as_html", return_value=""):
                run = result.save(folder / f"{name}-{target}")
            predictions(result.model, target).to_parquet(run / "expected.parquet")


def compare(folder, names):
    assert (folder / "version").read_text() != sklearn.__version__
    for name in names:
        runs = list(folder.glob(f"{name}-*"))
        assert len(runs) >= (1 if name in ONLY_FOR_NUMBERS else 2)
        for run in runs:
            found = predictions(heldout.load(run).model, run.name.rpartition("-")[2])
            expected = pd.read_parquet(run / "expected.parquet")
            pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-12, obj=run.name)


@pytest.mark.slow
@pytest.mark.parametrize("saved_in", ["this", "other"])
def test_every_built_in_predicts_the_same_in_the_other_environment(saved_in, tmp_path):
    other = os.environ.get("HELDOUT_OTHER_ENV")
    if not other:
        pytest.skip("HELDOUT_OTHER_ENV names no environment with another scikit-learn")
    surface = (ROOT / "tests" / "public_surface.txt").read_text().splitlines()
    built_ins = [line.removeprefix("model ") for line in surface if line.startswith("model ")]
    built_ins.remove("blend")  # it holds only models of the others
    built_ins.remove("smoothing")  # it takes only series, and has nothing of scikit-learn's
    here = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests")])}
    there = here | {"NUMBA_CACHE_DIR": str(Path(other, "numba"))}
    environments = [(sys.executable, here), (Path(other, "bin", "python"), there)]
    if saved_in == "other":
        environments.reverse()

    for step, (python, variables) in zip(("save", "compare"), environments, strict=True):
        subprocess.run([python, __file__, step, tmp_path, *built_ins], env=variables, check=True)


if __name__ == "__main__":
    step, folder, *names = sys.argv[1:]
    {"save": save, "compare": compare}[step](Path(folder), names)
    assert "skops" not in sys.modules
