"""The hooks. Each one calls `register` with the classes that a plugin adds to one family."""

from collections.abc import Callable
from typing import Any, TypeAlias

import pluggy

hookspec = pluggy.HookspecMarker("mgbdt")
hookimpl = pluggy.HookimplMarker("mgbdt")

Register: TypeAlias = Callable[[type[Any]], None]


@hookspec
def register_backends(register: Register) -> None:
    """Add `TreeBackend` classes."""


@hookspec
def register_features(register: Register) -> None:
    """Add `TableLayer` classes."""


@hookspec
def register_importers(register: Register) -> None:
    """Add `Importer` classes, which `as_forest` tries."""


@hookspec
def register_layers(register: Register) -> None:
    """Add `Layer` classes."""


@hookspec
def register_inverses(register: Register) -> None:
    """Add `InverseMap` classes."""


@hookspec
def register_strategies(register: Register) -> None:
    """Add `PseudoLabelStrategy` classes."""


@hookspec
def register_losses(register: Register) -> None:
    """Add `Loss` classes."""


@hookspec
def register_tasks(register: Register) -> None:
    """Add `Task` classes."""


@hookspec
def register_finishers(register: Register) -> None:
    """Add `Finisher` classes."""


@hookspec
def register_presets(register: Register) -> None:
    """Add `Preset` classes."""


@hookspec
def register_regularizers(register: Register) -> None:
    """Add `Regularizer` classes."""


@hookspec
def register_solvers(register: Register) -> None:
    """Add `Solver` classes."""
