"""Fitting, pruning and smoothing a linear function in each node: M5 (Quinlan, 1992).

The pruning is that of Wang and Witten (1997). A prediction is held near the targets of its node's
rows, as in Quinlan's Cubist, so that one far cell cannot make it wild.
"""

from dataclasses import replace

import numpy as np

from heldout.data.input_spec import InputSpec
from heldout.seeds import at_most
from heldout.tree.linear_tree import Function, LinearTree, Term
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Shape, Tree, beyond_leaves

FEWEST_ROWS_A_LEAF, MOST_LEAVES_GROWN = 2, 500
PRICE_OF_A_PARAMETER = 1.5
"""Between Quinlan's 1, which keeps too many leaves of a wide table, and Weka's 2."""
SMOOTHING = 15
"""A function moves toward its parent's as so many more rows would."""
BEYOND_THE_TARGETS = 0.25
"""How far a prediction may lie outside its node's targets, as a share of their range."""
MOST_LEVELS, FEWEST_ROWS_A_LEVEL, MOST_ROWS_TO_FIT = 30, 2, 20_000
COLLINEAR = 1e-8
"""A term with no more of its variance left adds nothing to those before it."""


def fit_model_tree(
    context: Context, schema: InputSpec, *, prunes: bool, smoothing: float
) -> Pruned:
    """Grow a tree, fit a function in each node, and cut each subtree that does no better."""
    # The limits on its size come later, since a node's terms are what is tested below it.
    least = max(context.growth.min_samples_leaf, FEWEST_ROWS_A_LEAF)
    growth = replace(context.growth, max_depth=None, min_samples_leaf=least)
    most = max(context.max_leaf_nodes or 0, MOST_LEAVES_GROWN)
    grown = replace(context, growth=growth, max_leaf_nodes=most).full
    X, y = context.grower.columns.X, context.data.target.values
    weights = _as_counts(context.data.weights)
    rows = _rows_of_nodes(grown.shape, grown.descend(X), weights > 0)
    terms_of = {j: _terms_of(j, schema, X[:, j], weights) for j in grown.columns_used}

    functions = []
    for own, columns in zip(rows, _columns_below(grown.shape), strict=True):
        terms = [term for j in sorted(columns) for term in terms_of[j]]
        functions.append(_fit_function(terms, X[own], y[own], weights[own]))
    sizes = np.array([weights[own].sum() for own in rows])
    tree = LinearTree(grown.shape, grown.weight, grown.value, grown.target, functions=(*functions,))
    too_large = _beyond_the_limits(grown, context)
    closed = _no_better_for_a_split(tree, sizes, too_large) if prunes else too_large

    for node in np.flatnonzero(tree.stops(closed) == np.arange(len(tree))).tolist():
        own, function = rows[node], _smoothed(tree, node, sizes, smoothing)
        reach = BEYOND_THE_TARGETS * max(np.ptp(y[own]), y[own].std(), _spread(tree, node))
        function = replace(function, limits=(y[own].min() - reach, y[own].max() + reach))
        error = context.data.weights[own] @ (function.predict(X[own]) - y[own]) ** 2
        functions[node] = replace(function, squared_error=float(error))
    return Pruned(
        replace(tree, functions=tuple(functions)).cut(closed), cut_from=grown.cut(too_large)
    )


def _beyond_the_limits(tree: Tree, context: Context) -> np.ndarray:
    deepest = context.growth.max_depth
    closed = tree.shape.depth >= (len(tree) if deepest is None else deepest)
    if context.max_leaf_nodes is not None:
        kept = tree.stops(closed) == np.arange(len(tree))
        closed[kept] |= beyond_leaves(tree.cut(closed), "squared_error", context.max_leaf_nodes)
    return closed


def _spread(tree: LinearTree, node: int) -> float:
    """Return the standard deviation in the node's parent, toward which it is smoothed."""
    parent = max(0, tree.shape.parent[node])
    return float(np.sqrt(tree.risk[parent] / tree.weight[parent]))


def _as_counts(weights: np.ndarray) -> np.ndarray:
    """Whole weights are repeated rows. Any others count as one row each, on average."""
    return weights if (weights == weights.round()).all() else weights / weights[weights > 0].mean()


def _rows_of_nodes(shape: Shape, leaf_of_row: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    rows = np.flatnonzero(counts)
    rows = rows[np.argsort(leaf_of_row[rows], kind="stable")]
    of_nodes = np.split(rows, np.cumsum(np.bincount(leaf_of_row[rows], minlength=len(shape)))[:-1])
    for node in reversed(np.flatnonzero(shape.is_split)):
        of_nodes[node] = np.concatenate([of_nodes[child] for child in shape.children(node)])
    return of_nodes


def _columns_below(shape: Shape) -> list[set[int]]:
    """Return the columns that each node's subtree tests."""
    columns = [{int(column)} - {-1} for column in shape.column]
    for node in range(len(shape) - 1, 0, -1):
        columns[shape.parent[node]] |= columns[node]
    return columns


def _terms_of(
    position: int, schema: InputSpec, cells: np.ndarray, weights: np.ndarray
) -> list[Term]:
    """A date gives none, since a trend would be carried on into the future."""
    column, is_known = schema.columns[position], ~np.isnan(cells) & (weights > 0)
    if column.kind == "date":
        return []
    if not column.categorical:
        mean = np.average(cells[is_known], weights=weights[is_known])
        return [Term.of(position, column, None, float(mean))]
    counts = np.bincount(cells[is_known].astype(int), weights[is_known])
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return [
        Term.of(position, column, int(k)) for k in commonest if counts[k] >= FEWEST_ROWS_A_LEVEL
    ]


def _error_to_expect(squared_error: float, n_rows: float, n_parameters: int) -> float:
    """Return the root mean squared error, raised for what so many parameters fit by chance."""
    if n_rows <= n_parameters:
        return np.inf
    factor = (n_rows + PRICE_OF_A_PARAMETER * n_parameters) / (n_rows - n_parameters)
    return float(np.sqrt(max(0, squared_error) / n_rows) * factor)


def _fit_function(terms: list[Term], X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Function:
    """Add the term that helps most, for as long as that lowers the error to expect."""
    n_rows, sample = weights.sum(), at_most(MOST_ROWS_TO_FIT, np.arange(len(y)))
    X, shares = X[sample], weights[sample] / weights[sample].sum()
    table = np.column_stack([*(term.values(X) for term in terms), y[sample]])
    means, ranges = shares @ table, np.ptp(table, axis=0)
    # Between -1 and 1, no square overflows and no unit matters.
    scaled = np.divide(table - means, ranges, out=np.zeros_like(table), where=ranges > 0)
    products = (scaled * shares[:, None]).T @ scaled
    left, least, chosen = products.copy(), COLLINEAR * products.diagonal(), list[int]()
    while len(usable := np.flatnonzero(left.diagonal()[:-1] > least[:-1])):
        gains = left[usable, -1] ** 2 / left.diagonal()[usable]
        before = _error_to_expect(left[-1, -1], n_rows, len(chosen) + 1)
        after = _error_to_expect(left[-1, -1] - gains.max(), n_rows, len(chosen) + 2)
        if left[-1, -1] <= COLLINEAR * least[-1] or not after < before:
            break
        best = int(usable[np.argmax(gains >= gains.max() * (1 - 1e-9))])
        chosen.append(best)
        left = left - np.outer(left[best], left[best]) / left[best, best]
    slopes = np.linalg.solve(products[np.ix_(chosen, chosen)], products[chosen, -1])
    slopes *= ranges[-1] / ranges[chosen]
    return Function(
        float(means[-1] - slopes @ means[chosen]),
        {terms[k]: float(slope) for k, slope in zip(chosen, slopes, strict=True)},
        squared_error=float(max(left[-1, -1], least[-1] * COLLINEAR) * ranges[-1] ** 2 * n_rows),
    )


def _no_better_for_a_split(tree: LinearTree, sizes: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """From the bottom up, find the nodes whose own function does as well as their subtree."""
    shape, closed = tree.shape, closed.copy()
    errors = np.array([function.squared_error for function in tree.functions])
    parameters = np.array([len(function.slopes) + 1 for function in tree.functions])
    for node in reversed(np.flatnonzero(shape.is_split)):
        children = list(shape.children(node))
        below = errors[children].sum(), parameters[children].sum() + 1
        as_leaf = _error_to_expect(errors[node], sizes[node], parameters[node])
        closed[node] |= as_leaf <= _error_to_expect(below[0], sizes[node], below[1])
        if not closed[node]:
            errors[node], parameters[node] = below
    return closed


def _smoothed(tree: LinearTree, node: int, sizes: np.ndarray, smoothing: float) -> Function:
    """Mix a node's function with that of each node above it, in turn."""
    intercept, slopes = tree.functions[node].intercept, tree.functions[node].slopes
    while (parent := tree.shape.parent[node]) >= 0:
        above, pull = tree.functions[parent], smoothing / (sizes[node] + smoothing)
        intercept += pull * (above.intercept - intercept)
        slopes = {
            term: float((1 - pull) * slopes.get(term, 0) + pull * above.slopes.get(term, 0))
            for term in slopes | above.slopes
        }
        node = parent
    return Function(float(intercept), slopes)
