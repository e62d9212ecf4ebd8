"""``test-shift``: columns whose values are not like those that the model was trained on."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import chi2_contingency

from heldout.checks.new_rows.evidence import NewRows
from heldout.dataset.cells import named_columns
from heldout.dataset.features import Features
from heldout.dataset.profile import Histogram, Profile
from heldout.errors import count, quote, quoted, series
from heldout.summary.findings import Finding

CODE = "test-shift"
FALSE_ALARMS, MOVED = 0.002, 0.1
"""The chance of any finding with no shift; the least share of rows that must change their bin."""

Pairs = Mapping[str, tuple[Histogram, pd.Series]]


def check(new: NewRows) -> Iterator[Finding]:
    target = new.data.target
    pairs = _features(new.data.X, new.training)
    pairs[target.name] = new.training.target, pd.Series(target.labels)
    if moved := _moved(pairs, new.data.roles.groups):
        yield Finding(
            CODE,
            "warning",
            _message(moved),
            "The promised score is for rows like the training rows. Check units and spellings, "
            "or refit on recent data.",
            tuple(moved),
        )


def cautions(X: Features, training: Profile) -> Iterator[str]:
    """For rows that are to be predicted, which may be too few for a test."""
    pairs, named = _features(X, training), set()
    for name, (histogram, cells) in pairs.items():
        places, other = histogram.places(cells), len(histogram.bins)
        if (places > other).all() and histogram.counts[-1] < sum(histogram.counts) / 2:
            yield f"Column {quote(name)} is empty, so the model has to do without it."
        elif histogram.kind == "category" and not histogram.counts[other] and other in places:
            yield (
                f"In {count((places == other).sum(), 'row')}, {quote(name)} has a value that the "
                f"model does not know: {quoted(cells[places == other].unique(), limit=3)}. "
                f"It knows {quoted(histogram.bins, limit=4)}."
            )
        else:
            continue
        named.add(name)
    if moved := _moved({name: pairs[name] for name in pairs if name not in named}, None):
        yield _message(moved)


def _features(X: Features, training: Profile) -> dict[str, tuple[Histogram, pd.Series]]:
    columns = named_columns(X) if training.kinds else {}
    return {name: (each, columns[name]) for name, each in training.histograms.items()}


def _message(moved: Mapping[str, float]) -> str:
    listed = series((f"{quote(name)} ({share:.0%})" for name, share in moved.items()), limit=6)
    return (
        "These columns are not like the training data, by the share of rows that would have "
        f"to change: {listed}."
    )


def _moved(pairs: Pairs, groups: np.ndarray | None) -> dict[str, float]:
    """The share of the rows that changed their bin, where chance cannot explain it; most first."""
    moved = {}
    for name, (histogram, cells) in pairs.items():
        places = histogram.places(cells)
        table = np.array([histogram.counts, np.bincount(places, minlength=len(histogram.counts))])
        share = np.abs(np.subtract(*(table / table.sum(axis=1, keepdims=True)))).sum() / 2
        # The test needs a few expected rows in each cell, so thin bins are pooled.
        thin = table.sum(axis=0) * table.sum(axis=1).min() / table.sum() < 2
        table = np.column_stack([table[:, ~thin], table[:, thin].sum(axis=1)])
        table = table[:, table.sum(axis=0) * table.sum(axis=1).min() / table.sum() >= 1]
        if share >= MOVED and table.shape[1] > 1 and table.sum(axis=1).all():
            chi_square, _, degrees, _ = chi2_contingency(table)
            p_value = special.chdtrc(degrees, chi_square / _design_effect(places, groups))
            if p_value < FALSE_ALARMS / len(pairs):
                moved[name] = share
    return dict(sorted(moved.items(), key=lambda pair: -pair[1]))


def _design_effect(places: np.ndarray, groups: np.ndarray | None) -> float:
    """How many times more the bins' shares vary than for independent rows (Rao and Scott, 1981)."""
    if groups is None:
        return 1.0
    table = pd.crosstab(groups, places).to_numpy()
    sizes, shares = table.sum(axis=1), table.sum(axis=0) / table.sum()
    if min(table.shape) < 2:
        return float(sizes @ sizes / sizes.sum())
    spread = ((table - np.outer(sizes, shares)) ** 2 / shares).sum() / sizes.sum()
    return max(1.0, spread * len(sizes) / (len(sizes) - 1) / (len(shares) - 1))
