"""``test-shift``: columns whose values are not like those that the model was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from heldout.checks.finding import Finding
from heldout.checks.new_rows import NewRows
from heldout.dataset.cells import named_columns
from heldout.errors import quote, series

CODE = "test-shift"
FALSE_ALARMS, MOVED = 0.002, 0.1
"""The chance of any finding with no shift; the least share of rows that must change their bin."""


def check(new: NewRows) -> Iterator[Finding]:
    training, target = new.training, new.data.target
    columns = named_columns(new.data.X) if training.kinds else {}
    pairs = {name: (each, columns[name]) for name, each in training.histograms.items()}
    pairs[target.name] = training.target, pd.Series(target.labels)
    moved = {}
    for name, (histogram, cells) in pairs.items():
        table = np.array([histogram.counts, histogram.count(cells)])
        share = np.abs(np.subtract(*(table / table.sum(axis=1, keepdims=True)))).sum() / 2
        # The test needs a few expected rows in each cell, so thin bins are pooled.
        thin = table.sum(axis=0) * table.sum(axis=1).min() / table.sum() < 2
        table = np.column_stack([table[:, ~thin], table[:, thin].sum(axis=1)])
        table = table[:, table.sum(axis=0) * table.sum(axis=1).min() / table.sum() >= 1]
        if (
            share >= MOVED
            and table.shape[1] > 1
            and table.sum(axis=1).all()
            and chi2_contingency(table).pvalue < FALSE_ALARMS / len(pairs)
        ):
            moved[name] = share
    if moved:
        names = sorted(moved, key=moved.__getitem__, reverse=True)
        listed = series((f"{quote(name)} ({moved[name]:.0%})" for name in names), limit=6)
        yield Finding(
            CODE,
            "warning",
            "These columns are not like the training data, by the share of rows that would have "
            f"to change: {listed}.",
            "The promised score is for rows like the training rows. Check units and spellings, "
            "or refit on recent data.",
            tuple(names),
        )
