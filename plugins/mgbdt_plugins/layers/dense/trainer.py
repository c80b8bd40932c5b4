"""The dense block's minibatch loop."""

from itertools import zip_longest

import numpy as np

from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.dense import kernels
from mgbdt_plugins.layers.dense.kernels import KEEP_ALL
from mgbdt_plugins.layers.dense.monotone import Bounds
from mgbdt_plugins.layers.dense.optimiser import Optimiser
from mgbdt_plugins.layers.dense.spec import DenseLayerSpec

MIN_BATCHES = 8
_MASK_SHIFTS = 4096


def activations(spec: DenseLayerSpec) -> list[int]:
    inner = kernels.SMOOTH if spec.activation == "smooth" else kernels.RELU
    return [inner] * len(spec.hidden) + [inner if spec.activate_outputs else kernels.NONE]


class Trainer:
    """Holds what only training needs: the live weights, and the optimisers' moments."""

    def __init__(
        self, spec: DenseLayerSpec, weights: list[HostArray], bounds: list[Bounds]
    ) -> None:
        """`bounds` are those of each matrix in a constrained block, and else empty."""
        self.spec, self.bounds = spec, bounds
        self.optimisers = [
            Optimiser(matrix.copy(), spec.optimiser == "soap", own)
            for matrix, own in zip_longest(weights, bounds)
        ]
        self.gate = Optimiser(np.ones((len(weights[0]), 1), np.float32), rotates=False)
        self.n_steps = 0
        self.n_earlier = 0
        """The steps of earlier optimisers. The rate and the average go on from them."""

    def run_epoch(
        self,
        average: list[HostArray],
        features: HostArray,
        objective: Objective,
        key: Key,
    ) -> list[HostArray]:
        """The new average of the weights."""
        spec, random, n_rows = self.spec, key.generator(), len(features)
        n_batches = min(n_rows, max(MIN_BATCHES, -(-n_rows // spec.batch_size)))
        # Each batch and layer reads its dropout mask from its own place in one pool.
        pool = _MASK_SHIFTS + -(-n_rows // n_batches) * max(spec.hidden, default=0)
        keep = (random.random(pool, np.float32) >= spec.dropout) / np.float32(1 - spec.dropout)
        shifts = random.integers(_MASK_SHIFTS, size=(n_batches, len(spec.hidden))).tolist()
        noise, starts = KEEP_ALL, [0] * n_batches
        if spec.noise:
            size = _MASK_SHIFTS + -(-n_rows // n_batches) * features.shape[1]
            noise = np.float32(spec.noise) * random.standard_normal(size, np.float32)
            starts = random.integers(_MASK_SHIFTS, size=n_batches).tolist()
        order, average = random.permutation(n_rows), [each.copy() for each in average]

        for batch in range(n_batches):
            check_cancelled()
            rows = order[batch::n_batches].copy()
            masks = [keep[shift:] if spec.dropout else KEEP_ALL for shift in shifts[batch]]
            inputs = features.take(rows, axis=0)
            if spec.noise:
                inputs += noise[starts[batch] :][: inputs.size].reshape(inputs.shape)
                inputs[:, -1] = 1
            weights = self._step(inputs, rows, [*masks, KEEP_ALL], objective)
            share = max(
                1 - spec.averaging ** (1 / n_batches), 4 / (self.n_earlier + self.n_steps + 4)
            )
            for mean, live in zip(average, weights, strict=True):
                kernels.follow(mean, live, share)
        for mean, bounds in zip(average, self.bounds, strict=False):
            mean.clip(*bounds, out=mean)
        for optimiser in (*self.optimisers, self.gate):
            optimiser.round_off()
        return average

    def state(self) -> State:
        optimisers = [each.state() for each in (*self.optimisers, self.gate)]
        return {"n_earlier": self.n_earlier, "n_steps": self.n_steps, "optimisers": optimisers}

    def lean_state(self) -> State:
        """From this, new optimisers start at the averaged weights."""
        return {"n_earlier": self.n_earlier + self.n_steps, "n_steps": 0, "optimisers": None}

    def restore(self, state: State) -> None:
        self.n_earlier, self.n_steps = int(state.get("n_earlier", 0)), int(state["n_steps"])
        if state["optimisers"] is None:
            return
        for each, learned in zip((*self.optimisers, self.gate), state["optimisers"], strict=True):
            each.restore(learned)

    def _step(
        self,
        inputs: HostArray,
        rows: HostArray,
        masks: list[HostArray],
        objective: Objective,
    ) -> list[HostArray]:
        spec, gate = self.spec, self.gate.weights
        self.n_steps += 1
        rate = spec.rate / (1 + (self.n_earlier + self.n_steps) / (spec.decay_steps or np.inf))
        weights = [optimiser.weights for optimiser in self.optimisers]
        ungated, weights[0] = weights[0], weights[0] * gate
        passes = []
        for matrix, activation, mask in zip(weights, activations(spec), masks, strict=True):
            outputs, slopes = kernels.forward(inputs, matrix, activation, mask)
            passes.append((inputs, matrix, slopes))
            inputs = outputs
        gradient = objective.gradient_of_rows(inputs[:, :-1], rows)
        gradient = np.divide(gradient, len(rows), dtype=np.float32, order="C")
        for index in reversed(range(len(passes))):
            change = np.empty_like(weights[index])
            passed = np.empty((len(rows) if index else 0, len(change) - 1), np.float32)
            kernels.backward(*passes[index], gradient, change, passed)
            gradient = passed
            if index == 0 and spec.gate_rate:
                gate_change = np.vecdot(change, ungated)[:, None]
                change *= gate
                self.gate.step(gate_change, self.n_steps, rate * spec.gate_rate, 0)
            self.optimisers[index].step(change, self.n_steps, rate, spec.weight_decay)
        if self.bounds:
            np.maximum(gate, 0, out=gate)
        return weights
