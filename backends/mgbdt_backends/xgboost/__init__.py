"""XGBoost, as a backend and as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.xgboost.backend import XGBoostBackend, XGBoostSpec
from mgbdt_backends.xgboost.importer import XGBoostImporter

__all__ = ["XGBoostBackend", "XGBoostSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    register(XGBoostBackend)


@hookimpl
def register_importers(register: Register) -> None:
    register(XGBoostImporter)
