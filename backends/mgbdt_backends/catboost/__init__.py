"""CatBoost, as a backend and as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.catboost.importer import CatBoostImporter


@hookimpl
def register_importers(register: Register) -> None:
    register(CatBoostImporter)
