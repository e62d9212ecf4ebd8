"""``test-shift``: columns whose values are not like those that the model was trained on.

Each bin, and for numbers each run of bins from the lowest, gets Fisher's exact test. That holds for
any number of rows, and sees one vanished category as well as a drift of the whole.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from heldout.analyses.checks.evidence import NewRows
from heldout.analyses.checks.findings import Finding
from heldout.data.cells import comparable, named_columns
from heldout.data.column import fewest_to_name
from heldout.data.features import Features
from heldout.data.new_rows import unknown_categories
from heldout.data.profile import Histogram, Layout, Likeness, Profile
from heldout.data.roles import Roles
from heldout.digits import significant
from heldout.errors import quote, quoted, series

FALSE_ALARMS = 0.002
"""The chance of any finding where no column has shifted."""

LEAST_SHIFT = 0.1
"""The share of the rows that must have changed their bin."""
DRASTIC = 4
"""A smaller shift counts if one bin's share has grown, or shrunk, by this factor."""
FEWEST_FAR = 10
"""Rows that are mostly far outside the range have shifted, however much they go together."""
WORTH_A_TEST = 2
"""Standard errors."""


@dataclass(frozen=True, eq=False)
class NewColumn:
    histogram: Histogram
    cells: pd.Series
    trained_on: Layout
    layout: Layout
    groups: np.ndarray | None

    @property
    def n_old(self) -> int:
        """The number of training rows in the histogram."""
        return sum(self.histogram.counts)

    @cached_property
    def bin_of_row(self) -> np.ndarray:
        return self.histogram.bin_of(self.cells)

    @cached_property
    def before(self) -> np.ndarray:
        """Each bin's share of the training rows."""
        return np.array(self.histogram.counts) / self.n_old

    @cached_property
    def now(self) -> np.ndarray:
        return np.bincount(self.bin_of_row, minlength=len(self.before)) / len(self.cells)

    @property
    def size(self) -> float:
        """The share of the rows that would have to change their bin: the total variation."""
        return max(float(np.abs(self.now - self.before).sum() / 2), self._more_strange)

    @cached_property
    def _strange(self) -> float:
        novelty = self.histogram.novelty
        return 0.0 if novelty is None else novelty.share_in(self.cells, self.histogram.kind)

    @property
    def _more_strange(self) -> float:
        """The share of the rows with unknown words or levels, beyond the usual one."""
        novelty = self.histogram.novelty
        return 0.0 if novelty is None else max(0.0, self._strange - novelty.usual)

    @property
    def unfamiliar(self) -> float:
        """The share of the rows with a new category or new words, or beyond training's range."""
        if self.histogram.novelty is not None:
            return self._more_strange
        return float(self.now[:-1][self.before[:-1] == 0].sum())

    def has_shifted(self, false_alarms: float) -> bool:
        """Whether it has shifted by more than a trifle, and by more than chance would so often."""
        if self.histogram.share_far_outside(self.cells) > 0.5 and len(self.cells) >= FEWEST_FAR:
            return True
        before, now = self._compared_shares()
        n_events = len(before) + (self.histogram.counts[-2] if self.is_category else 0)
        is_gap = np.arange(len(before)) == self.histogram.missing_bin
        are_gaps = self.bin_of_row == self.histogram.missing_bin
        n_old, n_new = np.where(
            is_gap,
            self._effective_rows(self.histogram.likeness_of_gaps, are_gaps)[:, None],
            self._effective_rows(self.histogram.likeness, self.bin_of_row)[:, None],
        )
        is_clear = _p_values(before, now, n_old, n_new) < false_alarms / n_events
        is_drastic = np.maximum(before, now) >= DRASTIC * np.minimum(before, now)
        if (is_clear & (is_drastic | (self.size >= LEAST_SHIFT))).any():
            return True
        return self._has_too_many_strange_rows(false_alarms / 2)

    def _has_too_many_strange_rows(self, false_alarms: float) -> bool:
        novelty = self.histogram.novelty
        if novelty is None or self._more_strange < LEAST_SHIFT:
            return False
        # A text has no bins to show how alike its rows are, so a group counts as one row.
        likeness = self.histogram.likeness if self.is_category else Likeness()
        n_old, n_new = self._effective_rows(likeness, self.bin_of_row)
        n_old = max(1, round(n_old * novelty.rows / self.n_old))
        shares_and_rows = np.array([[novelty.usual], [self._strange], [n_old], [n_new]])
        return bool(_p_values(*shares_and_rows)[0] < false_alarms)

    def how(self) -> str:
        """Say in a few words what has changed most."""
        if self.histogram.kind == "text" and self._more_strange and self.histogram.novelty:
            return f"mostly unknown words in {_change(self.histogram.novelty.usual, self._strange)}"
        phrases = self._of_categories() if self.is_category else self._of_numbers()
        before, now = self.before[-1], self.now[-1]
        gaps = [f"missing in {_change(before, now)}"] if abs(now - before) > self.size / 4 else []
        return "; ".join([*gaps, *(phrases if now < 1 else ())])

    @property
    def is_category(self) -> bool:
        return self.histogram.kind == "category"

    def _compared_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the share of each event that is tested, in training and now."""
        before, now = self.before.copy(), self.now
        if not self.is_category:
            runs_before, runs_now = before[:-1].cumsum()[1:], now[:-1].cumsum()[1:]
            return np.append(before, runs_before), np.append(now, runs_now)
        # The listed categories were picked for being common in training, so new rows have more of
        # the others: as many as occurred once (Good, 1953), or as chance has added to the listed.
        *listed, other, _ = self.histogram.counts
        by_chance = 2 * len(listed) * np.sqrt(min(listed)) if other else listed.count(1)
        allowed = before[-2] + by_chance / self.n_old
        if self.histogram.novelty is not None:  # and new groups, or later times, bring their own
            allowed = max(allowed, self.histogram.novelty.usual)
        before[-2] = np.clip(now[-2], before[-2], allowed)
        return before, now

    def _effective_rows(self, likeness: Likeness, bin_of_row: np.ndarray) -> np.ndarray:
        """Return how many independent rows those of the histogram count for, and the new ones."""
        n_old, n_new, trained_on = self.n_old, len(self.cells), self.trained_on
        of_sample = 1 + (likeness.design_effect(trained_on) - 1) * n_old / trained_on.rows
        of_new = max(likeness.design_effect(self.layout), _design_effect(bin_of_row, self.groups))
        return np.maximum(1, np.round([n_old / of_sample, n_new / of_new]))

    def _of_categories(self) -> Iterator[str]:
        levels, before, now = self.histogram.bins, self.before[:-2], self.now[:-2]
        if self.unfamiliar and self.before[-2] and self.histogram.novelty:
            yield f"new values in {_change(self.histogram.novelty.usual, self._strange)}"
        elif self.unfamiliar:
            new = self.cells[self.bin_of_row == self.histogram.other_bin].value_counts()
            named = quoted(new.index[new >= fewest_to_name(len(self.cells))], limit=3)
            yield f"new: {named or 'rare values'} in {_share(self.unfamiliar)}"
        elif self.now[-2] - self.before[-2] > self.size / 2:
            yield f"rare or new in {_change(self.before[-2], self.now[-2])}"
        n_new = len(self.cells)
        is_named = np.array(self.histogram.counts[:-2]) >= fewest_to_name(self.n_old)
        is_named |= now * n_new >= fewest_to_name(n_new)
        is_gone = is_named & (now == 0) & (before * n_new >= 5)
        if is_gone.any():
            gone = [level for level, each in zip(levels, is_gone, strict=True) if each]
            yield f"gone: {quoted(gone, limit=3)}, from {_share(before[is_gone].sum())}"
        elif is_named.any() and not self.unfamiliar:
            k = int(np.where(is_named, np.abs(now - before), -1).argmax())
            yield f"{quote(levels[k], 30)} in {_change(before[k], now[k])}"

    def _of_numbers(self) -> Iterator[str]:
        edges, kind = self.histogram.bins, self.histogram.kind
        if not edges:
            return
        values = np.asarray(comparable(self.cells, kind))
        shares = self.before[:-1].cumsum() / self.before[:-1].sum()
        if kind == "boolean":
            true_before = 1 - np.append(0, shares)[np.searchsorted(edges, 0.5)]
            yield f"true in {_change(true_before, np.nanmean(values))}"
            return
        moved = np.abs(self.now[:-1].cumsum() / self.now[:-1].sum() - shares)[:-1]
        middle, cut = min(len(edges) - 1, int(np.searchsorted(shares, 0.5))), int(moved.argmax())
        median = np.nanmedian(values)
        if median != edges[middle] and moved[middle] >= moved[cut] / 2:
            yield f"median {significant(median, 3)}, was {significant(edges[middle], 3)}"
        elif moved[cut] > 0 and cut > 0:
            above = np.mean(values[~np.isnan(values)] > edges[cut])
            yield f"above {significant(edges[cut], 3)} in {_change(1 - shares[cut], above)}"
        if self.unfamiliar > self.size / 4:
            yield f"{_share(self.unfamiliar)} beyond the range of training"


def check_test_shift(new: NewRows) -> Iterator[Finding]:
    target, roles = new.data.target, new.data.roles
    columns = new_columns(new.data.X, new.profile, roles)
    trained_on, labels = new.profile.layout, pd.Series(target.labels)
    layout = Layout.of(roles, len(target), like=trained_on)
    # A time mostly says how long the rows were followed, and a forecast follows its series' level.
    if target.event is None and target.outlook is None:
        columns[target.name] = NewColumn(
            new.profile.target, labels, trained_on, layout, roles.groups
        )
    if shifts := shifts_among(columns, FALSE_ALARMS):
        advice = (
            "The promised score is for rows like the training rows. Check units and spellings, "
            "or refit on recent data."
        )
        yield Finding("test-shift", "warning", _message(shifts), advice, tuple(shifts))


def cautions(
    X: Features, profile: Profile, gap_codes: Mapping[str, Sequence[float]]
) -> Iterator[str]:
    """Yield what is amiss with rows that are to be predicted, which may be too few for a test."""
    others = {}
    for name, column in new_columns(X, profile, Roles()).items():
        histogram = column.histogram
        was_mostly_filled = histogram.counts[histogram.missing_bin] < column.n_old / 2
        is_unknown = column.bin_of_row == histogram.other_bin
        if was_mostly_filled and (column.bin_of_row == histogram.missing_bin).all():
            state = "is empty"
            if codes := [f"{code:g}" for code in gap_codes.get(name, ())]:
                state += f" or has only {series(codes, 'or')}, which training took as missing"
            yield f"Column {quote(name)} {state}, so the model has to do without it."
        elif column.is_category and not histogram.counts[histogram.other_bin] and is_unknown.any():
            yield unknown_categories(name, column.cells[is_unknown], histogram.bins)
        else:
            others[name] = column
    if shifts := shifts_among(others, FALSE_ALARMS):
        yield _message(shifts)


def new_columns(X: Features, profile: Profile, roles: Roles) -> dict[str, NewColumn]:
    """Without groups or times, the rows are taken to have as many to each as training had."""
    if not profile.histograms:
        return {}
    cells, layout = named_columns(X), Layout.of(roles, X.shape[0], like=profile.layout)
    return {
        name: NewColumn(histogram, cells[name], profile.layout, layout, roles.groups)
        for name, histogram in profile.histograms.items()
    }


def _message(shifts: Mapping[str, float]) -> str:
    listed = series((f"{quote(name)} ({share:.0%})" for name, share in shifts.items()), limit=6)
    return (
        "These columns are not like the training data, by the share of rows that would have "
        f"to change: {listed}."
    )


def shifts_among(columns: Mapping[str, NewColumn], false_alarms: float) -> dict[str, float]:
    """Return the size of each shift that chance does not explain, the largest first."""
    shifted = [name for name in columns if columns[name].has_shifted(false_alarms / len(columns))]
    shifted.sort(key=lambda name: -columns[name].size)
    return {name: columns[name].size for name in shifted}


def _p_values(
    before: np.ndarray, now: np.ndarray, n_old: np.ndarray, n_new: np.ndarray
) -> np.ndarray:
    """Test each event. Training's count gives way by one row, since it also set the bins."""
    old = np.round(before * n_old + np.sign(now - before) * (before > 0)).clip(0, n_old)
    new, pooled = np.round(now * n_new), (before * n_old + now * n_new) / (n_old + n_new)
    error = np.sqrt(np.maximum(pooled * (1 - pooled), 0) * (1 / n_old + 1 / n_new))
    tested, p_values = np.abs(now - before) > WORTH_A_TEST * error, np.ones(len(before))
    if tested.any():
        old, table = old[tested], ((n_old + n_new)[tested], (old + new)[tested], n_old[tested])
        p_values[tested] = 2 * np.minimum(hypergeom.cdf(old, *table), hypergeom.sf(old - 1, *table))
    return p_values


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or share == 0 else f"{significant(100 * share, 2)}%"


def _change(before: float, now: float) -> str:
    return f"{_share(now)}, was {_share(before)}"


def _design_effect(bin_of_row: np.ndarray, groups: np.ndarray | None) -> float:
    """Estimate how many times more the bins' shares vary than they would for independent rows.

    This is the first-order correction of Rao and Scott (1981).
    """
    if groups is None:
        return 1.0
    counts = pd.crosstab(groups, bin_of_row).to_numpy()
    n_groups, n_bins = counts.shape
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    if n_groups < 2 or n_bins < 2:
        return 1.0
    between_groups = ((counts - np.outer(sizes, shares)) ** 2 / shares).sum() / sizes.sum()
    return max(1.0, between_groups * n_groups / (n_groups - 1) / (n_bins - 1))
