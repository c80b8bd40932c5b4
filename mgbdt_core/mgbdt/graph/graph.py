"""`Graph`: records ONNX operators as plain values, so building one needs no library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mgbdt.forest import Forest
from mgbdt.graph import forests, products
from mgbdt.types import HostArray

_TESTS = frozenset(
    ["Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"],
)


def _operator(kind: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        other = other if isinstance(other, Value) else np.asarray(other, self.dtype)
        return self.graph.op(kind, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Arithmetic and comparisons take values, numbers and NumPy arrays."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None  # So that `array * value` comes here.
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def __neg__(self) -> "Value":
        return self.graph.op("Neg", self)

    def astype(self, dtype: DTypeLike) -> "Value":
        """This tensor in another type."""
        if self.dtype == dtype:
            return self
        return self.graph.op("Cast", self, dtype=dtype, to=np.dtype(dtype))

    def columns(self, start: int, stop: int = 2**62) -> "Value":
        """`self[:, start:stop]`."""
        return self.graph.op("Slice", self, [start], [stop], [1])

    def take(self, indices: "Value | ArrayLike", axis: int = 1) -> "Value":
        """As `numpy.take`, by default along the columns."""
        return self.graph.op("Gather", self, _indices(indices), dtype=self.dtype, axis=axis)


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: Sequence[Value]
    output: Value
    attributes: dict[str, Any] = field(default_factory=dict)
    write: Callable[[bool], Value] | None = None
    """For a sum that is written last, once it is known whether its rounding must be exact."""


class Graph:
    """Tables and activations are float32, of shape (rows, columns), as in `Layer.forward`."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        """With a parent, this is the body of one of its loops."""
        self.nodes: list[Node] = []
        self.constants: dict[str, HostArray] = {}
        self._numbers: count[int] = parent._numbers if parent else count()

    def value(self, dtype: DTypeLike, name: str | None = None) -> Value:
        """A tensor that no operator has made: an input."""
        return Value(self, name or f"mgbdt/{next(self._numbers)}", np.dtype(dtype))

    def constant(self, array: ArrayLike) -> Value:
        """A tensor that holds this array."""
        value = self.value(np.asarray(array).dtype)
        self.constants[value.name] = np.asarray(array)
        return value

    def op(
        self, kind: str, *inputs: Any, dtype: DTypeLike | None = None, **attributes: Any
    ) -> Value:
        """Any operator with one output, of opset 19 or as "ai.onnx.ml.Name".

        Arrays and lists become constants. Plain numbers take the type of the first input that
        isn't boolean, and so does the output unless it is a test or `dtype` says otherwise.
        """
        types = [each.dtype for each in inputs if isinstance(each, Value | np.ndarray)]
        usual = next((each for each in types if each != np.bool_), np.dtype(np.bool_))
        values = [
            each
            if isinstance(each, Value)
            else self.constant(np.asarray(each, usual if isinstance(each, int | float) else None))
            for each in inputs
        ]
        made = np.bool_ if kind in _TESTS else usual
        output = self.value(made if dtype is None else dtype)
        self.nodes.append(Node(kind, values, output, attributes))
        return output

    def join(self, parts: Sequence[Value]) -> Value:
        """Side by side."""
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=1)

    def repeat(self, row: HostArray, like: Value) -> Value:
        """One copy of `row` for each row of `like`."""
        n_rows = self.op("Shape", like, dtype=np.int64, end=1)
        return self.op("Expand", row[None], self.op("Concat", n_rows, [len(row)], axis=0))

    def look_up(self, table: HostArray, indices: Value) -> Value:
        """`table[indices]`."""
        return self.constant(table).take(indices, axis=0)

    def translate(self, values: Value, keys: HostArray, codes: ArrayLike, default: int) -> Value:
        """For each cell, the int64 code of the key that it equals, or else `default`."""
        if not len(keys):
            keys, codes = np.zeros(1, values.dtype), [default]
        return self.op(
            "ai.onnx.ml.LabelEncoder",
            values,
            dtype=np.int64,
            keys_tensor=keys,
            values_tensor=np.asarray(codes, np.int64),
            default_tensor=np.array([default], np.int64),
        )

    def search(self, rising: Sequence[HostArray], values: Value, strict: bool = False) -> Value:
        """For each cell, how many of its column's rising numbers are ≤ it, or < if `strict`."""
        n_steps = max(map(len, rising)).bit_length()
        table = np.full((len(rising), 2**n_steps), np.nan, values.dtype)
        for padded, numbers in zip(table, rising, strict=True):
            padded[1 : 1 + len(numbers)] = numbers
        starts, flat = np.arange(len(table)) * table.shape[1], self.constant(table.ravel())
        place = self.repeat(starts, values)
        for step in reversed(range(n_steps)):
            further = place + 2**step
            found = flat.take(further, axis=0)
            place = self.op("Where", found < values if strict else found <= values, further, place)
        return self.op("Sub", place, starts)

    def product(self, inputs: Value, matrix: HostArray) -> Value:
        """`mgbdt.runtime.linalg.multiply`, rounded just as it is if trees read the result."""
        return self._postpone("product", [inputs], partial(products.write, inputs, matrix))

    def forest(self, forest: Forest, inputs: Value, start: Value | None = None) -> Value:
        """`start`, or else the forest's base, plus its trees: in order, if trees read the sum."""
        start = self.repeat(forest.base, inputs) if start is None else start
        write = partial(forests.write, forest, inputs, start)
        return self._postpone("forest", [inputs, start], write)

    def finish(self, outputs: Sequence[Value], all_exact: bool = False) -> list[Node]:
        """The operators that `outputs` need, in order, with the postponed sums written out.

        A last bit can send a row down another branch, so sums that reach a tree are written the
        slow way, term by term. `all_exact` asks that of every sum, unless the graph has an
        exponential, whose last bit no two libraries agree on.
        """
        needed = {output.name for output in outputs}
        all_exact = all_exact and not any(node.kind == "Exp" for node in self.nodes)
        exact = set(needed if all_exact else ())
        parts = []
        for node in self.nodes[::-1]:
            if node.output.name not in needed:
                continue
            names, is_exact = [each.name for each in node.inputs], node.output.name in exact
            needed.update(names)
            if is_exact or node.kind == "forest":
                exact.update(names if is_exact else names[:1])
            if node.write is None:
                parts.append([node])
            else:
                first, result = len(self.nodes), node.write(is_exact)
                parts.append([*self.nodes[first:], Node("Identity", [result], node.output)])
        return [node for part in reversed(parts) for node in part]

    def _postpone(self, kind: str, inputs: list[Value], write: Callable[[bool], Value]) -> Value:
        self.nodes.append(Node(kind, inputs, self.value(np.float32), write=write))
        return self.nodes[-1].output


def _indices(indices: Value | ArrayLike) -> Value | HostArray:
    return indices if isinstance(indices, Value) else np.asarray(indices, np.int64)
