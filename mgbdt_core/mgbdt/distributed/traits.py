"""Refuse a model that can't train on shards."""

from mgbdt.errors import SpecError
from mgbdt.specs import BackendSpec, FinisherSpec, InverseSpec, LayerSpec, ModelSpec, StrategySpec
from mgbdt.training.resolve import supporters

_HANDLING_ROWS = (BackendSpec, FinisherSpec, InverseSpec, LayerSpec, StrategySpec)


def check_spec(spec: ModelSpec, backend: BackendSpec) -> None:
    """Raise `SpecError` unless the spec is one chain whose parts all have the "shards" trait."""
    otherwise = "Or call .compute() on the data, to fit in this process."
    for part in (*spec.walk(), spec.backend or backend):
        if part in spec.stem:  # It learns from a sample that each worker has.
            continue
        if isinstance(part, _HANDLING_ROWS) and not part.implementation.supports("shards"):
            choices = ", ".join(supporters(part.family, "shards"))
            raise SpecError(
                f"{part.kind!r} can't train on a Dask collection: it lacks the 'shards' trait. "
                f"Use one of these {part.family}: {choices}. {otherwise}"
            )
    if spec.is_composite or spec.masking:
        raise SpecError(
            "A Dask collection trains one chain of layers. Leave out branches, bagging and "
            f"masking. {otherwise}"
        )
