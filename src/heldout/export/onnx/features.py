"""From the inputs of an ONNX graph to the features that a predictor takes."""

import re
from math import isnan

import numpy as np

from heldout.data.column import Column
from heldout.data.input_spec import (
    InputSpec,
    is_trimmed,
    known_spellings,
    untidy_characters,
    untidy_patterns,
)
from heldout.data.new_rows import LIKE_A_CODE, MANY_VALUES, sizes_in_other_scale
from heldout.export.onnx.dates import date_parts, days_of
from heldout.export.onnx.graph import DOUBLE, INTEGER, ML, STRING, Graph, Value
from heldout.model.cleaning import Cleaning
from heldout.model.preparation import Clipping, Projection, Scaling, Step, Subset

GAP, UNKNOWN = -2, -1
"""Their codes among those of the levels, until those become doubles."""
LARGEST = float(np.finfo(float).max)


def encoded_input(graph: Graph, column: Column, training: InputSpec) -> Value:
    """Declare the input of a column, and follow ``InputSpec.encode``.

    A cell that ``predict`` would read in another way raises an error.
    """
    if column.kind == "category":
        return _codes(graph.input(column.name, STRING), column, training)
    if column.kind == "date":
        values = days_of(graph.input(column.name, STRING), column)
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
        for part in date_parts(matrix.columns([j]), cleaning.zones.get(j))
    ]
    values, blocks = matrix.graph.side_by_side([matrix, *parts]), []
    if len(cleaning.numbers):
        numbers = values.columns(cleaning.numbers)
        fills = cleaning.fills
        blocks.append(numbers if fills is None else numbers.then("IsNaN").where(fills, numbers))
    blocks += [_looked_up(values, each.source, each.means) for each in cleaning.target_means]
    if len(cleaning.flagged):
        blocks.append(values.columns(cleaning.flagged).then("IsNaN").to(DOUBLE))
    for each in cleaning.one_hot:
        output = _slots(values.columns([each.source]), len(each.output_of_slot))
        blocks.append(
            output.picks(each.output_of_slot).then("Equal", np.arange(each.width)).to(DOUBLE)
        )
    return matrix.graph.side_by_side(blocks).columns(cleaning.kept)


def _looked_up(values: Value, source: int, table: np.ndarray) -> Value:
    return _slots(values.columns(source), len(table)).picks(table)


def _slots(codes: Value, n_slots: int) -> Value:
    """Follow ``cleaning.slots``."""
    n_levels = float(n_slots - 2)
    otherwise = codes.then("IsNaN").where(n_levels, n_levels + 1)
    return ((codes >= 0.0) & (codes < n_levels)).where(codes, otherwise).to(INTEGER)
