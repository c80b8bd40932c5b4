"""CatBoost, as a backend and as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.catboost.backend import CatBoostBackend, CatBoostSpec
from mgbdt_backends.catboost.importer import CatBoostImporter

__all__ = ["CatBoostBackend", "CatBoostSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    register(CatBoostBackend)


@hookimpl
def register_importers(register: Register) -> None:
    register(CatBoostImporter)
