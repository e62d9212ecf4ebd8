"""Who is in the data: each column's values and gaps, and the events among them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import asdict, replace
from scipy import sparse

from heldout.analyses.analysis import DATA_AND_METHODS, Analysis, Asked
from heldout.analyses.page import Section, TextTable, as_details
from heldout.analyses.set_up import class_in_words
from heldout.data.cells import column_kinds, comparable, named_columns, rare_levels
from heldout.data.column import Column, ColumnKind, encode_column
from heldout.data.dataset import Dataset, Source
from heldout.data.features import as_frame, column_names
from heldout.data.reading.zones import in_zone
from heldout.digits import Shown, number, share, significant
from heldout.errors import InputError, count, shell_word
from heldout.plain_data import Count, Number
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

ColumnRole = Literal["target", "time", "feature"]
Values: TypeAlias = np.ndarray | pd.Categorical

BOOLEANS = ["False", "True"]
MOST_COLUMNS = 500
MOST_LEVELS, MOST_CLASSES = 12, 100
FEW_VALUES = 4
OF_TWO_CLASSES = ("events", "median_of_events", "median_of_others")
MOST_ROWS = 400
MOST_SITES = 20


class Distribution(Struct, frozen=True):
    """Of the numbers in a column."""

    mean: Number
    sd: Number
    min: Number
    q1: Number
    median: Number
    q3: Number
    max: Number


class LevelCount(Struct, frozen=True, omit_defaults=True):
    level: str
    rows: Count
    events: Count | None = None


class ColumnDescription(Struct, frozen=True, omit_defaults=True):
    """Rows count once, whatever their weights. An event is a row of the positive class."""

    column: str
    role: ColumnRole
    kind: ColumnKind
    rows: Count
    """Those that have a value."""
    missing: Count
    events: Count | None = None
    """Among the rows that have a value. None unless there are two classes."""
    numbers: Distribution | None = None
    numbers_of_events: Distribution | None = None
    numbers_of_others: Distribution | None = None
    levels: list[LevelCount] = []
    """The commonest, where there are many."""
    n_levels: Count = 0
    dates: tuple[str, str] | None = None
    """The first and the last."""


def describe_columns(data: Dataset, source: Source) -> list[ColumnDescription]:
    """Describe the target, any time, and the first features."""
    target = data.target
    is_event = None if target.positive is None else target.values == target.positive
    values: Values = target.values
    if data.task.column_kind == "category":
        values = pd.Categorical.from_codes(target.values, target.class_names)
    columns = [_described(target.name, "target", data.task.column_kind, values, is_event)]
    if (time := data.roles.time) is not None:
        cells = pd.Series(time if data.roles.zone is None else in_zone(time, data.roles.zone))
        kind: ColumnKind = "date" if time.dtype.kind == "M" else "number"
        name = source.columns["time"] or "time"
        columns.append(_described(name, "time", kind, _values(cells, kind), is_event))
    return [*columns, *_features(data, is_event)]


def _features(data: Dataset, is_event: np.ndarray | None) -> Iterator[ColumnDescription]:
    if sparse.issparse(data.X):
        return
    first = as_frame(data.X).iloc[:, :MOST_COLUMNS]
    first = first.set_axis(column_names(data.X)[:MOST_COLUMNS], axis=1)
    cells = named_columns(first)
    for name, kind in column_kinds(first).items():
        if name in data.typing.of_the_time:
            continue
        described = _described(name, "feature", kind, _values(cells[name], kind), is_event)
        if kind == "category":
            rare = rare_levels(cells[name], data.roles.groups)
            named = [each for each in described.levels if each.level not in rare]
            described = replace(described, levels=named)
        yield described


def _values(cells: pd.Series, kind: ColumnKind) -> Values:
    if kind == "text":
        return cells.to_numpy()
    if kind == "date":  # as their own clocks show them
        return encode_column(cells, Column(str(cells.name), kind, zones=()))
    values = comparable(cells, kind)
    if kind == "boolean":
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), BOOLEANS)
    return values


def _described(
    name: str, role: ColumnRole, kind: ColumnKind, values: Values, is_event: np.ndarray | None
) -> ColumnDescription:
    """Numbers that take only a few values, such as 0 and 1, are counted as levels too."""
    known = ~pd.isna(values)
    events = None if is_event is None else int((known & is_event).sum())
    column = ColumnDescription(name, role, kind, int(known.sum()), int((~known).sum()), events)
    if isinstance(values, pd.Categorical):
        return _with_levels(column, values, is_event)
    if kind == "text" or not known.any():
        return column
    if kind == "date":
        return replace(column, dates=(_day(values[known].min()), _day(values[known].max())))
    if all(len(pd.unique(part)) <= FEW_VALUES for part in (values[known][:1_000], values[known])):
        column = _with_levels(column, pd.Categorical(values).rename_categories(spelling), is_event)
    return replace(
        column,
        numbers=_distribution(values[known]),
        numbers_of_events=None if is_event is None else _distribution(values[known & is_event]),
        numbers_of_others=None if is_event is None else _distribution(values[known & ~is_event]),
    )


def _distribution(values: np.ndarray) -> Distribution | None:
    if not len(values):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        sd = float(values.std(ddof=1)) if len(values) > 1 else np.nan
        quartiles = np.quantile(np.sort(values), [0, 0.25, 0.5, 0.75, 1])
        return Distribution(float(values.mean()), sd, *quartiles.tolist())


def _with_levels(
    column: ColumnDescription, values: pd.Categorical, is_event: np.ndarray | None
) -> ColumnDescription:
    known, n_categories = values.codes >= 0, len(values.categories)
    rows = np.bincount(values.codes[known], minlength=n_categories)
    events = None
    if is_event is not None:
        events = np.bincount(values.codes[known & is_event], minlength=n_categories)
    most = MOST_CLASSES if column.role == "target" else MOST_LEVELS
    levels = [
        LevelCount(values.categories[k], int(rows[k]), None if events is None else int(events[k]))
        for k in np.argsort(-rows, kind="stable")[:most]
        if rows[k]
    ]
    return replace(column, levels=levels, n_levels=int(np.count_nonzero(rows)))


def _day(days_since_1970: float) -> str:
    return str(np.datetime64(int(np.floor(days_since_1970)), "D"))


def data_table(asked: Asked) -> pd.DataFrame:
    """Return a row for each column, and after it one for each of its levels."""
    summary = asked.summary
    if not summary.data:
        raise InputError(
            "This run was made by an earlier version, which did not describe its data; "
            f"{asked.how_to_refit}"
        )
    of_numbers = Distribution.__struct_fields__
    names = ["column", "level", "role", "kind", "rows", "missing", *OF_TWO_CLASSES, *of_numbers]
    rows = [row for column in summary.data for row in _rows_of(column)]
    table = pd.DataFrame(rows, columns=[*names, "first", "last"])
    table = table.astype(dict.fromkeys([*OF_TWO_CLASSES[1:], *of_numbers], float))
    return table.drop(columns=list(OF_TWO_CLASSES)) if summary.pos_label is None else table


def _rows_of(column: ColumnDescription) -> Iterator[dict[str, Any]]:
    named = {"column": column.column, "role": column.role, "kind": column.kind}
    row: dict[str, Any] = {"rows": column.rows, "missing": column.missing, "events": column.events}
    if column.numbers is not None:
        row |= asdict(column.numbers)
    if column.numbers_of_events is not None:
        row["median_of_events"] = column.numbers_of_events.median
    if column.numbers_of_others is not None:
        row["median_of_others"] = column.numbers_of_others.median
    if column.dates is not None:
        row["first"], row["last"] = column.dates
    yield named | row
    for level in column.levels:
        yield named | asdict(level) | {"missing": 0}


def who_is_in_it(summary: ResultSummary) -> Section | None:
    """Lay out the first table of a paper: each column overall, and with two classes in each."""
    if not summary.data:
        return None
    target, parts = summary.data[0], [("all", summary.rows)]
    if (positive := summary.empty_target().positive) is not None and target.events is not None:
        names = [class_in_words(summary, label) for label in summary.classes or ()]
        parts += [(names[positive], target.events)]
        parts += [(names[1 - positive], summary.rows - target.events)]
    rows: list[list[str]] = []
    n_features = 0
    for column in summary.data[1:] if len(parts) > 1 else summary.data:
        if len(rows) < MOST_ROWS:
            rows += _lines_of_column(column, by_class=len(parts) > 1)
            n_features += column.role == "feature"
    if not rows:
        return None
    header = ["column", "value", *(f"{name} ({count(size, 'row')})" for name, size in parts)]
    text = "A number has its median and quartiles, and a level its share of the rows with a value."
    if summary.roles.sample_weight is not None:
        text += " Each row counts once here, whatever its weight."
    if n_features < summary.features:
        text += f" The table has {n_features:,} of the {count(summary.features, 'feature')}."
    table = TextTable([*header, "missing"], rows, "ll" + "r" * (len(parts) + 1))
    return Section("Who is in the data", table, [text])


def hint_of_sites(summary: ResultSummary) -> Iterator[str]:
    """Yield how to get each group's events and calibration, where the groups may be sites."""
    column, n_groups = summary.roles.groups, summary.splits.units
    if isinstance(column, str) and n_groups <= MOST_SITES and not summary.subgroup_scores:
        yield f"For each group's calibration too, add --by {shell_word(column)} (by=)."


def _lines_of_column(column: ColumnDescription, *, by_class: bool) -> Iterator[list[str]]:
    """Yield the lines of one column, of which the first has its name and its gaps."""
    lines = list(_lines_of(column)) or [["", "", "", ""]]
    gaps = _count_and_share(column.missing, column.rows + column.missing) if column.missing else "0"
    for place, (value, *cells) in enumerate(lines):
        yield [column.column, value, *cells[: 3 if by_class else 1], "" if place else gaps]


def _lines_of(column: ColumnDescription) -> Iterator[list[str]]:
    """Yield the name of a value, and its cells for all rows, for the events and for the others."""
    if column.numbers is not None and not column.levels:
        of_each = (column.numbers, column.numbers_of_events, column.numbers_of_others)
        yield ["median", *map(_quartiles, of_each)]
    elif column.dates is not None:
        yield [" to ".join(column.dates), "", "", ""]
    elif column.kind == "text":
        yield ["text", "", "", ""]
    all_events = column.events or 0
    counts = [(level.level, level.rows, level.events or 0) for level in column.levels]
    if others := column.n_levels - len(counts):
        other_rows = column.rows - sum(rows for _, rows, _ in counts)
        other_events = all_events - sum(events for *_, events in counts)
        counts.append((f"({count(others, 'rare level')})", other_rows, other_events))
    for level, rows, events in counts:
        yield [
            level,
            _count_and_share(rows, column.rows),
            _count_and_share(events, all_events),
            _count_and_share(rows - events, column.rows - all_events),
        ]


def _count_and_share(part: int, whole: int) -> str:
    return Shown(f"{part:,} ({share(part / whole, 1)})", part, share=part / whole) if whole else "0"


def _quartiles(numbers: Distribution | None) -> str:
    if numbers is None:
        return "-"
    median, low, high = map(_rounded, (numbers.median, numbers.q1, numbers.q3))
    return Shown(f"{median} ({low} to {high})", numbers.median, q1=numbers.q1, q3=numbers.q3)


def _rounded(value: float) -> str:
    return number(value, 0) if abs(value) >= 1000 else significant(value, 4)


DESCRIPTION = Analysis(
    DATA_AND_METHODS, lambda summary: as_details(who_is_in_it(summary)), tables={"data": data_table}
)
