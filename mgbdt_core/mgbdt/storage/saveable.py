"""`save` and `load`, for every kind of model."""

import os
from typing import Any, ClassVar, Self

from mgbdt.errors import ModelFileError
from mgbdt.storage.archive import read_archive, write_archive
from mgbdt.types import State

_KINDS: dict[str, type["Saveable"]] = {}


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
    return dict(_KINDS)


def dump_model(model: Saveable) -> State:
    """The state of a model together with its kind, which may nest inside another's."""
    return {"model": model.saved_as, "state": model._state()}


def restore_model(contents: State) -> Any:
    if contents["model"] not in _KINDS:
        raise ModelFileError(
            f"it holds a {contents['model']!r}, which this release doesn't know. Upgrade mgbdt, "
            "or import the package that defines it."
        )
    model = _KINDS[contents["model"]]._from_state(contents["state"])
    # `fit` checks parameters, but prediction reads this one.
    if not isinstance(getattr(model, "n_jobs", None), int | None):
        raise ValueError("n_jobs is not a whole number")
    return model


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. This runs no code from the file.

    Parameters
    ----------
    path : str or path
        The model file, of this release or an earlier one.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.
    """
    with read_archive(path) as contents:
        if "checkpoint" in contents:
            raise ModelFileError(
                "it is a checkpoint. Run the fit that wrote it again, and save the model."
            )
        return restore_model(contents)
