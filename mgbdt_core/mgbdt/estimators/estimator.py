"""`Estimator`: the base of every estimator, and the decorator that declares its parameters."""

import inspect
import re
from dataclasses import KW_ONLY, dataclass
from textwrap import indent
from typing import Any, ClassVar, TypeVar, dataclass_transform

from mgbdt.estimators.pickling import PicklesAsFile
from mgbdt.estimators.settings import CommonSettings
from mgbdt.specs import BackendSpec
from mgbdt.specs.descriptions import descriptions

Kind = TypeVar("Kind", bound=type)
_ATTRIBUTES, _EXAMPLES = "\n\nAttributes\n----------\n", "\n\nExamples\n--------\n"


@dataclass_transform(eq_default=False)
def estimator(kind: Kind) -> Kind:
    """Make a class's fields its parameters, and complete its docstring.

    The string under each field becomes its entry under "Parameters". The docstring's own
    "Attributes" are joined by those of its bases, and its "Examples" come last.
    """
    text, heading, examples = inspect.cleandoc(kind.__doc__ or "").partition(_EXAMPLES)
    summary, _, own = text.partition(_ATTRIBUTES)
    dataclass(kind, eq=False, repr=False)
    kind._own_attributes = own  # type: ignore[attr-defined]
    described = descriptions(kind)
    parameters = "\n".join(
        f"{name} : {_type(parameter)}\n{indent(described.get(name, ''), '    ')}"
        for name, parameter in inspect.signature(kind).parameters.items()
    )
    attributes = "\n".join(filter(None, (vars(b).get("_own_attributes") for b in kind.__mro__)))
    kind.__doc__ = (
        f"{summary}\n\nParameters\n----------\n{parameters}"
        f"{attributes and _ATTRIBUTES}{attributes}{heading}{examples}"
    )
    return kind


def _type(parameter: inspect.Parameter) -> str:
    name = re.sub(r"(\w+\.)+", "", inspect.formatannotation(parameter.annotation))
    has_default = parameter.default is not parameter.empty
    return f"{name}, default={parameter.default!r}" if has_default else name


@estimator
class Estimator(PicklesAsFile):
    """A scikit-learn estimator that checks its parameters by name, and can be saved."""

    _: KW_ONLY
    backend: str | BackendSpec | dict[str, Any] | None = None
    """What grows the trees: one of `mgbdt.available()["backends"]`, or a dict of its `kind` and
    settings. None means `"native"`, unless a spec names another."""
    n_jobs: int | None = -1
    """The number of threads, or -1 for every core. It doesn't change the model."""

    _settings_type: ClassVar[type[CommonSettings]] = CommonSettings

    def check_params(self) -> Any:
        """The parameters as checked settings. A wrong one raises `SpecError`, without any data."""
        return self._settings_type.of(self.get_params(deep=False))
