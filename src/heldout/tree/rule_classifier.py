"""``RuleClassifier``."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from heldout.dataset.features import as_one_row
from heldout.tree.base import TreeEstimator
from heldout.tree.conditions import conjunction
from heldout.tree.export import sql, text
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.rule_list import rules_of


class RuleClassifier(ClassifierMixin, TreeEstimator):
    """An ordered list of rules, with a default class.

    Each path of a tree becomes a rule, which then loses the conditions that it can do without.
    The rules are ordered by their estimated error, and those that add nothing are dropped. The
    first rule that a row satisfies decides it.

    The parameters are those of ``TreeClassifier``, for the tree that the rules come from.
    ``confidence`` also says how hard each rule is pruned.

    Examples
    --------
    >>> X, y = [[k] for k in range(20)], ["low"] * 8 + ["high"] * 12
    >>> print(RuleClassifier().fit(X, y).export_text())
    if x0 <= 7.5: low (8 rows, 100% right)
    else: high (12 rows, 100% right)
    """

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        splits: str = "binary",
        pruning: str = "pessimistic",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        confidence: float = 0.25,
        costs: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion, self.splits, self.pruning = criterion, splits, pruning
        self.confidence, self.costs, self.random_state = confidence, costs, random_state
        self.max_depth, self.min_samples_leaf = max_depth, min_samples_leaf

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class shares among the training rows that each row's rule decided."""
        at = self.apply(X)
        return self.tree_.proba[at]

    def get_n_leaves(self) -> int:
        """The number of rules, with the default."""
        return len(self._rules())

    def export_text(self) -> str:
        check_is_fitted(self)
        return text.rules_text(self.tree_, self.schema_)

    def export_sql(self) -> str:
        rules = self._rules()
        return sql.case_expression(self.tree_, rules, self.schema_)

    def rules(self) -> pd.DataFrame:
        """In order, with the ``rows``, ``coverage`` and ``accuracy`` of what each decides."""
        rules = self._rules()
        return text.rule_table(self.tree_, rules, self.schema_)

    def explain(self, row: Any) -> str:
        """The rule that decides one row."""
        number = int(self.apply(as_one_row(row))[0])
        conditions = self.tree_.conditions[number]
        why = f"rule {number + 1}: {conjunction(conditions, self.schema_)}"
        return (
            f"{why if conditions else 'no rule applies'}\nso: "
            f"{text.outcome_text(self.tree_, number)}"
        )

    def _rules(self) -> list[Any]:
        check_is_fitted(self)
        return list(enumerate(self.tree_.conditions))

    def _keep(self, pruned: Pruned, context: Context) -> None:
        super()._keep(pruned, context)
        data = context.grower.data
        self.tree_ = rules_of(pruned.tree, data.X, data.target, context.weights, self.confidence)
