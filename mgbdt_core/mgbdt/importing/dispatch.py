"""Find the importer for a model, and give its forest."""

from typing import Any

from numpy.typing import ArrayLike

from mgbdt.data.reader import Reader
from mgbdt.errors import PluginError, SpecError
from mgbdt.forest import Forest
from mgbdt.interfaces.importer import Ensemble, Importer
from mgbdt.registry import find, registry
from mgbdt.types import HostArray


class ImportedForest(Forest):
    """A forest that takes the same tables as its original model.

    It passes each table through `reader`, and `plain` is the forest on what the reader gives.
    """

    plain: Forest
    reader: Reader

    def __init__(self, plain: Forest, reader: Reader) -> None:
        vars(self).update(plain.arrays(), n_inputs=plain.n_inputs, plain=plain, reader=reader)

    def predict(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        return self.plain.predict(self.reader.read(X), n_jobs)

    def accumulate(self, X: Any, outputs: HostArray) -> None:
        self.plain.accumulate(self.reader.read(X), outputs)

    def apply(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        return self.plain.apply(self.reader.read(X), n_jobs)

    def with_values(self, values: ArrayLike, base: ArrayLike | None = None) -> "ImportedForest":
        return ImportedForest(self.plain.with_values(values, base), self.reader)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedForest, (self.plain, self.reader)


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
