"""Grow an additive model: trees place the ranges, and each step is freer than the one before.

The first step has no pair. The next ones add up to two, four, eight and so on, and the last ones
ease the pairs' penalties. Held-out loss says where to stop.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from mgbdt.data.grids import Grid, Ranges
from mgbdt.interfaces import Objective, Site
from mgbdt.runtime import Key
from mgbdt.training.pilot import fit_pilot
from mgbdt.types import HostArray
from mgbdt_plugins.layers.shapes import axes
from mgbdt_plugins.layers.shapes.smoothing import Smooth, solve
from mgbdt_plugins.layers.shapes.spec import ShapesLayerSpec
from mgbdt_plugins.layers.shapes.tables import as_grid

_PAIRED_COLUMNS, _PAIRS_TRIED, _RANGES_TRIED = 200, 120, 12
_STRICT_STEPS, _SEVERAL_PAIRS = 3, 2
"""A pair needs evidence of its own, unless this many steps have found this many pairs. Then
weak ones are tried too, as they may help together."""
_PAIRED_CATEGORIES = 24
"""More than a column has if it reads unseen ones as missing, so a pair's table names all those."""


class Grower:
    """The model while it trains. The same rows always give the same tables."""

    def __init__(
        self, spec: ShapesLayerSpec, site: Site, inputs: HostArray, objective: Objective
    ) -> None:
        self.spec, self.site, self.inputs, self.n_steps = spec, site, inputs, 0
        rows, loss = objective.rows, objective.loss
        self._weights = rows.weigh(np.ones(rows.count))
        is_free = objective.offset is None
        self.bias = float(loss.baseline(objective.targets, rows.weights, 1)[0]) if is_free else 0.0
        self._scores = np.full((rows.count, 1), self.bias, np.float32)
        start = self._scores if is_free else objective.offset
        self._place_edges(replace(objective, offset=start))
        signs = site.signs or (0,) * site.n_inputs
        kinds = [each.kind for each in site.features] or ["number"] * site.n_inputs
        used = [at for at, kind in enumerate(kinds) if kind != "indicator"]
        self._singles = [Smooth(self._basis(at), sign=signs[at]) for at in used]
        self._terms = [term for term in self._singles if term.variances.size]
        # A pair's table could undo the order that a monotone column's own table shows.
        self._untried = self._likely_pairs([at for at in used if not signs[at]])
        self._pairs: list[Smooth] = []
        self._pair_basis: Callable[[int, int], axes.Basis] = cache(self._basis)
        self._freedom = 0.0

    def step(self, objective: Objective) -> None:
        """Add the best pairs, choose each term's penalty again, and refit all the terms."""
        self.n_steps += 1
        # At first a column is credited with the effects of those that it is correlated with.
        for _ in range(3 if self.n_steps == 1 else 1):
            slopes, curvatures, noise = self._derivatives(objective)
            ease = max(self.n_steps - _STRICT_STEPS, 0) * (len(self._pairs) >= _SEVERAL_PAIRS)
            if self.n_steps > 1:
                self._add_pairs(slopes, curvatures, is_strict=not ease)
            terms, self._total = self._terms + self._pairs, float(curvatures.sum())
            for term in terms:
                term.choose_penalty(slopes, curvatures, ease * (term in self._pairs))
            self.bias, self._scores = solve(terms, self.bias, objective, noise, self._total)
            self._freedom = sum((term.ratios / (1 + term.ratios)).sum() for term in terms)

    def grids(self) -> tuple[list[Grid], float]:
        """The tables, each with a mean of 0, and the constant."""
        shares = self._weights / self._weights.sum()
        found = [as_grid(term, shares, self._total) for term in self._singles + self._pairs]
        return [grid for grid, _ in found], self.bias + sum(mean for _, mean in found)

    def _place_edges(self, objective: Objective) -> None:
        columns = self.inputs.T
        sources = [each.column for each in self.site.features] or [None] * len(columns)
        edges = map(axes.candidate_edges, columns, sources)
        self._fine = [Ranges.between(at, each) for at, each in enumerate(edges)]
        numbers = np.array([fine.find(columns[fine.column]) for fine in self._fine], np.float32)
        numbers[np.isnan(columns)] = np.nan
        pilot, _ = fit_pilot(numbers.T.copy(), objective, 1, Key(0), **dict(self.spec.trees))
        self._steps = axes.tree_steps(pilot.forest)

    def _basis(self, at: int, pair_ranges: int = 0) -> axes.Basis:
        rows, features = (self.inputs[:, at], self._weights), self.site.features
        if features and features[at].kind == "code" and (column := features[at].column):
            most_named = _PAIRED_CATEGORIES if pair_ranges else None
            return axes.category_basis(at, column, *rows, most_named)
        fine, most = self._fine[at], pair_ranges or self.spec.ranges
        return axes.number_basis(fine, self._steps[at, : len(fine.edges)], *rows, most)

    def _likely_pairs(self, columns: list[int]) -> list[tuple[int, int]]:
        """The pairs that are allowed, starting from the columns that the trees used most."""
        uses = self._steps.sum(axis=1) + 1e-9
        top = sorted(sorted(columns, key=lambda at: -uses[at])[:_PAIRED_COLUMNS])
        pairs, sources = list(combinations(top, 2)), [each.sources for each in self.site.features]
        if rules := self.site.interactions:
            pairs = [(a, b) for a, b in pairs if rules.allows(sources[a] + sources[b])]
        return sorted(pairs, key=lambda pair: -uses[pair[0]] * uses[pair[1]])[:_PAIRS_TRIED]

    def _add_pairs(self, slopes: HostArray, curvatures: HostArray, is_strict: bool) -> None:
        def build(pair: tuple[int, int], most: int) -> Smooth:
            return Smooth(*(self._pair_basis(at, min(most, self.spec.pair_ranges)) for at in pair))

        room = min(2 ** (self.n_steps - 1), self.spec.pairs - len(self._pairs))
        evidence = {
            pair: term.choose_penalty(slopes, curvatures)
            for pair in (self._untried if room else ())
            if (term := build(pair, _RANGES_TRIED)).variances.size
        }
        for pair in sorted(evidence, key=lambda pair: -evidence[pair])[:room]:
            # A pair must make up for being the best of so many.
            if not is_strict or evidence[pair] > np.log(len(evidence)):
                self._untried.remove(pair)
                self._pairs.append(build(pair, self.spec.pair_ranges))

    def _derivatives(self, objective: Objective) -> tuple[HostArray, HostArray, float]:
        """Each row's slope and curvature in nats, and what the loss is divided by for that."""
        slopes = self._weights * objective.gradient(self._scores)[:, 0]
        curvatures = self._weights * objective.curvature(self._scores)
        spare = max(1 - self._freedom / len(slopes), 0.2)
        is_known = objective.loss.is_likelihood
        variance = self._weights @ curvatures if is_known else slopes @ slopes / spare
        noise = max(float(variance / curvatures.sum()), 1e-8)
        # Both estimate a slope's variance. With their mean, one wild row is no evidence of a shape.
        return slopes / noise, (curvatures / noise + (slopes / noise) ** 2) / 2, noise
