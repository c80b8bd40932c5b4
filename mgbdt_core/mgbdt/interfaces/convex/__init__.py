"""What regularizers and solvers are written with: expressions, problems and a model's leaves."""

from mgbdt.interfaces.convex.expressions import Expression, ExpressionGraph, Values, Variable
from mgbdt.interfaces.convex.kernel import KernelView
from mgbdt.interfaces.convex.leaf_table import LeafTable
from mgbdt.interfaces.convex.leaves import ForestLeaves, HasLeaves, LeafView
from mgbdt.interfaces.convex.link import Link
from mgbdt.interfaces.convex.operators import Matrix, Operator
from mgbdt.interfaces.convex.problem import Box, Constraint, Norm, Problem, Term
from mgbdt.interfaces.convex.statement import Observations, Statement

__all__ = [
    "Box",
    "Constraint",
    "Expression",
    "ExpressionGraph",
    "ForestLeaves",
    "HasLeaves",
    "KernelView",
    "LeafTable",
    "LeafView",
    "Link",
    "Matrix",
    "Norm",
    "Observations",
    "Operator",
    "Problem",
    "Statement",
    "Term",
    "Values",
    "Variable",
]
