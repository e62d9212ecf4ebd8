"""All that is decided, and checked, before anything is fitted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.checks.copies import with_copies_together
from heldout.analyses.checks.entities import identifiers_among
from heldout.analyses.checks.run import muted_codes
from heldout.analyses.checks.survey import Survey, series_of
from heldout.analyses.set_up import RoleColumns, Verb
from heldout.api.existing import Existing, given_columns, read_existing
from heldout.api.series import (
    Panel,
    SeriesOptions,
    asks_for_series,
    has_calendar_effect,
    key_columns,
    plan_panel,
    task_of_series,
    with_their_past,
)
from heldout.data.dataset import Dataset, Source, check_learnable, digest, fingerprint, read_dataset
from heldout.data.features import Features, as_features, column_names, find_label
from heldout.data.input_spec import empty_columns
from heldout.data.splits import Splits
from heldout.data.splitting import (
    goes_forward,
    is_index_pairs,
    make_splits,
    renumber,
    with_gap,
    with_order_of,
)
from heldout.data.subgroups import Subgroups, read_subgroups
from heldout.errors import FILE_ROW, InputError, count, quote, quoted, shell_word, unknown, warn
from heldout.estimators.convert import unfitted_estimator
from heldout.estimators.feature_sets import crossed, name_on_set, with_text_names
from heldout.estimators.lineup import LineUp, has_classifier, line_up
from heldout.fitting.blending import Blending, Mixture, can_learn_weights
from heldout.fitting.checkpoint import Checkpoint
from heldout.fitting.procedure import Procedure, bare_models
from heldout.fitting.runner import Runner, TimeLimit
from heldout.inference.scoreboard import Judging
from heldout.inference.study import BASELINES
from heldout.inference.variance import has_folds
from heldout.learners.knn import NeighboursLearner
from heldout.model.foreign.recipe import recipe
from heldout.run.summarise import RunFacts, role_columns
from heldout.series.history import History
from heldout.tasks.catalogue import find_measure, implied_task
from heldout.tasks.metrics.budget import rows_in_budget, with_budget
from heldout.tasks.metrics.custom import Metric, UserMeasure
from heldout.tasks.metrics.measure import Measure


@dataclass(frozen=True, eq=False)
class Plan:
    data: Dataset
    source: Source
    subgroups: Subgroups
    splits: Splits
    measure: Measure
    judging: Judging
    procedures: dict[str, Procedure]
    blends: dict[str, Blending]
    assumed: list[str]
    notes: list[str]
    adaptations: dict[str, str]
    """Those of the notes that are on one model, by its name."""
    muted: tuple[str, ...]
    aside: pd.DataFrame | None
    """Columns that were left out, and the index, for the checks to look at."""
    metric: Metric | None
    """The user's own, if it is what ranks."""
    kind: Verb = "evaluate"
    time_limit: TimeLimit | None = None
    panel: Panel | None = None
    """Where the rows are of series that are to be forecast."""
    existing: Sequence[Existing] = ()
    top_rows: int | None = None
    """The budget, where it was given as a number of rows."""

    @property
    def history(self) -> History | None:
        return None if self.panel is None else self.panel.history

    @property
    def season(self) -> int:
        return 1 if self.history is None else self.history.timing.season

    @property
    def final_rows(self) -> np.ndarray | None:
        """Those that the model which is handed over learns from; None for all."""
        return None if self.panel is None else self.panel.final_rows

    @property
    def seed(self) -> int:
        return self.judging.seed

    @cached_property
    def series(self) -> np.ndarray | None:
        """Each row's series, where a time is declared and some column is the key of a panel."""
        if self.data.roles.time is None or self.data.roles.groups is not None or self.history:
            return None
        found = series_of(Survey(self.data, self.aside))
        return found.of_row if found and found.keys else None

    @cached_property
    def data_id(self) -> str:
        return fingerprint(self.data)

    @cached_property
    def recipes(self) -> dict[str, Any]:
        recipes = {name: recipe(unfitted_estimator(each)) for name, each in self.procedures.items()}
        for name, blend in self.blends.items():
            members = [member for member in blend.members if member in self.procedures]
            recipes[name] = recipe({"mixes": members, **blend.options()})
        return recipes

    @cached_property
    def run_id(self) -> str:
        """Equal for two runs exactly if they would give the same result."""
        splits = self.splits
        split_by = splits.description, splits.rows, splits.starts, *(splits.training or ())
        metric = self.measure.name if self.metric is None else recipe(self.metric)
        seconds = self.time_limit and self.time_limit.seconds
        judged_by = self.kind, metric, self.judging, *self.subgroups, self.muted, seconds
        existing = (fingerprint(each.data) + each.name for each in self.existing)
        return digest(self.data_id, *existing, *split_by, self.recipes, *judged_by)[:32]

    def model_id(self, name: str, mixture: Mixture | None) -> str:
        """Equal for two runs whose final models are the same, whatever they competed with."""
        made_by = self.recipes.get(name)
        if mixture is not None:
            made_by = recipe(mixture), [self.recipes[member] for member in mixture.weights]
        return digest(self.data_id, name, made_by, self.seed)[:32]

    def facts(self) -> RunFacts:
        return RunFacts(
            kind=self.kind,
            id=self.run_id,
            features=self.data.X.shape[1],
            roles=role_columns(self.source),
            assumed=self.assumed,
            notes=self.notes,
            muted=self.muted,
            recipes=self.recipes,
            reading=self.data.typing.reading,
            history=self.history,
            top_rows=self.top_rows,
        )


def make_plan(
    models: Any,
    X: Any,
    y: Any,
    judging: Judging,
    *,
    metric: str | Metric = "auto",
    cv: Any = "auto",
    by: Any = None,
    feature_sets: Any = None,
    mute: str | Sequence[str] = (),
    drop: Any = (),
    keep: Any = (),
    drop_duplicates: bool = False,
    series: Any = None,
    season: int | None = None,
    gap: int | None = None,
    top: Any = None,
    given: Any = None,
    **declared: Any,
) -> Plan:
    """Read and check everything. ``declared`` has the roles, task, positive class and costs."""
    table, of_series = as_features(X), None
    keys: list[Any] = []
    assumed = left_at_auto(
        task=declared["task"], metric=metric, cv=cv, pos_label=declared["pos_label"]
    )
    cv = with_gap(cv, gap)
    if asks_for_series(series, season, declared):
        cells, keys = key_columns(table, series, [y, declared["time"]])
        of_series = SeriesOptions(cells, declared.pop("horizon"), season, gap)
        has_classes = has_classifier(models) or any(
            declared[each] is not None for each in ("pos_label", "costs", "order")
        )
        declared["task"] = task_of_series(declared["task"], table, y, has_classes=has_classes)
        assumed += left_at_auto(horizon=of_series.horizon, season=season)
    declared["task"] = implied_task(declared["task"], declared)
    if declared["task"] != "auto" and "task" in assumed:
        assumed.remove("task")
    if drop_duplicates and declared.get("frequency") is not None:
        raise InputError("A frequency says that equal rows are meant. Leave out --drop-duplicates.")
    scores_in_use, of_scores = given_columns(table, given)
    for label in {find_label(table, role) for role in (y, *declared.values())}.intersection(
        of_scores
    ):
        raise InputError(f"Column {quote(label)} has another role, so it is no existing score.")
    keys += of_scores
    roles = [y, *keys, *(declared.get(role) for role in RoleColumns.__struct_fields__)]
    dropped = _features_named(table, drop, "drop", roles)
    kept = _features_named(table, keep, "keep", roles)
    for name in set(dropped) & set(kept):
        raise InputError(f"Column {quote(name)} cannot be both dropped and kept.")
    X = table.drop(columns=[*dropped, *keys]) if dropped or keys else table
    read = partial(_read_learnable, models, has_a_past=of_series is not None)
    data, source = read(X, y, declared)
    identifiers = [] if feature_sets is not None else _identifiers(models, data, metric, kept)
    if identifiers:
        X, dropped = X.drop(columns=identifiers), [*dropped, *identifiers]
        data, source = read(X, y, declared)
    if drop_duplicates:
        is_copy = (
            pd.Index(Survey(data).copies).duplicated()
            if of_series is None
            else table.take(source.kept).duplicated()
        )
        declared["copies"] = source.kept[is_copy]
        data, source = read(X, y, declared)
    assumed += assumed_horizon(data, declared.get("horizon"))
    if of_series is not None and (top is not None or scores_in_use):
        raise InputError("A forecast takes neither --top (top=) nor --given (given=).")
    if is_index_pairs(cv) and not np.array_equal(source.kept, np.arange(X.shape[0])):
        cv = renumber(cv, source.kept, X.shape[0])
    panel = None
    if of_series is not None:
        panel = plan_panel(data, source, of_series, cv)
        data, source, splits = panel.data, panel.source, panel.splits
        feature_sets = with_their_past(feature_sets, panel)
    else:
        if not (goes_forward(cv) or source.has_frequencies):
            data = with_copies_together(data)
        splits = make_splits(cv, data, judging.seed)
        time = find_label(X, declared["time"])
        if time is not None and feature_sets is None and _wants_the_calendar(models, data, splits):
            data, source = _with_the_time_as_a_feature(
                *read(X, y, declared | {"time": X[time]}), time
            )
        data = with_order_of(cv, data)
    data = replace(data, target=with_budget(data.target, top))
    existing = list(read_existing(scores_in_use, data, source))
    if judging.interval == "corrected_t" and not has_folds(splits):
        raise InputError(
            f"The corrected t needs several folds of several rows, not {splits.description}."
        )
    measure = find_measure(metric, data.target, leave_one_out=splits.kind == "leave-one-out")
    own_metric = measure.metric if isinstance(measure, UserMeasure) else None
    lined_up = line_up(models, data, own_metric or measure.name)
    procedures, notes_on_models = lined_up.procedures, lined_up.notes
    if feature_sets is not None:
        procedures = crossed(procedures, feature_sets, data.X)
    procedures = {name: with_text_names(each, data.X) for name, each in procedures.items()}
    blends, notes_on_blends = plan_blends(lined_up, procedures, feature_sets, data, splits)
    _check_names([*procedures, *blends], [each.name for each in existing], judging.primary)
    bare = bare_models(procedures)
    if bare and data.typing.given is not None:
        notes_on_models.append(f"The cells go to {quoted(bare)} as they were given, untyped.")
    if len(bare) < len(procedures):
        for problem in data.typing.problems:
            warn(problem)
    return Plan(
        data=data,
        source=source,
        subgroups=read_subgroups(by, table, source),
        splits=splits,
        measure=measure,
        judging=judging,
        procedures=procedures,
        blends=blends,
        assumed=assumed,
        notes=[
            *source.notes,
            *_say_left_out(identifiers),
            *notes_on_models,
            *notes_on_blends,
            *(note for each in existing for note in each.notes),
            *_empty(data.X, splits),
            *_cautions(data, assumed),
        ],
        adaptations=lined_up.adaptations,
        muted=muted_codes(mute),
        aside=aside_of(table[dropped] if dropped else None, source),
        metric=own_metric,
        panel=panel,
        existing=existing,
        top_rows=rows_in_budget(top),
    )


def _check_names(models: list[str], given: list[str], primary: str | None) -> None:
    for name in given:
        if name in (*models, *BASELINES) or given.count(name) > 1:
            raise InputError(
                f"The existing score {quote(name)} has the name of a model. Rename it."
            )
    if primary is not None and primary not in models:
        raise unknown("model in this run for --primary (primary=) called", primary, models)


def _wants_the_calendar(models: Any, data: Dataset, splits: Splits) -> bool:
    """Only rows that are never tested decide. A user's own estimator gets just its own columns."""
    before_any_test = np.setdiff1d(splits.train(0), splits.tested)
    return has_calendar_effect(data, before_any_test) and not bare_models(
        line_up(models, data, "auto").procedures
    )


def _with_the_time_as_a_feature(data: Dataset, source: Source, time: Any) -> tuple[Dataset, Source]:
    note = (
        f"The target goes with the calendar, so {quote(time)} is a feature too, with its month, "
        "weekday and hour. New rows need that column."
    )
    typing = replace(data.typing, of_the_time=(str(time),))
    return replace(data, typing=typing), replace(source, notes=(*source.notes, note))


def _read_learnable(
    models: Any, X: Features, y: Any, declared: dict[str, Any], *, has_a_past: bool
) -> tuple[Dataset, Source]:
    """Read the rows, and refuse them if no model could be both fitted and judged."""
    keep_labels = has_classifier(models)
    data, source = read_dataset(X, y, keep_labels=keep_labels, **declared)
    check_learnable(
        data, is_assumed=declared["task"] == "auto" and not keep_labels, has_a_past=has_a_past
    )
    return data, source


def _features_named(X: Features, value: Any, option: str, roles: list[Any]) -> list[Any]:
    """Return the labels of the columns that ``drop`` or ``keep`` names."""
    if value is None:
        return []
    given = list(dict.fromkeys(value if pd.api.types.is_list_like(value) else [value]))
    if not given:
        return []
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"{option}={value!r} names columns, but X has no column names.")
    names = [name if name in X.columns else find_label(X, name) for name in given]
    with_roles = [find_label(X, role) for role in roles]
    for name, as_given in zip(names, given, strict=True):
        if name not in X.columns:
            raise unknown("column", as_given, X.columns)
        if name in with_roles:
            raise InputError(
                f"Column {quote(name)} has a role, so it is not a feature. "
                f"Leave out --{option} ({option}=)."
            )
    return names


def _identifiers(models: Any, data: Dataset, metric: str | Metric, kept: list[Any]) -> list[Any]:
    """Return the labels of the identifiers that can be left out.

    None can where a user's own estimator may ask for a column by its name or its position.
    """
    if not isinstance(data.X, pd.DataFrame):
        return []
    names = identifiers_among(Survey(data))
    found = [label for label in data.X.columns if str(label) in names and label not in kept]
    if len(found) in (0, data.X.shape[1]):
        return []
    procedures = line_up(models, data, metric).procedures
    if bare_models(procedures):
        return []
    steps = [each.steps for each in procedures.values() if each.steps]
    asked_for = {str(label) for each in steps for label in each.columns or ()}
    return [label for label in found if str(label) not in asked_for]


def _say_left_out(identifiers: list[Any]) -> Iterator[str]:
    if identifiers:
        what = "an identifier" if len(identifiers) == 1 else "identifiers"
        yield (
            f"Left out {quoted(identifiers)} as {what}. To learn from such a column, pass --keep "
            f"{shell_word(str(identifiers[0]))} (keep=)."
        )


def _empty(X: Features, splits: Splits) -> Iterator[str]:
    """Yield notes on the columns that are empty throughout, or in a split's training rows."""
    if not isinstance(X, pd.DataFrame) and (not isinstance(X, np.ndarray) or X.dtype.kind != "f"):
        return
    frame = pd.DataFrame(X, copy=False)
    with_gaps = np.flatnonzero(frame.isna().any())
    if not len(with_gaps):
        return
    names, frame = np.array(column_names(X), object)[with_gaps], frame.iloc[:, with_gaps]
    throughout = empty_columns(frame)
    if throughout and frame.index.name != FILE_ROW:  # the reader has said so of a file
        yield f"There is no value in {quoted(names[sorted(throughout)])}."
    by_split = [empty_columns(frame, splits.train(j)) - throughout for j in range(len(splits))]
    if sometimes := sorted(set().union(*by_split)):
        yield (
            f"There is no value in {quoted(names[sometimes])} in the training rows of "
            f"{sum(map(bool, by_split)):,} of {count(len(splits), 'split')}, so the models there "
            "learn nothing from it."
        )


def _cautions(data: Dataset, assumed: list[str]) -> Iterator[str]:
    if names := data.text_columns:
        yield (
            f"The words of {quoted(names)} are learned from, as text. To take a column as "
            f"categories instead, pass --type {shell_word(names[0])} category."
        )
    yield from data.task.cautions(assumed)


def aside_of(dropped: pd.DataFrame | None, source: Source) -> pd.DataFrame | None:
    aside = pd.DataFrame(index=source.index) if dropped is None else dropped.take(source.kept)
    for level, name in enumerate(source.index.names):
        values = source.index.get_level_values(level)
        if name != FILE_ROW and (name is not None or values.dtype.kind == "M"):
            aside = aside.assign(**{str(name or "the index"): values})
    return aside if aside.shape[1] else None


def left_at_auto(**options: Any) -> list[str]:
    return [k for k, v in options.items() if v is None or (isinstance(v, str) and v == "auto")]


def assumed_horizon(data: Dataset, given: float | None) -> list[str]:
    return ["horizon"] if given is None and data.target.horizon is not None else []


def plan_blends(
    line_up: LineUp,
    procedures: Mapping[str, Procedure],
    feature_sets: Mapping[str, Sequence[Any]] | None,
    data: Dataset,
    splits: Splits,
) -> tuple[dict[str, Blending], list[str]]:
    """Return the blends, one for each feature set, and notes on what they leave out.

    ``procedures`` are those of the line-up, each on each feature set.
    """
    if not line_up.blends:
        return {}, []
    members, notes = _members(_without_stored_rows(line_up), data)
    why_not = None
    if len(members) < 2:
        why_not = "it needs two other models that it can mix"
    elif not can_learn_weights(splits, data.roles):
        why_not = "its weights must come from an earlier period, and only one period is tested"
    if why_not is not None:
        for name in line_up.blends.keys() - line_up.from_auto:
            raise InputError(
                f"{quote(name)} mixes the other models of a run, but here {why_not}. "
                + " ".join(notes or ['Name it beside them, as in "linear,kernel,blend".'])
            )
        return {}, [f"auto leaves out blend: {why_not}."]

    blends = {}
    for label in feature_sets or [None]:
        on_set = {
            name_on_set(name, label): procedures[name_on_set(name, label)] for name in members
        }
        # Any other set than a built-in's only spells the names of the columns as text.
        first = min(on_set.values(), key=lambda each: not each.takes_encoded_rows)
        for name, tuning in line_up.blends.items():
            blends[name_on_set(name, label)] = Blending(on_set, tuning, first.feature_set)
    return blends, notes


def _without_stored_rows(line_up: LineUp) -> dict[str, Procedure]:
    """``knn`` is its training rows, so a blend that is to be passed on has it only on request."""
    unasked = line_up.from_auto & {NeighboursLearner.name}
    return {name: each for name, each in line_up.procedures.items() if name not in unasked}


def _members(procedures: Mapping[str, Procedure], data: Dataset) -> tuple[list[str], list[str]]:
    """A blend reads new rows once, so all its members must want them read alike."""
    bare = bare_models(procedures)
    if data.typing.given is None or len(bare) in (0, len(procedures)):
        return list(procedures), []
    note = f"blend leaves out {quoted(bare)}, since the others take the cells typed."
    return [name for name in procedures if name not in bare], [note]


CheckpointOption = str | PathLike[str] | Callable[[Plan, str], Checkpoint] | None
"""A folder, or a function from the plan and the run's id to a checkpoint.

The function is the command's, which names a run's folder after its data, and must be able to refuse
the run before anything is fitted.
"""


def make_runner(
    plan: Plan,
    run_id: str,
    *,
    n_jobs: int | None,
    client: Any,
    checkpoint: CheckpointOption,
    progress: bool | str,
) -> Runner:
    if checkpoint is None:
        return Runner(n_jobs, progress, client)
    opened = checkpoint(plan, run_id) if callable(checkpoint) else Checkpoint(checkpoint)
    return Runner(n_jobs, progress, client, opened)
