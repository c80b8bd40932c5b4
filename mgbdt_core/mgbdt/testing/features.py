"""Check the trait `"features"`: a layer that adds columns to the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.data.features import Feature
from mgbdt.interfaces import FeatureLayer, Objective, Site, Target
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Interactions, LayerSpec, LossSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.harness import gaussian, require, require_close, through_file, unchanged
from mgbdt.types import HostArray

N_ROWS = 600
FEATURES = (Feature("x", (0,)), Feature("z", (1,)), Feature("code", (2,), "code", "code"))
SITE = Site(3, 3, is_first=True, n_skipped=3, features=FEATURES)


def check_feature_layer(spec: LayerSpec) -> None:
    inputs, noise = gaussian(N_ROWS, 3), gaussian(N_ROWS, 1, 1)
    inputs[:, 2] = np.arange(N_ROWS) // 2
    # Two rows share each code. In one group, neither may learn the other's target.
    twins = np.repeat(noise[::2], 2, axis=0)
    for targets, groups in ((noise, None), (twins, np.arange(N_ROWS) // 2)):
        added = np.nan_to_num(_cross_fit(spec, inputs, targets, groups)[1][:, 3:])
        added = (added - added.mean(axis=0)) / (added.std(axis=0) + 1e-12)
        leak = np.abs((added * targets).mean(axis=0)).max(initial=0)
        require(leak < 0.3, "cross_fit must hide each row's own target, and its group's.")

    inputs[:, 2] = np.arange(N_ROWS) % 40
    targets = inputs[:, :1] * inputs[:, 1:2] + inputs[:, 2:] % 2 + noise / 10
    layer, held_out = _cross_fit(spec, inputs, targets, None)
    outputs = layer.forward(inputs)
    for found in (held_out, outputs):
        require(found.shape == (N_ROWS, len(layer.features)), "Each output needs a Feature.")
        require_close(found[:, :3], inputs, "A feature layer's outputs begin with its inputs.", 0)
    require_close(layer.forward(inputs[3:5]), outputs[3:5], "Rows must not affect each other.")
    restored = spec.build(SITE)
    restored.restore(through_file(layer.state()))
    require_close(restored.forward(inputs), outputs, "A state must restore the layer as it was.", 0)
    if layer.keeps_in_step("forward", "export"):
        check_export(layer.export, inputs, outputs, "forward")
    if layer.supports("monotone"):
        layer = _cross_fit(spec, inputs, targets, None, replace(SITE, signs=(1, 0, 0)))[0]
        first = np.eye(3, dtype=np.float32)[0]
        before, after = (layer.forward(inputs + by * first)[:, 1:] for by in (0, 1))
        require_close(after, before, "No added column may depend on a monotone one.", 0)
    if layer.supports("interactions"):
        _check_interactions(spec, inputs)


def _check_interactions(spec: LayerSpec, inputs: HostArray) -> None:
    """The target follows the sum of the first two columns, which may not interact."""
    targets = np.sin(3 * (inputs[:, :1] + inputs[:, 1:2])) + inputs[:, 2:] % 2
    groups = Interactions.parse({"groups": [[0], [1, 2]]})
    layer = _cross_fit(spec, inputs, targets, None, replace(SITE, interactions=groups))[0]
    is_kept = all(groups.allows(each.sources) for each in layer.features)
    require(is_kept, "No feature may be made of columns that must not interact.")
    for column in range(3):
        moved = inputs.copy()
        moved[:, column] = inputs[::-1, column]
        others = [column not in each.sources for each in layer.features]
        before, after = (layer.forward(each)[:, others] for each in (inputs, moved))
        require_close(after, before, "A feature must depend on its sources alone.", 0)


def _cross_fit(
    spec: LayerSpec,
    inputs: HostArray,
    targets: HostArray,
    groups: HostArray | None,
    site: Site = SITE,
) -> tuple[FeatureLayer[Any], HostArray]:
    layer, rows = spec.build(site), Rows(N_ROWS)
    require(isinstance(layer, FeatureLayer), "The trait 'features' is for a FeatureLayer.")
    objective = Objective(LossSpec.parse("squared").build(), targets, rows, 0 * targets)
    with unchanged("A layer", inputs, targets):
        layer.initialise(inputs, rows, Key(0))
        target = Target(inputs, targets, rows, objective=objective, groups=groups)
        return layer, layer.cross_fit(target, Key(1))
