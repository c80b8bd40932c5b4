"""Every kind of model, to and from the contents of its file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar, Self

from mgbdt.errors import ModelFileError
from mgbdt.storage.archive import read_archive, write_archive
from mgbdt.storage.configuration import configuration, configure
from mgbdt.types import State

_KINDS: dict[str, type["Saveable"]] = {}
_HOMES = {
    "classifier": "mgbdt.estimators.classifier",
    "regressor": "mgbdt.estimators.regressor",
    "ranker": "mgbdt.estimators.ranker",
    "autoencoder": "mgbdt.estimators.autoencoder",
    "imputer": "mgbdt.estimators.imputer",
    "censored": "mgbdt.censored",
    "competing_risks": "mgbdt.censored",
    "semi_supervised_classifier": "mgbdt.semi_supervised",
    "semi_supervised_regressor": "mgbdt.semi_supervised",
    "regularized": "mgbdt.convex",
}
"""The module that defines each built-in kind, and is imported when a file has it."""


class Saveable:
    """A model that `load` can open. A file names a `saved_as`, never a module to import."""

    saved_as: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "saved_as" in vars(cls):
            _KINDS[cls.saved_as] = cls

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. An earlier file stays whole until this one is."""
        write_archive(path, dump_model(self))

    def _state(self) -> State:
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """Raise any exception if the state doesn't fit: `load` reports it as damage."""
        raise NotImplementedError


def model_kinds() -> dict[str, type[Saveable]]:
    for home in _HOMES.values():
        import_module(home)
    return dict(_KINDS)


def dump_model(model: Saveable) -> State:
    """The state of a model together with its kind, which may nest inside another's."""
    return {"model": model.saved_as, "state": model._state(), **configuration(model)}


def model_kind(contents: State) -> type[Saveable]:
    if contents["model"] in _HOMES:
        import_module(_HOMES[contents["model"]])
    if contents["model"] not in _KINDS:
        raise ModelFileError(
            f"it holds a {contents['model']!r}, which this release doesn't know. Upgrade mgbdt, "
            "or import the package that defines it."
        )
    return _KINDS[contents["model"]]


def restore_model(contents: State) -> Any:
    model = model_kind(contents)._from_state(contents["state"])
    check_threads(model)
    configure(model, contents)
    return model


def check_threads(model: object) -> None:
    """`fit` checks a loaded model's parameters, but prediction reads this one."""
    if not isinstance(getattr(model, "n_jobs", None), int | None):
        raise ValueError("n_jobs is not a whole number")


@contextmanager
def read_model(path: str | os.PathLike[str]) -> Iterator[State]:
    """Give what `dump_model` gave. Whatever goes wrong in the block is a `ModelFileError`."""
    with read_archive(path) as contents:
        if "checkpoint" in contents:
            raise ModelFileError(
                "it is a checkpoint. Run the fit that wrote it again, and save the model."
            )
        yield contents
