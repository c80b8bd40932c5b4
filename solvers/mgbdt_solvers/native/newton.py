"""Newton's method, with conjugate gradients for its steps."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.optimize import brentq

from mgbdt.types import HostArray
from mgbdt_solvers.native.smooth import Local, Smooth, inner, moved

FORCING = 0.03
"""How far conjugate gradients shrink the gradient while the curvature is still changing."""

Inverse: TypeAlias = Callable[[HostArray], HostArray]


def newton(
    smooth: Smooth,
    goal: float,
    point: HostArray,
    preconditioner: Callable[[Local], Inverse] = lambda here: np.copy,
) -> HostArray:
    """From `point`, until the gradient is no longer than `goal`."""
    entries = smooth.forward(point)
    here = smooth.local(entries)
    gradient = smooth.backward(here.slopes)
    is_steady = False
    while (size := float(np.linalg.norm(gradient))) > goal:
        wanted = goal / 2 if is_steady else max(goal / 2, FORCING * size)
        direction = _newton_step(smooth, here, gradient, wanted, preconditioner(here))
        change = smooth.forward(direction)
        step, there = _line_search(smooth, entries, change, here)
        is_steady = all(map(np.array_equal, here.curvatures, there.curvatures))
        point, entries, here = point + step * direction, moved(entries, change, step), there
        gradient = smooth.backward(here.slopes)
    return point


def _newton_step(
    smooth: Smooth, here: Local, gradient: HostArray, wanted: float, inverse: Inverse
) -> HostArray:
    """Started from zero, this stays in the Hessian's range, so a singular one does no harm."""
    solution, residual = np.zeros(smooth.size), -gradient
    direction = inverse(residual)
    agreement = float(residual @ direction)
    while residual @ residual > wanted**2:
        change = smooth.forward(direction)
        bent = [curvature * part for curvature, part in zip(here.curvatures, change, strict=True)]
        if (bend := inner(change, bent)) <= 0:
            return solution if solution.any() else direction
        solution += agreement / bend * direction
        residual -= agreement / bend * smooth.backward(bent)
        scaled = inverse(residual)
        before, agreement = agreement, float(residual @ scaled)
        direction = scaled + agreement / before * direction
    return solution


def _line_search(
    smooth: Smooth, entries: list[HostArray], change: list[HostArray], here: Local
) -> tuple[float, Local]:
    """The whole step, unless the slope has clearly turned by then: if so, go to where it turns."""

    def slope(step: float) -> float:
        return inner(smooth.local(moved(entries, change, step)).slopes, change)

    there, first = smooth.local(moved(entries, change, 1.0)), inner(here.slopes, change)
    if first >= 0 or inner(there.slopes, change) <= -0.01 * first:
        return 1.0, there
    step = brentq(slope, 0.0, 1.0, xtol=1e-14, rtol=0.01, disp=False)
    return step, smooth.local(moved(entries, change, step))
