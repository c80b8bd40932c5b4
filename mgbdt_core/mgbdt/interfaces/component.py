"""What every kind of plugin has: a spec, traits, and perhaps an optional library."""

from abc import ABC
from importlib.util import find_spec
from typing import Any, ClassVar, Generic, TypeVar

from mgbdt.errors import PluginError, import_extra
from mgbdt.registry.manager import suggest
from mgbdt.specs import ComponentSpec
from mgbdt.types import State

SpecType = TypeVar("SpecType", bound=ComponentSpec)


class Component(ABC, Generic[SpecType]):
    """The base of every interface. Its one argument is the spec that selected it."""

    spec_type: ClassVar[type[ComponentSpec]]
    """The spec that gives its name and holds its settings."""
    known_traits: ClassVar[tuple[str, ...]] = ()
    """The traits that its interface defines."""
    traits: ClassVar[frozenset[str]] = frozenset()
    """What this implementation can do. Undeclared means absent."""
    library: ClassVar[str | None] = None
    """An optional module that it needs, imported on first use."""
    requirement: ClassVar[str | None] = None
    """What to `pip install` for that module, if not its own name."""

    def __init__(self, spec: SpecType) -> None:
        self.spec = spec

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if isinstance(cls.traits, str):
            raise PluginError(f"{cls.__name__}.traits is a set: frozenset({{{cls.traits!r}}}).")
        for trait in cls.traits:
            cls.supports(trait)

    @classmethod
    def supports(cls, trait: str) -> bool:
        """Whether it declares a trait. One that its interface doesn't define is an error."""
        cls._require_among(cls.known_traits, trait, "trait")
        return trait in cls.traits

    @classmethod
    def keeps_in_step(cls, method: str, companion: str) -> bool:
        """Whether `companion` was written for this `method`, and not for one that it overrides."""
        owner = next(kind for kind in cls.__mro__ if {method, companion} & vars(kind).keys())
        return companion in vars(owner)

    @classmethod
    def _require_among(cls, choices: tuple[str, ...], name: str, what: str) -> None:
        if name not in choices:
            advice = suggest(str(name), list(choices)) if choices else " Its interface has none."
            raise PluginError(f"{cls.__name__} can have no {what} {name!r}.{advice}")

    @classmethod
    def is_available(cls) -> bool:
        """Whether it can run on this machine."""
        return cls.library is None or find_spec(cls.library) is not None

    @classmethod
    def import_library(cls) -> Any:
        """The optional module, or an error with the command that installs it."""
        if cls.library is None:
            return None
        return import_extra(cls.library, repr(cls.spec_type.registered_name()), cls.requirement)


class Learner(Component[SpecType]):
    """A component that learns. Its state serves saving, checkpoints and early stopping alike."""

    def state(self) -> State:
        """What has been learned. Later training must not change what this returned."""
        return {}

    def restore(self, state: State) -> None:
        """Take over a `state`. It may come from a file, so raise `ValueError` if it doesn't fit."""
