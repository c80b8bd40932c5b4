"""`check_strategy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.interfaces import Activations, Objective
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, ModelSpec, StrategySpec, TaskSpec
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    require_matrix,
    subject,
    through_file,
    unchanged,
)
from mgbdt.testing.models import check_model
from mgbdt.testing.shards import check_shards
from mgbdt.training.network import Network
from mgbdt.training.resolve import resolve
from mgbdt.types import Array, HostArray

LAYERS = ({"kind": "trees", "width": 3}, {"kind": "residual_trees", "width": 3}, {"kind": "linear"})
EPOCHS = 10


def check_strategy(strategy: Any, layers: Sequence[Any] = LAYERS) -> None:
    """Raise `ConformanceError` unless a strategy keeps its word on a chain of `layers`.

    Parameters
    ----------
    strategy : str, dict, StrategySpec or type
        The strategy.
    layers : sequence of dict
        A chain that it can train. By default: trees, residual trees and a linear layer.
    """
    with subject(StrategySpec, strategy) as spec:
        settings = {"layers": layers, "strategy": spec, "epochs": EPOCHS}
        backend, task = BackendSpec.parse("native"), TaskSpec.parse("numbers").build()
        model = resolve(ModelSpec.parse(settings), backend, task, 4, 1)
        table, rows = gaussian(200, 4), Rows(200)
        objective = Objective(model.build_loss(), np.tanh(table[:, :1] + table[:, 1:2]), rows)

        network = _start(model, table, rows)
        first = network.forward(table, stop=1).copy()
        for epoch in range(EPOCHS):
            state = network.state()
            _run_epoch(network, table, objective, Key(epoch))
        moved = not np.array_equal(network.forward(table, stop=1), first)
        require(moved, "Targets must reach the first layer.")

        resumed = Network(model, 4)
        resumed.restore(through_file(state))
        _run_epoch(resumed, table, objective, Key(EPOCHS - 1))
        promise = "A restored strategy must go on alike, given the same key."
        require_close(resumed.forward(table), network.forward(table), promise)
        check_model(settings)

        def learn(rows: Rows, own: slice) -> Array:
            fresh = _start(model, table[own], rows)
            part = Objective(objective.loss, objective.targets[own], rows)
            for epoch in range(2):
                _run_epoch(fresh, table[own], part, Key(epoch))
            return fresh.forward(table)

        if all(part.supports("shards") for part in (network.strategy, *network.layers)):
            check_shards(learn, len(table))


def _start(model: ModelSpec, table: HostArray, rows: Rows) -> Network:
    network = Network(model, table.shape[1])
    activations = Activations(network.layers, table)
    for index, layer in enumerate(network.layers):
        layer.initialise(activations.inputs(index), rows, Key(index))
    network.strategy.initialise(activations, rows, Key(0))
    return network


def _run_epoch(network: Network, table: HostArray, objective: Objective, key: Key) -> None:
    activations, n_rows = Activations(network.layers, table), len(table)
    targets = iter(network.strategy.targets(activations, objective, key))
    for index, layer in enumerate(network.layers):
        known = [table, *map(activations.outputs, range(len(network.layers)))]
        with unchanged("A strategy", objective.targets, *known):
            target = next(targets, None)
        require(target is not None, "A strategy must yield one target for each layer.")
        assert target is not None
        require_matrix(target.inputs, (n_rows, layer.site.n_inputs), "A target's inputs")
        require_matrix(target.step, (n_rows, layer.site.n_outputs), "A target's step")
        if target.curvature is not None:
            curvature = require_matrix(target.curvature, (n_rows,), "A target's curvature")
            require((curvature >= 0).all(), "A target's curvature must not be negative.")
        layer.step(target, key.child("step", index))
        activations.moved(index)
    require(next(targets, None) is None, "A strategy must yield one target for each layer.")
