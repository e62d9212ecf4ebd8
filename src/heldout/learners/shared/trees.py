"""Every depth and penalty from one tree, and every split from one sort."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.errors import InputError
from heldout.learners.shared.family import CannotShare, OnSplit
from heldout.learners.tree import with_costs_of
from heldout.tasks.target import Predicted
from heldout.tree.base import open_grower, predicted_at
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.pruning.context import by_impurity, by_risk, does_not_pay
from heldout.tree.structure import Tree


class TreeCuts:
    """Unpruned trees. They take encoded rows."""

    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) not in (TreeClassifier, TreeRegressor) or estimator.pruning != "none":
            return ()
        if estimator.max_leaf_nodes is not None or getattr(estimator, "leaves", None) == "linear":
            return ()
        has_both_penalties = estimator.cp is not None and estimator.ccp_alpha != 0
        return () if has_both_penalties else ("max_depth", "ccp_alpha", "cp")

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        try:
            grower, _ = open_grower(with_costs_of(self.members[0], data))
            growths = [member._context(grower).growth for member in self.members]
        except InputError as error:
            raise CannotShare from error
        depths = [growth.max_depth for growth in growths]
        growth = replace(growths[0], max_depth=None if None in depths else max(depths))

        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            if not _weights_stand_for(train, data):
                raise CannotShare
            full = grower.grow(growth, grower.weights_of(train))
            leaves_in_full = full.descend(test_rows)

            @cache
            def pruning_path(depth: int | None, by_cp: bool) -> tuple[Tree, np.ndarray, np.ndarray]:
                """The tree of this depth, what each split is worth, and each test row's leaf."""
                tree = full if depth is None else full.cut(full.shape.depth >= depth)
                strength = by_risk(tree) if by_cp else by_impurity(tree, growth.criterion)
                return tree, strength, leaves_in_full if depth is None else tree.descend(test_rows)

            def predict(member: Any) -> Predicted:
                if member.cp is None and member.ccp_alpha == 0:
                    depth = len(full) if member.max_depth is None else member.max_depth
                    tree, closed, leaves = full, full.shape.depth >= depth, leaves_in_full
                else:
                    tree, strength, leaves = pruning_path(member.max_depth, member.cp is not None)
                    closed = does_not_pay(strength, member.ccp_alpha or member.cp)
                nodes = tree.stops(closed)[leaves]
                return predicted_at(member._with_shrinkage(tree), nodes, data.target)

            return [predict(member) for member in self.members]

        return on_split


def _weights_stand_for(train: np.ndarray, data: Dataset) -> bool:
    """Whether weighting all rows gives the tree that a table of just these rows would.

    Only whole weights count as copies of a row. Costs and C4.5's least leaf depend on all classes.
    """
    weights, target = data.weights[train], data.target
    if np.bincount(train).max() > 1 and (weights != np.floor(weights)).any():
        return False
    return len(np.unique(target.task.strata[train])) >= target.n_classes
