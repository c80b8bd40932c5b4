"""Affine functions of the unknowns, kept as a graph of operators so that no product is formed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mgbdt.problems.operators import Copy, Diagonal, Matrix, Operator, indicators
from mgbdt.types import HostArray


@dataclass(frozen=True, eq=False)
class Variable:
    size: int

    @property
    def expression(self) -> "Expression":
        return Expression((self,), np.zeros(self.size))


@dataclass(frozen=True, eq=False)
class Step:
    """An operator applied to the sum of earlier nodes."""

    operator: Operator
    inputs: tuple["Node", ...]


Node: TypeAlias = Variable | Step
Values: TypeAlias = Mapping[Variable, HostArray]


@dataclass(frozen=True, eq=False)
class Expression:
    """A vector: `constant` plus the sum of `nodes`.

    It behaves as a NumPy vector under `+`, `-`, `*`, `/`, `[]`, `matrix @`, `sum` and `mean`,
    wherever the result is affine.
    """

    nodes: tuple[Node, ...]
    constant: HostArray

    __array_ufunc__ = None  # Makes `array + expression` come here.

    @classmethod
    def unknown(cls, size: int) -> "Expression":
        """A new vector for the solver to find."""
        return Variable(size).expression

    @classmethod
    def fixed(cls, values: HostArray) -> "Expression":
        """A vector that is known."""
        return cls((), values)

    @property
    def size(self) -> int:
        return len(self.constant)

    @property
    def variable(self) -> Variable | None:
        """Its variable, if it is one variable plus a constant. Otherwise None."""
        is_bare = len(self.nodes) == 1
        return self.nodes[0] if is_bare and isinstance(self.nodes[0], Variable) else None

    def map(self, operator: Operator) -> "Expression":
        if operator.shape[1] != self.size:
            raise ValueError(
                f"An operator of shape {operator.shape} can't take {self.size} values."
            )
        nodes = (Step(operator, self.nodes),) if self.nodes else ()
        return Expression(nodes, operator.product(self.constant))

    def named(self) -> "Expression":
        """The same value as one node, which keeps a long recurrence sparse."""
        return self.map(Copy(np.ones(self.size)))

    def at(self, values: Values) -> HostArray:
        """Its value. Variables that `values` lacks are zero."""
        graph = ExpressionGraph([self])
        known = {part: values.get(part, np.zeros(part.size)) for part in graph.variables}
        return np.asarray(self.constant + graph.forward(known)[0])

    def __add__(self, other: "Expression | ArrayLike") -> "Expression":
        if not isinstance(other, Expression):
            other = Expression.fixed(np.atleast_1d(np.asarray(other, float)))
        constant = self.constant + other.constant
        return Expression(self._like(constant).nodes + other._like(constant).nodes, constant)

    def __mul__(self, factors: ArrayLike) -> "Expression":
        wide = np.broadcast_arrays(np.asarray(factors, float), self.constant)[0]
        return self._like(wide).map(Diagonal(wide))

    def __truediv__(self, divisors: ArrayLike) -> "Expression":
        return self.__mul__(1 / np.asarray(divisors, float))

    def __neg__(self) -> "Expression":
        return self * -1.0

    def __sub__(self, other: "Expression | ArrayLike") -> "Expression":
        return self.__add__(-other if isinstance(other, Expression) else -np.asarray(other, float))

    def __rsub__(self, other: ArrayLike) -> "Expression":
        return -self + other

    def __rmatmul__(self, matrix: Any) -> "Expression":
        rows = matrix if sparse.issparse(matrix) else np.atleast_2d(matrix)
        return self.map(Matrix(sparse.csr_array(rows, dtype=np.float64)))

    def __getitem__(self, index: Any) -> "Expression":
        every = np.arange(self.size)
        if np.array_equal(places := np.atleast_1d(every[index]), every):
            return self
        if places.ndim > 1:
            raise IndexError(f"An expression is a vector, and can't take the shape {places.shape}.")
        return self.map(Matrix(indicators(places[:, None], self.size)))

    def sum(self) -> "Expression":
        return self.__rmatmul__(np.ones(self.size))

    def mean(self) -> "Expression":
        return self.sum() / self.size

    def _like(self, vector: HostArray) -> "Expression":
        """Repeat a single entry, as NumPy broadcasts it."""
        if vector.ndim != 1:
            raise ValueError(f"An expression is a vector, and can't take the shape {vector.shape}.")
        return self if len(vector) == self.size else self[np.zeros(len(vector), np.intp)]

    __radd__ = __add__
    __rmul__ = __mul__


class ExpressionGraph:
    """The linear parts of several expressions. A step that they share is computed once."""

    def __init__(self, outputs: Sequence[Expression]) -> None:
        self.outputs = outputs
        nodes = _in_order(node for output in outputs for node in output.nodes)
        self.variables = [node for node in nodes if isinstance(node, Variable)]
        self.steps = [node for node in nodes if isinstance(node, Step)]

    def forward(self, values: Values) -> list[HostArray]:
        known: dict[Node, Any] = {variable: values[variable] for variable in self.variables}
        return self.evaluate(known, lambda operator, vector: operator.product(vector))

    def evaluate(self, known: dict[Node, Any], apply: Callable[[Operator, Any], Any]) -> list[Any]:
        """Fill in the steps that `known` lacks, with numbers or symbols, and give the outputs."""
        for step in self.steps:
            if step not in known:
                known[step] = apply(step.operator, reduce(add, map(known.get, step.inputs)))
        return [
            reduce(add, map(known.get, output.nodes)) if output.nodes else np.zeros(output.size)
            for output in self.outputs
        ]

    def backward(
        self,
        gradients: Sequence[Any],
        apply: Callable[[Operator, Any], Any] = lambda operator, vector: operator.adjoint(vector),
    ) -> dict[Variable, Any]:
        """The adjoint of `forward`."""
        pulled: dict[Node, Any] = {}

        def pull(nodes: tuple[Node, ...], gradient: HostArray) -> None:
            for node in nodes:
                pulled[node] = pulled[node] + gradient if node in pulled else gradient

        for output, gradient in zip(self.outputs, gradients, strict=True):
            pull(output.nodes, gradient)
        for step in reversed(self.steps):
            pull(step.inputs, apply(step.operator, pulled.pop(step)))
        return {variable: pulled[variable] for variable in self.variables}


def _in_order(roots: Iterable[Node]) -> list[Node]:
    """Every node, after its inputs. A chain may be too long for recursion."""
    done: dict[Node, None] = {}
    waiting = list(roots)[::-1]
    while waiting:
        node = waiting[-1]
        inputs = node.inputs if isinstance(node, Step) else ()
        if missing := [part for part in inputs if part not in done]:
            waiting += missing
        else:
            done[waiting.pop()] = None
    return list(done)
