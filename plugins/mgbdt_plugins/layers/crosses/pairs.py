"""Arithmetic on two numeric columns."""

import operator
from typing import Any, NamedTuple

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Pair(NamedTuple):
    left: int
    sign: str
    right: int

    def of(self, table: Any) -> Any:
        """Its column, for an array or for a value in an ONNX graph."""
        return OPERATIONS[self.sign](table.take([self.left], 1), table.take([self.right], 1))
