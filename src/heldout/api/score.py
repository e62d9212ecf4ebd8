"""Judging predictions that were made by anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.analysis import Subject
from heldout.analyses.checks.copies import as_sets_of_copies
from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.run import OF_SCORES, muted_codes, run_checks
from heldout.analyses.checks.survey import Survey, are_all_repeated
from heldout.analyses.description import describe_columns
from heldout.api.plan import assumed_horizon, left_at_auto
from heldout.api.result import Result
from heldout.api.supplied import (
    by_model,
    fixed_board,
    fixed_measure,
    fixed_run_id,
    read_predicted,
    with_class_order,
)
from heldout.data.dataset import Dataset, read_dataset
from heldout.data.features import as_column
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.reading import attach, reading_of
from heldout.data.subgroups import read_subgroups, row_names
from heldout.data.text_cells import typed_target
from heldout.digits import significant
from heldout.errors import InputError, unknown
from heldout.inference.scoreboard import Judging
from heldout.inference.study import Outcome
from heldout.run.run import FreshRun
from heldout.run.summarise import RunFacts, role_columns
from heldout.tasks.catalogue import implied_task
from heldout.tasks.classes import Classes, both_classes
from heldout.tasks.forecast import Forecast
from heldout.tasks.metrics.budget import rows_in_budget, with_budget
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import MAX_CLASSES, Costs


def score(
    y_true: Any,
    *,
    y_pred: Any = None,
    y_proba: Any = None,
    y_score: Any = None,
    classes: Sequence[Any] | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Sequence[Any] | None = None,
    by: Any = None,
    task: str = "auto",
    metric: str | Metric = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    threshold: float | None = None,
    top: float | str | None = None,
    primary: str | None = None,
    margin: float | None = None,
    not_missing: Any = (),
    mute: str | Sequence[str] = (),
    level: float = 0.95,
) -> Result:
    """Compute every metric with its interval, for predictions on rows that the model never saw.

    Parameters
    ----------
    y_true : array
    y_pred, y_proba, y_score : array, or dict from a model's name to an array
        Labels or numbers; probabilities; scores on any scale. One column of probabilities or
        scores is of the positive class. For survival, ``y_proba`` is the risk by the horizon, and
        a higher ``y_score`` means an earlier event. For counts, ``y_pred`` is the expected count.
    classes : list, optional
        The classes, in the order of the columns. By default that is ``order`` or else the sorted
        one, unless the columns are named after them.
    threshold : float, optional
        Call a row positive from this probability or score on. By default probabilities give the
        likeliest class, or with costs the cheapest.

    The other parameters are those of ``evaluate``.

    Examples
    --------
    >>> score([1, 1, 0, 0], y_proba=[0.9, 0.4, 0.5, 0.1]).selected.estimate
    0.75
    """
    truth, muted = as_column(y_true, "y_true"), muted_codes(mute)
    given = {"pred": by_model(y_pred), "proba": by_model(y_proba), "score": by_model(y_score)}
    names = list(dict.fromkeys(name for models in given.values() for name in models))
    if not names:
        raise InputError(
            "There is nothing to score. Give --pred, --proba or --score (y_pred=, "
            "y_proba=, y_score=)."
        )
    of_task = {"event": event, "horizon": horizon, "exposure": exposure, "order": order}
    task = implied_task(task, of_task)
    if task == Forecast.name:
        raise InputError(
            "Given forecasts have no history to be scaled by. Score them as numbers, and by "
            "their step: --by COL (by=)."
        )
    if event is not None and horizon is None and given["proba"]:
        raise InputError("A risk is by some time. Say which: --horizon (horizon=).")
    has_rankings = bool(given["proba"] or given["score"])
    if has_rankings and task in ("auto", Classes.name):
        truth = with_class_order(truth, [*given["proba"].values(), *given["score"].values()])
    implies_classes = task == "auto" and has_rankings and truth.nunique() <= MAX_CLASSES
    as_typed, _ = typed_target(truth, task, ReadOptions())
    is_quantity_as_text = as_typed.dtype != truth.dtype and not implies_classes and classes is None
    no_features = pd.DataFrame(index=truth.index)
    attach(reading_of(y_true), no_features)
    data, source = read_dataset(
        no_features,
        truth,
        groups=groups,
        sample_weight=sample_weight,
        frequency=frequency,
        task=Classes.name if implies_classes else task,
        pos_label=pos_label,
        costs=costs,
        classes=both_classes(truth) if classes is None else classes,
        keep_labels=not is_quantity_as_text,
        not_missing=not_missing,
        **of_task,
    )
    data = replace(data, target=with_budget(data.target, top))
    if top is not None and threshold is not None:
        raise InputError("A budget fixes the decision. Leave out --threshold (threshold=).")
    if primary is not None and primary not in names:
        raise unknown("model for --primary (primary=) called", primary, names)
    outcomes = {}
    for name in names:
        parts = {kind: models[name] for kind, models in given.items() if name in models}
        outcomes[name] = Outcome(
            read_predicted(name, parts, data.target, source, len(truth), threshold, classes)
        )
    assumed = left_at_auto(task=task, metric=metric, pos_label=pos_label)
    assumed += assumed_horizon(data, horizon)
    notes = [*source.notes, *(() if data.task.is_plain else data.task.cautions(assumed))]
    if not source.has_frequencies:
        data = _with_copies_together(data, outcomes)
    if data.target.positive is not None and costs is None and top is None and not given["pred"]:
        notes.append(_note_on_labels(threshold, has_probabilities=bool(given["proba"])))
    subgroups = read_subgroups(by, no_features, source)
    judging = Judging(level, margin=margin, primary=primary)
    measure = fixed_measure(metric, data.target, outcomes)
    board = fixed_board(data, outcomes, measure, judging, "the predictions were given")
    findings = run_checks(OF_SCORES, Evidence(Survey(data), source, board), muted)
    facts = RunFacts(
        kind="score",
        id=fixed_run_id(board, data, subgroups),
        features=0,
        roles=role_columns(source),
        assumed=assumed,
        notes=notes,
        muted=muted,
        reading=data.typing.reading,
        top_rows=rows_in_budget(top),
    )
    subject = Subject(board, row_names(source, subgroups), threshold)
    return Result(FreshRun(subject, facts, findings, {"data": describe_columns(data, source)}))


def _with_copies_together(data: Dataset, outcomes: dict[str, Outcome]) -> Dataset:
    """With no features, only a repeat of the whole table tells copies from equal predictions."""
    if data.roles.groups is not None:
        return data
    parts = [part for each in outcomes.values() for part in vars(each.held_out).values()]
    rows = np.column_stack(
        [*data.target.by_row.values(), *(part for part in parts if part is not None)]
    )
    copies = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(rows), index=False))[0]
    return as_sets_of_copies(data, copies) if are_all_repeated(copies) else data


def _note_on_labels(threshold: float | None, *, has_probabilities: bool) -> str:
    """Say how the labels of two classes were made, where none were given."""
    if threshold is not None:
        return f"Labels are positive at or above {significant(threshold)}."
    if has_probabilities:
        return "Labels are positive at or above 0.5."
    return "Scores give no labels without --threshold (threshold=)."
