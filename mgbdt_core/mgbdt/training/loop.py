"""The one training loop: Algorithm 1 of Feng, Yu and Zhou (2018)."""

from typing import Any

import numpy as np

from mgbdt.interfaces import FeatureLayer, Target
from mgbdt.runtime import Device, Key
from mgbdt.specs import ChainSpec
from mgbdt.training.dataset import Dataset
from mgbdt.training.monitor import Monitor
from mgbdt.training.network import Network
from mgbdt.types import HostArray


def train(
    network: Network, sets: dict[str, Dataset], device: Device, monitor: Monitor, key: Key
) -> None:
    """Train on `sets["train"]`, and report the loss on every set to `monitor`."""
    objectives = {name: rows.objective(network.spec, device) for name, rows in sets.items()}
    passes = {name: network.activations(device.put(rows.inputs)) for name, rows in sets.items()}
    layers, strategy = network.layers, network.strategy
    objective, activations, valid = objectives["train"], passes["train"], objectives.get("valid")

    def losses() -> dict[str, float]:
        found = {name: objectives[name].mean(passes[name].scores) for name in sets}
        if monitor.metric and valid:
            found[monitor.metric.name] = monitor.metric.measure(valid, passes["valid"].scores)
        return found

    if monitor.resumed is not None:
        network.restore(monitor.resumed.state)
    else:
        network.start(activations, objective.rows, key)
    monitor.start(network, losses(), valid.wild_part(network.widths[-1]) if valid else 0.0)

    for epoch in range(monitor.epoch + 1, network.spec.epochs + 1):
        targets = strategy.targets(activations, objective, key.child("targets", epoch))
        for index, (layer, target) in enumerate(zip(layers, targets, strict=True)):
            layer.step(target, key.child("step", epoch, index))
            for each in passes.values():
                each.moved(index)
        if monitor.should_stop(epoch, losses()):
            break


def train_features(layer: FeatureLayer[Any], data: Dataset, spec: ChainSpec, key: Key) -> HostArray:
    """Take a feature layer's one step, while the layers above it still add nothing to the scores.

    Gives the training rows' out-of-fold outputs, which are those layers' inputs.
    """
    objective = data.objective(spec)
    descent = -objective.gradient(np.zeros_like(objective.offset))
    layer.initialise(data.inputs, objective.rows, key.child("start"))
    target = Target(data.inputs, descent, objective.rows, objective=objective, groups=data.groups)
    return layer.cross_fit(target, key.child("step"))
