"""Find the parts of a model that can't keep interaction constraints, to leave out or to refuse.

A sum of terms that are allowed stays one under a linear map, and under no other. So the first
layer of a chain must keep the constraints, and all that stands above it must be linear.
"""

from collections.abc import Iterator

from mgbdt.data.features import Features
from mgbdt.errors import SpecError
from mgbdt.specs import BranchSpec, ChainSpec, ComponentSpec, Interactions, ModelSpec, Spec

_WHY = "can't keep interaction_constraints"


def without_breaches(spec: ModelSpec) -> tuple[ModelSpec, tuple[str, ...]]:
    """A preset's spec without the optional parts that would mix columns, and a remark on each."""
    names: list[str] = []

    def leave_out(part: Spec) -> Spec:
        if isinstance(part, ChainSpec):
            needed = len(part.stem), len(part.layers) - 1
            broken = [at for at, _ in _broken_layers(part) if at not in needed]
            for at in broken:
                names.append(f"The {'upper ' * (at > needed[0])}{part.layers[at].kind!r} layers")
            part = part.replace(layers=[x for at, x in enumerate(part.layers) if at not in broken])
        if isinstance(part, BranchSpec) and part.directions:
            names.append(f"The directions that guide the {part.name!r} branch")
            part = part.replace(directions=0)
        return part

    spec = spec.rewrite(leave_out)
    return spec, tuple(f"{name} were left out, as they {_WHY}." for name in dict.fromkeys(names))


def check_interactions(spec: ModelSpec) -> None:
    """Refuse, by name, a part that isn't known to keep the constraints."""
    for chain in (spec, *spec.branches):
        for at, trait in _broken_layers(chain):
            raise _refusal(chain.layers[at], trait, f" as layers.{at}")
    for finisher in spec.finishers:
        if not finisher.implementation.supports("interactions"):
            raise _refusal(finisher, "interactions")
    for branch in spec.branches:
        if branch.directions:
            raise SpecError(f"The directions of {branch.name!r} {_WHY}. Set directions=0.")


def check_features(features: Features, interactions: Interactions | None) -> None:
    """Refuse a derived feature of columns that may not interact."""
    for each in features:
        if interactions and len(each.sources) > 1 and not interactions.allows(each.sources):
            raise SpecError(f"The model {_WHY}, as it derives {each.name!r} from several groups.")


def _broken_layers(chain: ChainSpec) -> Iterator[tuple[int, str]]:
    """The place of each layer that lacks the trait that it needs there, and that trait."""
    is_head = isinstance(chain, ModelSpec) and bool(chain.branches)
    for at, layer in enumerate(chain.layers):
        trait = "linear" if is_head or at > len(chain.stem) else "interactions"
        if not layer.implementation.supports(trait):
            yield at, trait


def _refusal(part: ComponentSpec, trait: str, place: str = "") -> SpecError:
    return SpecError(f"{part.kind!r} {_WHY}{place}, as it lacks the trait {trait!r}. Leave it out.")
