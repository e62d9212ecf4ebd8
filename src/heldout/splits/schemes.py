"""The schemes that users name: folds, leave-one-out, holdout, bootstrap, forward chaining."""

from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.errors import InputError, check_choice, check_share, check_whole, count
from heldout.splits.folds import deal, unit_of_row
from heldout.splits.forward import forward_splits
from heldout.splits.splits import Pair, Splits, from_assignments, from_pairs


@runtime_checkable
class Scheme(Protocol):
    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits: ...


@dataclass(frozen=True)
class CrossValidation:
    """Shuffled k-fold cross-validation: stratified, and by whole groups where they are declared.

    Parameters
    ----------
    folds : int
        Each row is held out in one of this many folds.
    repeats : int
        How often the rows are shuffled and dealt again.
    """

    folds: int = 5
    repeats: int = 1

    def __post_init__(self) -> None:
        check_whole("folds", self.folds, 2)
        check_whole("repeats", self.repeats, 1)

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        _units(target, roles, f"{self.folds}-fold cross-validation", self.folds)
        if self.folds == len(target):
            return LeaveOneOut()._splits(target, roles, rng)
        shares = np.full(self.folds, 1 / self.folds)
        times = f"{self.repeats} x " if self.repeats > 1 else ""
        return from_assignments(
            "folds",
            _describe(f"{times}{self.folds}-fold cross-validation", target, roles),
            [deal(target, roles, shares, rng) for _ in range(self.repeats)],
        )


@dataclass(frozen=True)
class LeaveOneOut:
    """Hold out each row in turn, or each group where groups are declared."""

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        name = "leave-one-out" if roles.groups is None else "leave-one-group-out"
        return from_assignments("leave-one-out", name, [_units(target, roles, name, 2)])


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
        if roles.time is not None:
            pairs = forward_splits(roles, 1, self.fraction, 0, rng)
            description = f"a holdout of the latest {self.fraction:.0%}"
        else:
            _units(target, roles, "a holdout", 2)
            held = deal(target, roles, np.array([1 - self.fraction, self.fraction]), rng) == 1
            pairs = [(np.flatnonzero(~held), np.flatnonzero(held))]
            description = _describe(f"a holdout of {self.fraction:.0%}", target, roles)
        return from_pairs("holdout", description, len(target), pairs, [0] * len(pairs))


@dataclass(frozen=True)
class Bootstrap:
    """Train on rows, or groups, drawn with replacement, and test on those not drawn.

    Parameters
    ----------
    rounds : int
    estimate : {"oob", ".632", ".632+"}
        The out-of-bag score as it is, or blended with the training score as in Efron (1983)
        and Efron and Tibshirani (1997).
    """

    rounds: int = 50
    estimate: str = "oob"

    def __post_init__(self) -> None:
        check_whole("rounds", self.rounds, 2)
        check_choice("estimate", self.estimate, ("oob", ".632", ".632+"))

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        unit = _units(target, roles, "the bootstrap", 2)
        n_units = unit.max() + 1
        pairs: list[Pair] = []
        while len(pairs) < self.rounds:
            copies = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[unit]
            if not copies.all():
                pairs.append((np.repeat(np.arange(len(unit)), copies), np.flatnonzero(copies == 0)))
        name = "out-of-bag" if self.estimate == "oob" else self.estimate
        whole = "" if roles.groups is None else " of whole groups"
        description = f"the {name} bootstrap{whole}, {self.rounds} rounds"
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
        How many distinct times to leave unused between training and each block.
    """

    blocks: int = 5
    gap: int = 0

    def __post_init__(self) -> None:
        check_whole("blocks", self.blocks, 1)
        check_whole("gap", self.gap, 0)

    def _splits(self, target: Target, roles: Roles, rng: np.random.Generator) -> Splits:
        order = "time" if roles.time is not None else "row order"
        if roles.time is None:
            roles = replace(roles, time=np.arange(len(target)))
        pairs = forward_splits(roles, self.blocks, 0.5, self.gap, rng)
        description = (
            f"{count(len(pairs), 'split')} forward in {order}, each trained on earlier rows"
            + ("" if roles.groups is None else " of other groups")
            + (f", with a gap of {self.gap}" if self.gap else "")
        )
        return from_pairs("forward", description, len(target), pairs, [0] * len(pairs))


def _units(target: Target, roles: Roles, scheme: str, needed: int) -> np.ndarray:
    """The unit of each row, once it is clear that this scheme may shuffle them."""
    if roles.time is not None:
        raise InputError(
            f"A time is declared, and {scheme} would train on the future. "
            "Use --cv forward (cv=ForwardChaining()), or leave the splits at auto."
        )
    unit = unit_of_row(target, roles)
    noun = "row" if roles.groups is None else "group"
    if unit.max() + 1 < needed:
        raise InputError(
            f"{scheme[0].upper()}{scheme[1:]} needs at least {count(needed, noun)}, "
            f"but the data has {unit.max() + 1}." + (" Use fewer folds." if unit.max() else "")
        )
    return unit


def _describe(scheme: str, target: Target, roles: Roles) -> str:
    by_group = "" if roles.groups is None else " by whole groups"
    return scheme + by_group + ("" if target.classes is None else ", stratified")
