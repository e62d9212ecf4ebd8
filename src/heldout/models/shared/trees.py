"""Every depth and penalty from one tree, and every fold from one sort."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.models.shared.family import OnSplit
from heldout.predictions import Predicted
from heldout.tree.base import open_grower, predicted_at, read_training
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.pruning.penalty import by_impurity, by_risk, does_not_pay
from heldout.tree.structure import Tree


class TreeCuts:
    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        ours = type(estimator) in (TreeClassifier, TreeRegressor) and estimator.pruning == "none"
        both = ours and estimator.cp is not None and estimator.ccp_alpha != 0
        return ("max_depth", "ccp_alpha", "cp") if ours and not both else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        grower, _ = open_grower(read_training(self.members[0], data))
        growths = [member._context(grower, grower.weights).growth for member in self.members]
        depths = [growth.max_depth for growth in growths]
        growth = replace(growths[0], max_depth=None if None in depths else max(depths))

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Predicted]:
            full = grower.grow(growth, grower.weights_of(train))
            rows = grower.columns.X[asked]
            leaves = full.descend(rows)

            @cache
            def path(depth: int | None, by_cp: bool) -> tuple[Tree, np.ndarray, np.ndarray]:
                tree = full if depth is None else full.cut(full.shape.depth >= depth)
                strength = by_risk(tree) if by_cp else by_impurity(tree, growth.criterion)
                return tree, strength, leaves if depth is None else tree.descend(rows)

            def cut(member: Any) -> Predicted:
                if member.cp is None and member.ccp_alpha == 0:
                    depth = len(full) if member.max_depth is None else member.max_depth
                    tree, closed, at = full, full.shape.depth >= depth, leaves
                else:
                    tree, strength, at = path(member.max_depth, member.cp is not None)
                    closed = does_not_pay(strength, member.ccp_alpha or member.cp)
                return predicted_at(tree, tree.stops(closed)[at], data.target)

            return [cut(member) for member in self.members]

        return on_split
