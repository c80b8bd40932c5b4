"""Check that what a part writes into an ONNX graph is what it computes."""

import warnings
from collections.abc import Callable

import numpy as np

from mgbdt.errors import MissingExtraError, import_extra
from mgbdt.interfaces import Graph, Value
from mgbdt.onnx.writing import Port, write_model
from mgbdt.testing.harness import require, require_close, require_matrix
from mgbdt.types import HostArray


def check_export(
    write: Callable[[Graph, Value], Value], inputs: HostArray, expected: HostArray, method: str
) -> None:
    """Run in onnxruntime what `write` makes of `inputs`. Without the libraries, warn."""
    graph = Graph()
    given = Port("inputs", graph.value(np.float32, "inputs"), inputs.shape[1])
    result = Port("outputs", write(graph, given.value), *expected.shape[1:])
    try:
        runtime = import_extra("onnxruntime", "Checking it", "onnx onnxruntime")
        model = write_model("check", [given], [result])
    except MissingExtraError as error:
        warnings.warn(f"The export of {method} was not run. {error}", stacklevel=2)
        return
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options)
    (found,) = session.run(None, {"inputs": inputs})
    if expected.dtype.kind == "f":
        require_close(found, expected, f"The export must match {method}.", 1e-4)
    else:
        require(np.array_equal(found, expected), f"The export must match {method}.")
    if expected.dtype == np.float32:
        require_matrix(found, expected.shape, f"The export of {method}")
