"""A tree or a rule list as one SQL expression. It is flat, since databases limit nesting."""

from collections.abc import Callable, Sequence

import numpy as np

from heldout.data.column import Column
from heldout.data.input_spec import InputSpec
from heldout.data.sql_cells import Cells, find_dialect, where_readable
from heldout.tree.conditions import Condition, Rule, RuleList, merge_by_column, paths
from heldout.tree.linear_tree import Function, LinearTree, Term
from heldout.tree.structure import Tree


def _tree_rules(tree: Tree) -> list[Rule]:
    """Return a tree's rules.

    The leaves come first. The categorical splits follow from the bottom up, since a row with an
    unseen category stops at one. The root comes last.
    """
    leaves, categorical_splits = [], []
    for node, path in paths(tree, exact=True):
        if not path:
            continue
        if not tree.shape.is_split[node]:
            leaves.append((node, merge_by_column(path)))
        elif np.isnan(tree.shape.threshold[node]):
            categorical_splits.append((node, merge_by_column(path)))
    return [*leaves, *reversed(categorical_splits), (0, ())]


def prediction_sql(model: Tree | RuleList, schema: InputSpec, dialect_name: str | None) -> str:
    """Return the expression that predicts as the model does. A comment names its dialect."""
    cells = Cells(find_dialect(dialect_name), schema)
    case = predicted_by(model, schema.columns, cells)
    return f"{cells.dialect.comment} */ {where_readable(case, schema.columns, cells)}"


def predicted_by(
    model: Tree | RuleList, columns: Sequence[Column], cells: Cells, features: Sequence[str] = ()
) -> str:
    """Return the ``CASE`` of each row's prediction. The arguments are those of ``lookup_in``."""
    looked_up = lookup_in(model, columns, cells, features)
    if not isinstance(model, LinearTree):
        return looked_up(model.target.decode(model.predictions))
    literal = cells.dialect.literal

    def value_of(term: Term) -> str:
        if features:
            return features[term.column]
        if term.level is None:
            return f"COALESCE({cells.number(columns[term.column])}, {literal(term.fill)})"
        return f"CASE WHEN {cells.is_among(columns[term.column], [term.level])} THEN 1 ELSE 0 END"

    def sql_of(function: Function) -> str:
        terms = (f"{literal(slope)} * {value_of(term)}" for term, slope in function.slopes.items())
        total = " + ".join([literal(function.intercept), *terms])
        return cells.dialect.clipped(f"({total})", *function.limits)

    return looked_up(np.array(list(map(sql_of, model.functions)), dtype=object), are_sql=True)


def lookup_in(
    model: Tree | RuleList, columns: Sequence[Column], cells: Cells, features: Sequence[str] = ()
) -> Callable[..., str]:
    """Return a function from a value for each node, or rule, to the ``CASE`` that picks a row's.

    The model tests the table's ``columns``, or if it stands behind a preparation its ``features``.
    """
    dialect = cells.dialect
    rules = _tree_rules(model) if isinstance(model, Tree) else list(enumerate(model.conditions))

    def test(condition: Condition) -> str:
        if not features:
            return _test_of_column(condition, columns[condition.column], cells)
        value = features[condition.column]  # which has no gaps
        tests = [f"{value} {sign} {dialect.literal(at)}" for sign, at in condition.comparisons()]
        return "1 = 0" if condition.takes_no_value else " AND ".join(tests) or "1 = 1"

    def case_of(values: np.ndarray, *, are_sql: bool = False) -> str:
        outcomes = [each if are_sql else dialect.literal(each) for each in values.tolist()]
        lines = [
            f"  WHEN {' AND '.join(map(test, conditions))} THEN {outcomes[node]}"
            for node, conditions in rules[:-1]
        ]
        default = outcomes[rules[-1][0]]
        text = "\n".join(["CASE", *lines, f"  ELSE {default}", "END"]) if lines else default
        return dialect.double.format(text) if are_sql or values.dtype.kind == "f" else text

    return case_of


def _test_of_column(condition: Condition, column: Column, cells: Cells) -> str:
    """Return the test of a condition on a column of the user's table."""
    is_gap = cells.is_gap(column)
    if condition.takes_no_value:
        return is_gap if condition.missing else "1 = 0"
    if condition.takes_any_value:
        text = f"NOT ({is_gap})"
    elif condition.levels is not None:
        text = cells.is_among(column, condition.levels)
    else:
        text = " AND ".join(cells.compared(column, *each) for each in condition.comparisons())
    return f"({text} OR {is_gap})" if condition.missing else text
