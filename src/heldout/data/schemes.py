"""The schemes that users name: folds, leave-one-out, holdout, bootstrap, forward chaining."""

import itertools
import warnings
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from heldout.data.roles import Roles
from heldout.data.splits import Pair, Splits, from_assignments, from_pairs
from heldout.errors import InputError, check_choice, check_share, check_whole, count
from heldout.tasks.target import Target

COPIES_TOGETHER = " with copies together"
ESTIMATE_NAMES = {
    "oob": "the out-of-bag",
    ".632": "the .632",
    ".632+": "the .632+",
    "optimism": "Harrell's optimism-corrected",
}

GROUP_PARTS = 3


@dataclass(frozen=True)
class CrossValidation:
    """Shuffled k-fold cross-validation: stratified, and by whole groups where they are declared.

    Parameters
    ----------
    folds : int
        Each row is held out in one of this many folds.
    repeats : int
        How often the rows are shuffled and split again.
    """

    folds: int = 5
    repeats: int = 1

    def __post_init__(self) -> None:
        check_whole("folds", self.folds, 2)
        check_whole("repeats", self.repeats, 1)

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        name = f"{self.folds}-fold cross-validation"
        _check_can_shuffle(target, roles, name, self.folds)
        if self.folds == len(target):
            return LeaveOneOut()._splits(target, roles, rng)
        shares = np.full(self.folds, 1 / self.folds)
        if self.repeats > 1:
            name = f"{self.repeats} x {name}"
        assignments = [_assign_folds(target, roles, shares, rng) for _ in range(self.repeats)]
        return from_assignments("folds", _describe(name, target, roles), assignments)


@dataclass(frozen=True)
class LeaveOneOut:
    """Hold out each row in turn, or each group where groups are declared."""

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        name = "leave-one-out" if roles.declared_groups is None else "leave-one-group-out"
        name += COPIES_TOGETHER if roles.of_copies else ""
        _check_can_shuffle(target, roles, name, 2)
        return from_assignments("leave-one-out", name, [unit_of_row(target, roles)])


@dataclass(frozen=True)
class Holdout:
    """One split: stratified, by whole groups, or with a declared time the latest rows.

    Parameters
    ----------
    fraction : float
        The share of the rows, or of the groups, to hold out.
    """

    fraction: float = 0.25

    def __post_init__(self) -> None:
        check_share("fraction", self.fraction)

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        if roles.order is not None:
            pairs = forward_splits(roles, 1, self.fraction, rng)
            description = f"a holdout of the latest {self.fraction:.0%}"
        else:
            _check_can_shuffle(target, roles, "a holdout", 2)
            fold = _assign_folds(target, roles, np.array([1 - self.fraction, self.fraction]), rng)
            pairs = [(np.flatnonzero(fold == 0), np.flatnonzero(fold == 1))]
            description = _describe(f"a holdout of {self.fraction:.0%}", target, roles)
        return from_pairs("holdout", description, len(target), pairs, [0] * len(pairs))


@dataclass(frozen=True)
class ForwardChaining:
    """Test on successive blocks of the later half of the rows, training on all that came before.

    With no declared time, the rows are taken to be in time order.

    Parameters
    ----------
    blocks : int
    gap : int
        How many distinct times to leave unused between training and each block. The splits inside
        each fit, as for tuning, pruning and early stopping, leave the same gap.
    """

    blocks: int = 5
    gap: int = 0

    def __post_init__(self) -> None:
        check_whole("blocks", self.blocks, 1)
        check_whole("gap", self.gap, 0)

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        order = "time" if roles.time is not None else "row order"
        roles = roles.in_time_order(len(target), self.gap)
        pairs = forward_splits(roles, self.blocks, 0.5, rng)
        n_splits = count(len(pairs), "split")
        description = f"{n_splits} forward in {order}, each trained on earlier rows"
        if roles.groups is not None:
            description += " of other groups"
        if roles.gap:
            description += f", with a gap of {roles.gap}"
        return from_pairs("forward", description, len(target), pairs, [0] * len(pairs))


@dataclass(frozen=True)
class Bootstrap:
    """Train on rows, or groups, drawn with replacement, and test on those not drawn.

    Parameters
    ----------
    rounds : int
    estimate : {"oob", ".632", ".632+", "optimism"}
        The out-of-bag score as it is, or blended with the training score as in Efron (1983)
        and Efron and Tibshirani (1997). ``"optimism"`` is the training score less its optimism
        (Harrell, Lee and Mark, 1996). It is far too good for a model that memorises its rows.
    """

    rounds: int = 50
    estimate: str = "oob"

    def __post_init__(self) -> None:
        check_whole("rounds", self.rounds, 2)
        check_choice("estimate", self.estimate, tuple(ESTIMATE_NAMES))

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        _check_can_shuffle(target, roles, "the bootstrap", 2)
        unit = unit_of_row(target, roles)
        n_units = unit.max() + 1
        pairs: list[Pair] = []
        while len(pairs) < self.rounds:
            drawn = rng.integers(n_units, size=n_units)
            copies = np.bincount(drawn, minlength=n_units)[unit]
            out_of_bag = np.flatnonzero(copies == 0)
            if len(out_of_bag):
                pairs.append((np.repeat(np.arange(len(unit)), copies), out_of_bag))
        whole = "" if roles.declared_groups is None else " of whole groups"
        whole += COPIES_TOGETHER if roles.of_copies else ""
        description = f"{ESTIMATE_NAMES[self.estimate]} bootstrap{whole}, {self.rounds} rounds"
        splits = from_pairs("bootstrap", description, len(unit), pairs, range(self.rounds))
        return replace(splits, estimate=self.estimate)


Scheme = CrossValidation | Holdout | ForwardChaining | LeaveOneOut | Bootstrap
"""A way to split any rows that honours their groups and their time."""
SCHEMES = {scheme.__name__: scheme for scheme in get_args(Scheme)}


def is_scheme(value: Any) -> bool:
    return type(value) in SCHEMES.values()


def scheme_as_data(scheme: Any) -> dict[str, Any]:
    return {"scheme": type(scheme).__name__, **vars(scheme)}


def scheme_from_data(stored: dict[str, Any]) -> Any:
    fields = dict(stored)
    name = fields.pop("scheme", None)
    check_choice("scheme", name, SCHEMES)
    return SCHEMES[name](**fields)


def _check_can_shuffle(target: Target, roles: Roles, scheme: str, min_units: int) -> None:
    """Refuse a scheme that shuffles if a time is declared, or if there are too few units."""
    if roles.time is not None:
        raise InputError(
            f"A time is declared, and {scheme} would train on the future. "
            "Use --cv forward (cv=ForwardChaining()), or leave the splits at auto."
        )
    n_units = unit_of_row(target, roles).max() + 1
    if n_units < min_units:
        needed = count(min_units, "row" if roles.groups is None else "group")
        message = f"{scheme.capitalize()} needs at least {needed}, but the data has {n_units}."
        if n_units > 1:
            message += " Use fewer folds."
        raise InputError(message)


def _describe(description: str, target: Target, roles: Roles) -> str:
    if roles.groups is not None:
        description += COPIES_TOGETHER if roles.of_copies else " by whole groups"
    if target.task.is_stratified:
        description += ", stratified"
    return description


def unit_of_row(target: Target, roles: Roles) -> np.ndarray:
    """Return each row's unit, numbered from 0: its group if groups are declared, or else itself."""
    if roles.groups is None:
        return np.arange(len(target))
    return np.unique(roles.groups, return_inverse=True)[1]


def _assign_folds(
    target: Target, roles: Roles, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the fold of each row, for folds that take these shares of the rows."""
    stratified, strata = target.task.is_stratified, target.task.strata
    if roles.groups is not None or np.ptp(shares) > 0:
        return _assign_units(target, unit_of_row(target, roles), shares, rng)
    if stratified and np.bincount(strata).max() < len(shares):
        return _assign_units(target, np.arange(len(target)), shares, rng)
    splitter_class = StratifiedKFold if stratified else KFold
    splitter = splitter_class(len(shares), shuffle=True, random_state=int(rng.integers(2**31)))
    folds = np.empty(len(target), dtype=np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, test) in enumerate(splitter.split(folds, strata)):
            folds[test] = fold
    return folds


def _assign_units(
    target: Target, unit: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sort the units by class, in random order within it, and give them to the folds in turn.

    A unit counts for the rarest class that it holds. scikit-learn's ``StratifiedGroupKFold``
    orders groups by their class counts, so its repeats are much the same split, and its stratified
    splitters refuse small classes.
    """
    n_units = unit.max() + 1
    strata = target.task.strata
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    stratum = np.full(n_units, len(rarity))
    np.minimum.at(stratum, unit, rarity[strata])
    # Units of about one size follow each other, so that no fold gets all the large ones.
    size_class = np.log2(np.bincount(unit)).astype(int)
    order = np.lexsort((rng.random(n_units), -size_class, stratum))
    fold_of_unit = np.empty(n_units, dtype=np.intp)
    fold_of_unit[order] = _turns(shares, n_units)
    return fold_of_unit[unit]


def _turns(shares: np.ndarray, n_units: int) -> np.ndarray:
    """Return which fold takes each successive unit.

    A fold's turns are evenly spaced, and their number follows its share. Each has at least one.
    """
    edges = np.round(np.cumsum([0, *shares]) * n_units).astype(int)
    n_turns = np.maximum(1, np.diff(edges))
    n_turns[n_turns.argmax()] -= n_turns.sum() - n_units
    fold = np.repeat(np.arange(len(shares)), n_turns)
    moment = np.concatenate([(np.arange(n) + 0.5) / n for n in n_turns])
    return fold[moment.argsort(kind="stable")]


def forward_splits(
    roles: Roles, n_blocks: int, test_share: float, rng: np.random.Generator
) -> list[Pair]:
    """Cut the latest ``test_share`` of the rows into blocks, and train each on earlier rows.

    Rows of equal time stay together. ``roles.gap`` distinct times before each block are unused.
    """
    time_rank = roles.time_ranks()
    rows_at_time = np.bincount(time_rank)
    n_times, gap = len(rows_at_time), roles.gap
    if n_times < gap + 2:
        raise InputError(
            f"Splitting forward in time needs at least {gap + 2} distinct times, "
            f"but the data has {n_times}."
        )
    rows_before = np.cumsum(rows_at_time) - rows_at_time
    ideal_starts = len(time_rank) * (1 - test_share + test_share * np.arange(n_blocks) / n_blocks)
    earliest = gap + 1  # which leaves one time to train on
    starts = [earliest + np.abs(rows_before[earliest:] - ideal).argmin() for ideal in ideal_starts]
    pairs = []
    for start, end in itertools.pairwise([*np.unique(starts), n_times]):
        train = np.flatnonzero(time_rank < start - gap)
        test = np.flatnonzero((time_rank >= start) & (time_rank < end))
        pairs.append((train, test))
    return pairs if roles.groups is None else _keep_groups_apart(pairs, roles.groups, rng)


def _keep_groups_apart(
    pairs: list[Pair], groups: np.ndarray, rng: np.random.Generator
) -> list[Pair]:
    """Take the tested groups out of training.

    In a panel, where the same groups run through all times, that would leave little to train on,
    so there each block is tested in parts, a third of the groups at a time.
    """

    def separate(train: np.ndarray, test: np.ndarray) -> Pair:
        return train[~np.isin(groups[train], groups[test])], test

    separated = [separate(train, test) for train, test in pairs]
    loses_most_rows = any(
        len(remaining) < len(train) / 2
        for (remaining, _), (train, _) in zip(separated, pairs, strict=True)
    )
    if loses_most_rows:
        _, group_number = np.unique(groups, return_inverse=True)
        part_of_row = rng.permutation(group_number.max() + 1)[group_number] % GROUP_PARTS
        separated = [
            separate(train, test[part_of_row[test] == part])
            for train, test in pairs
            for part in range(GROUP_PARTS)
        ]
    usable = [(train, test) for train, test in separated if len(train) and len(test)]
    if not usable:
        raise InputError(
            "No split can train on earlier rows of some groups and test on later rows of others. "
            "Declare the groups or the time, not both."
        )
    return usable
