"""An example plugin. Its hooks only register classes."""

from mgbdt import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_example.backend import SklearnTreeBackend
from mgbdt_example.loss import LogSquared
from mgbdt_example.preset import Stumps
from mgbdt_example.regularizer import Tail
from mgbdt_example.strategy import ClippedStrategy


@hookimpl
def register_backends(register: Register) -> None:
    register(SklearnTreeBackend)


@hookimpl
def register_strategies(register: Register) -> None:
    register(ClippedStrategy)


@hookimpl
def register_losses(register: Register) -> None:
    register(LogSquared)


@hookimpl
def register_presets(register: Register) -> None:
    register(Stumps)


@hookimpl
def register_regularizers(register: Register) -> None:
    register(Tail)
