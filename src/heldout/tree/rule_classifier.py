"""``RuleClassifier``."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from heldout.dataset.features import as_one_row
from heldout.tree.base import TreeEstimator
from heldout.tree.conditions import Rule, conjunction
from heldout.tree.export import sql, text
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.rule_induction import induce_rules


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
        self.criterion = criterion
        self.splits = splits
        self.pruning = pruning
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.confidence = confidence
        self.costs = costs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class shares among the training rows that each row's rule decided."""
        rule_of_row = self.apply(X)
        return self.tree_.proba[rule_of_row]

    def get_n_leaves(self) -> int:
        """Return the number of rules, including the default."""
        return len(self._rules())

    def export_text(self) -> str:
        """Return the rules as lines of text."""
        check_is_fitted(self)
        return text.rules_text(self.tree_, self.schema_)

    def export_sql(self, *, dialect: str | None = None) -> str:
        """Return a ``CASE`` expression that predicts the same.

        ``dialect`` is ``"sqlite"``, ``"duckdb"``, ``"postgres"``, ``"mysql"`` or ``"tsql"``.
        Without one it is standard SQL, which MySQL misreads.
        """
        check_is_fitted(self)
        return sql.prediction_sql(self.tree_, self.schema_, dialect)

    def rules(self) -> pd.DataFrame:
        """Return the rules in order, with the ``rows``, ``coverage`` and ``accuracy`` of each."""
        rules = self._rules()
        return text.rule_table(self.tree_, rules, self.schema_)

    def explain(self, row: Any) -> str:
        """Return the rule that decides one row."""
        number = int(self.apply(as_one_row(row))[0])
        conditions = self.tree_.conditions[number]
        if conditions:
            reason = f"rule {number + 1}: {conjunction(conditions, self.schema_)}"
        else:
            reason = "no rule applies"
        return f"{reason}\nso: {text.outcome_text(self.tree_, number)}"

    def _rules(self) -> list[Rule]:
        check_is_fitted(self)
        return list(enumerate(self.tree_.conditions))

    def _keep(self, pruned: Pruned, context: Context) -> None:
        super()._keep(pruned, context)
        data = context.grower.data
        self.tree_ = induce_rules(
            pruned.tree, data.X, data.target, context.weights, self.confidence
        )
