"""Find and repair wrong labels: ‖(K₋ − I)(y + Δy)‖² + Σλᵢ|Δyᵢ|, where K₋ leaves each row out."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Observations, Problem, Statement, Term, Values
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec
from mgbdt.types import HostArray

MAD_TO_SIGMA = 1.4826
UNCHANGED = 1e-3
"""A change below this many standard deviations is only the solver's tolerance."""


class LabelNoiseSpec(RegularizerSpec):
    """Find and repair wrong labels."""

    kind: Literal["label_noise"] = "label_noise"
    threshold: PositiveFloat = 2.0
    """A label moves once it is this many robust standard deviations from its neighbours'."""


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

        change = delta_y.map(view.smoother)
        return Statement(Problem(terms, data.spread), change, delta_y, findings=findings)
