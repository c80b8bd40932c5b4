"""Learn from labelled and unlabelled rows: the safe form, and the slides'."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgbdt.convex.graphs import REACH, neighbour_graph, standardised
from mgbdt.convex.solving import solve_statement
from mgbdt.convex.views import plain_view
from mgbdt.data.folds import Fold
from mgbdt.data.notes import Score
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.errors import SpecError
from mgbdt.estimators.growing import extra_trees, grow
from mgbdt.interfaces.convex import Observations
from mgbdt.leaves.kernel import KernelView
from mgbdt.leaves.table import IdleTreesError, LeafTable
from mgbdt.leaves.view import HasLeaves, LeafView
from mgbdt.runtime import Key, parallel_map
from mgbdt.semi_supervised.selection import SMOOTHING, Candidate, Trial, choose
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray

MAX_LEAVES = 5_000
"""About the most leaves in a default tree that is grown on all rows."""
TIE_BREAK = 1e-7
"""The slides' problem hardly prefers one answer to many others, so each solver would find its own.
This much cost on moving the unlabelled rows leaves one."""


@dataclass(frozen=True, eq=False)
class GraphLearner:
    """Labelled and unlabelled rows, and the ensemble and graph that learn from them."""

    inputs: HostArray
    labels: HostArray
    """Shape (rows, targets), with NaN in unlabelled rows."""
    weights: HostArray
    ensemble: Any
    graph: Any
    """A matrix of edge weights, or the name of a space in which to find neighbours."""
    neighbours: int
    solver: SolverSpec
    key: Key

    @cached_property
    def known(self) -> HostArray:
        return np.asarray(~np.isnan(self.labels[:, 0]))

    def published(self) -> tuple[LeafView, bool, tuple[Score, ...]]:
        """Trees on the labelled rows, with their leaves counted and solved over all rows."""
        model = self._supervised(np.flatnonzero(self.known), self._template(FEWEST_ROWS))
        return self._corrected(plain_view(model), self._graphs(model)[0], TIE_BREAK), True, ()

    def safe(self, folds: list[Fold]) -> tuple[LeafView, bool, tuple[Score, ...]]:
        """The model, whether a graph had a part in it, and the trials' held-out error."""
        model = self._supervised(np.flatnonzero(self.known), self._template(1))
        supervised = plain_view(model)
        if self.known.all():
            return self._without_graph(supervised), False, ()
        graphs = self._graphs(model)

        def trial(fold: Fold) -> Trial:
            # A graph that was shaped by the held-out labels would flatter itself.
            own = self._supervised(fold[0], self._template(1))
            return Trial(fold, plain_view(own).predict(self.inputs), self._graphs(own))

        choice, scores = choose(parallel_map(trial, folds), self.labels, self.weights)
        if choice is None:
            return self._without_graph(supervised), False, scores
        best = Candidate(graphs[choice[0]], choice[1])
        start = supervised.predict(self.inputs)
        spread = best.propagate(self.labels, self.weights * self.known, start)
        regrown = self._regrown(spread, n_trees=50)
        with suppress(IdleTreesError):
            regrown = self._corrected(regrown, best.graph, best.anchor)
        return regrown, True, scores

    def _without_graph(self, supervised: LeafView) -> LeafView:
        """The default trees have a leaf for each labelled row, so coarser ones copy them."""
        if self.ensemble is not None:
            return supervised
        wanted = supervised.predict(self.inputs)
        missed = wanted - self._regrown(wanted, n_trees=25).predict(self.inputs)
        return self._regrown(wanted + missed, n_trees=100)  # This undoes most of the blurring.

    def _regrown(self, labels: HostArray, n_trees: int) -> LeafView:
        """Trees on all the rows. A leaf of one row would give back that row and its label."""
        template = self._template(max(FEWEST_ROWS, len(labels) // MAX_LEAVES), n_trees)
        key = self.key.child("regrown")
        return plain_view(grow(template, self.inputs, labels, self.weights, key))

    def _template(self, leaf_rows: int, n_trees: int = 100) -> Any:
        if self.ensemble is not None:
            return self.ensemble
        return extra_trees(n_trees, leaf_rows, 1.0 if self.labels.shape[1] == 1 else 0.3)

    def _supervised(self, rows: HostArray, template: Any) -> Any:
        key = self.key.child("supervised")
        return grow(template, self.inputs[rows], self.labels[rows], self.weights[rows], key)

    @cached_property
    def _points(self) -> HostArray:
        return self.inputs.clip(-REACH, REACH)

    @cached_property
    def _plain_graph(self) -> Any:
        return neighbour_graph(self._points, self.neighbours)

    def _graphs(self, model: Any) -> list[Any]:
        if not isinstance(self.graph, str):
            return [self.graph]
        graphs, layers = [], plain_view(model) if isinstance(model, HasLeaves) else None
        if self.graph in ("auto", "features"):
            graphs.append(self._plain_graph)
        if self.graph == "auto" and hasattr(model, "feature_importances_"):
            points = self._points * np.sqrt(np.nan_to_num(model.feature_importances_))
            graphs.append(neighbour_graph(points, self.neighbours))
        if self.graph != "features" and layers is not None:
            points = standardised(layers.representation(self.inputs))
            graphs.append(neighbour_graph(points, self.neighbours))
        if not graphs:
            raise SpecError("space='representation' needs an MGBDT estimator as the ensemble.")
        return graphs

    def _corrected(self, model: LeafView, graph: Any, anchor: float) -> LeafView:
        settings = {"kind": "semi_supervised", "smoothing": SMOOTHING, "anchor": anchor}
        plugin, table = RegularizerSpec.parse(settings).build(), LeafTable(model, self.inputs)

        def change(target: int) -> HostArray:
            view = KernelView(table, self.weights, model.rule, target=target)
            sample = Observations(view, self.labels[:, target], self.weights, lambda _: graph)
            return solve_statement(plugin.state(sample), sample, self.solver)[0]

        return table.folded(np.column_stack(parallel_map(change, range(self.labels.shape[1]))))
