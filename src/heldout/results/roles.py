"""The groups, times and weights of new rows."""

from typing import Any

from heldout.analyses.summary import EvaluationSummary
from heldout.dataset.features import Features, find_label

WITHOUT = {
    "groups": "Their interval takes them as independent, and the verdict as in like groups.",
    "time": "Their interval takes them as independent, and the promise as one stretch of time.",
    "sample_weight": "They count as equal, and so do the rows of the promise.",
}


def roles_of_new_rows(
    trained: EvaluationSummary, X: Features, given: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the roles, and a note on each that training had and these rows lack.

    A role that is not given is taken from the column that had it in training.
    """
    roles = {role: values for role, values in given.items() if values is not None}
    notes = []
    for role, column in trained.roles.declared().items():
        if role in roles:
            continue
        if names_column(column, X):
            roles[role] = column
        else:
            notes.append(f"Training had {role}, and these rows have none. {WITHOUT[role]}")
    # Passed by value, so that a column may have a role here and still be the feature that it was.
    for role, values in roles.items():
        if names_column(values, X):
            roles[role] = X[find_label(X, values)]
    return roles, notes


def names_column(value: Any, X: Features) -> bool:
    return find_label(X, value) is not None
