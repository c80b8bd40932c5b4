"""A finished graph as an `onnx.ModelProto`. The only module that uses the onnx library."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from mgbdt.errors import SpecError, TooLargeError, import_extra
from mgbdt.graph.body import Body
from mgbdt.graph.graph import Node, Value

OPSETS = {"": 19, "ai.onnx.ml": 4}
IR_VERSION = 9
MAX_BYTES = 2**31 - 2**20
"""Protocol Buffers stop at 2 GB."""


class Port(NamedTuple):
    """An input or an output of the whole graph."""

    name: str
    value: Value
    width: int | None = None
    """None for one value in each row."""


def import_onnx() -> Any:
    return import_extra("onnx", "Export")


def write_model(
    name: str, inputs: Sequence[Port], outputs: Sequence[Port], all_exact: bool = False
) -> Any:
    onnx, graph = import_onnx(), outputs[0].value.graph
    nodes = graph.finish([port.value for port in outputs], all_exact)
    taken = {port.name for port in inputs}
    if len(taken) < len(inputs) or "" in taken:
        raise SpecError("Can't export: every column needs a name of its own. Rename, and refit.")
    named = []
    for port in outputs:
        free = port.name
        while free in taken:  # Inputs and outputs share one set of names.
            free += "_"
        named.append(port._replace(value=graph.value(port.value.dtype, free)))
        nodes.append(Node("Identity", [port.value], named[-1].value))
    # Other runtimes refuse a model that names onnxruntime's own operators, used or not.
    own = {"com.microsoft": 1} if any("com.microsoft." in node.kind for node in nodes) else {}
    model = onnx.ModelProto(
        ir_version=IR_VERSION,
        producer_name="mgbdt",
        producer_version=version("mgbdt"),
        opset_import=[onnx.helper.make_opsetid(*each) for each in (OPSETS | own).items()],
    )
    writer = _Writer(onnx)
    writer.fill(model.graph, name, nodes)
    for ports, ends in ((inputs, model.graph.input), (named, model.graph.output)):
        for _, value, width in ports:
            ends.append(writer.describe(value, ["rows"] if width is None else ["rows", width]))
    return model


class _Writer:
    def __init__(self, onnx: Any) -> None:
        self._onnx, self._size = onnx, 0

    def fill(self, target: Any, name: str, nodes: Sequence[Node]) -> None:
        target.name, graph = name, nodes[0].output.graph
        for node in nodes:
            domain, _, kind = node.kind.rpartition(".")
            written = target.node.add(
                name=node.output.name,
                op_type=kind,
                domain=domain,
                input=[value.name for value in node.inputs],
                output=[node.output.name],
            )
            for key, value in node.attributes.items():
                written.attribute.append(self._attribute(key, value, node.output.name))
            self._count(written)
        for used in dict.fromkeys(value.name for node in nodes for value in node.inputs):
            if used in graph.constants:
                tensor = self._onnx.numpy_helper.from_array(graph.constants[used], used)
                target.initializer.append(tensor)
                self._count(tensor)

    def describe(self, value: Value, shape: Sequence[str | int | None]) -> Any:
        return self._onnx.helper.make_tensor_value_info(value.name, self._type(value.dtype), shape)

    def _attribute(self, key: str, value: Any, owner: str) -> Any:
        kinds = self._onnx.AttributeProto
        if isinstance(value, Body):
            body, outputs = self._onnx.GraphProto(), list(value.outputs)
            for ends, ranks in ((body.input, value.inputs), (body.output, value.outputs)):
                ends.extend(self.describe(each, [None] * rank) for each, rank in ranks.items())
            _Writer(self._onnx).fill(body, owner, outputs[0].graph.finish(outputs))
            value = body
        elif isinstance(value, np.dtype):
            value = self._type(value)
        elif isinstance(value, np.ndarray) and key.endswith("_tensor"):
            value = self._onnx.numpy_helper.from_array(value)
        elif isinstance(value, np.ndarray):  # make_attribute would test each item's type.
            field = {"i": "ints", "f": "floats", "S": "strings"}[value.dtype.kind]
            return kinds(name=key, type=getattr(kinds, field.upper()), **{field: value.tolist()})
        return self._onnx.helper.make_attribute(key, value)

    def _type(self, dtype: np.dtype[Any]) -> Any:
        return self._onnx.helper.np_dtype_to_tensor_dtype(dtype)

    def _count(self, message: Any) -> None:
        self._size += message.ByteSize()
        if self._size > MAX_BYTES:
            raise TooLargeError("This model is past ONNX's limit of 2 GB. Fit fewer trees.")
