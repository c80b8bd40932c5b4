"""Fit one chain of layers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mgbdt.data.features import Features
from mgbdt.runtime import Key
from mgbdt.specs import ChainSpec
from mgbdt.training.dataset import Dataset
from mgbdt.training.loop import train
from mgbdt.training.monitor import Callback, Metric, Monitor
from mgbdt.training.network import Network
from mgbdt.training.resolve import choose_device
from mgbdt.training.snapshot import Recorder, Snapshot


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
        sets = {"train": data, "valid": valid} if valid and valid.total_count else {"train": data}
        train(Network(spec, n_inputs, device, n_raw, features), sets, device, monitor, key)
    return kept_network(spec, n_inputs, n_raw, monitor.snapshot(is_done=True), features)


def kept_network(
    spec: ChainSpec, n_inputs: int, n_raw: int | None, done: Snapshot, features: Features = ()
) -> Network:
    network = Network(spec, n_inputs, n_raw=n_raw, features=features)
    network.restore(done.state)
    network.history, network.best_epoch = done.history, done.best_epoch
    return network
