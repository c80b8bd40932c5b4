"""The one training loop: Algorithm 1 of Feng, Yu and Zhou (2018)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.interfaces import FeatureLayer, Objective, Target
from mgbdt.runtime import Key
from mgbdt.training.monitor import Monitor
from mgbdt.training.network import Network
from mgbdt.types import Array, HostArray


@dataclass(frozen=True)
class Sample:
    """Encoded rows, and the objective on them."""

    inputs: Array
    objective: Objective


def train(network: Network, samples: dict[str, Sample], monitor: Monitor, key: Key) -> None:
    """Train on `samples["train"]`, and report the loss on every sample to `monitor`."""
    layers, strategy, objective = network.layers, network.strategy, samples["train"].objective
    passes = {name: network.activations(sample.inputs) for name, sample in samples.items()}
    activations = passes["train"]

    def losses() -> dict[str, float]:
        found = {name: samples[name].objective.mean(passes[name].scores) for name in samples}
        if (metric := monitor.metric) and "valid" in samples:
            found[metric.name] = metric.measure(samples["valid"].objective, passes["valid"].scores)
        return found

    if monitor.resumed is not None:
        network.restore(monitor.resumed.state)
    else:
        for index, layer in enumerate(layers):
            layer.initialise(activations.inputs(index), objective.rows, key.child("start", index))
        strategy.initialise(activations, objective.rows, key.child("start", "strategy"))
    wild = samples["valid"].objective.wild_part(network.widths[-1]) if "valid" in samples else 0.0
    monitor.start(network, losses(), wild)

    for epoch in range(monitor.epoch + 1, network.spec.epochs + 1):
        targets = strategy.targets(activations, objective, key.child("targets", epoch))
        for index, (layer, target) in enumerate(zip(layers, targets, strict=True)):
            layer.step(target, key.child("step", epoch, index))
            for each in passes.values():
                each.moved(index)
        if monitor.should_stop(epoch, losses()):
            break


def train_features(
    layer: FeatureLayer[Any], sample: Sample, groups: HostArray | None, key: Key
) -> HostArray:
    """Take a feature layer's one step, while the layers above it still add nothing to the scores.

    Gives the training rows' out-of-fold outputs, which are those layers' inputs.
    """
    objective = sample.objective
    descent = -objective.gradient(np.zeros_like(objective.offset))
    layer.initialise(sample.inputs, objective.rows, key.child("start"))
    target = Target(sample.inputs, descent, objective.rows, objective=objective, groups=groups)
    return layer.cross_fit(target, key.child("step"))
