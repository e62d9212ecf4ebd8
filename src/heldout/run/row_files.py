"""The files in which a run keeps what it knows of rows.

``predictions.parquet`` has every held-out prediction, with what is needed to score it again.
``training.npz`` is the profile of the training rows: hashes and counts, and no row. Contributions
are measured against the few training rows of ``background.parquet``.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import convert

from heldout.analyses.summary import ResultSummary
from heldout.data.profile import Profile
from heldout.data.reading.zones import in_zone
from heldout.data.roles import Roles, read_times
from heldout.data.splits import Splits
from heldout.data.subgroups import RowNames, Subgroups
from heldout.errors import InputError, quote
from heldout.inference.study import FitDetails, Outcome, Study
from heldout.plain_data import FORMAT, from_json
from heldout.run import upgrade
from heldout.run.folder import BACKGROUND, PREDICTIONS, PROFILE, RunFiles
from heldout.run.result_file import Versioned, check_format
from heldout.tasks.target import OUTLOOK, Predicted, Target

FORMAT_KEY = b"heldout_format"
REQUIRED_COLUMNS = ("model", "row", "position", "repeat", "fold", "actual")
UNLISTED_OUTLOOK = ("origin", "anchor", "spread", "growth", "floor", "scale")
"""The parts of a forecast's outlook that are stored, and that ``predictions`` does not show."""
HASHES = ("rows", "groups", "unlabelled_rows")
UNPARSABLE = (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, pa.ArrowException)


def prediction_frame(
    study: Study, index: pd.Index, series: pd.Index | None, model: str
) -> pd.DataFrame:
    """Return one model's held-out predictions, with a row for each time that a row was held out."""
    splits, target = study.as_far_as(model).splits, study.target
    predictions = study.outcomes[model].held_out
    split = splits.split_of_prediction
    columns = {
        "row": index.to_flat_index()[splits.rows],
        "repeat": splits.repeat[split],
        "fold": splits.fold[split],
        "actual": target.task.cells(target.values[splits.rows]),
    }
    held_out = target.take(splits.rows)
    columns |= {
        name: cells for name, cells in held_out.by_row.items() if name in ("exposure", "event")
    }
    if held_out.outlook is not None and study.roles.time is not None:
        time, zone = study.roles.time[splits.rows], study.roles.zone
        columns["series"] = pd.Categorical.from_codes(held_out.outlook["series"], series)
        columns["time"] = time if zone is None else in_zone(time, zone).array
        columns["step"] = held_out.outlook["step"]
    if predictions.pred is not None:
        columns[target.task.prediction] = target.task.cells(held_out.as_values(predictions.pred))
    for prefix, by_class in (("proba", predictions.proba), ("score", predictions.score)):
        if by_class is not None:
            columns.update(zip(_class_columns(prefix, target), by_class.T, strict=True))
    return pd.DataFrame(columns)


def predictions_file(study: Study, names: RowNames) -> bytes:
    rows, roles = study.splits.rows, study.roles
    time: Any = roles.time
    if roles.zone is not None:
        time = in_zone(time, roles.zone).array
    of_rows = {
        "position": np.arange(study.splits.n_rows),
        "file_row": names.file_row,
        **{_subgroup_column(number): each for number, each in enumerate(names.subgroups)},
        "weight": roles.weights,
        "group": roles.groups,
        "time": time,
    }
    if (outlook := study.target.outlook) is not None:
        of_rows |= {name: outlook[name] for name in UNLISTED_OUTLOOK}
    shared = {name: values[rows] for name, values in of_rows.items() if values is not None}
    index = _storable_index(names.index)
    tables = []
    for model, outcome in study.outcomes.items():
        if outcome.failure is None:
            frame = prediction_frame(study, index, names.series, model)
            frame = frame.assign(**{name: values[: len(frame)] for name, values in shared.items()})
            table = pa.Table.from_pandas(frame, preserve_index=False)
            tables.append(table.add_column(0, "model", pa.repeat(model, len(frame))))
    table = pa.concat_tables(tables, promote_options="default")
    return _as_parquet(table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)}))


def read_predictions(files: RunFiles, summary: ResultSummary) -> tuple[Study, RowNames]:
    """Read the predictions of a run, and check that they are those that its summary is of."""
    with _parsing(files, PREDICTIONS) as content:
        table = pq.read_table(pa.BufferReader(content))
        stored_format = int(table.schema.metadata[FORMAT_KEY])
    check_format(stored_format, quote(files.folder / PREDICTIONS, 200))
    frame = table.to_pandas()
    if not _fits_summary(frame, summary):
        problem = "does not fit result.json: one of them is damaged, or is from another run"
        raise files.error(PREDICTIONS, problem)
    return _study_of(frame, summary)


def profile_file(profile: Profile) -> bytes:
    """Store the hashes as arrays, and the rest as the bytes of a JSON text, ``facts``."""
    facts = vars(profile) | {"format": FORMAT}
    hashes: dict[str, Any] = {name: facts.pop(name) for name in HASHES}
    text = json.dumps(facts, default=asdict)
    content = io.BytesIO()
    np.savez(content, facts=np.frombuffer(text.encode(), np.uint8), **hashes)
    return content.getvalue()


def read_profile(files: RunFiles) -> Profile:
    with _parsing(files, PROFILE) as content:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].tobytes())
            hashes = {name: stored[name] for name in HASHES if name in stored}
        check_format(from_json(facts, Versioned).format, quote(files.folder / PROFILE, 200))
        profile = convert(upgrade.profile(facts | hashes), Profile)
    if not set(profile.histograms) <= set(profile.compared) <= set(profile.kinds):
        raise files.error(PROFILE, "is damaged")
    return profile


def background_file(background: pd.DataFrame) -> bytes | None:
    """Return None for cells that Parquet cannot hold, such as a user's own objects."""
    try:
        return _as_parquet(pa.Table.from_pandas(background, preserve_index=False))
    except (pa.ArrowException, TypeError, ValueError):
        return None


def read_background(files: RunFiles, n_features: int) -> pd.DataFrame:
    with _parsing(files, BACKGROUND) as content:
        background = pq.read_table(pa.BufferReader(content)).to_pandas()
    if background.shape[1] != n_features or background.empty:
        raise files.error(BACKGROUND, "is damaged")
    return background


@contextmanager
def _parsing(files: RunFiles, name: str) -> Iterator[bytes]:
    """Give the content of a file, and call the file damaged if the block cannot parse it."""
    content = files.read(name)
    try:
        yield content
    except InputError:
        raise
    except UNPARSABLE:
        raise files.error(name, "is damaged") from None


def _as_parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


def _fits_summary(frame: pd.DataFrame, summary: ResultSummary) -> bool:
    of_target = summary.empty_target().by_row.keys() - {"values", "outlook"}
    if summary.season is not None:
        of_target |= {"series", "time", "step", *UNLISTED_OUTLOOK}
    if not {*REQUIRED_COLUMNS, *of_target} <= set(frame.columns):
        return False
    fitted = {model.name for model in summary.models if model.failure is None}
    rows_by_model = frame["model"].value_counts()
    if set(rows_by_model.index) != fitted:
        return False
    starts = _splits_of(frame[frame["model"] == summary.best], summary).starts
    for name in fitted:
        n_splits = summary.model_named(name).dropped_after or len(starts) - 1
        if n_splits >= len(starts) or rows_by_model[name] != starts[n_splits]:
            return False
    position = frame["position"]
    if position.dtype.kind not in "iu" or not position.between(0, summary.rows - 1).all():
        return False
    if summary.bound_task.column_kind == "number":
        return frame["actual"].dtype.kind == "f"
    return bool((summary.empty_target().encode(frame["actual"]) >= 0).all())


def _study_of(frame: pd.DataFrame, summary: ResultSummary) -> tuple[Study, RowNames]:
    by_model = dict(iter(frame.groupby("model", sort=False)))
    # All models have the same rows in the same order, and a dropped one the first of them.
    any_model = by_model[summary.best]
    splits = _splits_of(any_model, summary)

    # A row that was never held out is never looked at either, so any row's values may stand in.
    prediction_of_row = np.zeros(summary.rows, dtype=np.intp)
    prediction_of_row[splits.rows] = np.arange(len(splits.rows))
    by_row = any_model.take(prediction_of_row)

    def optional(name: str) -> Any:
        return by_row[name].to_numpy() if name in by_row else None

    target = summary.empty_target()
    values = target.task.encode(by_row["actual"], "actual")
    target = replace(target, values=values, event=optional("event"), exposure=optional("exposure"))
    outcomes, series = {}, None
    if target.outlook is not None:
        cells, outlook = pd.Categorical(by_row["series"]), np.zeros(summary.rows, OUTLOOK)
        for name in ("step", *UNLISTED_OUTLOOK):
            outlook[name] = by_row[name]
        outlook["series"], series = cells.codes, cells.categories
        target = replace(target, outlook=outlook)
    for model in summary.models:
        if model.failure is None:
            predictions = _predictions_of(by_model[model.name], target)
            outcomes[model.name] = Outcome(
                predictions,
                fit_seconds=model.fit_seconds,
                details=[FitDetails(leaves=fit.leaves) for fit in model.fits],
                n_splits=model.dropped_after,
                overfit=model.overfit,
            )
        else:
            outcomes[model.name] = Outcome(failure=model.failure)
    time, zone = optional("time"), None
    if time is not None and isinstance(by_row["time"].dtype, pd.DatetimeTZDtype):
        time, zone = read_times(by_row["time"])
    of_copies = summary.splits.unit == "distinct rows"
    roles = Roles(optional("weight"), optional("group"), time, zone=zone, of_copies=of_copies)
    subgroups: Subgroups = []
    while (column := _subgroup_column(len(subgroups))) in by_row:
        subgroups.append(pd.Categorical(by_row[column]))
    names = RowNames(pd.Index(by_row["row"]), optional("file_row"), subgroups, series=series)
    return Study(target, roles, splits, outcomes, summary.features, summary.given), names


def _splits_of(frame: pd.DataFrame, summary: ResultSummary) -> Splits:
    starts_a_split = frame[["repeat", "fold"]].diff().ne(0).any(axis=1)
    starts = np.flatnonzero(starts_a_split)
    return Splits(
        summary.splits.kind,
        summary.splits.description,
        summary.rows,
        frame["position"].to_numpy(),
        np.append(starts, len(frame)),
        frame["repeat"].to_numpy()[starts],
        summary.splits.test_share,
    )


def _predictions_of(frame: pd.DataFrame, target: Target) -> Predicted:
    # A column that only other models have is empty in this one's rows.
    frame = frame.dropna(axis=1, how="all")

    def by_class(prefix: str) -> np.ndarray | None:
        names = _class_columns(prefix, target)
        if set(names) <= set(frame.columns):
            return frame[names].to_numpy()
        return None

    pred, name = None, target.task.prediction
    if name in frame:
        pred = target.take(frame["position"].to_numpy()).as_predictions(
            target.task.encode(frame[name], name)
        )
    return Predicted(pred, by_class("proba"), by_class("score"))


def _storable_index(index: pd.Index) -> pd.Index:
    """Return the index with labels that Parquet can hold: tuples and mixed types become text."""
    index = index.to_flat_index()
    if index.dtype == object and index.inferred_type not in ("string", "date", "integer"):
        return index.map(str)
    return index


def _subgroup_column(number: int) -> str:
    return "subgroup" if number == 0 else f"subgroup_{number + 1}"


def _class_columns(prefix: str, target: Target) -> list[str]:
    return [f"{prefix}_{name}" for name in target.class_names] or [prefix]
