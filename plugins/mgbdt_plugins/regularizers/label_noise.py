"""Find and repair wrong labels: ‖(K₋ − I)(y + Δy)‖² + Σλᵢ|Δyᵢ|, where K₋ leaves each row out."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from mgbdt.convex import solve
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Box, Expression, Observations, Problem, Statement, Term, Values
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray

MAD_TO_SIGMA = 1.4826
UNCHANGED = 1e-3
"""A change below this many standard deviations is only the solver's tolerance."""
GROSS, LARGE = 1.5, 0.75
EVIDENCE = {GROSS: 0.15, LARGE: 0.3, 0.0: 0.4}
"""For repairs above this many standard deviations of y: the share of the trusted rows' left-out
squared error that they must remove. Taming right but extreme labels removes some too."""
MARGIN = 0.03
"""What smaller repairs must add to that share, to be made as well."""
COMMON = 0.04
"""Gross errors in this share of the rows are no mere tail, so any gain supports their repair."""


class LabelNoiseSpec(RegularizerSpec):
    """Find and repair wrong labels."""

    kind: Literal["label_noise"] = "label_noise"
    threshold: PositiveFloat = 2.0
    """A label moves once it is this many robust standard deviations from its neighbours'."""
    check: bool = True
    """Repair only if that clearly lowers the leave-one-out error of the rows that are trusted."""


class LabelNoise(Regularizer[LabelNoiseSpec]):
    spec_type = LabelNoiseSpec
    traits = frozenset({"labels"})

    def state(self, data: Observations) -> Statement:
        view, rows = data.view, data.view.weights > 0
        unknown, delta_y = view.label_change(rows)
        labels = delta_y + data.y
        others, is_checked = view.left_out(labels)
        if is_checked[rows].mean() < 0.5:
            raise SpecError(
                "Most rows are alone in every leaf, so no other label can check theirs. Grow the "
                "trees with a bootstrap, or with min_samples_leaf of 5 or so."
            )
        errors, weights = others - labels, data.weights * is_checked
        sigma = MAD_TO_SIGMA * np.median(abs(errors.constant[weights > 0]))
        sigma = max(sigma, data.spread / 100)
        limit = self.spec.threshold * sigma
        # The further out a label starts, the cheaper its repair, so gross errors are undone whole.
        prices = data.weights * limit / np.maximum(abs(errors.constant), limit)
        terms = (
            Term.of("squared", errors, row_weights=weights),
            Term.of("l1", unknown, weight=2 * limit, row_weights=prices[rows]),
        )

        def findings(values: Values) -> dict[str, HostArray]:
            sizes = abs(delta_y.at(values))
            worst_first = np.argsort(-sizes, kind="stable")
            return {"suspects": worst_first[: np.count_nonzero(sizes > UNCHANGED * sigma)]}

        problem = Problem(terms, data.spread)
        if self.spec.check:
            trial = solve(problem, SolverSpec.parse({"kind": "native", "tolerance": 1e-3}))
            allowed = _supported(
                data, unknown, unknown.at(trial), errors, weights, UNCHANGED * sigma
            )
            assert unknown.variable is not None
            room = np.where(allowed, np.inf, 0)
            problem = replace(problem, boxes=(Box(unknown.variable, -room, room),))
        return Statement(problem, delta_y.map(view.smoother), delta_y, findings=findings)


def _supported(
    data: Observations,
    unknown: Expression,
    repair: HostArray,
    errors: Expression,
    weights: HostArray,
    unchanged: float,
) -> HostArray:
    """The labelled rows that may be repaired, judged by the rows that `repair` leaves alone."""
    variable = unknown.variable
    assert variable is not None
    labelled, trusted = data.view.weights > 0, weights.copy()
    trusted[labelled] *= abs(repair) <= unchanged
    before, sizes = trusted @ errors.constant**2, abs(repair) / (data.y[labelled].std() or 1)

    def removed(cut: float) -> float:
        after = errors.at({variable: repair * (sizes >= cut)})
        return float(before - trusted @ after**2)

    best, least = 0.0, np.inf
    for cut, needed in EVIDENCE.items():
        if (gain := removed(cut)) > max(needed * before, best):
            best, least = gain + MARGIN * before, cut
    if np.mean(sizes >= GROSS) >= COMMON and removed(GROSS) > 0:
        least = min(least, LARGE)
    return np.asarray(sizes >= least)
