"""`check_loss`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    require_matrix,
    subject,
    unchanged,
)
from mgbdt.types import HostArray

N_ROWS = 200


def check_loss(loss: Any, targets: ArrayLike | None = None) -> None:
    """Raise `ConformanceError` unless a loss keeps its word, on targets that suit its traits.

    Give a matrix of `targets` for a loss that takes a kind of its own.
    """
    with subject(LossSpec, loss) as spec:
        built = spec.build()
        cases = _targets(built) if targets is None else [np.asarray(targets, np.float32)]
        require(cases, "A loss must declare the trait 'classes' or 'numbers'.")
        for case in cases:
            for width in built.score_widths(case.shape[1]):
                scores = gaussian(len(case), width, 1)
                with unchanged("A loss", scores, case):
                    _check_at(built, scores, case)


def _targets(loss: Loss[Any]) -> list[HostArray]:
    cases = []
    if loss.supports("classes"):
        cases += [np.eye(count, dtype=np.float32)[np.arange(N_ROWS) % count] for count in (2, 4)]
    if loss.supports("numbers"):
        numbers = [gaussian(N_ROWS, count) for count in (1, 3)]
        cases += map(np.abs, numbers) if loss.supports("non_negative") else numbers
    if loss.supports("gaps"):
        cases.append(np.where(gaussian(N_ROWS, 3, 2) > 1, np.nan, np.abs(gaussian(N_ROWS, 3))))
    return cases


def _check_at(loss: Loss[Any], scores: HostArray, targets: HostArray) -> None:
    n_rows, width = scores.shape
    for far in (1000, 1):
        where = " far from the target" * (far > 1)
        value = require_matrix(loss.value(far * scores, targets), (n_rows,), f"The value{where}")
        gradient = loss.gradient(far * scores, targets)
        require_matrix(gradient, scores.shape, f"The gradient{where}")
        curvature = loss.curvature(far * scores, targets)
        require_matrix(curvature, (n_rows,), f"The curvature{where}")
        require(curvature.min() > 0, f"The curvature{where} must be positive.")
    require_close(
        loss.value(scores[:9], targets[:9]), value[:9], "Rows must not affect each other."
    )

    slopes = [
        (loss.value(scores + nudge, targets) - loss.value(scores - nudge, targets)) / 0.02
        for nudge in 0.01 * np.eye(width, dtype=np.float32)
    ]
    # Most rows, not all, as a few lie on the kinks of an absolute error.
    gap = np.quantile(np.abs(gradient - np.transpose(slopes)), 0.95)
    require(gap <= 0.01 * np.abs(slopes).mean(), "The gradient must be the slope of the value.")

    predictions = require_matrix(loss.link(scores, targets.shape[1]), targets.shape, "The link")
    if loss.supports("classes") and np.isin(targets, (0, 1)).all():
        is_distribution = predictions.min() >= 0 and np.allclose(predictions.sum(1), 1, atol=1e-5)
        require(is_distribution, "For classes, the link must give probabilities.")
