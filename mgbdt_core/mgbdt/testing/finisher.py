"""`check_finisher`."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.estimators.regressor import MGBDTRegressor
from mgbdt.interfaces import Finisher
from mgbdt.specs import FinisherSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_apart,
    require_close,
    require_linear,
    require_matrix,
    subject,
    unchanged,
)
from mgbdt.testing.models import TREES, check_fit, example_table
from mgbdt.types import HostArray


def check_finisher(finisher: Any) -> None:
    """Raise `ConformanceError` unless a finisher meets its interface in regressors and classifiers.

    Parameters
    ----------
    finisher : str, dict, FinisherSpec or type
        The finisher. It is tried with and without held-out rows, and may refuse some of the models
        by raising `SpecError`.
    """
    X, y = example_table()
    cases = [
        (MGBDTRegressor, y),
        (MGBDTClassifier, y > 1),
        (MGBDTClassifier, np.minimum(y // 1, 2)),
    ]
    with subject(FinisherSpec, finisher) as spec:
        n_accepted = 0
        rule = "no_interactions" if spec.implementation.supports("interactions") else None
        for estimator, target in cases:
            for holding in ({"bagged": True, "folds": 3}, {}):
                model = estimator(
                    spec=TREES | holding, finishers=[spec], interaction_constraints=rule
                )
                try:
                    check_fit(model, X[:60], target[:60])
                except SpecError:
                    continue
                n_accepted += 1
                _check_applying(model.model_.finishers[0], X)
                if spec.implementation.supports("quantiles") and holding and target is y:
                    widths = np.diff(model.predict_quantiles(X, [0.1, 0.5, 0.9]))
                    require((widths >= 0).all(), "Quantiles must not cross.")
        require(n_accepted, "A finisher must accept some model.")


def _check_applying(finisher: Finisher[Any], inputs: HostArray) -> None:
    scores = gaussian(len(inputs), finisher.n_scores, 1)
    with unchanged("apply", scores, inputs):
        found = require_matrix(finisher.apply(scores, inputs), scores.shape, "apply's result")
    require_close(finisher.apply(scores[:1], inputs[:1]), found[:1], "Rows must not affect others.")
    if not finisher.supports("table"):
        promise = "An apply that reads the inputs needs the trait 'table'."
        require_close(finisher.apply(scores, inputs[::-1]), found, promise)
    rise = finisher.apply(scores + 1, inputs) - found
    if finisher.supports("monotone"):
        require((rise >= 0).all(), "With the trait 'monotone', scores must keep their order.")
    if finisher.supports("interactions"):
        both, promise = np.hstack([scores, inputs]), "With the trait 'interactions', apply must "
        fixed = inputs[:1].repeat(len(inputs), axis=0)
        require_linear(lambda x: finisher.apply(x, fixed), scores, promise + "be linear in scores.")
        for column in range(finisher.n_scores, both.shape[1]):
            require_apart(
                lambda x: finisher.apply(*np.hsplit(x, [finisher.n_scores])),
                both,
                column,
                promise + "keep each column's effect apart.",
            )
    if (slope := finisher.slope()) is not None:
        require_close(rise, np.full_like(rise, slope), "slope must be that of apply.", 1e-3)
    if type(finisher).export is not Finisher.export:
        width = finisher.n_scores
        check_export(
            lambda graph, x: finisher.export(graph, x.columns(0, width), x.columns(width)),
            np.hstack([scores, inputs]),
            found,
            "apply",
        )
    require(all(isinstance(x, str) for x in finisher.describe()), "describe must give sentences.")
