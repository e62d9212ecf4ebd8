"""An ordered list of rules."""

from dataclasses import dataclass

import numpy as np

from heldout.tasks.target import Target
from heldout.tree.conditions import Conditions, all_hold


@dataclass(frozen=True, eq=False)
class RuleList:
    """Rules in order. The first that a row satisfies decides it, and the last has no conditions."""

    conditions: list[Conditions]
    predictions: np.ndarray
    value: np.ndarray
    """A row for each rule: the weight of each class among the training rows that it decides."""
    target: Target

    @property
    def proba(self) -> np.ndarray:
        """Each rule's class shares. A rule that decided no training row is sure of its class."""
        has_rows = self.value.sum(axis=1, keepdims=True) > 0
        certain = np.eye(self.value.shape[1])[self.predictions]
        value = np.where(has_rows, self.value, certain)
        return value / value.sum(axis=1, keepdims=True)

    def descend(self, X: np.ndarray) -> np.ndarray:
        """Return the number of the rule that decides each row."""
        X = np.asfortranarray(X)
        rule_of_row = np.empty(len(X), np.intp)
        for rule in reversed(range(len(self.conditions))):
            rule_of_row[all_hold(self.conditions[rule], X)] = rule
        return rule_of_row
