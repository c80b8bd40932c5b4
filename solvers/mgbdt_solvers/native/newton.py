"""Newton's method, with conjugate gradients for its steps."""

import numpy as np

from mgbdt.types import HostArray
from mgbdt_solvers.native.smooth import Local, Smooth, inner, moved

FORCING = 0.03
"""How far conjugate gradients shrink the gradient while the curvature is still changing."""
MAX_HALVINGS = 40


def newton(smooth: Smooth, tolerance: float) -> HostArray:
    point = np.zeros(smooth.size)
    entries = smooth.forward(point)
    here = smooth.local(entries)
    gradient = smooth.backward(here.slopes)
    goal = smooth.goal(gradient, tolerance)
    is_settled = False
    while (size := float(np.linalg.norm(gradient))) > goal:
        wanted = goal / 2 if is_settled else max(goal / 2, FORCING * size)
        direction = _newton_step(smooth, here, gradient, wanted)
        change = smooth.forward(direction)
        step, there = _line_search(smooth, entries, change, here)
        is_settled = all(map(np.array_equal, here.curvatures, there.curvatures))
        point, entries, here = point + step * direction, moved(entries, change, step), there
        gradient = smooth.backward(here.slopes)
    return point


def _newton_step(smooth: Smooth, here: Local, gradient: HostArray, wanted: float) -> HostArray:
    """Started from zero, this stays in the Hessian's range, so a singular one does no harm."""
    solution, residual = np.zeros(smooth.size), -gradient
    direction, squared = residual.copy(), float(residual @ residual)
    while squared > wanted**2:
        change = smooth.forward(direction)
        bent = [curvature * part for curvature, part in zip(here.curvatures, change, strict=True)]
        if (bend := inner(change, bent)) <= 0:
            return solution if solution.any() else direction
        solution += squared / bend * direction
        residual -= squared / bend * smooth.backward(bent)
        before, squared = squared, float(residual @ residual)
        direction *= squared / before
        direction += residual
    return solution


def _line_search(
    smooth: Smooth, entries: list[HostArray], change: list[HostArray], here: Local
) -> tuple[float, Local]:
    """Halve the step until it descends. Near the optimum only the slope can still show that."""
    slope = inner(here.slopes, change)
    for halvings in range(MAX_HALVINGS):
        step = 0.5**halvings
        there = smooth.local(moved(entries, change, step))
        if there.value <= here.value + 1e-4 * step * slope or inner(there.slopes, change) <= 0:
            break
    return step, there
