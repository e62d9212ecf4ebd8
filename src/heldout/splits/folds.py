"""Assigning rows, or whole groups, to folds of similar size and class shares."""

import warnings

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from heldout.dataset.roles import Roles
from heldout.tasks.target import Target


def unit_of_row(target: Target, roles: Roles) -> np.ndarray:
    """Return each row's unit, numbered from 0: its group if groups are declared, or else itself."""
    if roles.groups is None:
        return np.arange(len(target))
    return np.unique(roles.groups, return_inverse=True)[1]


def assign_folds(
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
