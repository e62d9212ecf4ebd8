"""The command works where neither its own folder nor the user's home can be written to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import customers

import heldout


@pytest.fixture
def run_read_only(tmp_path):
    """Runs a copy of the package, with a file in the way of every folder for a cache.

    That stops root too, which permissions do not.
    """
    package = tmp_path / "install" / "heldout"
    source = Path(heldout.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    customers(80).to_csv(tmp_path / "customers.csv", index=False)
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "NUMBA_", "MPL", "COV"))
    }
    variables |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(package.parent)}

    def run(verb, *options):
        data = ["customers.csv", "--target", "churn", "--cv", "2", "--jobs", "1", "--out", "run"]
        command = [sys.executable, "-m", "heldout", verb, *data, *options]
        ran = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert "<svg" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
        assert not list(tmp_path.rglob("*.nbi"))
        return ran

    return run


@pytest.mark.slow
def test_a_model_is_scored_and_its_figures_are_drawn(run_read_only):
    assert "ROC AUC" in run_read_only("evaluate", "--models", "linear").stdout


@pytest.mark.slow
def test_the_kernels_of_the_tree_compile_without_a_cache(run_read_only):
    assert "compiling the tree's kernels" in run_read_only("tree").stderr
