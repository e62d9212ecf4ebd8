"""Predictions that were made elsewhere, checked and put in our own form."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from heldout.dataset.dataset import Source, same_rows_in_another_order
from heldout.dataset.features import as_column, as_features
from heldout.dataset.target import Target, finite_numbers, known_labels, spelling
from heldout.errors import InputError, quote, quoted
from heldout.metrics.thresholds import labels_at
from heldout.predictions import Predicted


def by_model(given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    return (
        {str(name): value for name, value in given.items()}
        if isinstance(given, Mapping)
        else {"model": given}
    )


def read_predicted(
    name: str,
    parts: Mapping[str, Any],
    target: Target,
    source: Source,
    n_input: int,
    threshold: float | None,
) -> Predicted:
    """``parts`` has what was given of ``pred``, ``proba`` and ``score``."""
    read: dict[str, np.ndarray] = {}
    for kind, given in parts.items():
        subject = f"y_{kind}" if name == "model" else quote(name)
        table = _rows(given, subject, source, n_input)
        if kind == "pred":
            read[kind] = _labels(as_column(table, subject), subject, target)
        else:
            read[kind] = _columns(table, subject, target, kind == "proba")
    said = Predicted(**read)
    if threshold is not None:
        if target.positive is None or said.ranking is None or said.pred is not None:
            raise InputError(
                "A threshold makes labels from the probabilities or scores of two classes, where "
                "no labels are given."
            )
        read["pred"] = labels_at(said, target.positive, threshold)
    elif said.pred is None and said.proba is not None:
        read["pred"] = target.decide(said.proba)
        if target.positive is not None and target.costs is None:
            read["pred"] = labels_at(said, target.positive, 0.5)
    elif said.pred is None and said.score is not None and target.n_classes > 2:
        read["pred"] = said.score.argmax(axis=1)
    return Predicted(**read)


def _rows(given: Any, subject: str, source: Source, n_input: int) -> pd.DataFrame:
    if isinstance(given, pd.Series | pd.DataFrame) and same_rows_in_another_order(
        given.index, source.index
    ):
        raise InputError(f"{subject} has the index of y_true in another order. Align it with .loc.")
    two_way = len(given.shape if hasattr(given, "shape") else np.shape(given)) == 2
    table = pd.DataFrame(as_features(given)) if two_way else as_column(given, subject).to_frame(0)
    if len(table) != n_input:
        raise InputError(f"{subject} has {len(table):,} rows, but y_true has {n_input:,}.")
    table = table.take(source.kept).set_axis(source.index)
    if (empty := table.isna().any(axis=1).to_numpy()).any():
        raise InputError(
            f"{subject} is empty in row {table.index[empty.argmax()]}. Leaving out the rows that a "
            "model could not predict would flatter it: fill them in, or remove them yourself."
        )
    return table


def _labels(column: pd.Series, subject: str, target: Target) -> np.ndarray:
    if target.classes is None:
        return finite_numbers(column, subject)
    if column.dtype.kind == "f" and (target.encode(column) < 0).any() and (column % 1 != 0).any():
        way_out = (
            "If they are probabilities, pass them as --proba (y_proba=)."
            if column.between(0, 1).all()
            else 'Pass scores as --score (y_score=), or set --task regression (task="regression").'
        )
        raise InputError(
            f"{subject} holds numbers such as {column[column % 1 != 0].iloc[0]:g}, not "
            f"classes. {way_out}"
        )
    return known_labels(target, column, subject)


def _columns(table: pd.DataFrame, subject: str, target: Target, probabilities: bool) -> np.ndarray:
    if target.classes is None:
        raise InputError(
            f"{subject} is for classes, but the task is regression. Use --pred (y_pred=)."
        )
    values = np.column_stack([finite_numbers(cells, subject) for _, cells in table.items()])
    if probabilities and (outside := np.abs(values - 0.5) > 0.5 + 1e-9).any():
        row, column = np.argwhere(outside)[0]
        raise InputError(
            f"{subject} must hold probabilities from 0 to 1, but row {table.index[row]} holds "
            f"{values[row, column]:g}. Pass percentages and other scores as --score (y_score=)."
        )
    if values.shape[1] == 1 and target.positive is not None:
        values = np.column_stack([probabilities - values, values])[
            :, :: 1 if target.positive else -1
        ]
    elif values.shape[1] != target.n_classes:
        raise InputError(
            f"{subject} has {values.shape[1]} columns, but the classes are "
            f"{quoted(target.class_names)}. "
            "Give one column a class, and name all the classes in their order: "
            "--classes (classes=)."
        )
    else:
        values = values[:, _column_of_each_class(table.columns, target)]
    if not probabilities:
        return values
    sums = values.sum(axis=1)
    # Each of the columns may have been rounded to two decimals.
    if (wrong := np.abs(sums - 1) > min(0.05, 0.005 * target.n_classes) + 1e-9).any():
        raise InputError(
            f"The probabilities of {subject} add up to {sums[wrong.argmax()]:g} in row "
            f"{table.index[wrong.argmax()]}, not to 1. If they are scores, use --score (y_score=)."
        )
    return (values / sums[:, None]).clip(0, 1)


def named_class(column: Any, target: Target) -> int | None:
    """The class that a column is named after, as in ``yes``, ``proba_yes`` or ``.pred_yes``."""
    ends = [
        (len(name), k)
        for k, name in enumerate(target.class_names)
        if isinstance(column, str)
        and column.endswith(name)
        and not column.removesuffix(name)[-1:].isalnum()
    ]
    return max(ends)[1] if ends else None


def _column_of_each_class(columns: pd.Index, target: Target) -> np.ndarray:
    names = columns if isinstance(columns, pd.RangeIndex) else map(spelling, columns)
    named = [named_class(column, target) for column in names]
    return (
        np.argsort(np.array(named))
        if set(named) == set(range(target.n_classes))
        else np.arange(len(columns))
    )
