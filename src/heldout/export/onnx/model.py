"""A whole model in ONNX: its inputs, its parts, and its decision."""

import json
import operator
from functools import reduce

import numpy as np
from onnx import helper

from heldout.data.column import Column
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, quote, quoted
from heldout.export.onnx.features import encoded_input, transformed
from heldout.export.onnx.graph import BOOLEAN, DOUBLE, INTEGER, STRING, Graph, Value
from heldout.export.onnx.predictors import Output, linked, logistic, output_of
from heldout.export.parts import Part, parts_of
from heldout.model.decision import LEAST, SURE, Calibration, Decision
from heldout.model.model import Blend, Model
from heldout.tasks.losses import Link
from heldout.tasks.target import Target

MOST_INPUTS = 10_000
TYPE_OF_LABELS = {"b": BOOLEAN, "i": INTEGER, "U": STRING}
ABOUT = (
    "Each input is a column, of shape (rows, 1). Numbers and booleans are doubles, with NaN for a "
    'gap. Categories, and dates as in ISO 8601, are strings, with "" for a gap.'
)


def as_onnx(model: Model, training: InputSpec, target: Target, exposure: Column | None) -> bytes:
    parts = parts_of(model, training)
    graph = Graph(prefix="_" * (1 + max(len(n) - len(n.lstrip("_")) for n in training.names)))
    inputs = _inputs(graph, parts, training, [target.task.prediction, "proba"])
    outputs = [_output_of_part(part, inputs) for part in parts]
    output = outputs[0]
    if isinstance(model.predictor, Blend):
        shares = [
            _in_classes_of(model.target, each.values, part.model.target) * part.weight
            for part, each in zip(parts, outputs, strict=True)
        ]
        output = _decided(Output(reduce(operator.add, shares)), model)

    if "proba" not in target.task.predicts:
        values = output.values
        if exposure is not None:
            amount = inputs.get(exposure.name) or encoded_input(graph, exposure, training)
            values = values * (amount <= 0.0).where(np.nan, amount)
        exported = graph.model(
            {target.task.prediction: (values.columns(0), DOUBLE, ["rows"])}, ABOUT
        )
    else:
        label = output.label or output.values.then("ArgMax", axis=1, keepdims=0)
        labels = target.decode(target.encode(model.target.classes))
        proba = _in_classes_of(target, output.values, model.target)
        declared: dict[str, tuple[Value, int, list[str | int]]] = {
            "predicted": (label.picks(labels), TYPE_OF_LABELS[labels.dtype.kind], ["rows"]),
            "proba": (proba, DOUBLE, ["rows", target.n_classes]),
        }
        exported = graph.model(declared, ABOUT)
        helper.set_model_props(exported, {"classes": json.dumps(target.class_labels)})
    return exported.SerializeToString()


def _inputs(
    graph: Graph, parts: list[Part], training: InputSpec, outputs: list[str]
) -> dict[str, Value]:
    """Declare the columns that any part reads, in the order of training, and encode them."""
    read = {column.name: column for part in parts for column in part.columns if not column.empty}
    if len(read) > MOST_INPUTS:
        raise InputError(
            f"ONNX takes an input for each column, and this model has {len(read):,}. The limit is "
            f"{MOST_INPUTS:,}."
        )
    for name in read.keys() & {"", *outputs}:
        raise InputError(
            f"No input of ONNX can be called {quote(name)}, since the outputs are "
            f"{quoted(outputs)}. Rename that column, and refit."
        )
    names = [name for name in training.names if name in read]
    return {name: encoded_input(graph, read[name], training) for name in names}


def _output_of_part(part: Part, inputs: dict[str, Value]) -> Output:
    any_input = next(iter(inputs.values()))
    columns = [any_input * np.nan if each.empty else inputs[each.name] for each in part.columns]
    matrix = any_input.graph.side_by_side(columns)
    for step in part.model.preparation.steps if part.model.preparation else ():
        matrix = transformed(step, matrix)
    output = output_of(part.model, matrix)
    if (limits := part.model.learned.limits) is not None:
        output = Output(output.values.clip(*limits.ends))
    return _decided(output, part.model)


def _in_classes_of(target: Target, values: Value, own: Target) -> Value:
    if "proba" not in target.task.predicts:
        return values
    return values @ np.eye(target.n_classes)[target.encode(own.classes)]


def _decided(output: Output, model: Model) -> Output:
    """Follow ``Decision.apply``."""
    decision, target = model.decision or Decision(), model.target
    if (line := decision.line) is not None:
        raw = output.values
        if line.link is Link.LOG_HAZARD:
            raw = (1.0 - raw.clip(LEAST, 1 - LEAST)).then("Log").then("Neg").then("Log")
        elif line.link is Link.LOG_NUMBER:
            raw = raw.then("Max", LEAST).then("Log")
        return Output(linked(raw * line.slope + line.intercept, line.link).clip(*line.limits.ends))
    if decision.calibration is not None:
        output = Output(_calibrated(output.values, decision.calibration))
    proba = output.values
    if decision.threshold is not None and target.positive is not None:
        is_positive = proba.columns(target.positive) >= float(decision.threshold)
        return Output(proba, is_positive.where(target.positive, 1 - target.positive))
    if model.decision is not None and target.costs is not None:
        return Output(proba, (proba @ target.costs).then("ArgMin", axis=1, keepdims=0))
    return output


def _calibrated(proba: Value, calibration: Calibration) -> Value:
    columns, has_two_classes = [], len(calibration.curves) == 1
    for k, curve in enumerate(calibration.curves, start=has_two_classes):
        own = proba.columns([k])
        if calibration.method == "sigmoid":
            own = own.clip(1 - SURE, SURE)
            columns.append(logistic((own / (1.0 - own)).then("Log") * curve[0] + curve[1]))
        else:
            columns.append(_interpolated(own, *curve))
    if has_two_classes:
        columns.insert(0, 1.0 - columns[0])
    calibrated = proba.graph.side_by_side(columns) + 1e-300
    return calibrated / calibrated.sum(1)


def _interpolated(values: Value, knots: np.ndarray, heights: np.ndarray) -> Value:
    """Follow ``numpy.interp``."""
    values = values.clip(knots[0], knots[-1])
    piece = (values >= knots).to(INTEGER).sum(1) - 1
    slopes = np.append(np.diff(heights) / np.diff(knots), 0.0)
    return (values - piece.picks(knots)) * piece.picks(slopes) + piece.picks(heights)
