"""Fill in what a spec leaves open, and refuse what can't work, before any training."""

from typing import Any

from mgbdt.errors import SpecError
from mgbdt.interfaces import TreeBackend
from mgbdt.registry import registry
from mgbdt.runtime import HOST, Device
from mgbdt.runtime.memory import require_memory
from mgbdt.specs import BackendSpec, Growth, LossSpec, ModelSpec, Spec
from mgbdt.specs.presets import Task
from mgbdt.training.network import Network

_DEFAULT_LOSSES = {"classes": "cross_entropy", "numbers": "squared", "gaps": "masked_squared"}


def resolve(
    spec: ModelSpec, backend: BackendSpec, task: Task, n_inputs: int, n_targets: int
) -> ModelSpec:
    """The spec with its loss, every width and every backend stated."""
    backend = spec.backend or backend
    loss = spec.loss or LossSpec.parse(_DEFAULT_LOSSES[task])
    if not loss.implementation.supports(task):
        others = ", ".join(supporters("losses", task))
        raise SpecError(
            f"The {loss.kind!r} loss is not for targets with {task}. These are: {others}."
        )

    *hidden, top = spec.layers
    for index, layer in enumerate(hidden):
        if layer.width is None:
            raise SpecError(f"layers.{index}: a hidden layer needs a width.")
    widths = loss.build().score_widths(n_targets)
    if top.width not in (None, *widths):
        raise SpecError(
            f"The top layer has width {top.width}, but the target needs {widths[0]}. "
            "Leave its width out."
        )
    layers = (*hidden, top.model_copy(update={"width": top.width or widths[0]}))

    def set_backend(part: Spec) -> Spec:
        if isinstance(part, Growth) and part.backend is None:
            return part.model_copy(update={"backend": backend})
        return part

    spec = spec.model_copy(update={"layers": layers, "loss": loss, "backend": backend})
    spec = spec.rewrite(set_backend)
    for part in spec.walk():
        if isinstance(part, Growth):
            check_growth(part)
    Network(spec, n_inputs)  # Each part checks that it suits its place.
    return spec


def check_growth(growth: Growth) -> None:
    """Refuse settings that the backend lacks, and a backend whose library is missing."""
    if growth.backend is None:
        return
    backend = growth.backend.implementation
    backend.import_library()
    needs = [
        ("vector_leaves", "outputs_per_tree", 1),
        ("split_noise", "split_noise", 0),
    ]
    for trait, setting, plain in needs:
        if getattr(growth, setting) != plain and not backend.supports(trait):
            raise SpecError(
                f"The {growth.backend.kind!r} backend can't grow trees with "
                f"{setting}={getattr(growth, setting)!r}. Set it to {plain}, or use one of: "
                f"{', '.join(supporters('backends', trait))}."
            )


def supporters(family: str, trait: str) -> list[str]:
    known = registry().classes[family]
    return sorted(kind for kind, (found, *_) in known.items() if found.supports(trait))


def choose_device(spec: ModelSpec) -> Device:
    """Activations live on a GPU if any backend does."""
    for part in spec.walk():
        if isinstance(part, Growth) and part.backend is not None:
            backend: TreeBackend[Any] = part.backend.build()
            if backend.device is not HOST:
                return backend.device
    return HOST


def require_room(spec: ModelSpec, n_rows: int, n_inputs: int) -> None:
    """Refuse a fit whose activations and trees clearly can't be held."""
    widths = [layer.width or 0 for layer in spec.layers]
    activations = n_rows * (5 * n_inputs + 12 * sum(widths) + 12 * max(widths))
    epochs = min(spec.epochs, spec.patience or spec.epochs)
    parameters = 0
    for below, layer, width in zip([n_inputs, *widths], spec.layers, widths, strict=False):
        if isinstance(layer, Growth):
            leaves = min(2**layer.max_depth, n_rows)
            parameters += 4 * width * layer.rounds * (leaves * epochs + 2**layer.max_depth)
        else:
            parameters += 4 * width * below
    require_memory(
        activations + parameters,
        f"Training widths {widths} on {n_rows:,} rows of {n_inputs:,} inputs",
        "Use narrower layers, fewer rows or fewer epochs.",
    )
