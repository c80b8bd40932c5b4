"""What every kind of plugin has: a spec, traits, and perhaps an optional library."""

from abc import ABC
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar, Generic, TypeVar

from mgbdt.errors import PluginError
from mgbdt.specs import ComponentSpec
from mgbdt.types import State

SpecType = TypeVar("SpecType", bound=ComponentSpec)


class Component(ABC, Generic[SpecType]):
    spec_type: ClassVar[type[ComponentSpec]]
    traits: ClassVar[frozenset[str]] = frozenset()
    """What this implementation can do. Undeclared means absent."""
    library: ClassVar[str | None] = None
    """An optional module that it needs, imported on first use."""
    requirement: ClassVar[str | None] = None
    """What to `pip install` for that module, if not its own name."""

    def __init__(self, spec: SpecType) -> None:
        self.spec = spec

    @classmethod
    def supports(cls, trait: str) -> bool:
        return trait in cls.traits

    @classmethod
    def is_available(cls) -> bool:
        return cls.library is None or find_spec(cls.library) is not None

    @classmethod
    def import_library(cls) -> Any:
        """The optional module, or an error with the command that installs it."""
        if cls.library is None:
            return None
        try:
            return import_module(cls.library)
        except ImportError as error:
            raise PluginError(
                f"{cls.spec_type.registered_name()!r} needs {cls.library}, which failed to import "
                f"({error}). Install it with: pip install {cls.requirement or cls.library}"
            ) from error


class Learner(Component[SpecType]):
    """A component that learns. Its state serves saving, checkpoints and early stopping alike."""

    def state(self) -> State:
        """What has been learned. Later training must not change what this returned."""
        return {}

    def restore(self, state: State) -> None:
        """Take over a `state`. It may come from a file, so raise `ValueError` if it doesn't fit."""
