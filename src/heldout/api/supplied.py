"""Reading and scoring predictions that are given, and that no fit of ours has made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.dataset import Dataset, Source, digest, fingerprint
from heldout.data.features import as_column, as_features, check_same_order
from heldout.data.reading.options import ReadOptions
from heldout.data.splits import unsplit
from heldout.data.subgroups import Subgroups
from heldout.data.text_cells import typed_column
from heldout.errors import InputError, quote, quoted, series
from heldout.inference.scoreboard import Judging, Scoreboard, with_labels_of_the_budget
from heldout.inference.study import Outcome, Study
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.confusion import labels_at
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.target import Predicted, Target, finite_numbers, spelling

UNNAMED = "model"
ROUNDING = 1e-9


def by_model(given: Any) -> dict[str, Any]:
    """Return an argument such as ``y_pred`` as a dict from a model's name to its predictions."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): predictions for name, predictions in given.items()}
    return {UNNAMED: given}


def read_predicted(
    name: str,
    parts: Mapping[str, Any],
    target: Target,
    source: Source,
    n_input: int,
    threshold: float | None,
    classes: Sequence[Any] | None,
) -> Predicted:
    """Check one model's predictions, and derive its labels if it gave none.

    ``parts`` has what was given of ``pred``, ``proba`` and ``score``. Each must have ``n_input``
    rows: as many as the truth had, before any were left out. ``classes`` are those of the columns.
    """
    arrays: dict[str, np.ndarray] = {}
    for kind, given in parts.items():
        subject = f"y_{kind}" if name == UNNAMED else quote(name)
        part, table = _part_of(kind, subject, target), _kept_rows(given, subject, source, n_input)
        if classes is not None and table.shape[1] == len(classes) > 2:
            table = (
                table
                if _classes_of_columns(table.columns, target)
                else table.set_axis(classes, axis=1)
            )
        if kind == "pred":
            arrays[part] = target.as_predictions(
                _labels(as_column(table, subject), subject, target)
            )
        elif kind == "proba":
            arrays[part] = _probabilities(table, subject, target)
        else:
            arrays[part] = _scores(table, subject, target)
    predictions = Predicted(**arrays)
    return replace(predictions, pred=_decide(predictions, target, threshold))


def _part_of(kind: str, subject: str, target: Target) -> str:
    """Return the part of a prediction that an argument gives, if the task takes that argument."""
    given_as = target.task.given_as
    if kind not in given_as:
        others = series((f"--{each} (y_{each}=)" for each in given_as), "or")
        is_for = "is for classes, but" if kind != "pred" else "cannot be scored, since"
        raise InputError(f"{subject} {is_for} the task is {target.task.name}. Use {others}.")
    return given_as[kind]


def named_class(column: Any, target: Target) -> int | None:
    """Return the class that a column is named after, as ``yes``, ``proba_yes`` or ``.pred_yes`` is.

    Where several names fit, the longest counts.
    """
    if not isinstance(column, str):
        return None
    names = target.class_names
    fitting = [k for k, name in enumerate(names) if _ends_with_word(column, name)]
    return max(fitting, key=lambda k: (len(names[k]), k), default=None)


def with_class_order(truth: pd.Series, rankings: list[Any]) -> pd.Series:
    """Return the truth, as categories in their order if that cannot mismatch the columns.

    ``predict_proba`` sorts its columns whatever the order of the categories, so an order is kept
    only where every column is named after its class. Plain text takes the order of the columns.
    """
    has_order = isinstance(truth.dtype, pd.CategoricalDtype)
    plain = truth.astype(object).infer_objects() if has_order else truth
    labels = plain.dropna().unique()
    target = Target(np.empty(0, np.intp), np.array(labels, object))
    orders = [_classes_of_columns(getattr(given, "columns", ()), target) for given in rankings]
    if not all(orders):
        return plain
    if has_order:
        return truth
    if len(labels) > 2 and all(isinstance(label, str) for label in labels):
        return plain.astype(pd.CategoricalDtype([labels[k] for k in orders[0]]))
    return plain


def _classes_of_columns(columns: Any, target: Target) -> list[int]:
    """Return the class of each column if each class has one named after it, and else nothing."""
    if isinstance(columns, pd.RangeIndex) or len(columns) != target.n_classes:
        return []
    named = [named_class(spelling(column), target) for column in columns]
    found = [k for k in named if k is not None]
    return found if len(set(found)) == target.n_classes else []


def _ends_with_word(text: str, word: str) -> bool:
    character_before = text.removesuffix(word)[-1:]
    return text.endswith(word) and not character_before.isalnum()


def _decide(predictions: Predicted, target: Target, threshold: float | None) -> np.ndarray | None:
    """Return the labels that were given, or those that follow from probabilities or scores."""
    if threshold is not None:
        if target.positive is None or predictions.ranking is None or predictions.pred is not None:
            raise InputError(
                "A threshold makes labels from the probabilities or scores of two classes, where "
                "no labels are given."
            )
        return labels_at(predictions, target.positive, threshold)
    if predictions.pred is not None:
        return predictions.pred
    if predictions.proba is not None:
        if target.positive is not None and target.costs is None:
            return labels_at(predictions, target.positive, 0.5)
        return target.decide(predictions.proba)
    if predictions.score is not None and target.n_classes > 0 and target.positive is None:
        return predictions.score.argmax(axis=1)
    return None


def _kept_rows(given: Any, subject: str, source: Source, n_input: int) -> pd.DataFrame:
    """Return the predictions as a frame, without the rows that were left out of the truth."""
    shape = given.shape if hasattr(given, "shape") else np.shape(given)
    if len(shape) == 2:
        table = pd.DataFrame(as_features(given))
    else:
        table = as_column(given, subject).to_frame(0)
    if len(table) != n_input:
        raise InputError(f"{subject} has {len(table):,} rows, but y_true has {n_input:,}.")
    check_same_order(given, subject, source.index, source.kept)
    table = table.take(source.kept).set_axis(source.index)
    empty = table.isna().any(axis=1).to_numpy()
    if empty.any():
        raise InputError(
            f"{subject} is empty in row {table.index[empty.argmax()]}. Leaving out the rows that a "
            "model could not predict would make its score too optimistic: fill them in, or remove "
            "them yourself."
        )
    return table


def _labels(column: pd.Series, subject: str, target: Target) -> np.ndarray:
    if target.task.column_kind == "number":
        column = _typed_as_numbers(column)
    elif column.dtype.kind == "f" and (target.encode(column) < 0).any():
        _refuse_fractions(column, subject)
    return target.task.encode(column, subject)


def _typed_as_numbers(column: pd.Series) -> pd.Series:
    return typed_column(column, "number", ReadOptions())[0]


def _refuse_fractions(column: pd.Series, subject: str) -> None:
    fractions = column[column % 1 != 0]
    if fractions.empty:
        return
    if column.between(0, 1).all():
        advice = "If they are probabilities, pass them as --proba (y_proba=)."
    else:
        advice = 'Pass scores as --score (y_score=), or set --task regression (task="regression").'
    raise InputError(
        f"{subject} holds numbers such as {fractions.iloc[0]:g}, not classes. {advice}"
    )


def _scores(table: pd.DataFrame, subject: str, target: Target) -> np.ndarray:
    values = _numbers(table, subject, target)
    if not target.n_classes:
        return values
    return _by_class(values, table.columns, subject, target, total=0)


def _probabilities(table: pd.DataFrame, subject: str, target: Target) -> np.ndarray:
    values = _numbers(table, subject, target)
    outside = np.abs(values - 0.5) > 0.5 + ROUNDING
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise InputError(
            f"{subject} must hold probabilities from 0 to 1, but row {table.index[row]} holds "
            f"{values[row, column]:g}. Pass percentages and other scores as --score (y_score=)."
        )
    if not target.n_classes:
        return values[:, 0].clip(0, 1)
    values = _by_class(values, table.columns, subject, target, total=1)
    sums = values.sum(axis=1)
    # Each of the columns may have been rounded to two decimals.
    wrong = np.abs(sums - 1) > min(0.05, 0.005 * target.n_classes) + ROUNDING
    if wrong.any():
        raise InputError(
            f"The probabilities of {subject} add up to {sums[wrong.argmax()]:g} in row "
            f"{table.index[wrong.argmax()]}, not to 1. If they are scores, use --score (y_score=)."
        )
    return (values / sums[:, None]).clip(0, 1)


def _numbers(table: pd.DataFrame, subject: str, target: Target) -> np.ndarray:
    if not target.n_classes and table.shape[1] != 1:
        raise InputError(f"{subject} must be one column, and it has {table.shape[1]}.")
    return np.column_stack(
        [finite_numbers(_typed_as_numbers(cells), subject) for _, cells in table.items()]
    )


def _by_class(
    values: np.ndarray, columns: pd.Index, subject: str, target: Target, *, total: float
) -> np.ndarray:
    """Return one column for each class, in the classes' order.

    A single column is the positive class's, and the other class gets ``total`` minus it.
    """
    if values.shape[1] == 1 and target.positive is not None:
        if target.positive == 0:
            return np.column_stack([values, total - values])
        return np.column_stack([total - values, values])
    if values.shape[1] != target.n_classes:
        raise InputError(
            f"{subject} has {values.shape[1]} columns, but the classes are "
            f"{quoted(target.class_names)}. Give one column a class, and name all the classes in "
            "their order: --classes (classes=)."
        )
    return values[:, _column_of_each_class(columns, target)]


def _column_of_each_class(columns: pd.Index, target: Target) -> list[int]:
    """Match columns to classes by name if each class has one named after it, else by position."""
    classes = list(range(target.n_classes))
    class_of_column = _classes_of_columns(columns, target) or classes
    return [class_of_column.index(k) for k in classes]


def fixed_measure(metric: str | Metric, target: Target, outcomes: dict[str, Outcome]) -> Measure:
    """Find the metric that ranks. ``"auto"`` gives one that all these predictions have."""
    if metric == "auto" and target.top is None:
        return target.task.metric_for([outcome.held_out for outcome in outcomes.values()])
    return find_measure(metric, target)


def fixed_board(
    data: Dataset,
    outcomes: dict[str, Outcome],
    measure: Measure,
    judging: Judging,
    why_no_splits: str,
) -> Scoreboard:
    splits = unsplit(len(data), f"none: {why_no_splits}")
    study = Study(data.target, data.roles, splits, outcomes)
    return with_labels_of_the_budget(Scoreboard(study, measure, judging))


def fixed_run_id(board: Scoreboard, data: Dataset, subgroups: Subgroups) -> str:
    """Return a digest of the rows, the predictions and the way in which they are judged."""
    predictions: list[object] = []
    for name, outcome in board.study.outcomes.items():
        predictions += [name, outcome.held_out.pred, outcome.held_out.proba, outcome.held_out.score]
    judged_by = board.measure.name, board.judging, *subgroups
    return digest(fingerprint(data), *predictions, *judged_by)[:32]
