"""Fill in what a spec leaves open, and refuse what can't work, before any training."""

from typing import Any, TypeVar

from mgbdt.errors import SpecError
from mgbdt.interfaces import Task, TreeBackend
from mgbdt.interfaces.task import NumericTask
from mgbdt.registry import default, registry
from mgbdt.runtime import HOST, Device
from mgbdt.runtime.memory import require_memory
from mgbdt.specs import (
    BackendSpec,
    ChainSpec,
    ComponentSpec,
    Growth,
    Interactions,
    LossSpec,
    MaskingSpec,
    ModelSpec,
    Spec,
)
from mgbdt.training.interactions import check_interactions
from mgbdt.training.network import Network

Chain = TypeVar("Chain", bound=ChainSpec)


def resolve(
    spec: ModelSpec,
    backend: BackendSpec,
    task: Task[Any],
    n_inputs: int,
    n_targets: int,
    signs: tuple[int, ...] = (),
    interactions: Interactions | None = None,
) -> ModelSpec:
    """The spec with its loss, every width and every backend stated."""
    backend = spec.backend or backend
    loss = _loss_for(task, spec.loss)
    if task.supports("unsupervised") and (
        spec.is_composite or spec.statistics or spec.stem or any(x.skip for x in spec.layers)
    ):
        raise SpecError(
            "An autoencoder's rows must all pass through one code, so it can't have branches, "
            "bagging, crosses or skips."
        )
    if spec.regularizer and (not isinstance(task, NumericTask) or n_targets != 1):
        raise SpecError("A regularizer takes a regressor of one numeric target.")
    if spec.masking:
        spec = spec.model_copy(update={"masking": _masking(spec.masking, task, n_inputs)})
    spec = _with_statistics(spec) if spec.statistics else spec
    widths = loss.build().score_widths(n_targets)
    if any(chain.signs not in ((), signs) for chain in (spec, *spec.branches)):
        raise SpecError("A spec's signs come from monotone_constraints. Set that to match them.")
    if any(chain.interactions not in (None, interactions) for chain in (spec, *spec.branches)):
        raise SpecError(
            "A spec's interactions come from interaction_constraints. Set that to match them."
        )
    if signs:
        widths = _monotone_widths(spec, loss, widths)
    spec = _complete(spec, loss, widths)
    branches = tuple(_complete(branch, loss, (spec.n_scores,)) for branch in spec.branches)

    def fill_in(part: Spec) -> Spec:
        if isinstance(part, ChainSpec):
            return part.model_copy(update={"signs": signs, "interactions": interactions})
        if isinstance(part, Growth) and part.backend is None:
            return part.model_copy(update={"backend": backend})
        return part

    spec = spec.model_copy(update={"branches": branches, "backend": backend}).rewrite(fill_in)
    for part in spec.walk():
        if isinstance(part, Growth):
            check_growth(part)
    if signs:
        _check_monotone(spec)
    if interactions:
        check_interactions(spec)
    _check_places(spec, n_inputs)
    return spec


def _loss_for(task: Task[Any], chosen: LossSpec | None) -> LossSpec:
    """The chosen loss if it suits the task, or else the task's own."""
    if chosen is None:
        return LossSpec.parse(task.default_loss)
    others = supporters("losses", task.loss_trait) if task.loss_trait else []
    suitable = {task.default_loss, *others}
    if chosen.kind not in suitable:
        raise SpecError(
            f"The {chosen.kind!r} loss is not for the {task.spec.kind!r} task. "
            f"Use: {', '.join(sorted(suitable))}."
        )
    return chosen


def _monotone_widths(spec: ModelSpec, loss: LossSpec, widths: tuple[int, ...]) -> tuple[int, ...]:
    """The numbers of scores with which each prediction rises with a score of its own."""
    link = loss.implementation.link_name
    if link == "custom":
        raise SpecError(
            f"monotone_constraints can't hold under the {loss.kind!r} loss, whose link isn't "
            "known to rise. It must declare a link_name."
        )
    if link != "softmax":
        return widths
    if 1 not in widths:
        raise SpecError(
            f"monotone_constraints are for a regressor or two classes, and y has {widths[0]}."
        )
    if any(chain.n_scores > 1 for chain in (spec, *spec.branches)):
        raise SpecError("With monotone_constraints, two classes have one score: use width=1.")
    return (1,)


def _check_monotone(spec: ModelSpec) -> None:
    parts: list[ComponentSpec] = list(spec.finishers)
    for chain in (spec, *spec.branches):
        parts += chain.layers
        for layer in chain.layers:
            if isinstance(layer, Growth) and layer.backend is not None:
                parts.append(layer.backend)
    for part in parts:
        if not part.implementation.supports("monotone"):
            raise SpecError(
                f"{part.kind!r} can't keep monotone_constraints. Use one of these {part.family}: "
                f"{', '.join(supporters(part.family, 'monotone'))}."
            )


def _masking(chain: MaskingSpec, task: Task[Any], n_inputs: int) -> MaskingSpec:
    if not task.supports("unsupervised") or chain.stem:
        raise SpecError("masking is for an autoencoder, and takes no feature layer.")
    loss = _loss_for(task, chain.loss)
    return _complete(chain, loss, loss.build().score_widths(n_inputs))


def _with_statistics(spec: ModelSpec) -> ModelSpec:
    def with_stem(chain: Chain) -> Chain:
        layers = (default("category statistics"), *chain.layers)
        return chain if chain.stem else chain.replace(layers=layers)

    spec = spec.replace(statistics=False, branches=tuple(map(with_stem, spec.branches)))
    return spec if spec.branches else with_stem(spec)


def _complete(chain: Chain, loss: LossSpec, widths: tuple[int, ...]) -> Chain:
    *hidden, top = chain.layers
    for index, layer in enumerate(chain.layers):
        if layer.implementation.supports("features"):
            if index >= len(chain.stem) or not chain.body or layer.width or layer.skip:
                raise SpecError(
                    f"layers.{index}: a {layer.kind!r} layer goes at the bottom of a chain, under "
                    "another layer, and takes neither a width nor a skip."
                )
        elif layer.width is None and index < len(hidden):
            raise SpecError(f"layers.{index}: a hidden layer needs a width.")
    if top.width not in (None, *widths):
        raise SpecError(
            f"The top layer has width {top.width}, but the target needs {widths[0]}. "
            "Leave its width out."
        )
    if chain.loss not in (None, loss):
        raise SpecError("A branch can't have a loss of its own. Set the model's.")
    layers = (*hidden, top.model_copy(update={"width": top.width or widths[0]}))
    return chain.model_copy(update={"layers": layers, "loss": loss})


def _check_places(spec: ModelSpec, n_inputs: int) -> None:
    """Build each chain, so that its parts can check that they suit their places."""
    if spec.branches:
        if spec.stem:
            raise SpecError(f"A {spec.layers[0].kind!r} layer goes in a branch, not in the head.")
        Network.head(spec, n_inputs)
    if spec.masking:
        Network(spec.masking, n_inputs)
    networks = {chain.name: Network(chain, n_inputs + chain.directions) for chain in spec.chains}
    for chain in spec.chains:
        if chain.after is not None and chain.directions:
            parent = networks[chain.after]
            is_smooth = all(layer.supports("differentiable") for layer in parent.layers)
            if not is_smooth or any(
                other.directions for other in spec.chains if other.name == chain.after
            ):
                raise SpecError(
                    f"{chain.name!r} takes directions from {chain.after!r}, which must read the "
                    f"table alone, through layers among: "
                    f"{', '.join(supporters('layers', 'differentiable'))}."
                )


def check_growth(growth: Growth) -> None:
    """Refuse settings that the backend lacks, and a backend whose library is missing."""
    if growth.backend is None:
        return
    backend = growth.backend.implementation
    backend.import_library()
    needs = [("vector_leaves", "outputs_per_tree", 1), ("split_noise", "split_noise", 0)]
    for trait, setting, plain in needs:
        if getattr(growth, setting) != plain and not backend.supports(trait):
            raise SpecError(
                f"The {growth.backend.kind!r} backend can't grow trees with "
                f"{setting}={getattr(growth, setting)!r}. Set it to {plain}, or use one of: "
                f"{', '.join(supporters('backends', trait))}."
            )


def supporters(family: str, trait: str) -> list[str]:
    known = registry().family(family)
    return sorted(kind for kind, (found, *_) in known.items() if found.supports(trait))


def choose_device(chain: ChainSpec) -> Device:
    """A chain's activations live on a GPU if any of its backends does."""
    for owner in (*chain.layers, chain.strategy):
        for part in owner.walk():
            if isinstance(part, Growth) and part.backend is not None:
                backend: TreeBackend[Any] = part.backend.build()
                if backend.device is not HOST:
                    return backend.device
    return HOST


def require_room(spec: ModelSpec, n_rows: int, n_inputs: int) -> None:
    """Refuse a fit whose activations and parameters clearly can't be held."""
    n_members, needed = spec.n_members, 0
    for chain in spec.chains:
        widths = [layer.width or 0 for layer in chain.body]
        needed += n_rows * (12 * sum(widths) + 12 * max(widths))
        epochs = min(chain.epochs, chain.patience or chain.epochs)
        for below, layer, width in zip([n_inputs, *widths], chain.body, widths, strict=False):
            if isinstance(layer, Growth):
                leaves = min(2**layer.max_depth, n_rows) * epochs + 2**layer.max_depth
                needed += 4 * n_members * width * layer.rounds * leaves
            else:
                needed += 4 * (n_members + 4) * layer.count_parameters(below, width)
    require_memory(
        needed + n_rows * n_inputs * 5 * n_members,
        f"Training this model on {n_rows:,} rows of {n_inputs:,} inputs",
        'Use narrower layers, fewer rows, fewer epochs or preset="fast".',
    )
