"""A run's model on labelled rows that played no part in choosing it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from heldout.analyses.analysis import Subject
from heldout.analyses.checks.copies import with_copies_together
from heldout.analyses.checks.evidence import Evidence, NewRows
from heldout.analyses.checks.run import (
    OF_SCORES,
    OF_TEST,
    most_serious_first,
    muted_codes,
    run_checks,
)
from heldout.analyses.checks.survey import Survey
from heldout.analyses.description import describe_columns
from heldout.analyses.periods import PeriodScore, period_scores
from heldout.analyses.ranges import range_checks
from heldout.analyses.segments.finding import find_segments
from heldout.api.forecast import history_of, rows_ahead
from heldout.api.predict import (
    column_for,
    names_column,
    of_used_columns,
    predict_new_rows,
    roles_of_new_rows,
)
from heldout.api.promised import Promised
from heldout.api.series import not_begun, with_series
from heldout.api.supplied import fixed_board, fixed_measure, fixed_run_id
from heldout.data.cells import column_kinds, row_hashes
from heldout.data.dataset import Dataset, Source, digest, read_dataset
from heldout.data.far_values import far_cells
from heldout.data.features import Features, as_column, as_features, find_label
from heldout.data.new_rows import cautions_by_column, in_unit_of_training
from heldout.data.profile import Profile, with_labels
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.reading import attach
from heldout.data.subgroups import read_subgroups, row_names
from heldout.data.text_cells import typed_target
from heldout.errors import InputError, quote, quoted
from heldout.inference.baseline import baselines_of_series
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.study import BASELINE, Outcome, Study
from heldout.model.model import Model
from heldout.run.ledger import Ledger
from heldout.run.run import FreshRun, Run, inputs_of, model_of, training_errors, training_of
from heldout.run.summarise import RunFacts, role_columns
from heldout.series.history import History, numbers_of
from heldout.tasks.metrics.confusion import SENSITIVITY
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.means import MAE
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import Predicted, Target, spelling


def final_test(
    run: Run,
    X: Any,
    y: Any,
    *,
    roles: dict[str, Any],
    of_target: dict[str, Any],
    by: Any,
    metric: str | Metric | None,
    mute: str | Sequence[str],
    ledger: Ledger,
) -> Run:
    """Score a run's model on new rows. ``Result.test`` describes the arguments."""
    trained, profile = training_of(run)
    muted = muted_codes(mute)
    metric = _test_metric(metric, run)
    X = as_features(X)
    schema = inputs_of(run)
    data, source = read_labelled_rows(run, X, y, roles, of_target)
    if (history := model_of(run).history) is None:
        features, notes = features_of_new_rows(run, data)
    else:
        data, source, history = _after_the_history(model_of(run), data, source)
        features, notes = data.X, []
    source = replace(source, far=far_cells(schema, features))
    data = replace(data, X=features, roles=data.roles.in_zone(run.study.roles.zone))
    data = data if source.has_frequencies else with_copies_together(data)
    profile = of_used_columns(profile, schema)
    subgroups = read_subgroups(by, X, source)
    outcomes = {trained.best: Outcome(predict_new_rows(model_of(run), data.X, data.target))}
    measure = fixed_measure(metric, data.target, outcomes)
    outcomes |= baselines_of_series(data, np.arange(len(data)))
    if BASELINE not in outcomes:
        outcomes[BASELINE] = Outcome(
            _baseline_predictions(run.study, profile, data.target, measure)
        )

    # Every argument has now been checked, so a mistake in one cannot use up the test rows.
    uses = ledger.enter(_test_rows_id(X, data), trained)
    judging = Judging(_bonferroni(trained.level, uses), trained.seed)
    board = fixed_board(data, outcomes, measure, judging, "the rows are new")
    promised = Promised(run, measure, data.roles.weights is not None)
    promise, periods = promised.judge_test(board), _judged_periods(board, promised)
    wanted = model_of(run).wanted_sensitivity(trained.pos_label)
    demand = None if wanted is None else (wanted, board.score(board.best, SENSITIVITY))
    survey = Survey(data)
    findings = [
        *run_checks(OF_TEST, NewRows(data, source, profile, uses, promise, periods, demand), muted),
        *run_checks(OF_SCORES, Evidence(survey, source, board), muted),
        *(finding for finding in training_errors(trained) if finding.code not in muted),
    ]
    facts = RunFacts(
        kind="test",
        id=fixed_run_id(board, data, subgroups),
        features=trained.features,
        roles=role_columns(source),
        assumed=[],
        notes=[*source.notes, *notes],
        muted=muted,
        reading=data.typing.reading,
        history=history,
    )
    known = {
        "data": describe_columns(data, source),
        "error_of_median": _error_of_median(run.study, profile, data),
        "promised": promise,
        "segments": find_segments(board, survey),
        "period_scores": periods,
        "uses": uses,
        "ranges": range_checks(conformal, board) if (conformal := run.conformal) else [],
        "wanted_sensitivity": wanted,
    }
    threshold = model_of(run).threshold_for(trained.pos_label)
    names = row_names(source, subgroups, None if history is None else history.names)
    subject = Subject(board, names, threshold, history=history, conformal=conformal)
    return FreshRun(subject, facts, most_serious_first(findings), known)


def _test_metric(given: str | Metric | None, run: Run) -> str | Metric:
    """Return the metric that was given, or else the one that ranked in training."""
    metric = given or run.metric or run.summary.metric
    if metric == run.summary.metric and run.summary.metric_is_own:
        raise InputError(
            f"This run ranks by your own metric {quote(metric)}, which is not stored. Pass it, or "
            "a built-in one, as --metric (metric=)."
        )
    return metric


def read_labelled_rows(
    run: Run, X: Features, y: Any, given_roles: dict[str, Any], of_target: dict[str, Any]
) -> tuple[Dataset, Source]:
    """Read the rows with the classes, the unit, the costs and the roles of training."""
    (trained, profile), reading = training_of(run), inputs_of(run).reading
    target = trained.empty_target()
    roles, notes = roles_of_new_rows(trained, X, given_roles)
    roles |= {role: column_for(role, trained, X, given) for role, given in of_target.items()}
    as_trained = ReadOptions(not_missing=target.class_names).as_in(reading)
    classes = trained.classes
    if new_classes := _new_classes(target, X, y, as_trained):
        classes = [*target.class_labels, *new_classes]
        listed = quoted(map(spelling, new_classes))
        notes.append(f"The model never saw {listed}, and gets all such rows wrong.")
    data, source = read_dataset(
        X,
        y,
        task=target.task.name,
        pos_label=target.event_value or target.pos_label,
        horizon=target.horizon,
        costs=target.cost_table(),
        classes=classes,
        as_trained=as_trained,
        **roles,
    )
    data = replace(data, target=replace(data.target, top=target.top))
    if target.task.column_kind == "number":
        values = in_unit_of_training(
            pd.Series(data.target.values, name=data.target.name),
            data.typing.reading.written.get(data.target.name),
            reading.written.get(target.name),
            profile.target.largest,
        )
        data = replace(data, target=replace(data.target, values=values.to_numpy()))
    return data, replace(source, notes=(*source.notes, *notes))


def _after_the_history(
    model: Model, data: Dataset, source: Source
) -> tuple[Dataset, Source, History]:
    """Give the rows their past, and leave out those that have none."""
    rows = data.X.copy(deep=False) if isinstance(data.X, pd.DataFrame) else data.X
    if (time := source.columns.get("time")) and time in rows:
        rows[history_of(model).time] = rows[time]
    attach(data.typing.reading, rows)
    ahead = rows_ahead(model, rows, numbers_of(data.target), is_a_test=True)
    kept, notes = np.flatnonzero(ahead.past.has_any), source.notes
    if not len(kept):
        raise InputError(
            "The model knows none of these series, and they are too short to bring their own "
            "history."
        )
    if n_new := len(data) - len(kept):
        notes += (not_begun(n_new),)
    typing = replace(data.typing, of_the_time=ahead.history.made)
    data = Dataset(
        ahead.X, replace(data.target, outlook=ahead.past.outlook), data.roles, typing=typing
    )
    source = replace(source, index=source.index[kept], kept=source.kept[kept], notes=notes)
    return data.take(kept), with_series(source, ahead.history), ahead.history


def features_of_new_rows(run: Run, data: Dataset) -> tuple[Features, list[str]]:
    """Read the features, with notes. Unused ones only serve to recognise the training rows."""
    model, schema, notes = model_of(run), inputs_of(run), []
    if isinstance(data.X, pd.DataFrame):  # rows with no target may be gone, but the units hold
        data = replace(data, X=data.X.copy(deep=False))
        attach(data.typing.reading, data.X)
    try:
        X = model.read(data.X, with_unused=True)
    except InputError:
        X = model.read(data.X)
        notes.append(
            "Columns that the model does not use are absent or not as in training, so it is not "
            "known whether any of these rows was trained on."
        )
    dates = {column.name for column in schema.listed if column.kind == "date"}
    return X, notes + [
        note for name, note in cautions_by_column(schema, X).items() if name in dates
    ]


def _new_classes(target: Target, X: Features, y: Any, as_trained: ReadOptions) -> list[Any]:
    """Return the labels that training never saw, where they can be scored as further classes.

    They cannot with two classes, an order or costs, nor if no label is known. ``read_dataset``
    then refuses them, as it does a target column that is not there.
    """
    if len(target.task.output_labels) == 1 or target.task.has_order or target.costs is not None:
        return []
    if isinstance(y, str) and not names_column(y, X):
        return []
    labels = X[find_label(X, y)] if names_column(y, X) else as_column(y, "y")
    labels = typed_target(labels, target.task.name, as_trained)[0].dropna()
    unknown = labels[target.encode(labels) < 0].unique().tolist()
    return unknown if len(unknown) < labels.nunique() else []


def _baseline_predictions(
    training: Study, profile: Profile, target: Target, measure: Measure
) -> Predicted:
    """Predict for every row the constant that is best by the metric on the training rows.

    A run keeps the mean or the shares of all those rows, but the targets only of the held-out ones.
    """
    rows = np.unique(training.splits.rows)
    known, weights = training.target.take(rows), training.roles.take(rows).weights
    weights = np.ones(len(rows)) if weights is None else weights
    task, typical = known.task, np.pad(profile.typical, (0, target.n_classes - known.n_classes))
    best = typical[0] if task.is_best_at_the_mean(measure) else task.best_constant(measure, weights)
    return task.constant(best, typical, len(target), 0)


def _error_of_median(training: Study, profile: Profile, data: Dataset) -> float | None:
    if MAE not in data.task.losses or data.target.outlook is not None:
        return None
    median = _baseline_predictions(training, profile, data.target, MAE)
    return MAE.value(Cases(data.target, median, data.weights))


def _judged_periods(board: Scoreboard, promised: Promised) -> list[PeriodScore]:
    """Score each period, and hold it to the promise.

    Of many periods one will look bad by chance, so the verdicts use intervals that hold for all.
    They get a third of the chance of a false alarm, since that adds to the whole test's own.
    """
    periods = period_scores(board)
    if not periods:
        return []
    for_all = replace(board.judging, level=_bonferroni(board.level, 3 * len(periods)))
    widened = period_scores(Scoreboard(board.study, board.measure, for_all))
    length = promised.length_of(board.study.roles, board.study.splits.n_rows)
    judged = []
    for period, wide in zip(periods, widened, strict=True):
        own_length = length and max(1.0, length * period.rows / board.study.splits.n_rows)
        verdict = promised.judge(wide, own_length, for_all.level).verdict
        judged.append(structs.replace(period, verdict=verdict))
    return judged


def _bonferroni(level: float, n_intervals: int) -> float:
    """Return the level that each interval needs, for all to hold together at ``level``."""
    return 1 - (1 - level) / n_intervals


def _test_rows_id(X: Features, data: Dataset) -> str:
    """Return a digest of all that was given, whichever columns this model uses.

    It does not depend on the order of the rows or of the columns.
    """
    if sparse.issparse(X):
        hashes = with_labels(row_hashes(X, {}), data)
    else:
        hashes = row_hashes(X, dict(sorted(column_kinds(X).items())))
    return digest(np.sort(hashes))[:32]
