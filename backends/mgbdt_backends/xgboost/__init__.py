"""XGBoost, as a backend and as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.xgboost.importer import XGBoostImporter


@hookimpl
def register_importers(register: Register) -> None:
    register(XGBoostImporter)
