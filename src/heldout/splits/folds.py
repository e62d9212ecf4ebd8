"""Dealing rows, or whole groups, into folds of like size and class shares."""

import warnings

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from heldout.dataset.roles import Roles
from heldout.dataset.target import Target


def unit_of_row(target: Target, roles: Roles) -> np.ndarray:
    """Number from 0 what must stay together: the groups, or else the single rows."""
    if roles.groups is None:
        return np.arange(len(target))
    return np.unique(roles.groups, return_inverse=True)[1]


def deal(target: Target, roles: Roles, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The fold of each row, for folds that take these shares of the rows."""
    stratified = target.classes is not None
    if roles.groups is not None or np.ptp(shares) > 0:
        return _deal_units(target, unit_of_row(target, roles), shares, rng)
    if stratified and np.bincount(target.values).max() < len(shares):
        return _deal_units(target, np.arange(len(target)), shares, rng)
    splitter = (StratifiedKFold if stratified else KFold)(
        len(shares), shuffle=True, random_state=int(rng.integers(2**31))
    )
    folds = np.empty(len(target), dtype=np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, test) in enumerate(splitter.split(folds, target.values)):
            folds[test] = fold
    return folds


def _deal_units(
    target: Target, unit: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Line the units up by class, in random order within it, and deal them like cards.

    A unit counts for the rarest class that it holds. scikit-learn's ``StratifiedGroupKFold``
    orders groups by their class counts, so its repeats are much the same split, and its stratified
    splitters refuse small classes.
    """
    n_units = unit.max() + 1
    stratum = np.zeros(n_units, dtype=np.intp)
    if target.classes is not None:
        rarity = np.argsort(np.argsort(target.shares(), kind="stable"))
        stratum[:] = target.n_classes
        np.minimum.at(stratum, unit, rarity[target.values])
    # Units of about one size go out in a row, so that no fold gets all the large ones.
    size = np.log2(np.bincount(unit)).astype(int)
    order = np.lexsort((rng.random(n_units), -size, stratum))
    # Fold k's turns come at intervals of 1 / shares[k]; every fold has at least one.
    quota = np.maximum(1, np.round(np.diff(np.round(np.cumsum([0, *shares]) * n_units))))
    quota[quota.argmax()] -= quota.sum() - n_units
    turns = np.concatenate([(np.arange(q) + 0.5) / q for q in quota])
    folds = np.empty(n_units, dtype=np.intp)
    folds[order] = np.repeat(np.arange(len(shares)), quota.astype(int))[
        turns.argsort(kind="stable")
    ]
    return folds[unit]
