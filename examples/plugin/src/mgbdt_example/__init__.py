"""An example plugin. Its hooks only register classes."""

from mgbdt import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_example.backend import SklearnTreeBackend
from mgbdt_example.strategy import ClippedStrategy


@hookimpl
def register_backends(register: Register) -> None:
    register(SklearnTreeBackend)


@hookimpl
def register_strategies(register: Register) -> None:
    register(ClippedStrategy)
