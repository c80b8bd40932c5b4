"""The one training loop: Algorithm 1 of Feng, Yu and Zhou (2018)."""

from dataclasses import dataclass

from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.training.monitor import Monitor
from mgbdt.training.network import Network
from mgbdt.types import Array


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
        return {name: samples[name].objective.mean(passes[name].scores) for name in samples}

    if monitor.resumed is not None:
        network.restore(monitor.resumed.state)
    else:
        for index, layer in enumerate(layers):
            layer.initialise(activations.inputs(index), objective.rows, key.child("start", index))
        strategy.initialise(activations, objective.rows, key.child("start", "strategy"))
    monitor.start(network, losses())

    for epoch in range(monitor.epoch + 1, network.spec.epochs + 1):
        targets = strategy.targets(activations, objective, key.child("targets", epoch))
        for index, (layer, target) in enumerate(zip(layers, targets, strict=True)):
            layer.step(target, key.child("step", epoch, index))
            for each in passes.values():
                each.moved(index)
        if monitor.should_stop(epoch, losses()):
            break
