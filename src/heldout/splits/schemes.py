"""The schemes that users name: folds, leave-one-out, holdout, bootstrap, forward chaining."""

from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from heldout.dataset.roles import Roles
from heldout.errors import InputError, check_choice, check_share, check_whole, count
from heldout.splits.folds import assign_folds, unit_of_row
from heldout.splits.forward import forward_splits
from heldout.splits.splits import Pair, Splits, from_assignments, from_pairs
from heldout.tasks.target import Target

COPIES_TOGETHER = " with copies together"


@runtime_checkable
class Scheme(Protocol):
    """A way to split any rows that honours their groups and their time."""

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits: ...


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
        return from_assignments(
            "folds",
            _describe(name, target, roles),
            [assign_folds(target, roles, shares, rng) for _ in range(self.repeats)],
        )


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
            fold = assign_folds(target, roles, np.array([1 - self.fraction, self.fraction]), rng)
            pairs = [(np.flatnonzero(fold == 0), np.flatnonzero(fold == 1))]
            description = _describe(f"a holdout of {self.fraction:.0%}", target, roles)
        return from_pairs("holdout", description, len(target), pairs, [0] * len(pairs))


ESTIMATE_NAMES = {
    "oob": "the out-of-bag",
    ".632": "the .632",
    ".632+": "the .632+",
    "optimism": "Harrell's optimism-corrected",
}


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


def _describe(scheme: str, target: Target, roles: Roles) -> str:
    description = scheme
    if roles.groups is not None:
        description += COPIES_TOGETHER if roles.of_copies else " by whole groups"
    if target.task.is_stratified:
        description += ", stratified"
    return description
