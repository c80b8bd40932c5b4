"""A fitted `Model` as ONNX operators. Each function mirrors the method that it names."""

from typing import Any

from mgbdt.ensemble import Model
from mgbdt.ensemble.member import Member
from mgbdt.errors import SpecError
from mgbdt.graph import Value
from mgbdt.interfaces import Component, Loss
from mgbdt.training.network import Network
from mgbdt.training.stem import Stem


def layer_outputs(model: Model, inputs: Value) -> list[Value]:
    """`Model.forward`, at each of its layers."""
    outputs = _layer_outputs(model, inputs)
    if model.known is None:
        return outputs
    graph, known = inputs.graph, _layer_outputs(model.known, inputs)
    first, *rest = model.recogniser.export(graph, inputs)
    share = sum(rest, first)
    mixed = [new * (1 - share) + own * share for new, own in zip(outputs, known, strict=True)]
    return [*known[:-1], mixed[-1]] if model.chain else mixed


def _layer_outputs(model: Model, inputs: Value) -> list[Value]:
    own = inputs.columns(0, model.n_inputs) if model.n_inputs else inputs
    *hidden, scores = _through_layers(model, own)
    for finisher in model.finishers:
        seen = inputs if finisher.supports("codes") else own
        scores = export(finisher, "apply", "export", scores, seen)
    return [*hidden, scores]


def _through_layers(model: Model, inputs: Value) -> list[Value]:
    if chain := model.chain:
        (stem,) = model.members[0].stems.values()
        *hidden, scores = chain_outputs(chain, _table(stem, inputs))
        return [*hidden, scores + model.members[0].baseline if model.spec.from_baseline else scores]
    first, *rest = (
        share * _scores(member, inputs)
        for share, member in zip(model.shares, model.members, strict=True)
    )
    scores = sum(rest, first)
    if model.head is None:
        return [scores]
    seen = inputs.graph.join([scores, inputs]) if model.spec.head_sees_table else scores
    return [scores, *chain_outputs(model.head, seen)]


def export(component: Component[Any], method: str, twin: str, inputs: Value, *args: Any) -> Value:
    """Call `twin`, unless it is inherited from a class whose `method` does something else."""
    if not component.keeps_in_step(method, twin):
        raise SpecError(
            f"Can't export {component.spec.kind!r} to ONNX: {type(component).__name__} defines "
            f"{method}, but not {twin}."
        )
    outputs: Value = getattr(component, twin)(inputs.graph, inputs, *args)
    return outputs


def link(loss: Loss[Any], scores: Value, n_targets: int) -> Value:
    """`Loss.link`."""
    if loss.link_name == "custom":
        return export(loss, "link", "export_link", scores, n_targets)
    return loss.export_link(scores.graph, scores, n_targets)


def chain_outputs(network: Network, inputs: Value) -> list[Value]:
    """`Network.forward`."""
    outputs: list[Value] = []
    for layer in network.layers:
        seen = outputs[-1] if outputs else inputs
        if outputs and layer.site.n_skipped:
            seen = inputs.graph.join([seen, inputs.columns(-layer.site.n_skipped)])
        outputs.append(export(layer, "forward", "export", seen))
    return outputs


def _scores(member: Member, inputs: Value) -> Value:
    """`Member.scores`."""
    graph, by_stem = inputs.graph, {name: _table(x, inputs) for name, x in member.stems.items()}
    tables = {branch: by_stem[stem] for branch, stem in member.stem_names.items()}
    found: dict[str, Any] = {}
    for branch in member.branches:
        seen = tables[branch.name]
        if branch.after is not None and branch.directions:
            first = member.networks[branch.after].layers[0]
            features = export(first, "read", "export_read", tables[branch.after])
            along = graph.product(features, member.directions[branch.name])
            seen = graph.join([seen, along])
        outputs = chain_outputs(member.networks[branch.name], seen)[-1]
        offset = member.offset(branch, found)
        found[branch.name] = outputs if offset is None else outputs + offset
    return graph.join(list(found.values()))


def _table(stem: Stem, inputs: Value) -> Value:
    """`Stem.apply`."""
    for layer in stem.layers:
        inputs = export(layer, "forward", "export", inputs)
    return inputs
