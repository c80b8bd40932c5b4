"""Bring a user's cvxpy constraints from the target's units to a size near 1."""

from typing import Any

import cvxpy as cp
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator
from cvxpy.constraints import Equality, Inequality

_HOMOGENEOUS = (
    AffAtom, cp.abs, cp.maximum, cp.minimum, cp.max, cp.min, cp.norm1, cp.norm_inf, cp.Pnorm,
)  # fmt: skip


def divided(constraint: Any, unit: float) -> Any:
    if isinstance(constraint, Equality | Inequality):
        return type(constraint)(*(_divided(side, unit) for side in constraint.args))
    return constraint


def _divided(expression: Any, unit: float) -> Any:
    """Divides inside norms and maxima, since cvxpy gives each a variable of its argument's size."""
    if expression.is_affine() or not isinstance(expression, _HOMOGENEOUS):
        return expression / unit
    is_product = isinstance(expression, BinaryOperator | cp.kron | cp.conv | cp.convolve)
    return expression.copy(
        [
            part if is_product and part.is_constant() else _divided(part, unit)
            for part in expression.args
        ]
    )
