"""`check_loss`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.data.hazards import N_INTERVALS, count_causes
from mgbdt.data.links import apply_link
from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    require_matrix,
    subject,
    unchanged,
)
from mgbdt.testing.models import TASKS, check_estimator
from mgbdt.types import HostArray

N_ROWS = 200
MODEL = {"layers": [{"kind": "trees", "start_rounds": 0}], "strategy": "gradient", "epochs": 3}


def check_loss(loss: Any, targets: ArrayLike | None = None) -> None:
    """Raise `ConformanceError` unless a loss meets its interface, on targets that suit its traits.

    That includes the link, the outputs and the variance power that it declares, and its export.

    Parameters
    ----------
    loss : str, dict, LossSpec or type
        The loss.
    targets : array of shape (rows, columns), optional
        For a loss that takes a kind of target of its own.
    """
    with subject(LossSpec, loss) as spec:
        built = spec.build()
        cases = _targets(built) if targets is None else [np.asarray(targets, np.float32)]
        require(cases, "A loss must declare the trait 'classes', 'labels' or 'numbers'.")
        for case in cases:
            for width in built.score_widths(case.shape[1] - built.supports("queries")):
                scores = gaussian(len(case), width, 1)
                with unchanged("A loss", scores, case):
                    _check_at(built, scores, case)
                    _check_link(built, scores, case)
                    _check_outputs(built, scores, case)
        if targets is None and (task := next(filter(built.supports, TASKS), None)):
            check_estimator(task, spec=MODEL, loss=spec)


def _targets(loss: Loss[Any]) -> list[HostArray]:
    cases = []
    if loss.supports("classes"):
        cases += [np.eye(count, dtype=np.float32)[np.arange(N_ROWS) % count] for count in (2, 4)]
    if loss.supports("labels"):
        cases.append((gaussian(N_ROWS, 3) > 0.5).astype(np.float32))
    if loss.supports("numbers"):
        numbers = [gaussian(N_ROWS, count) for count in (1, 3)]
        cases += map(np.abs, numbers) if loss.supports("non_negative") else numbers
    if loss.supports("gaps"):
        cases.append(np.where(gaussian(N_ROWS, 3, 2) > 1, np.nan, np.abs(gaussian(N_ROWS, 3))))
    if loss.supports("hazards"):
        spans = np.abs(gaussian(N_ROWS, 2 * N_INTERVALS)) / N_INTERVALS
        causes = np.eye(3, dtype=np.float32)[np.arange(N_ROWS) % 3, 1:]
        spans[::3, N_INTERVALS:] = 0
        cases.append(np.hstack([spans, causes]))
    if loss.supports("queries"):
        queries = np.arange(N_ROWS, dtype=np.float32)[:, None] // 3
        cases.append(np.hstack([gaussian(N_ROWS, 1).clip(0), queries]))
    return cases


def _check_at(loss: Loss[Any], scores: HostArray, targets: HostArray) -> None:
    n_rows, width = scores.shape
    # Under an exponential, a score of 15 is already a million times the mean.
    is_steep = loss.link_name in ("log", "custom") or loss.supports("non_negative")
    for far in (4 if is_steep else 1000, 1):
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

    def slope(nudge: HostArray) -> HostArray:
        rise = loss.value(scores + nudge, targets) - loss.value(scores - nudge, targets)
        return np.asarray(rise / 0.02)

    def slope_of_sum(nudge: HostArray) -> HostArray:
        return np.array([slope(row[:, None] * nudge).sum() for row in np.eye(n_rows, dtype="f")])

    nudges = 0.01 * np.eye(width, dtype=np.float32)
    slopes = list(map(slope_of_sum if loss.supports("queries") else slope, nudges))
    # Most rows, not all, as a few lie on the kinks of an absolute error.
    gap = np.quantile(np.abs(gradient - np.transpose(slopes)), 0.95)
    require(gap <= 0.01 * np.abs(slopes).mean(), "The gradient must be the slope of the value.")


def _check_link(loss: Loss[Any], scores: HostArray, targets: HostArray) -> None:
    n_targets = targets.shape[1] - loss.supports("queries")
    width = N_INTERVALS * count_causes(n_targets) if loss.supports("hazards") else n_targets
    predictions = require_matrix(loss.link(scores, n_targets), (len(scores), width), "The link")
    if loss.supports("classes") and np.isin(targets, (0, 1)).all():
        is_distribution = predictions.min() >= 0 and np.allclose(predictions.sum(1), 1, atol=1e-5)
        require(is_distribution, "For classes, the link must give probabilities.")
    if loss.link_name != "custom":
        standard = apply_link(loss.link_name, np, scores, n_targets)
        require_close(predictions, standard, f"The link must be {loss.link_name!r}, as declared.")
    if loss.keeps_in_step("link", "export_link") and type(loss).export_link is not Loss.export_link:
        check_export(
            lambda graph, x: loss.export_link(graph, x, n_targets), scores, predictions, "link"
        )


def _check_outputs(loss: Loss[Any], scores: HostArray, targets: HostArray) -> None:
    """What the loss says of its best scores must show in its gradient."""
    predictions, gradient = loss.link(scores, targets.shape[1]), loss.gradient(scores, targets)
    if loss.outputs == "probabilities":
        require(((predictions >= 0) & (predictions <= 1)).all(), "Outputs must be probabilities.")
    elif loss.outputs == "mean":
        # One high target and three low ones, whose mean is the prediction, must pull equally.
        up, down = (loss.gradient(scores, predictions * share) for share in (3.25, 0.25))
        require_close(up, -3 * down, "The best prediction must be the mean, as declared.", 1e-3)
    elif loss.outputs == "quantile":
        further = loss.gradient(scores, predictions + 3 * (targets - predictions))
        require_close(further, gradient, "The best prediction must be a quantile, as declared.")
    if loss.supports("offset"):
        moved = loss.gradient(scores + 0.5, targets + 0.5)
        require_close(moved, gradient, "To take an offset, only the residuals may matter.", 1e-3)
    if (power := loss.variance_power) is not None:
        slope = predictions ** (1 - power) * (predictions - targets)
        factor = np.sum(gradient * slope) / np.sum(slope * slope)
        require(loss.link_name == "log", "A loss with a variance power must declare the log link.")
        require_close(gradient, factor * slope, f"The variance power must be {power}.", 1e-3)
