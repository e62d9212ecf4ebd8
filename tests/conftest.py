import json
import os
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

from heldout.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


class Reference:
    """Public data sets, and other tools' answers on them."""

    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.statistics = json.loads((folder / "reference" / "statistics.json").read_text())

    def path(self, name):
        return self.folder / "data" / f"{name}.csv"

    def frame(self, name):
        return pd.read_csv(self.path(name), keep_default_na=False, na_values=[""])

    def xy(self, name):
        entry, frame = self.manifest[name], self.frame(name)
        roles = [entry[role] for role in ("target", "group", "time") if role in entry]
        return frame.drop(columns=[*roles, *entry["drop"]]), frame[entry["target"]]


@pytest.fixture(scope="session")
def reference():
    if "HELDOUT_REFERENCE" not in os.environ:
        pytest.skip("HELDOUT_REFERENCE does not name the folder of reference data")
    return Reference(Path(os.environ["HELDOUT_REFERENCE"]))


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0, stdin=None):
        ran = CliRunner().invoke(main, [str(w) for w in words], input=stdin, catch_exceptions=False)
        assert ran.exit_code == code, ran.output
        return ran

    return run
