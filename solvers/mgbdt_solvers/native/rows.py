"""Linear constraints as rows of unit length, and a preconditioner made from them."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import splu

from mgbdt.interfaces.convex import Expression, ExpressionGraph, Matrix, Problem, Term, Variable
from mgbdt.types import HostArray

MAX_LONG_ROWS, MAX_LONG_ENTRIES = 1_000, 30_000_000
"""Constraints with more long rows than this are applied as operators, with no preconditioner."""
SHORT = 64
"""The most entries in a short row."""
N_PROBES = 8


def unit_rows(problem: Problem, places: Mapping[Variable, slice]) -> tuple[list[Term], Any]:
    """The boxes and constraints as squared penalties, and the matrix of the last penalty.

    That last one joins all the constraints whose matrices are small enough to form.
    """
    size = sum(variable.size for variable in places)
    found, explicit = [], [(sparse.csr_array((0, size)), np.empty(0), np.empty(0))]
    for each in problem.limits:
        expression = each.expression
        matrix = _matrix(expression, places, size)
        lengths = np.sqrt(_probed(expression) if matrix is None else matrix.power(2).sum(axis=1))
        lengths = np.where(lengths > 1e-10 * lengths.max(), lengths, 1.0)
        limits = each.lower / lengths, each.upper / lengths
        if matrix is None:
            found.append(Term.of("squared", expression / lengths, *limits))
        else:
            explicit.append((sparse.diags_array(1 / lengths) @ matrix, *limits))
    matrices, *ends = zip(*explicit, strict=True)
    matrix = sparse.vstack(matrices, format="csr")
    parts = (each.expression.map(Matrix(matrix[:, place])) for each, place in places.items())
    return [*found, Term.of("squared", reduce(add, parts), *map(np.concatenate, ends))], matrix


def inverse(diagonal: HostArray, rows: Any, stiffness: float) -> Callable[[HostArray], HostArray]:
    """Solves with `diagonal + stiffness * rowsᵀ rows`.

    Short rows keep that matrix sparse. Long ones join it by Woodbury's identity.
    """
    is_short = np.diff(rows.indptr) <= SHORT
    short, long = rows[is_short], rows[~is_short]
    square = sparse.csc_array(sparse.diags_array(diagonal) + stiffness * (short.T @ short))
    solve: Callable[[HostArray], HostArray] = splu(
        square, diag_pivot_thresh=0, options={"SymmetricMode": True}
    ).solve
    if not _are_few(*long.shape) or not long.shape[0]:
        return solve
    solved = solve(long.T.toarray())
    small = cho_factor(long @ solved + np.eye(long.shape[0]) / stiffness)
    return lambda vector: solve(vector) - solved @ cho_solve(small, solved.T @ vector)


def _are_few(n_rows: int, size: int) -> bool:
    return n_rows <= MAX_LONG_ROWS and n_rows * size <= MAX_LONG_ENTRIES


def _matrix(expression: Expression, places: Mapping[Variable, slice], size: int) -> Any:
    """The expression's matrix on all the unknowns, or None if that is too large."""
    graph, n_rows = ExpressionGraph([expression]), expression.size
    if not (_are_few(n_rows, size) or all(step.operator.is_light for step in graph.steps)):
        return None
    parts = graph.backward(
        [sparse.eye_array(n_rows, format="csr")],
        lambda operator, rows: sparse.csr_array(operator.pull(rows)),
    )
    blocks = [parts.get(each, sparse.csr_array((n_rows, each.size))) for each in places]
    matrix = sparse.csr_array(sparse.hstack(blocks))
    matrix.eliminate_zeros()
    return matrix


def _probed(expression: Expression) -> HostArray:
    """About the squared length of each row."""
    graph, random = ExpressionGraph([expression]), np.random.default_rng(0)
    draws = (
        graph.forward({each: random.standard_normal(each.size) for each in graph.variables})[0]
        for _ in range(N_PROBES)
    )
    return np.asarray(sum(entries**2 for entries in draws) / N_PROBES)
