"""``predictions.parquet``: every held-out prediction, with what is needed to score it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.dataset.dataset import Source
from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.errors import FILE_ROW, InputError, quote
from heldout.files import atomically
from heldout.predictions import Outcome, Predicted, Study
from heldout.splits.splits import Splits
from heldout.storage.summary import FORMAT, check_format

FILE = "predictions.parquet"
FORMAT_KEY = b"heldout_format"


@dataclass(frozen=True, eq=False)
class RowNames:
    """How the rows of a study are known to the user."""

    index: pd.Index
    file_row: np.ndarray | None = None
    """For a file, the row number that a spreadsheet shows."""
    subgroup: pd.Categorical | None = None


def row_names(source: Source, subgroup: pd.Categorical | None) -> RowNames:
    """Messages about a file count rows as a spreadsheet does, and predictions as ``read_table``."""
    if source.index.name == FILE_ROW:
        return RowNames(pd.Index(source.kept), source.index.to_numpy(), subgroup)
    return RowNames(source.index, None, subgroup)


def prediction_frame(study: Study, index: pd.Index, model: str) -> pd.DataFrame:
    splits, target, said = study.splits, study.target, study.outcomes[model].held_out
    split = splits.split_of_prediction
    columns = {
        "row": index.to_flat_index()[splits.rows],
        "repeat": splits.repeat[split],
        "fold": splits.fold[split],
        "actual": _labels(target, target.values[splits.rows]),
    }
    if said.pred is not None:
        columns["predicted"] = _labels(target, said.pred)
    for prefix, part in (("proba", said.proba), ("score", said.score)):
        if part is not None:
            columns |= {f"{prefix}_{name}": part[:, k] for k, name in enumerate(target.class_names)}
    return pd.DataFrame(columns)


def _labels(target: Target, values: np.ndarray) -> Any:
    return values if target.classes is None else pd.Index(target.classes).take(values)


def write_predictions(folder: Path, study: Study, names: RowNames) -> None:
    rows, roles = study.splits.rows, study.roles
    of_rows = {
        "position": np.arange(study.splits.n_rows),
        "file_row": names.file_row,
        "subgroup": names.subgroup,
        "weight": roles.weights,
        "group": roles.groups,
        "time": roles.time,
    }
    shared = {name: values[rows] for name, values in of_rows.items() if values is not None}
    index = names.index.to_flat_index()
    if index.dtype == object and index.inferred_type not in ("string", "date", "integer"):
        index = index.map(str)
    tables = [
        pa.Table.from_pandas(
            prediction_frame(study, index, model).assign(**shared), preserve_index=False
        ).add_column(0, "model", pa.repeat(model, len(rows)))
        for model, outcome in study.outcomes.items()
        if outcome.failure is None
    ]
    table = pa.concat_tables(tables, promote_options="default")
    with atomically(folder / FILE) as partial:
        pq.write_table(table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)}), partial)


def stored_target(summary: Mapping[str, Any]) -> Target:
    """The classes, positive class and costs of a run, with no rows."""
    if summary["classes"] is None:
        return Target(np.empty(0), name=summary["target"])
    classes, positive, costs = summary["classes"], summary["pos_label"], summary["costs"]
    return Target(
        np.empty(0, dtype=np.intp),
        np.array(classes),
        None if positive is None else classes.index(positive),
        None if costs is None else np.array(costs, dtype=float),
        summary["target"],
    )


def read_predictions(folder: Path, summary: Mapping[str, Any]) -> tuple[Study, RowNames]:
    try:
        table = pq.read_table(folder / FILE)
        stored_format = int(table.schema.metadata[FORMAT_KEY])
    except (OSError, pa.ArrowException, KeyError, TypeError):
        raise InputError(f"{quote(folder / FILE, 200)} is missing or damaged.") from None
    check_format(stored_format, quote(folder / FILE, 200))
    by_model = dict(iter(table.to_pandas().groupby("model", sort=False)))
    first = next(iter(by_model.values()))
    n_rows, rows, target = summary["rows"], first["position"].to_numpy(), stored_target(summary)

    # A row that was never held out is never looked at either, so any row's values may stand in.
    source = np.zeros(n_rows, dtype=np.intp)
    source[rows] = np.arange(len(rows))
    by_row = first.take(source)

    def of_rows(name: str) -> Any:
        return by_row[name].to_numpy() if name in by_row else None

    def values(column: pd.Series) -> np.ndarray:
        return column.to_numpy(dtype=float) if target.classes is None else target.encode(column)

    def outcome(model: Mapping[str, Any]) -> Outcome:
        if model["failure"] is not None:
            return Outcome(failure=model["failure"])
        frame = by_model[model["name"]].dropna(axis=1, how="all")
        wanted = [
            [f"{prefix}_{name}" for name in target.class_names] for prefix in ("proba", "score")
        ]
        parts = [frame[each].to_numpy() if each and each[0] in frame else None for each in wanted]
        pred = values(frame["predicted"]) if "predicted" in frame else None
        return Outcome(Predicted(pred, *parts), fit_seconds=model["fit_seconds"])

    starts = np.flatnonzero(first[["repeat", "fold"]].diff().ne(0).any(axis=1))
    splits = Splits(
        summary["splits"]["kind"],
        summary["splits"]["description"],
        n_rows,
        rows,
        np.append(starts, len(rows)),
        first["repeat"].to_numpy()[starts],
        summary["splits"]["test_share"],
    )
    study = Study(
        Target(
            values(by_row["actual"]), target.classes, target.positive, target.costs, target.name
        ),
        Roles(of_rows("weight"), of_rows("group"), of_rows("time")),
        splits,
        {model["name"]: outcome(model) for model in summary["models"]},
    )
    subgroup = pd.Categorical(by_row["subgroup"]) if "subgroup" in by_row else None
    return study, RowNames(pd.Index(by_row["row"]), of_rows("file_row"), subgroup)
