"""The built-in pseudo-label strategies."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.strategies.gradient import GradientStrategy
from mgbdt_plugins.strategies.target_propagation import (
    DifferenceTargetPropagation,
    TargetPropagation,
)


@hookimpl
def register_strategies(register: Register) -> None:
    register(GradientStrategy)
    register(DifferenceTargetPropagation)
    register(TargetPropagation)
