"""Fit one chain to rows held in this process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.features import Features
from mgbdt.interfaces import Objective
from mgbdt.runtime import Device, Key, Rows
from mgbdt.specs import ChainSpec
from mgbdt.training.loop import Sample, train
from mgbdt.training.monitor import Callback, Metric, Monitor
from mgbdt.training.network import Network
from mgbdt.training.resolve import choose_device
from mgbdt.training.snapshot import Recorder, Snapshot
from mgbdt.types import HostArray


@dataclass(frozen=True)
class Dataset:
    """Encoded rows on the host."""

    inputs: HostArray
    targets: HostArray
    weights: HostArray | None = None
    groups: HostArray | None = None
    """Numbered from 0."""
    offset: HostArray | None = None
    exposure: HostArray | None = None
    """If there is one, the targets are rates. Only metrics and residuals need it."""

    def take(self, numbers: HostArray) -> "Dataset":
        parts: list[Any] = [x if x is None else x.take(numbers, 0) for x in vars(self).values()]
        return Dataset(*parts)

    def counted(self) -> "Dataset":
        """Without the rows of zero weight, which mustn't even shape the bins."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def sample(self, spec: ChainSpec, device: Device) -> Sample:
        weights = self.weights
        if weights is not None:
            weights = device.put((weights / weights.mean()).astype(np.float32))
        rows = Rows(len(self.inputs), weights, device)
        offset = None if self.offset is None else device.put(self.offset)
        objective = Objective(spec.build_loss(device), device.put(self.targets), rows, offset)
        return Sample(device.put(self.inputs), objective)


def fit_chain(
    spec: ChainSpec,
    data: Dataset,
    valid: Dataset | None,
    callbacks: Sequence[Callback],
    key: Key,
    *,
    n_raw: int | None = None,
    resumed: Snapshot | None = None,
    record: Recorder | None = None,
    features: Features = (),
    metric: Metric | None = None,
) -> Network:
    """The trained chain, on the host and holding nothing of the rows."""
    n_inputs = data.inputs.shape[1]
    if resumed is not None and resumed.is_done:
        return kept_network(spec, n_inputs, n_raw, resumed, features)
    device = choose_device(spec)
    if metric and valid and valid.exposure is not None:
        metric = replace(metric, function=partial(metric.function, exposure=valid.exposure))
    monitor = Monitor(callbacks, resumed, record, metric)
    # The monitor reports divergence.
    with device.explaining_failures(), np.errstate(over="ignore", invalid="ignore"):
        samples = {"train": data.sample(spec, device)}
        if valid is not None and len(valid.inputs):
            samples["valid"] = valid.sample(spec, device)
        train(Network(spec, n_inputs, device, n_raw, features), samples, monitor, key)
    return kept_network(spec, n_inputs, n_raw, monitor.snapshot(is_done=True), features)


def kept_network(
    spec: ChainSpec, n_inputs: int, n_raw: int | None, done: Snapshot, features: Features = ()
) -> Network:
    network = Network(spec, n_inputs, n_raw=n_raw, features=features)
    network.restore(done.state)
    network.history, network.best_epoch = done.history, done.best_epoch
    return network
