"""Affine functions of the unknowns, kept as a graph of operators so that no product is formed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.interfaces.convex.operators import Copy, Diagonal, Matrix, Operator
from mgbdt.types import HostArray


@dataclass(frozen=True, eq=False)
class Variable:
    size: int


@dataclass(frozen=True, eq=False)
class Step:
    """An operator applied to the sum of earlier nodes."""

    operator: Operator
    inputs: tuple["Node", ...]


Node: TypeAlias = Variable | Step
Values: TypeAlias = Mapping[Variable, HostArray]


@dataclass(frozen=True, eq=False)
class Expression:
    """A vector: `constant` plus the sum of `nodes`. Build one with +, -, *, [] and `map`."""

    nodes: tuple[Node, ...]
    constant: HostArray

    __array_ufunc__ = None  # Makes `array + expression` come here.

    @classmethod
    def unknown(cls, size: int) -> "Expression":
        return cls((Variable(size),), np.zeros(size))

    @classmethod
    def fixed(cls, values: HostArray) -> "Expression":
        return cls((), values)

    @property
    def size(self) -> int:
        return len(self.constant)

    @property
    def variable(self) -> Variable | None:
        """The variable that this is, apart from the constant, if it is that simple."""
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
        return self.map(Copy(self.size))

    def at(self, values: Values) -> HostArray:
        """Its value. Variables that `values` lacks are zero."""
        graph = ExpressionGraph([self])
        known = {part: values.get(part, np.zeros(part.size)) for part in graph.variables}
        return np.asarray(self.constant + graph.forward(known)[0])

    def __add__(self, other: "Expression | ArrayLike") -> "Expression":
        if isinstance(other, Expression):
            return Expression(self.nodes + other.nodes, self.constant + other.constant)
        return Expression(self.nodes, self.constant + np.asarray(other))

    def __mul__(self, factors: ArrayLike) -> "Expression":
        return self.map(Diagonal(np.broadcast_to(np.asarray(factors, float), self.size)))

    def __sub__(self, other: "Expression | HostArray | float") -> "Expression":
        return self + other * -1.0

    def __getitem__(self, rows: HostArray) -> "Expression":
        return self if rows.all() else self.map(Matrix.selecting(rows))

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

    def backward(self, gradients: Sequence[HostArray]) -> dict[Variable, HostArray]:
        """The adjoint of `forward`."""
        pulled: dict[Node, HostArray] = {}

        def pull(nodes: tuple[Node, ...], gradient: HostArray) -> None:
            for node in nodes:
                pulled[node] = pulled[node] + gradient if node in pulled else gradient

        for output, gradient in zip(self.outputs, gradients, strict=True):
            pull(output.nodes, gradient)
        for step in reversed(self.steps):
            pull(step.inputs, step.operator.adjoint(pulled.pop(step)))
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
