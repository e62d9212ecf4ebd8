"""Choosing the rows of a test file."""

from typing import Any

import numpy as np
import pandas as pd

from heldout.checks.copies import with_copies_together
from heldout.dataset.dataset import check_learnable, read_dataset
from heldout.errors import count
from heldout.splits.choose import make_splits
from heldout.splits.schemes import Holdout


def set_aside(
    frame: pd.DataFrame, roles: dict[str, Any], task: str, fraction: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the training rows, the test rows, and notes on how that was decided."""
    data, source = read_dataset(frame, task=task, **roles)
    check_learnable(data, is_assumed=task == "auto")
    data = with_copies_together(data, least_share=0)
    splits = make_splits(Holdout(fraction), data, seed)
    train = source.kept[splits.train(0)]
    test = source.kept[splits.test(0)]
    unlabelled = np.setdiff1d(np.arange(len(frame)), source.kept)

    notes = [f"Made {splits.description}."]
    if data.roles.groups is not None and data.roles.of_copies:
        n_copies = len(data) - (data.roles.groups.max() + 1)
        verb = "is" if n_copies == 1 else "are"
        notes.append(f"Equal rows form a group: there {verb} {count(n_copies, 'copy', 'copies')}.")
    if n_unused := len(data) - len(train) - len(test):
        notes.append(
            f"Neither file has the {count(n_unused, 'row')} that would put a group or a time "
            "on both sides."
        )
    if len(unlabelled):
        notes.append(f"The training file has the {count(len(unlabelled), 'row')} with no target.")
    return frame.take(np.union1d(train, unlabelled)), frame.take(np.sort(test)), notes
