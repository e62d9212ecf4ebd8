"""Choosing the rows of a test file."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.checks.survey import Survey
from heldout.dataset.dataset import check_learnable, read_dataset
from heldout.errors import count
from heldout.splits.choose import make_splits
from heldout.splits.schemes import Holdout


def set_aside(
    frame: pd.DataFrame, roles: dict[str, Any], task: str, fraction: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The training rows, the test rows, and notes on how that was decided."""
    data, source = read_dataset(frame, task=task, **roles)
    check_learnable(data)
    survey, notes = Survey(data), []
    copies = len(data) - survey.copies.max() - 1
    together = (
        copies
        and data.roles.groups is None
        and data.roles.time is None
        and not survey.repeats_by_chance
    )
    if together:
        data = replace(data, roles=replace(data.roles, groups=survey.copies))
    splits = make_splits(Holdout(fraction), data, seed)
    notes.append(f"Made {splits.description}.")
    if together:
        notes.append(
            f"Equal rows form a group: there {'is' if copies == 1 else 'are'} "
            f"{count(copies, 'copy', 'copies')}."
        )
    train, test = source.kept[splits.train(0)], source.kept[splits.test(0)]
    if neither := len(data) - len(train) - len(test):
        notes.append(
            f"Neither file has the {count(neither, 'row')} that would put a group or a time "
            "on both sides."
        )
    if len(unlabelled := np.setdiff1d(np.arange(len(frame)), source.kept)):
        notes.append(f"The training file has the {count(len(unlabelled), 'row')} with no target.")
    return frame.take(np.union1d(train, unlabelled)), frame.take(np.sort(test)), notes
