"""`check_strategy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.interfaces import Activations, Objective
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, ModelSpec, StrategySpec, TaskSpec
from mgbdt.testing.harness import gaussian, require, require_matrix, subject, unchanged
from mgbdt.testing.learner import EPOCHS, N_ROWS, check_learner
from mgbdt.testing.models import check_model
from mgbdt.training.network import Network
from mgbdt.training.resolve import resolve
from mgbdt.types import HostArray

LAYERS = ({"kind": "trees", "width": 3}, {"kind": "residual_trees", "width": 3}, {"kind": "linear"})


def check_strategy(strategy: Any, layers: Sequence[Any] = LAYERS) -> None:
    """Raise `ConformanceError` unless a strategy meets its interface when it trains `layers`.

    Parameters
    ----------
    strategy : str, dict, StrategySpec or type
        The strategy.
    layers : sequence of dict
        Layers that it can train. By default: trees, residual trees and a linear layer.
    """
    with subject(StrategySpec, strategy) as spec:
        settings = {"layers": layers, "strategy": spec, "epochs": EPOCHS}
        backend, task = BackendSpec.parse("native"), TaskSpec.parse("numbers").build()
        model = resolve(ModelSpec.parse(settings), backend, task, 4, 1)
        table, loss = gaussian(N_ROWS, 4), model.build_loss()
        y = np.tanh(table[:, :1] + table[:, 1:2])

        def advance(network: Network, rows: Rows, own: slice, key: Key) -> None:
            _run_epoch(network, table[own], Objective(loss, y[own], rows), key)

        started, trained = check_learner(
            "strategy",
            lambda: Network(model, 4),
            lambda network, rows, own: network.start(network.activations(table[own]), rows, Key(0)),
            advance,
            lambda network, own: network.forward(table[own]),
            1,
            all(part.implementation.supports("shards") for part in (spec, *model.layers)),
        )
        before, after = (each.forward(table, stop=1) for each in (started, trained))
        require(not np.array_equal(before, after), "Targets must reach the first layer.")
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
            require((curvature >= 0).all(), "A target's curvature must not be negative.")
        layer.step(target, key.child("step", index))
        activations.moved(index)
    require(next(targets, None) is None, "A strategy must yield one target for each layer.")
