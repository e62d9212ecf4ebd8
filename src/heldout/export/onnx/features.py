"""From the inputs of an ONNX graph to the features that a predictor takes.

ONNX has no type for dates, so they go from ISO text to days, and from there to their parts.
"""

import re
from math import isnan

import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, Column
from heldout.data.input_spec import (
    InputSpec,
    is_trimmed,
    known_spellings,
    untidy_characters,
    untidy_patterns,
)
from heldout.data.new_rows import LIKE_A_CODE, MANY_VALUES, sizes_in_other_scale
from heldout.data.reading.zones import SECONDS_A_DAY, zone_changes
from heldout.export.onnx.graph import DOUBLE, INTEGER, ML, STRING, Graph, Value
from heldout.model.cleaning import Cleaning
from heldout.model.preparation import Clipping, Projection, Scaling, Step, Subset

GAP, UNKNOWN = -2, -1
"""Their codes among those of the levels, until those become doubles."""
LARGEST = float(np.finfo(float).max)
ISO = (
    r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    r"([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?"
)
WITH_OFFSET = r".*[T ].*[-+Z].*"
DAYS_BEFORE_1970 = 719_468
"""Since March of the year 0. Years that begin in March have their leap day last."""
DAYS_IN_400_YEARS = 146_097


def encoded_input(graph: Graph, column: Column, training: InputSpec) -> Value:
    """Declare the input of a column, and follow ``InputSpec.encode``.

    A cell that ``predict`` would read in another way raises an error.
    """
    if column.kind == "category":
        return _codes(graph.input(column.name, STRING), column, training)
    if column.kind == "date":
        values = _days_of(graph.input(column.name, STRING), column)
    else:
        values = graph.input(column.name, DOUBLE)
        for gap in (*training.reading.missing_numbers, *column.extent.gap_codes):
            values = values.then("Equal", gap).where(np.nan, values)
        written = training.reading.written.get(column.name)
        if sizes := sizes_in_other_scale(written, column.extent.largest):
            values = values + _has_size(values, *sizes).zero_or_error()
    lowest, highest = column.extent.limits or (-LARGEST, LARGEST)
    return ((values >= lowest) & (values <= highest)).where(values, np.nan)


def _codes(text: Value, column: Column, training: InputSpec) -> Value:
    if is_trimmed(column):
        text, _ = text.cut(maxsplit=0)
    known = known_spellings(column, training)
    codes = text.then(
        "LabelEncoder",
        domain=ML,
        keys_strings=list(known),
        values_int64s=[GAP if isnan(code) else int(code) for code in known.values()],
        default_int64=UNKNOWN,
    )
    points = "".join(rf"\x{{{point:x}}}" for point in untidy_characters(column, training))
    patterns = map(re.escape, untidy_patterns(column))
    marks = [each.replace("%", ".*").replace("_", ".") for each in patterns]
    pattern = "(?s)" + "|".join([f".*[{points}].*", *marks])
    is_unknown = codes.then("Equal", UNKNOWN)
    zero = (is_unknown & text.then("RegexFullMatch", pattern=pattern)).zero_or_error()
    values = is_unknown.where(float(column.code_of_others), codes.to(DOUBLE))
    return codes.then("Equal", GAP).where(np.nan, values) + zero


def _has_size(values: Value, above: float, up_to: float) -> Value:
    """Whether there are many values, and the largest lies in this range."""
    sizes = values.then("Abs")
    largest = (sizes < float(LIKE_A_CODE)).where(sizes, 0.0).then("ReduceMax")
    are_many = (sizes >= 0.0).to(INTEGER).sum(0) >= MANY_VALUES
    return are_many & (largest <= up_to) & (largest <= above).then("Not")


def transformed(step: Step, matrix: Value) -> Value:
    if isinstance(step, Cleaning):
        return _cleaned(step, matrix)
    if isinstance(step, Subset):
        return matrix.columns(step.columns)
    if isinstance(step, Clipping):
        return matrix.clip(step.lower, step.upper)
    if isinstance(step, Scaling):
        return (matrix if step.shift is None else matrix - step.shift) * step.factor
    assert isinstance(step, Projection)
    return matrix @ step.loadings - step.offset


def _cleaned(cleaning: Cleaning, matrix: Value) -> Value:
    """Follow ``Cleaning.transform``."""
    parts = [
        part
        for j in cleaning.dates.tolist()
        for part in _date_parts(matrix.columns([j]), cleaning.zones.get(j))
    ]
    values, blocks = matrix.graph.side_by_side([matrix, *parts]), []
    if len(cleaning.numbers):
        numbers = values.columns(cleaning.numbers)
        fills = cleaning.fills
        blocks.append(numbers if fills is None else numbers.then("IsNaN").where(fills, numbers))
    for encoding in cleaning.target_means:
        slots = _slots(values.columns(encoding.source), len(encoding.means))
        blocks.append(slots.picks(encoding.means))
    if len(cleaning.flagged):
        blocks.append(values.columns(cleaning.flagged).then("IsNaN").to(DOUBLE))
    for each in cleaning.one_hot:
        output = _slots(values.columns([each.source]), len(each.output_of_slot))
        blocks.append(
            output.picks(each.output_of_slot).then("Equal", np.arange(each.width)).to(DOUBLE)
        )
    return matrix.graph.side_by_side(blocks).columns(cleaning.kept)


def _slots(codes: Value, n_slots: int) -> Value:
    """Follow ``cleaning.slots``."""
    n_levels = float(n_slots - 2)
    otherwise = codes.then("IsNaN").where(n_levels, n_levels + 1)
    return ((codes >= 0.0) & (codes < n_levels)).where(codes, otherwise).to(INTEGER)


def _days_of(text: Value, column: Column) -> Value:
    """Follow ``encode_column``. A text that is neither empty nor an ISO date raises an error."""
    is_gap = text.then("Equal", "")
    text = is_gap.where("1970-01-01", text)
    zero_or_error = text.then("RegexFullMatch", pattern=ISO).then("Not").zero_or_error()
    date, time = _cut(text, "T")
    date, after_space = _cut(date, " ")
    time, _ = _cut(time.then("StringConcat", after_space), "Z")
    time, ahead = _cut(time, "+")
    time, behind = _cut(time, "-")
    hours, rest = _cut(time, ":")
    minutes, seconds = _cut(rest, ":")
    whole = (
        _day_number(date) * float(SECONDS_A_DAY) + _number(hours) * 3600.0 + _number(minutes) * 60.0
    )
    offset = _offset(ahead) - _offset(behind)
    if column.zone is not None:
        has_offset = text.then("RegexFullMatch", pattern=WITH_OFFSET)
        whole = has_offset.where(whole - offset, _in_utc(whole, column.zone))
    elif column.zones is None:
        whole = whole - offset
    microseconds = whole * 1e6 + (_number(seconds) * 1e6).then("Round") + zero_or_error
    return is_gap.where(np.nan, microseconds / MICROSECONDS_A_DAY)


def _date_parts(days: Value, zone: str | None) -> list[Value]:
    """Follow ``with_date_parts``: return the month, the weekday and the hour."""
    is_gap = days.then("IsNaN")
    days = is_gap.where(0.0, days)
    if zone is not None:
        changes = zone_changes(zone)
        milliseconds = (days * (MICROSECONDS_A_DAY / 1000)).then("Round")
        offset = _passed(milliseconds, changes.instants * 1e3).picks(changes.offsets * 1e3)
        days = (milliseconds + offset) * 1e3 / MICROSECONDS_A_DAY
    whole = days.then("Floor")
    day = whole.to(INTEGER)
    weekday = (day + 3).then("Mod", 7)
    parts = _month(day).to(DOUBLE), weekday.to(DOUBLE), (days - whole) * 24.0
    return [is_gap.where(np.nan, part) for part in parts]


def _cut(text: Value, mark: str) -> tuple[Value, Value]:
    """Return what comes before the first mark, and what after. The second may be empty."""
    return text.cut(delimiter=mark, maxsplit=1)


def _number(text: Value) -> Value:
    return text.graph.apply("StringConcat", "0", text).to(DOUBLE)


def _offset(text: Value) -> Value:
    """Read 10, 1030 or 10:30 as seconds."""
    hours, minutes = map(_number, _cut(text, ":"))
    packed = text.then("RegexFullMatch", pattern=r"\d{4}").where(hours, hours * 100.0 + minutes)
    whole_hours = (packed / 100.0).then("Floor")
    return whole_hours * 3600.0 + (packed - whole_hours * 100.0) * 60.0


def _day_number(date: Value) -> Value:
    year_text, rest = _cut(date, "-")
    year, month, day = (_number(each).to(INTEGER) for each in (year_text, *_cut(rest, "-")))
    year, month = year - (month <= 2).to(INTEGER), (month + 9).then("Mod", 12)
    leap_days = year / 4 - year / 100 + year / 400
    return (year * 365 + leap_days + (month * 153 + 2) / 5 + day - 1 - DAYS_BEFORE_1970).to(DOUBLE)


def _month(day: Value) -> Value:
    """Return the month, from 0, of a day since 1970. The calendar repeats every 400 years."""
    of_era = (day + DAYS_BEFORE_1970).then("Mod", DAYS_IN_400_YEARS)
    year = (of_era - of_era / 1_460 + of_era / 36_524 - of_era / (DAYS_IN_400_YEARS - 1)) / 365
    of_year = of_era - (year * 365 + year / 4 - year / 100)
    return ((of_year * 5 + 2) / 153 + 2).then("Mod", 12)


def _in_utc(clock: Value, zone: str) -> Value:
    """Follow ``instants``. A time that the clock skips becomes the moment of the change."""
    changes = zone_changes(zone)
    passed = _passed(clock, changes.clocks.astype(float))
    latest_change = passed.picks(np.append(-np.inf, changes.instants))
    return (clock - passed.picks(changes.offsets.astype(float))).then("Max", latest_change)


def _passed(times: Value, changes: np.ndarray) -> Value:
    """Count the changes up to each time."""
    return (times >= np.append(changes, np.inf)).to(INTEGER).sum(1)
