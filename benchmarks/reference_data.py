"""Public data sets and other tools' answers on them, from the folder HELDOUT_REFERENCE names."""

import json
import os
import sys
from pathlib import Path

import pandas as pd

UNSET = "HELDOUT_REFERENCE does not name the folder of reference data"


class Reference:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.more = json.loads((folder / "more" / "manifest.json").read_text())
        """The entries of further sets, on which no other tool's answers are stored."""
        self.targets = json.loads((folder / "targets" / "manifest.json").read_text())
        """The entries of the sets whose targets are times to an event, counts or in an order."""
        self.statistics = json.loads((folder / "reference" / "statistics.json").read_text())

    def path(self, name):
        folder = self.folder / "more" if name in self.more else self.folder
        folder = self.folder / "targets" if name in self.targets else folder
        return folder / "data" / f"{name}.csv"

    def frame(self, name):
        return pd.read_csv(self.path(name), keep_default_na=False, na_values=[""])

    def xy(self, name):
        entry, frame = (self.manifest | self.more)[name], self.frame(name)
        roles = [entry[role] for role in ("target", "group", "time") if role in entry]
        return frame.drop(columns=[*roles, *entry["drop"]]), frame[entry["target"]]

    def folds(self, name):
        return pd.read_csv(self.folder / "reference" / "folds" / f"{name}.csv").fold.to_numpy()

    def outer_names(self):
        """The sets on which whole tools are compared."""
        return sorted(path.stem for path in (self.folder / "reference" / "outer").glob("*.csv"))

    def outer_folds(self, name):
        """The split that tests each row, or -1 for a row that only trains."""
        return pd.read_csv(self.folder / "reference" / "outer" / f"{name}.csv").fold.to_numpy()


def find():
    folder = os.environ.get("HELDOUT_REFERENCE")
    return Reference(Path(folder)) if folder else None


def required():
    """The reference data. Without it the benchmark ends here, and says so."""
    if (reference := find()) is None:
        print(f"\nSkipped from here on: {UNSET}.")
        sys.exit()
    return reference
