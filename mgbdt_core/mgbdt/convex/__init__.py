"""Convex regularisation of tree ensembles (Cornélusse, Geurts and Wehenkel, 2009)."""

from mgbdt.convex.model import RegularizedModel
from mgbdt.convex.regularizing import kernel_view, regularize
from mgbdt.convex.solving import solve
from mgbdt.interfaces.convex import Box, Expression, KernelView, Matrix, Problem, Statement, Term
from mgbdt.interfaces.solver import SolverError

__all__ = [
    "Box",
    "Expression",
    "KernelView",
    "Matrix",
    "Problem",
    "RegularizedModel",
    "SolverError",
    "Statement",
    "Term",
    "kernel_view",
    "regularize",
    "solve",
]
