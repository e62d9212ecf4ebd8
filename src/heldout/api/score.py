"""Judging predictions that were made by anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.api.plan import declared_roles, left_at_auto
from heldout.api.supplied import by_model, read_predicted
from heldout.checks.evidence import Evidence
from heldout.checks.run import OF_SCORES, muted_codes, run_checks
from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset, Source, read_dataset, read_subgroups
from heldout.dataset.features import as_column
from heldout.dataset.fingerprint import digest, fingerprint
from heldout.dataset.target import Costs, both_classes
from heldout.errors import InputError
from heldout.metrics.catalogue import find_measure
from heldout.metrics.custom import Metric
from heldout.predictions import Outcome, Study
from heldout.results.record import Record
from heldout.results.result import Result
from heldout.splits.splits import unsplit
from heldout.storage.held_out import row_names


def score(
    y_true: Any,
    *,
    y_pred: Any = None,
    y_proba: Any = None,
    y_score: Any = None,
    classes: Sequence[Any] | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    by: Any = None,
    task: str = "auto",
    metric: str | Metric = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    threshold: float | None = None,
    margin: float | None = None,
    mute: str | Sequence[str] = (),
    level: float = 0.95,
) -> Result:
    """Every metric with its interval, for predictions on rows that the model never saw.

    Parameters
    ----------
    y_true : array
    y_pred, y_proba, y_score : array, or dict from a model's name to an array
        Labels or numbers; probabilities; scores on any scale. One column of probabilities or
        scores is of the positive class.
    classes : list, optional
        The classes, in the order of the columns. By default they are sorted, unless the columns
        are named after them.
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
    ranked = bool(given["proba"] or given["score"])
    if ranked and isinstance(truth.dtype, pd.CategoricalDtype):
        # predict_proba sorts its columns, whatever the order of the categories.
        truth = truth.astype(object).infer_objects()
    rows = pd.DataFrame(index=truth.index)
    data, source = read_dataset(
        rows,
        truth,
        groups=groups,
        sample_weight=sample_weight,
        task="classification" if task == "auto" and ranked and truth.nunique() <= 1_000 else task,
        pos_label=pos_label,
        costs=costs,
        classes=both_classes(truth) if classes is None else classes,
    )
    outcomes = {}
    for name in names:
        parts = {kind: models[name] for kind, models in given.items() if name in models}
        outcomes[name] = Outcome(
            read_predicted(name, parts, data.target, source, len(truth), threshold)
        )
    facts: dict[str, Any] = {
        "kind": "score",
        "assumed": left_at_auto(task=task, metric=metric, pos_label=pos_label),
    }
    if data.target.positive is not None and data.target.costs is None and not given["pred"]:
        cut = 0.5 if threshold is None and given["proba"] else threshold
        labelled = (
            f"Labels are positive from {cut:g} on."
            if cut is not None
            else "Scores give no labels without --threshold (threshold=)."
        )
        source = replace(source, notes=(*source.notes, labelled))
    subgroup = read_subgroups(by, rows, source)
    board = fixed_board(
        data, outcomes, metric, Judging(level, margin=margin), "none: the predictions were given"
    )
    findings = run_checks(OF_SCORES, Evidence(Survey(data), source, board), muted)
    return fixed_result(
        board, data, source, subgroup, facts | {"findings": findings, "muted": muted}
    )


def fixed_board(
    data: Dataset,
    outcomes: dict[str, Outcome],
    metric: str | Metric,
    judging: Judging,
    description: str,
) -> Scoreboard:
    target, said = data.target, [outcome.held_out for outcome in outcomes.values()]
    if metric == "auto" and target.classes is not None:
        labelled, ranked = (
            all(each.lacking(kind) is None for each in said) for kind in ("pred", "score")
        )
        if not labelled:
            metric = "roc_auc"
        elif target.costs is None and (not ranked or np.ptp(target.values) == 0):
            metric = "accuracy"
    study = Study(target, data.roles, unsplit(len(data), description), outcomes)
    return Scoreboard(study, find_measure(metric, target), judging)


def fixed_result(
    board: Scoreboard, data: Dataset, source: Source, subgroup: Any, facts: dict[str, Any]
) -> Result:
    said = [
        (name, *vars(outcome.held_out).values()) for name, outcome in board.study.outcomes.items()
    ]
    parts = (part for each in said for part in each)
    run_id = digest(fingerprint(data), *parts, board.measure.name, board.judging, subgroup)[:32]
    known = {
        "id": run_id,
        "features": 0,
        "roles": declared_roles(source),
        "notes": source.notes,
        **facts,
    }
    names = row_names(source, subgroup)
    return Result(Record(board, names, known), board.study, names)
