"""Which models can train on shards, and which of them the default presets become."""

from dataclasses import replace
from numbers import Integral

from mgbdt.errors import SpecError
from mgbdt.estimators.fitting import Request
from mgbdt.specs import BackendSpec, InverseSpec, LayerSpec, ModelSpec, StrategySpec
from mgbdt.specs.presets import PresetContext
from mgbdt.training.resolve import supporters

_HANDLING_ROWS = (BackendSpec, InverseSpec, LayerSpec, StrategySpec)


def for_shards(request: Request, n_columns: int) -> Request:
    """The request with a default preset that suits shards. Refuses any other that doesn't."""
    settings = request.settings
    # No row has been read yet. Their number and the targets' change sizes, and not kinds of parts.
    context = PresetContext(request.kind.task, 10**6, n_columns, 2, settings.backend)
    settings = settings.model_copy(update={"preset": settings.preset.build().for_shards()})
    check_spec(settings.model_spec(context), settings.backend)
    if not (request.cv is None or (isinstance(request.cv, Integral) and int(request.cv) >= 2)):
        raise SpecError(
            "On a Dask collection, cv must be a number of folds, at least 2. For any other split, "
            "pass groups or an eval_set."
        )
    return replace(request, settings=settings)


def check_spec(spec: ModelSpec, backend: BackendSpec) -> None:
    if obstacle := _obstacle(spec, backend):
        raise SpecError(f"{obstacle} Or call .compute() on the data, to fit in this process.")


def _obstacle(spec: ModelSpec, backend: BackendSpec) -> str | None:
    for part in (*spec.walk(), spec.backend or backend):
        if isinstance(part, _HANDLING_ROWS) and not part.implementation.supports("shards"):
            return (
                f"{part.kind!r} can't train on a Dask collection: it lacks the 'shards' trait. "
                f"Use one of these {part.family}: {', '.join(supporters(part.family, 'shards'))}."
            )
    if spec.is_composite or spec.statistics:
        return (
            "A Dask collection trains one chain of layers. Leave out branches, bagging and "
            "target statistics."
        )
    return None
