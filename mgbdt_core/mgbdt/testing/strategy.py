"""`check_strategy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.interfaces import Activations, Objective
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, ModelSpec, StrategySpec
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
from mgbdt.training.network import Network
from mgbdt.training.resolve import resolve
from mgbdt.types import HostArray

LAYERS = ({"kind": "trees", "width": 3}, {"kind": "residual_trees", "width": 3}, {"kind": "linear"})
EPOCHS = 10


def check_strategy(strategy: Any, layers: Sequence[Any] = LAYERS) -> None:
    """Raise `ConformanceError` unless a strategy keeps its word on a chain of `layers`."""
    with subject(StrategySpec, strategy) as spec:
        settings = {"layers": layers, "strategy": spec, "epochs": EPOCHS}
        model = resolve(ModelSpec.parse(settings), BackendSpec.parse("native"), "numbers", 4, 1)
        table, rows = gaussian(200, 4), Rows(200)
        objective = Objective(model.build_loss(), np.tanh(table[:, :1] + table[:, 1:2]), rows)

        network = Network(model, 4)
        activations = Activations(network.layers, table)
        for index, layer in enumerate(network.layers):
            layer.initialise(activations.inputs(index), rows, Key(index))
        network.strategy.initialise(activations, rows, Key(0))
        first = activations.outputs(0).copy()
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
            require(curvature.min() >= 0, "A target's curvature must not be negative.")
        layer.step(target, key.child("step", index))
        activations.moved(index)
    require(next(targets, None) is None, "A strategy must yield one target for each layer.")
