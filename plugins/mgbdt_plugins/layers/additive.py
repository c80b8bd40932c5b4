"""An additive model of the table, which is steady on few and noisy rows."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from mgbdt.errors import SpecError
from mgbdt.interfaces import Graph, Layer, Site, Target, Value
from mgbdt.runtime import HOST, Key, Rows
from mgbdt.runtime.linalg import multiply
from mgbdt.specs import LayerSpec
from mgbdt.storage import checked_array
from mgbdt.types import Array, HostArray, State
from mgbdt_plugins.layers.standardiser import Standardiser

KNOTS = (-1.0, 0.0, 1.0)
"""In standard deviations."""
_ENDS = np.array([-np.inf, *KNOTS, np.inf], np.float32)


class AdditiveLayerSpec(LayerSpec):
    """A sum of one piecewise-linear curve for each column, fitted in one epoch by ridge."""

    kind: Literal["additive"] = "additive"
    penalty: PositiveFloat = 2.0
    """The ridge penalty on each slope, divided by the number of columns."""
    bend_cost: PositiveFloat = 3.0
    """How many times as much a change of slope is penalised as a slope."""


class AdditiveLayer(Layer[AdditiveLayerSpec]):
    """Each column adds a line that may bend at its mean, and one standard deviation either side.

    For a column with a sign, the terms are that line's four stretches, and each keeps the sign.
    """

    spec_type = AdditiveLayerSpec
    traits = frozenset({"monotone", "interactions"})

    def __init__(self, spec: AdditiveLayerSpec, site: Site) -> None:
        if not site.is_first or site.device is not HOST:
            raise SpecError("An additive layer must come first in a chain that runs on the CPU.")
        super().__init__(spec, site)
        self._signs = np.tile(site.signs or [0] * site.n_inputs, 1 + len(KNOTS))
        self._stretches = _ENDS[:-1].repeat(site.n_inputs), _ENDS[1:].repeat(site.n_inputs)

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        self.standardiser = Standardiser.fit(inputs, rows)
        self.weights = np.zeros((self._n_terms, self.site.n_outputs), np.float32)
        self.bias = np.zeros(self.site.n_outputs, np.float32)

    def forward(self, inputs: Array) -> Array:
        return multiply(self._terms(inputs), self.weights) + self.bias

    def export(self, graph: Graph, inputs: Value) -> Value:
        columns = self.standardiser.export(graph, inputs)
        terms = graph.join([columns, *(graph.op("Abs", columns - knot) for knot in KNOTS)])
        if self._signs.any():
            repeated, (low, high) = graph.join([columns] * (1 + len(KNOTS))), self._stretches
            stretches = graph.op("Min", graph.op("Max", repeated, low), high)
            chosen = np.arange(self._n_terms) + self._n_terms * (self._signs != 0)
            terms = graph.join([terms, stretches]).take(chosen)
        return graph.product(terms, self.weights) + self.bias

    def step(self, target: Target, key: Key) -> None:
        from scipy.optimize import Bounds, minimize  # Slow to import.

        objective, terms = target.as_objective(self), self._terms(target.inputs)
        rows, precision = objective.rows, self._precision(terms[:, : self.site.n_inputs])
        used, centre = np.flatnonzero(np.isfinite(precision)), terms.mean(axis=0)
        design = np.column_stack([(terms - centre)[:, used], np.ones(len(terms), np.float32)])
        precision = np.append(precision[used], 1)[:, None]
        # In these units, the penalised loss curves about equally along every coefficient.
        curvature = rows.weigh(objective.curvature(self.forward(target.inputs)))
        unit = (precision + (curvature @ design**2)[:, None]) ** -0.5

        def penalised(point: HostArray) -> tuple[float, HostArray]:
            weights = point.reshape(len(unit), -1) * unit
            scores = design @ weights.astype(np.float32)
            value = rows.count * objective.mean(scores) + np.sum(precision * weights**2) / 2
            slope = design.T @ rows.weigh(objective.gradient(scores)) + precision * weights
            return value, (slope * unit).ravel()

        start, options = np.zeros(len(unit) * self.site.n_outputs), {"ftol": 1e-5, "maxiter": 60}
        signs = np.append(self._signs[used], 0).repeat(self.site.n_outputs)
        bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
        point = minimize(penalised, start, jac=True, bounds=bounds, options=options).x
        found = (point.reshape(len(unit), -1) * unit).astype(np.float32)
        self.weights = np.zeros_like(self.weights)
        self.weights[used] = found[:-1]
        self.bias = found[-1] - centre @ self.weights

    def state(self) -> State:
        return {"weights": self.weights, "bias": self.bias, "columns": self.standardiser.state()}

    def restore(self, state: State) -> None:
        self.weights = checked_array(state["weights"], (self._n_terms, self.site.n_outputs))
        self.bias = checked_array(state["bias"], (self.site.n_outputs,))
        self.standardiser = Standardiser.from_state(state["columns"], self.site.n_inputs)

    @property
    def _n_terms(self) -> int:
        return self.site.n_inputs * (1 + len(KNOTS))

    def _terms(self, inputs: HostArray) -> HostArray:
        columns = self.standardiser.apply(inputs, HOST)
        terms = np.hstack([columns, *(abs(columns - knot) for knot in KNOTS)])
        if not self._signs.any():
            return terms
        return np.where(self._signs, np.tile(columns, 1 + len(KNOTS)).clip(*self._stretches), terms)

    def _precision(self, columns: HostArray) -> HostArray:
        """A column of few values can't bend. Its prior is on its range, so rare ones move less."""
        is_few = np.array([len(np.unique(column)) <= 4 for column in columns.T])
        slopes = np.where(is_few, np.maximum(np.ptp(columns, axis=0) / 2, 1) ** 2, 1)
        bends = np.tile(np.where(is_few, np.inf, self.spec.bend_cost), len(KNOTS))
        return self.spec.penalty * len(is_few) * np.where(self._signs, 1, np.append(slopes, bends))
