"""``TreeClassifier`` and ``TreeRegressor``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from heldout.data.dataset import Dataset
from heldout.data.features import as_one_row
from heldout.errors import InputError, check_choice, check_whole
from heldout.tree import text
from heldout.tree.base import METHODS, TreeEstimator
from heldout.tree.gains import gains_of_columns
from heldout.tree.m5 import SMOOTHING, fit_model_tree
from heldout.tree.pruning.context import Context, Pruned


class DecisionTree(TreeEstimator):
    """The ways to read a fitted tree."""

    _rows: Dataset | None = None
    """Those that ``fit`` was given, encoded. They are never stored."""

    def gains(self, node: int = 0) -> pd.DataFrame:
        """Return the ``gain`` and the ``gain_ratio`` of each column's best split at a node.

        A gain is the fall in the criterion's impurity, in bits for entropy and gain ratio. The
        root is node 0, and ``export_dot`` numbers the others.
        """
        tree, _ = self._fitted()
        check_whole("node", node, 0)
        if node >= len(tree):
            raise InputError(f"There is no node {node}. The last is {len(tree) - 1}.")
        if (rows := self._rows) is None:
            raise InputError(
                "Gains need the training rows, which a tree from a run or a file does not keep. "
                "Call clone(tree).fit(X, y).gains(), or pass --gains to heldout tree."
            )
        reaching = tree.stops(np.arange(len(tree)) == node)[tree.descend(rows.X)] == node
        return gains_of_columns(rows.take(np.flatnonzero(reaching)), self._growth())

    def _remember(self, data: Dataset) -> None:
        encoded = data.encoded()
        self._rows = replace(encoded, X=encoded.X.copy())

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
    max_leaf_nodes : int, optional
        Keep only the splits that gain most, taken best first.
    min_samples_leaf : int
    ccp_alpha : float
        A fixed penalty for each leaf, in scikit-learn's units of impurity.
    cp : float, optional
        A fixed penalty for each leaf, in rpart's units: errors as a share of the root's. These
        five limits apply before ``pruning`` does.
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
        max_leaf_nodes: int | None = None,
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
        self.max_leaf_nodes = max_leaf_nodes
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

    Parameters
    ----------
    leaves : {"constant", "linear"}
        ``"linear"`` gives a model tree, with a linear function in each leaf. It is pruned by M5's
        price for each parameter, or with ``pruning="none"`` not at all. Each function is smoothed
        toward those above it, as 15 rows would and ``shrinkage`` more.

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
        leaves: str = "constant",
        criterion: str = "squared_error",
        splits: str = "binary",
        pruning: str = "cost_complexity",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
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
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.ccp_alpha = ccp_alpha
        self.cp = cp
        self.cv = cv
        self.rule = rule
        self.significance = significance
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.leaves = leaves

    def _pruned(self, context: Context) -> Pruned:
        check_choice("leaves", self.leaves, ("constant", "linear"))
        if self.leaves == "constant":
            return super()._pruned(context)
        if self.pruning not in ("cost_complexity", "none") or self.rule != "best":
            raise InputError(
                'Linear leaves are pruned as in M5, or with pruning "none" not at all. Leave out '
                "any other pruning or rule."
            )
        smoothing = SMOOTHING + self._shrinkage()
        return fit_model_tree(
            context, self.schema_, prunes=self.pruning != "none", smoothing=smoothing
        )
