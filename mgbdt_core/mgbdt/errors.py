"""The errors that mgbdt raises on purpose."""

from importlib import import_module
from typing import Any


class MGBDTError(Exception):
    """The base of every error below."""


class DataError(MGBDTError, ValueError):
    """The table, the target or the weights can't be used as given."""


class SpecError(MGBDTError, ValueError):
    """A setting is unknown, out of range, or doesn't go with another."""


class PluginError(MGBDTError):
    """A plugin, or the library or hardware that it needs, is missing, broken or ambiguous."""


class MissingExtraError(PluginError, ImportError):
    """An optional library is not installed, or fails to import."""


class ModelFileError(MGBDTError, ValueError):
    """A model file is damaged, too new, or not a model file."""


class DivergenceError(MGBDTError, ArithmeticError):
    """Training ran away from any useful model."""


class ClusterError(MGBDTError, RuntimeError):
    """A Dask cluster is missing, or has lost workers or rows beyond recovery."""


class TooLargeError(MGBDTError, MemoryError):
    """The work would not fit in memory."""


def import_extra(module: str, needed_by: str, requirement: str | None = None) -> Any:
    """Import an optional module, or raise `MissingExtraError` with the command that installs it."""
    library = module.partition(".")[0]
    try:
        import_module(library)
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{needed_by} needs {library}, which failed to import ({error}). "
            f"Install it with: pip install {requirement or library}"
        ) from error
