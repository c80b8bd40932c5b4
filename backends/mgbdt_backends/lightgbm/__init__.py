"""LightGBM, as a backend and as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.lightgbm.backend import LightGBMBackend, LightGBMSpec
from mgbdt_backends.lightgbm.importer import LightGBMImporter

__all__ = ["LightGBMBackend", "LightGBMSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    register(LightGBMBackend)


@hookimpl
def register_importers(register: Register) -> None:
    register(LightGBMImporter)
