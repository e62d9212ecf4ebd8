"""``TreeClassifier`` and ``TreeRegressor``."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from heldout.data.features import as_one_row
from heldout.tree import text
from heldout.tree.base import METHODS, TreeEstimator


class DecisionTree(TreeEstimator):
    """The ways to read a fitted tree."""

    def get_depth(self) -> int:
        """Return the greatest number of splits between the root and a leaf."""
        tree, _ = self._fitted()
        return int(tree.shape.depth.max())

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove from the training rows."""
        tree, schema = self._fitted()
        is_split = tree.shape.is_split
        decrease = tree.decrease(tree.impurity(self.criterion))
        totals = np.bincount(tree.shape.column[is_split], decrease[is_split], len(schema.columns))
        return totals / (totals.sum() or 1.0)

    def export_text(self) -> str:
        """Return the tree as indented lines of text."""
        return text.tree_text(*self._fitted())

    def export_dot(self) -> str:
        """Return the tree in Graphviz's DOT language."""
        return text.tree_dot(*self._fitted())

    def explain(self, row: Any) -> str:
        """Return the tests that one row passes on the way to its prediction."""
        cells = self._encode(as_one_row(row))
        tree, schema = self._fitted()
        return text.explanation(tree, int(tree.descend(cells)[0]), schema, cells[0])

    def plot(self, *, max_leaves: int = 40, ax: Any = None) -> Any:
        """Return a matplotlib figure of the tree, or of its best splits if it is too large."""
        from heldout.drawing import with_fonts
        from heldout.tree.figure import draw_tree

        tree, schema = self._fitted()
        top, leaves_under = text.top_of(tree, max_leaves)
        return with_fonts(draw_tree(top, leaves_under, schema, ax))


class TreeClassifier(ClassifierMixin, DecisionTree):
    """A decision tree for classes. It takes a raw frame, with categories, dates and missing cells.

    Of equally good splits, the one with the widest gap between its two sides wins (as a share of
    the column's range; categories count as the widest), then the first column, then the lowest
    threshold. So a tree cut at some depth is the tree grown to that depth.

    Parameters
    ----------
    criterion : {"gini", "entropy", "gain_ratio"}
        As in CART, ID3 and C4.5. With C4.5's, a node where no split gains anything is a leaf.
    splits : {"binary", "multiway"}
        Categories go into two sets, or each into its own branch.
    pruning : str
        ``"cost_complexity"``, ``"depth"``, ``"early_stopping"``, ``"reduced_error"``,
        ``"pessimistic"``, ``"chi_square"``, ``"mdl"`` or ``"none"``.
    max_depth : int, optional
    min_samples_leaf : int
    ccp_alpha : float
        A fixed penalty for each leaf, in scikit-learn's units of impurity.
    cp : float, optional
        A fixed penalty for each leaf, in rpart's units: errors as a share of the root's. These
        four limits apply before ``pruning`` does.
    cv : "auto", int, scheme, splitter or list of index pairs
        The validation rows. ``"early_stopping"`` and ``"reduced_error"`` use the first split only,
        by default a third of the rows.
    rule : {"best", "one_se"}
        Take the tree with the least held-out loss, or the smallest within a standard error of it.
    loss : {"error", "brier"}
        For the four methods that hold rows out: whether those judge the labels, by their errors or
        costs, or the probabilities. By errors, a tree for a rare class is often cut to its root.
        With these methods ``cp`` is a share of this loss.
    confidence : float
        For ``"pessimistic"``; smaller prunes more.
    significance : float
        For ``"chi_square"``; smaller prunes more.
    shrinkage : float
        Move each node's prediction toward its parent's, as so many more rows like those would.
        A leaf of one row then claims no certainty. The splits stay as they are.
    costs : dict, optional
        ``{(actual, predicted): cost}``, which growing, pruning and the leaves' labels follow.
    random_state : int, optional
        For the validation rows only. None is 0.

    Attributes
    ----------
    pruning_table_ : DataFrame
        The trees that were chosen from, with their training and held-out errors. Empty for a
        method that makes no such choice.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"sky": ["sun", "rain", "sun", "snow"], "wind": [3, 8, 9, 2]})
    >>> print(TreeClassifier(pruning="none").fit(X, ["out", "in", "out", "in"]).export_text())
    sky in {rain, snow}: in (2 rows, 100% right)
    sky = sun: out (2 rows, 100% right)
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splits: str = "binary",
        pruning: str = "cost_complexity",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        ccp_alpha: float = 0.0,
        cp: float | None = None,
        cv: Any = "auto",
        rule: str = "best",
        loss: str = "error",
        confidence: float = 0.25,
        significance: float = 0.05,
        shrinkage: float = 0.0,
        costs: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splits = splits
        self.pruning = pruning
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.ccp_alpha = ccp_alpha
        self.cp = cp
        self.cv = cv
        self.rule = rule
        self.loss = loss
        self.confidence = confidence
        self.significance = significance
        self.shrinkage = shrinkage
        self.costs = costs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class shares among the training rows of each row's leaf, after shrinkage."""
        leaves = self.apply(X)
        return self.tree_.proba[leaves]


class TreeRegressor(RegressorMixin, DecisionTree):
    """A decision tree for numbers.

    The parameters are those of ``TreeClassifier``, with ``"squared_error"`` as the criterion and
    no ``loss`` or ``"pessimistic"`` pruning. ``"chi_square"`` uses an F test.

    Examples
    --------
    >>> TreeRegressor(pruning="none").fit([[1], [2], [8]], [10.0, 10.0, 30.0]).predict([[7]])
    array([30.])
    """

    _criteria = ("squared_error",)
    _prunings = tuple(name for name in METHODS if name != "pessimistic")

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splits: str = "binary",
        pruning: str = "cost_complexity",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        ccp_alpha: float = 0.0,
        cp: float | None = None,
        cv: Any = "auto",
        rule: str = "best",
        significance: float = 0.05,
        shrinkage: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.splits = splits
        self.pruning = pruning
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.ccp_alpha = ccp_alpha
        self.cp = cp
        self.cv = cv
        self.rule = rule
        self.significance = significance
        self.shrinkage = shrinkage
        self.random_state = random_state
