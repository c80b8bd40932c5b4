"""Convex regularisation of tree ensembles (Cornélusse, Geurts and Wehenkel, 2009)."""

from mgbdt.convex.expressions import Expression, Graph, Values, Variable
from mgbdt.convex.kernel import KernelView
from mgbdt.convex.model import RegularizedModel
from mgbdt.convex.operators import Matrix, Operator
from mgbdt.convex.problem import Box, Norm, Problem, Term
from mgbdt.convex.regularizing import kernel_view, regularize
from mgbdt.convex.solving import solve
from mgbdt.convex.statement import Sample, Solution, Statement
from mgbdt.convex.unknowns import Unknowns
from mgbdt.interfaces.solver import SolverError

__all__ = [
    "Box",
    "Expression",
    "Graph",
    "KernelView",
    "Matrix",
    "Norm",
    "Operator",
    "Problem",
    "RegularizedModel",
    "Sample",
    "Solution",
    "SolverError",
    "Statement",
    "Term",
    "Unknowns",
    "Values",
    "Variable",
    "kernel_view",
    "regularize",
    "solve",
]
