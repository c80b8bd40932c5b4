"""`check_layer` and `check_inverse`."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.data.features import plain_numbers
from mgbdt.errors import SpecError
from mgbdt.interfaces import Layer, Site, Target
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Interactions, InverseSpec, LayerSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.features import check_feature_layer
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_apart,
    require_close,
    require_linear,
    require_matrix,
    require_monotone,
    subject,
    through_file,
    unchanged,
    with_gaps,
)
from mgbdt.testing.learner import ALL, EPOCHS, N_ROWS, ROWS, check_learner
from mgbdt.testing.models import check_model, on_native
from mgbdt.types import HostArray

WIDTH = 3


def check_layer(layer: Any) -> None:
    """Raise `ConformanceError` unless a layer meets its interface at every site that it accepts.

    That includes its gradient, linear map, export, shards and constrained forms, if it offers them.

    Parameters
    ----------
    layer : str, dict, LayerSpec or type
        The layer. It may refuse a site, by raising `SpecError`.
    """
    with subject(LayerSpec, layer) as given:
        spec, accepted = on_native(given), 0
        if spec.implementation.supports("features"):
            check_feature_layer(spec)
            return
        sites = [Site(WIDTH, WIDTH), Site(WIDTH, 2), Site(WIDTH, WIDTH, is_first=True)]
        if spec.implementation.supports("monotone"):
            sites += [replace(sites[0], signs=(1, 1, 1)), replace(sites[2], signs=(1, -1, 0))]
        if spec.implementation.supports("interactions"):
            groups = Interactions.parse({"groups": [[0, 1], [2]]})
            sites.append(replace(sites[2], features=plain_numbers(WIDTH), interactions=groups))
        if spec.implementation.supports("tables"):
            sites = [replace(site, n_outputs=1) for site in sites]
        for site in sites:
            try:
                spec.build(site)
            except SpecError:
                continue
            accepted += 1
            _check_layer_at(spec, site)
        require(accepted, "A layer must accept being the first layer or a hidden one.")


def _check_layer_at(spec: LayerSpec, site: Site) -> None:
    clean = gaussian(N_ROWS, WIDTH)
    inputs = with_gaps(clean) if site.is_first else clean
    wanted = np.tanh(clean @ gaussian(WIDTH, site.n_outputs, 1))

    def advance(layer: Layer[Any], rows: Rows, own: slice, key: Key) -> None:
        given = inputs[own]
        before = layer.forward(given).copy()
        target = Target(given, wanted[own] - before, rows)
        with unchanged("step and refresh", target.step, before):
            layer.step(target, key)
            moved = layer.refresh(given, before)
        require_close(moved, layer.forward(given), "refresh must match forward.")

    with unchanged("A layer", inputs):
        started, layer = check_learner(
            "layer",
            lambda: spec.build(site),
            lambda layer, rows, own: layer.initialise(inputs[own], rows, Key(0)),
            advance,
            lambda layer, own: layer.forward(inputs[own]),
            site.n_outputs,
            spec.implementation.supports("shards"),
        )
    first, outputs = started.forward(inputs), layer.forward(inputs).copy()
    require(_error(outputs, wanted) < _error(first, wanted), "Steps must approach their target.")
    lean = spec.build(site)
    lean.restore(through_file(layer.lean_state()))
    require_close(lean.forward(inputs), outputs, "A lean state must predict the same.", 0)
    advance(lean, ROWS, ALL, Key(0))
    if layer.passes_gradients() and not (site.is_first or site.signs):
        _check_backward(layer, inputs)
    _check_views(layer, inputs, outputs)
    require_monotone(layer.forward, inputs, site.signs)
    is_linear = layer.supports("linear")
    if site.interactions or (is_linear and site.is_first):
        require_apart(layer.forward, inputs, 2, "Input 2 must not interact with the others.")
    elif is_linear:
        require_linear(layer.forward, inputs, "With the trait 'linear', forward must be linear.")


def _check_views(layer: Layer[Any], inputs: HostArray, outputs: HostArray) -> None:
    """The other forms in which a layer offers its function."""
    if layer.keeps_in_step("forward", "export"):
        check_export(layer.export, inputs, outputs, "forward")
        if layer.supports("differentiable") and layer.keeps_in_step("read", "export_read"):
            check_export(layer.export_read, inputs, layer.read(inputs), "read")
    if (matrix := layer.linear_map()) is not None:
        found = (inputs - inputs[0]) @ matrix + outputs[0]
        require_close(found, outputs, "linear_map must be the matrix of forward.", 1e-4)
    if layer.booster is not None:
        rest = outputs - layer.booster.predict(inputs)
        moved = copy.deepcopy(layer)
        assert moved.booster is not None
        moved.booster.restore({"forests": []})
        found = moved.forward(inputs) - rest + outputs
        require_close(found, outputs, "A booster's leaves must add straight to the outputs.", 1e-4)


def _check_backward(layer: Layer[Any], inputs: HostArray) -> None:
    gradient = gaussian(N_ROWS, layer.site.n_outputs, 2)
    with unchanged("backward", inputs, gradient):
        found = require_matrix(layer.backward(inputs, gradient), inputs.shape, "A gradient")
    if not layer.supports("differentiable"):
        require_close(found, gradient, "A skip path must pass the gradient on as it is.")
        return
    nudges = 0.01 * np.eye(WIDTH, dtype=np.float32)
    changes = [layer.forward(inputs + nudge) - layer.forward(inputs - nudge) for nudge in nudges]
    expected = np.einsum("kij,ij->ik", changes, gradient) / 0.02
    # Most rows, not all, as a few lie on the kinks of a rectifier.
    gap = np.quantile(np.abs(found - expected), 0.7)
    require(gap <= 0.01 * np.abs(expected).mean(), "backward must be the gradient of forward.")


class _Nudge(Layer[LayerSpec]):
    """A fixed layer that is close to the identity."""

    def initialise(self, inputs: HostArray, rows: Rows, key: Key) -> None:
        pass

    def forward(self, inputs: HostArray) -> HostArray:
        return inputs + 0.2 * np.tanh(inputs[:, ::-1])

    def step(self, target: Target, key: Key) -> None:
        pass


def check_inverse(inverse: Any) -> None:
    """Raise `ConformanceError` unless an inverse map meets its interface.

    Parameters
    ----------
    inverse : str, dict, InverseSpec or type
        The inverse map. It must learn to undo a layer that is close to the identity.
    """
    with subject(InverseSpec, inverse) as given:
        spec, site, inputs = on_native(given), Site(WIDTH, WIDTH), gaussian(N_ROWS, WIDTH)
        layer = _Nudge(LayerSpec.model_construct(kind="nudge"), site)
        outputs = layer.forward(inputs)
        with unchanged("An inverse map", inputs, outputs):
            _, learner = check_learner(
                "map",
                lambda: spec.build(site),
                lambda learner, rows, own: learner.initialise(outputs[own], rows, Key(0)),
                lambda learner, rows, own, key: learner.update(layer, inputs[own], rows, key),
                lambda learner, own: learner.invert(outputs[own]),
                WIDTH,
                spec.implementation.supports("shards"),
            )
        error = _error(learner.invert(outputs), inputs)
        require(error < inputs.var() / 2, "invert must recover the layer's inputs.")
        layers = [
            {"kind": "trees", "width": WIDTH},
            {"kind": "residual_trees", "width": WIDTH, "inverse": spec},
            {"kind": "linear"},
        ]
        check_model({"layers": layers, "epochs": EPOCHS})


def _error(found: HostArray, wanted: HostArray) -> float:
    return float(np.mean((found - wanted) ** 2))
