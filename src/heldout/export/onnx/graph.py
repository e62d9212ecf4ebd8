"""Building an ONNX graph from expressions that read as NumPy's do."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from heldout.errors import InputError

DOUBLE, FLOAT, INTEGER = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64
BOOLEAN, STRING = TensorProto.BOOL, TensorProto.STRING
ML = "ai.onnx.ml"
OPSETS, IR_VERSION = {"": 20, ML: 4}, 9
ROWS_AT_ONCE = 256
MOST_BYTES = 2_000_000_000
"""Protocol Buffers, the format of the file, ends at 2 GiB."""


def _operator(name: str) -> Callable[["Value", Any], "Value"]:
    return lambda first, second: first.then(name, second)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the graph. A Python float beside it is a double, and an int a 64-bit integer."""

    graph: "Graph"
    name: str

    def then(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        """Apply an operator, whose first input this is."""
        return self.graph.apply(operator, self, *others, **attributes)

    __add__ = _operator("Add")
    __sub__ = _operator("Sub")
    __mul__ = _operator("Mul")
    __truediv__ = _operator("Div")
    __matmul__ = _operator("MatMul")
    __and__ = _operator("And")
    __or__ = _operator("Or")
    __lt__ = _operator("Less")
    __le__ = _operator("LessOrEqual")
    __ge__ = _operator("GreaterOrEqual")

    def __rsub__(self, other: float) -> "Value":
        return self.graph.apply("Sub", other, self)

    def where(self, if_true: Any, if_false: Any) -> "Value":
        return self.then("Where", if_true, if_false)

    def to(self, element_type: int) -> "Value":
        return self.then("Cast", to=element_type)

    def clip(self, lower: Any, upper: Any) -> "Value":
        return self.then("Max", lower).then("Min", upper)

    def sum(self, axis: int, *, keep: bool = True) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=int(keep))

    def columns(self, positions: Any) -> "Value":
        """Take columns; for a single position, as a vector."""
        return self.then("Gather", np.asarray(positions, dtype=np.int64), axis=1)

    def cut(self, **how: Any) -> tuple["Value", "Value"]:
        """Return the first two pieces that ``StringSplit`` makes of texts. Either may be empty."""
        pieces, _ = self.graph.apply_for(2, "StringSplit", self, **how)
        empty = self.graph.apply("Expand", "", self.then("Shape")).then("Unsqueeze", [2])
        padded = pieces.then("Concat", empty, empty, axis=2)
        return padded.then("Gather", 0, axis=2), padded.then("Gather", 1, axis=2)

    def zero_or_error(self) -> "Value":
        """Return zeros, or raise an error if any value is true. ONNX has no other way to stop."""
        return self.where("cannot be read", "0").to(DOUBLE)

    def picks(self, table: Any) -> "Value":
        """Return the rows of the table that these integers number."""
        return self.graph.apply("Gather", table, self)


class Graph:
    def __init__(self, prefix: str) -> None:
        """No name of an input may begin with the prefix."""
        self._names = (f"{prefix}{number}" for number in itertools.count())
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._n_bytes = 0

    def input(self, name: str, element_type: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, ["rows", 1]))
        return Value(self, name)

    def constant(self, values: Any) -> Value:
        array = np.asarray(values)
        wide = {"f": np.float64, "i": np.int64, "u": np.int64, "U": object}.get(array.dtype.kind)
        self._count(8 * array.size)
        self._constants.append(
            numpy_helper.from_array(array.astype(wide or array.dtype), next(self._names))
        )
        return Value(self, self._constants[-1].name)

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        return self.apply_for(1, operator, *inputs, **attributes)[0]

    def apply_for(
        self, n_outputs: int, operator: str, *inputs: Any, **attributes: Any
    ) -> list[Value]:
        """Add a node. An input that is no ``Value`` becomes a constant, and None leaves it out."""
        names = ["" if each is None else self._value(each).name for each in inputs]
        outputs = [next(self._names) for _ in range(n_outputs)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        self._count(self._nodes[-1].ByteSize())
        return [Value(self, name) for name in outputs]

    def side_by_side(self, matrices: Sequence[Value]) -> Value:
        return self.apply("Concat", *matrices, axis=1)

    def repeat_while(
        self, start: Value, goes_on: Callable[[Value], Value], step: Callable[[Value], Value]
    ) -> Value:
        """Apply ``step`` to a tensor of integers for as long as ``goes_on`` holds of it."""

        def body(_: Value, __: Value, state: Value) -> list[Value]:
            state = step(state)
            return [goes_on(state), state]

        subgraph = self._subgraph(body, [INTEGER, BOOLEAN, INTEGER], [BOOLEAN, INTEGER])
        return self.apply("Loop", None, goes_on(start), start, body=subgraph)

    def in_batches(self, matrix: Value, width: int, function: Callable[[Value], Value]) -> Value:
        """Apply a function to a few rows at a time, so that its memory does not grow with the rows.

        ``width`` is that of its result. The last batch is filled up with copies of the last row.
        """
        n_rows = matrix.then("Shape").then("Gather", 0)
        size = n_rows.clip(1, ROWS_AT_ONCE)
        within = self.apply("Range", 0, size, 1)

        def body(number: Value, goes_on: Value) -> list[Value]:
            rows = (within + number * size).then("Min", n_rows - 1)
            return [goes_on.then("Identity"), function(rows.picks(matrix))]

        subgraph = self._subgraph(body, [INTEGER, BOOLEAN], [BOOLEAN, DOUBLE])
        batches = self.apply("Loop", (n_rows + size - 1) / size, True, body=subgraph)
        return self.apply("Range", 0, n_rows, 1).picks(batches.then("Reshape", [-1, width]))

    def model(
        self, outputs: dict[str, tuple[Value, int, list[Any]]], about: str
    ) -> onnx.ModelProto:
        """Finish the graph. Each output comes with its type and its shape."""
        declared = []
        for name, (value, element_type, shape) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value.name], [name]))
            declared.append(helper.make_tensor_value_info(name, element_type, shape))
        graph = helper.make_graph(self._nodes, "model", self._inputs, declared, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(
            graph,
            opset_imports=opsets,
            ir_version=IR_VERSION,
            producer_name="heldout",
            doc_string=about,
        )

    def _count(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        if self._n_bytes > MOST_BYTES:
            raise InputError(
                "This model's ONNX file would be larger than 2 GB, which the format forbids. "
                "Refit with a smaller model, such as --models boosting."
            )

    def _value(self, value: Any) -> Value:
        return value if isinstance(value, Value) else self.constant(value)

    def _subgraph(
        self, body: Callable[..., list[Value]], input_types: list[int], output_types: list[int]
    ) -> onnx.GraphProto:
        """Make a loop's body, whose first two inputs are its count and its condition."""
        outer, self._nodes = self._nodes, []
        inputs = [Value(self, next(self._names)) for _ in input_types]
        outputs = body(*inputs)
        nodes, self._nodes = self._nodes, outer
        declared_inputs = [
            helper.make_tensor_value_info(value.name, kind, [] if place < 2 else None)
            for place, (value, kind) in enumerate(zip(inputs, input_types, strict=True))
        ]
        declared_outputs = [
            helper.make_tensor_value_info(value.name, kind, None)
            for value, kind in zip(outputs, output_types, strict=True)
        ]
        return helper.make_graph(nodes, next(self._names), declared_inputs, declared_outputs)
