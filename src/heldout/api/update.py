"""A run's model, recalibrated to new labelled rows, and the held-out score of doing so."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from heldout.analyses.analysis import Subject, explanation_in
from heldout.analyses.checks.copies import with_copies_together
from heldout.analyses.checks.evidence import BesideTraining
from heldout.analyses.checks.run import most_serious_first, muted_codes, run_checks
from heldout.analyses.checks.survey import Survey
from heldout.analyses.checks.test_rows import check_test_overlap
from heldout.analyses.description import describe_columns
from heldout.analyses.segments.finding import find_segments
from heldout.analyses.summary import Explanation
from heldout.api.final_test import features_of_new_rows, read_labelled_rows
from heldout.api.predict import of_used_columns, predict_new_rows
from heldout.data.cells import column_kinds
from heldout.data.dataset import Dataset, Source, digest, fingerprint
from heldout.data.features import Features, as_features
from heldout.data.profile import Profile, profile_of
from heldout.data.reading.reading import Reading
from heldout.data.splitting import make_splits
from heldout.data.subgroups import row_names
from heldout.errors import InputError
from heldout.fitting.recalibration import Recalibration, recalibrate
from heldout.fitting.search import with_decision
from heldout.fitting.tuning import Tuning
from heldout.inference.baseline import baseline_outcomes
from heldout.inference.scoreboard import Judging, Scoreboard, with_labels_of_the_budget
from heldout.inference.study import FitDetails, Outcome, Study
from heldout.model.decision import Decision
from heldout.run.run import (
    Explained,
    FreshRun,
    Run,
    inputs_of,
    model_of,
    training_errors,
    training_of,
)
from heldout.run.summarise import RunFacts, role_columns
from heldout.tasks.catalogue import find_measure
from heldout.tasks.losses import Link
from heldout.tasks.metrics.budget import with_budget
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.means import LOG_LOSS, MAE, MSE, RMSE
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import Target, concatenate

UPDATED = "updated"
FEWEST_ROWS = 20
NOT_MEASURED = "An updated model learns nothing of the columns, so see the run that it came from"


def update_run(
    run: Run,
    X: Any,
    y: Any,
    roles: dict[str, Any],
    of_target: dict[str, Any],
    metric: str | Metric | None,
    mute: str | Sequence[str],
) -> Run:
    """``Result.update`` describes the arguments."""
    (trained, profile), model, muted = training_of(run), model_of(run), muted_codes(mute)
    data, source = _read(run, as_features(X), y, roles, of_target)
    top_rows = trained.top_rows if (trained.top_rows or len(data)) < len(data) else None
    data = replace(data, target=with_budget(data.target, top_rows))
    raw = predict_new_rows(structs.replace(model, decision=None), data.X, data.target)
    earlier = model.decision or Decision()
    if data.target.n_classes and earlier.apply(raw, data.target).proba is None:
        raise InputError("This model gives no probabilities to update. Refit it with --calibrate.")
    cases, loss = Cases(data.target, raw, data.weights), _loss_for(run, data.target)
    measure = find_measure(metric, data.target) if metric else RMSE if loss is MSE else loss
    deciding = {} if data.target.top else model.options_of_the_decision
    tuning = Tuning(
        threshold=deciding.get("threshold"),
        sensitivity=deciding.get("sensitivity"),
        top=data.target.top,
    )

    def learned_from(rows: np.ndarray) -> Recalibration:
        own = cases.take(rows)
        found = recalibrate(own, earlier, loss, profile.limits)
        if not (tuning.learns_decision and own.target.n_classes):
            return found
        moved = replace(own, predicted=found.decision.apply(own.predicted, own.target))
        threshold = tuning.learn_decision(moved, run.measure).threshold
        return replace(found, decision=structs.replace(found.decision, threshold=threshold))

    splits = make_splits("auto", data, trained.seed)
    by_split = [learned_from(train) for train, _ in splits]
    held_out = [
        each.decision.apply(raw.take(test), data.target)
        for each, (_, test) in zip(by_split, splits, strict=True)
    ]
    before = f"{trained.best} as it was"
    outcomes = {
        UPDATED: Outcome(
            concatenate(held_out),
            details=[FitDetails(each.settings) for each in by_split],
            overfit=0,
        ),
        before: Outcome(earlier.apply(raw, data.target).take(splits.rows), overfit=0),
    } | baseline_outcomes(data, splits, measure, None)
    study = Study(data.target, data.roles, splits, outcomes, given=[before])
    board = with_labels_of_the_budget(
        Scoreboard(study, measure, Judging(trained.level, trained.seed))
    )

    final = learned_from(np.arange(len(data)))
    options = {} if data.target.top is None else {"threshold": final.decision.threshold}
    updated = with_decision(model, final.decision, **options)
    survey, names = Survey(data), row_names(source, [])
    on_new_rows = BesideTraining(data, source, of_used_columns(profile, inputs_of(run)))
    findings = [
        *run_checks({"test-overlap": check_test_overlap}, on_new_rows, muted),
        *(finding for finding in training_errors(trained) if finding.code not in muted),
    ]
    model_id = digest(trained.model_id, fingerprint(data))[:32]
    facts = RunFacts(
        kind="evaluate",
        id=digest(model_id, measure.name, muted)[:32],
        features=trained.features,
        roles=role_columns(source),
        assumed=[] if metric else ["metric"],
        notes=source.notes,
        muted=muted,
        top_rows=top_rows,
        reading=trained.reading or Reading(),
    )
    known = {
        "data": describe_columns(data, source),
        "recipes": {},
        "model_id": model_id,
        "final_settings": final.settings,
        "segments": find_segments(board, survey),
        "updated_from": trained.best,
        "pools_rare_levels": trained.pools_rare_levels,
    }
    return FreshRun(
        Subject(board, names, final.decision.threshold),
        facts,
        most_serious_first(findings),
        known,
        model=updated,
        profile=_of_both(profile, data, source),
        metric=metric if isinstance(metric, Metric) else None,
        explained=_without_explanation(run),
    )


def _read(
    run: Run, X: Features, y: Any, roles: dict[str, Any], of_target: dict[str, Any]
) -> tuple[Dataset, Source]:
    if model_of(run).history is not None:
        raise InputError("A forecast needs no update: give predict its newer history.")
    data, source = read_labelled_rows(run, X, y, roles, of_target)
    if data.target.n_classes > model_of(run).target.n_classes:
        raise InputError("These rows have a class that the model never saw, so it takes a refit.")
    if len(data) < FEWEST_ROWS:
        raise InputError(f"An update takes at least {FEWEST_ROWS} rows, and these are {len(data)}.")
    data.task.check_learnable(is_assumed=False)
    features, notes = features_of_new_rows(run, data)
    data, source = replace(data, X=features), replace(source, notes=(*source.notes, *notes))
    if data.roles.groups is not None and not data.roles.groups.any():  # one site, to stay at
        columns = {role: name for role, name in source.columns.items() if role != "groups"}
        source = replace(source, columns=columns, group_labels=None)
        data = replace(data, roles=replace(data.roles, groups=None))
    return (data if source.has_frequencies else with_copies_together(data)), source


def _loss_for(run: Run, target: Target) -> Measure:
    """Return what the recalibration minimises. A model of the median stays one."""
    task = target.task
    if target.n_classes:
        return LOG_LOSS
    if task.losses.get(run.measure) == "absolute_error":
        return MAE
    return task.metrics[0] if task.link_to_recalibrate is Link.LOG_NUMBER else task.squared_error


def _of_both(earlier: Profile, data: Dataset, source: Source) -> Profile:
    """New rows are expected to be like these, and the model has seen both these and the earlier."""
    if column_kinds(data.X).keys() != earlier.kinds.keys():
        return earlier
    own = profile_of(data, source, earlier.kinds.keys() - set(earlier.compared))
    rows = np.union1d(own.rows, earlier.rows)
    return replace(own, kinds=earlier.kinds, rows=rows, limits=earlier.limits)


def _without_explanation(run: Run) -> Explained | None:
    """Keep just what the contributions of a row need."""
    if (earlier := explanation_in(run.summary)) is None:
        return None
    absent = dict.fromkeys(("importance", "effects", "components", "selection"), NOT_MEASURED)
    explanation = Explanation(earlier.output, [], None, [], {}, None, None, absent)
    return Explained(explanation, run.background)
