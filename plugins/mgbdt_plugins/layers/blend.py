"""A head that weighs the scores of a model's branches."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.errors import SpecError
from mgbdt.interfaces import Graph, Layer, Site, Target, Value
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.device import to_host
from mgbdt.specs import LayerSpec
from mgbdt.storage import checked_array
from mgbdt.training.blending import fit_blend
from mgbdt.types import Array, HostArray, State


class BlendLayerSpec(LayerSpec):
    """A head with one weight for each branch."""

    kind: Literal["blend"] = "blend"
    penalty: PositiveFloat = 6.0
    """How strongly the weights are shrunk toward `prior`, which counts as this many rows."""
    prior: tuple[NonNegativeFloat, ...] = ()
    """Each branch's weight before any evidence. By default they are equal, and sum to one."""


class BlendLayer(Layer[BlendLayerSpec]):
    """An intercept, and a weight for each branch that is never negative."""

    spec_type = BlendLayerSpec
    traits = frozenset({"monotone", "linear"})

    def __init__(self, spec: BlendLayerSpec, site: Site) -> None:
        if site.n_raw or site.n_inputs % site.n_outputs:
            raise SpecError(
                "A blend layer must stand right above a model's branches, and not skip."
            )
        super().__init__(spec, site)
        self.n_branches = site.n_inputs // site.n_outputs
        if len(spec.prior) not in (0, self.n_branches):
            raise SpecError(
                f"A blend's prior has {len(spec.prior)} weights, for {self.n_branches} branches."
            )
        self._prior = np.array(spec.prior or [1 / self.n_branches] * self.n_branches)

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        self.shares = self._prior.astype(np.float32)
        self.intercept = np.zeros(self.site.n_outputs, np.float32)

    def forward(self, inputs: Array) -> Array:
        width, shares = self.site.n_outputs, self.shares.tolist()
        parts = (
            share * inputs[:, at * width : (at + 1) * width] for at, share in enumerate(shares)
        )
        return sum(parts) + self.site.device.put(self.intercept)

    def export(self, graph: Graph, inputs: Value) -> Value:
        width = self.site.n_outputs
        first, *rest = (
            share * inputs.columns(at * width, (at + 1) * width)
            for at, share in enumerate(self.shares)
        )
        total: Value = sum(rest, first)
        return total + self.intercept

    def linear_map(self) -> HostArray:
        return np.kron(self.shares[:, None], np.eye(self.site.n_outputs))

    def step(self, target: Target, key: Key) -> None:
        objective, count = target.as_objective(self).on_host(), self.n_branches
        by_branch = to_host(target.inputs).reshape(target.rows.count, count, -1)
        by_branch = np.ascontiguousarray(by_branch.swapaxes(0, 1), np.float64)
        # Around their mean, a change in the shares doesn't move the scores' level.
        centre = objective.rows.mean(by_branch.mean(axis=0))
        by_branch -= centre
        # A numeric loss becomes a log-likelihood, as cross-entropy is, when divided by its size.
        wild = objective.wild_part(self.site.n_outputs)
        size = 2 * abs(objective.mean(by_branch.mean(axis=0) + centre) - wild) + 1e-12
        weights = objective.rows.weights
        n_rows = target.rows.count if weights is None else weights.sum() ** 2 / (weights @ weights)
        evidence = float(n_rows) / (1 if objective.loss.is_likelihood else size)

        def loss(shares: HostArray) -> tuple[float, HostArray]:
            scores = np.tensordot(shares, by_branch, 1) + centre
            gradient = objective.rows.weigh(objective.gradient(scores)) / target.rows.count
            slope = np.tensordot(by_branch, gradient, 2)
            return (objective.mean(scores) - wild) / size, slope / size

        shares = fit_blend(loss, self._prior, self.spec.penalty / evidence / size)
        self.shares = shares.astype(np.float32)
        self.intercept = ((1 - shares.sum()) * centre).astype(np.float32)

    def state(self) -> State:
        return {"shares": self.shares, "intercept": self.intercept}

    def restore(self, state: State) -> None:
        self.shares = checked_array(state["shares"], (self.n_branches,))
        self.intercept = checked_array(state["intercept"], (self.site.n_outputs,))
