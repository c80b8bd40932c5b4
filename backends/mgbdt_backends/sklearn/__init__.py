"""scikit-learn, as a source of fitted models."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register


@hookimpl
def register_importers(register: Register) -> None:
    from mgbdt_backends.sklearn.importer import SklearnImporter

    register(SklearnImporter)
