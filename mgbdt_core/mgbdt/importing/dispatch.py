"""Find the importer for a model."""

from typing import Any

from mgbdt.errors import PluginError, SpecError
from mgbdt.importing.imported import ImportedForest
from mgbdt.interfaces.importer import Ensemble, Importer
from mgbdt.registry import find, registry


def as_forest(model: object) -> ImportedForest:
    """A fitted tree ensemble as a `Forest` with the same raw scores, on the same tables."""
    ensemble = import_ensemble(model)
    return ImportedForest(ensemble.forest, ensemble.reader)


def import_ensemble(model: object) -> Ensemble:
    """A fitted ensemble's forest, with what is known of how its leaves were made."""
    return importer_for(model).convert(model)


def importer_for(model: object) -> Importer[Any]:
    """The one importer that accepts `model`."""
    known, name = registry().family("importers"), type(model).__name__
    willing = [kind for kind, found in known.items() if any(one.accepts(model) for one in found)]
    if len(willing) > 1:
        raise PluginError(f"The importers {' and '.join(map(repr, willing))} both claim a {name}.")
    if not willing:
        broken = registry().broken.items()
        failures = (f" The plugin {plugin!r} failed to load: {why}." for plugin, why in broken)
        raise SpecError(
            f"No importer reads a {name}. Pass the fitted tree ensemble itself, from one of: "
            f"{', '.join(sorted(known))}.{''.join(failures)}"
        )
    importer: type[Importer[Any]] = find("importers", willing[0])
    return importer(importer.spec_type.parse({}))
