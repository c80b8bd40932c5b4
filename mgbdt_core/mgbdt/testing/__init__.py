"""Conformance checks, one for each interface. They need no test framework.

Each takes a registered name, a spec or its dict, or a class that isn't installed yet.
"""

from mgbdt.testing.backend import check_backend
from mgbdt.testing.finisher import check_finisher
from mgbdt.testing.harness import ConformanceError
from mgbdt.testing.importer import check_importer
from mgbdt.testing.layer import check_inverse, check_layer
from mgbdt.testing.loss import check_loss
from mgbdt.testing.preset import check_preset
from mgbdt.testing.regularizer import check_regularizer
from mgbdt.testing.solver import check_solver
from mgbdt.testing.strategy import check_strategy
from mgbdt.testing.table_layer import check_table_layer
from mgbdt.testing.task import check_task

__all__ = [
    "ConformanceError",
    "check_backend",
    "check_finisher",
    "check_importer",
    "check_inverse",
    "check_layer",
    "check_loss",
    "check_preset",
    "check_regularizer",
    "check_solver",
    "check_strategy",
    "check_table_layer",
    "check_task",
]
