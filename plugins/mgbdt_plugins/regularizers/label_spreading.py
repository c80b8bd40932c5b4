"""How the semi-supervised estimators fit: grow trees, choose a graph and spread labels along it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg

import mgbdt
from mgbdt.convex.graphs import REACH, neighbour_graph, standardised
from mgbdt.convex.solving import solve_statement
from mgbdt.convex.views import plain_view
from mgbdt.data.folds import Fold
from mgbdt.data.notes import Score
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.errors import SpecError
from mgbdt.estimators.growing import extra_trees, grow
from mgbdt.interfaces.convex import HasLeaves, KernelView, LeafTable, LeafView, Observations
from mgbdt.leaves.table import IdleTreesError
from mgbdt.runtime import Key, parallel_map
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.semi_supervised.estimators import SemiSupervisedSettings

MAX_LEAVES = 5_000
"""About the most leaves in a default tree that is grown on all rows."""
ANCHORS = (1e-2, 1e-3, 1e-5)
"""The costs that are tried for moving an unlabelled row from its supervised prediction."""
TIE_BREAK = 1e-7
"""The published problem hardly prefers one answer to many others, so each solver would find its
own. This much cost on moving the unlabelled rows leaves one."""
TOLERANCES = {"safe": 1e-2, "published": 1e-5}
"""For `solver="auto"`. The safe form starts near its optimum, and gains nothing from more."""
STANDARD_ERRORS = 2.0
LARGE_GAIN, LARGE_GAIN_ERRORS = 0.75, 1.5
"""A graph that removes this share of the squared error needs fewer standard errors. Such a gain
comes from mending a few gross mistakes, which inflate the standard error too."""
MIN_CHECKED = 10
"""With fewer held-out labels than this, a standard error means little."""


@dataclass(frozen=True, eq=False)
class LabelSpreading:
    """One fit of a semi-supervised estimator."""

    spec: Any
    """The settings of the regularizer that corrects the trees."""
    settings: "SemiSupervisedSettings"
    inputs: HostArray
    labels: HostArray
    """Shape (rows, targets), with NaN in unlabelled rows."""
    weights: HostArray
    graph: Any
    """The user's matrix of edge weights, or None."""
    key: Key

    def fit(self, folds: list[Fold]) -> tuple[LeafView, bool, tuple[Score, ...]]:
        """The model, whether a graph had a part in it, and its squared error on the folds."""
        known, is_safe = ~np.isnan(self.labels[:, 0]), self.settings.form == "safe"
        model = self._supervised(np.flatnonzero(known), 1 if is_safe else FEWEST_ROWS)
        supervised = plain_view(model)
        if not is_safe:
            return self._corrected(supervised, self._graphs(model)[0], TIE_BREAK), True, ()
        best, scores = (None, ()) if known.all() or not folds else self._cross_validate(folds)
        if best is None:
            return self._without_graph(supervised), False, scores
        graph, anchor = list(product(self._graphs(model), ANCHORS))[best]
        start = supervised.predict(self.inputs)
        regrown = self._regrown(self._spread(graph, anchor, self.weights * known, start), 50)
        with suppress(IdleTreesError):
            regrown = self._corrected(regrown, graph, anchor)
        return regrown, True, scores

    def _cross_validate(self, folds: list[Fold]) -> tuple[int | None, tuple[Score, ...]]:
        """The number of the best pair of a graph and an anchor, and the error of that choice."""
        labels, weights = self.labels, self.weights
        checked = np.concatenate([check for _, check in folds])

        def errors(fold: Fold) -> list[HostArray]:
            # Graphs are made again, since one that the held-out labels shaped would flatter itself.
            (train, check), model = fold, self._supervised(fold[0], 1)
            start, seen = plain_view(model).predict(self.inputs), np.zeros(len(weights))
            seen[train] = weights[train]
            options = product(self._graphs(model), ANCHORS if len(checked) >= MIN_CHECKED else ())
            spread = (self._spread(graph, anchor, seen, start) for graph, anchor in options)
            fits = chain([np.average(labels[train], 0, weights[train]), start], spread)
            return [weights[check] * ((fit - labels)[check] ** 2).sum(axis=1) for fit in fits]

        constant, supervised, *spread = np.hstack(parallel_map(errors, folds))
        sure = [at for at, left in enumerate(spread) if clearly_gains(supervised, left)]
        best = min(sure, key=lambda at: spread[at].sum(), default=None)
        left = supervised if best is None else spread[best]
        value, usual = np.array([left.sum(), constant.sum()]) / weights[checked].sum()
        return best, (Score(name="squared error", value=value, constant=usual, n_rows=len(left)),)

    def _spread(self, graph: Any, anchor: float, weights: HostArray, start: HostArray) -> HostArray:
        """Solve the problem without trees (K = I), which is cheap enough to cross-validate.

        Unlabelled rows have a weight of 0, and `start` holds the supervised predictions.
        """
        known = weights > 0
        laplacian = self.spec.smoothing * csgraph.laplacian(reached_by(graph, known))
        start = np.where(known[:, None], self.labels, start)
        system = (laplacian + sparse.diags_array(np.where(known, weights, anchor))).tocsr()
        jacobi = sparse.diags_array(1 / system.diagonal())
        moves = [cg(system, -pull, rtol=1e-4, M=jacobi)[0] for pull in (laplacian @ start).T]
        return np.asarray(start + np.column_stack(moves))

    def _corrected(self, model: LeafView, graph: Any, anchor: float) -> LeafView:
        """Solve the regularizer's problem for each target, and put the answers in the leaves."""
        plugin, table = self.spec.replace(anchor=anchor).build(), LeafTable(model, self.inputs)
        rough = {"kind": "native", "tolerance": TOLERANCES[self.settings.form]}
        solver = self.settings.solver or SolverSpec.parse(rough)

        def change(target: int) -> HostArray:
            view = KernelView(table, self.weights, model.rule, target=target)
            sample = Observations(view, self.labels[:, target], self.weights, lambda _: graph)
            return solve_statement(plugin.state(sample), sample, solver)[0]

        return table.folded(np.column_stack(parallel_map(change, range(self.labels.shape[1]))))

    def _without_graph(self, supervised: LeafView) -> LeafView:
        """The default trees have a leaf for each labelled row, so coarser trees imitate them."""
        if self._ensemble is not None:
            return supervised
        wanted = supervised.predict(self.inputs)
        missed = wanted - self._regrown(wanted, n_trees=25).predict(self.inputs)
        return self._regrown(wanted + missed, n_trees=100)  # This undoes most of the blurring.

    def _regrown(self, labels: HostArray, n_trees: int) -> LeafView:
        """Trees on all the rows. A leaf of one row would give away that row and its label."""
        trees = self._trees(n_trees, max(FEWEST_ROWS, len(labels) // MAX_LEAVES))
        return plain_view(grow(trees, self.inputs, labels, self.weights, self.key.child("regrown")))

    def _supervised(self, rows: HostArray, leaf_rows: int) -> Any:
        trees, key = self._trees(100, leaf_rows), self.key.child("supervised")
        return grow(trees, self.inputs[rows], self.labels[rows], self.weights[rows], key)

    def _trees(self, n_trees: int, leaf_rows: int) -> Any:
        if self._ensemble is not None:
            return self._ensemble
        return extra_trees(n_trees, leaf_rows, 1.0 if self.labels.shape[1] == 1 else 0.3)

    @cached_property
    def _ensemble(self) -> Any:
        """The user's ensemble. Classes are regressed, as only a sum of leaves can be corrected."""
        ensemble, backend = self.settings.template(), self.settings.backend
        if ensemble is None and self.settings.chosen_backend:
            width = "all" if backend.implementation.supports("vector_leaves") else 1
            trees = {"kind": "trees", "start_rounds": 0, "max_depth": 6, "outputs_per_tree": width}
            spec = {"layers": [trees | {"row_fraction": 0.7}], "strategy": "gradient", "epochs": 20}
            return mgbdt.MGBDTRegressor(spec=spec, backend=backend)
        if not isinstance(ensemble, mgbdt.MGBDTClassifier):
            return ensemble
        params = ensemble.get_params(deep=False)
        if params.pop("class_weight") is not None or params["loss"] is not None:
            raise SpecError("The ensemble can't have a class_weight or a loss: pass sample_weight.")
        return mgbdt.MGBDTRegressor(**params)

    @cached_property
    def _feature_graph(self) -> Any:
        return neighbour_graph(self.inputs.clip(-REACH, REACH), self.settings.neighbours)

    def _graphs(self, model: Any) -> list[Any]:
        """The user's graph, or one for each space in which neighbours may be found."""
        if self.graph is not None:
            return [self.graph]
        space, points = self.settings.space, []
        if space == "auto" and hasattr(model, "feature_importances_"):
            importances = np.nan_to_num(model.feature_importances_)
            points.append(self.inputs.clip(-REACH, REACH) * np.sqrt(importances))
        if space != "features" and isinstance(model, HasLeaves):
            points.append(standardised(model.leaf_view().representation(self.inputs)))
        if space == "representation" and not points:
            raise SpecError("space='representation' needs an MGBDT estimator as the ensemble.")
        learned = [neighbour_graph(each, self.settings.neighbours) for each in points]
        return learned if space == "representation" else [self._feature_graph, *learned]


def clearly_gains(before: HostArray, after: HostArray) -> bool:
    """Whether the held-out rows' squared errors fall by more than chance would explain."""
    gains = before - after
    needed = LARGE_GAIN_ERRORS if gains.sum() > LARGE_GAIN * before.sum() else STANDARD_ERRORS
    return bool(gains.mean() > needed * gains.std(ddof=1) / np.sqrt(len(gains)))


def reached_by(graph: Any, rows: HostArray) -> Any:
    """The graph without the components that hold none of `rows`."""
    component = csgraph.connected_components(graph, directed=False)[1]
    kept = sparse.diags_array(np.isin(component, component[rows]).astype(float)) @ graph
    kept.eliminate_zeros()
    return kept
