"""Accelerated proximal gradient (FISTA) with restarts, for lasso terms and boxes."""

import numpy as np

from mgbdt.interfaces.convex import Problem
from mgbdt.types import HostArray
from mgbdt_solvers.native.smooth import Smooth, inner, moved


class Proximity:
    """The proximal map of a problem's lasso terms and boxes, which acts entry by entry."""

    def __init__(self, smooth: Smooth, problem: Problem) -> None:
        self._lower, self._upper = np.full(smooth.size, -np.inf), np.full(smooth.size, np.inf)
        for box in problem.boxes:
            place = smooth.places[box.variable]
            self._lower[place] = np.maximum(self._lower[place], box.lower)
            self._upper[place] = np.minimum(self._upper[place], box.upper)
        self._lassos: list[tuple[slice, HostArray, HostArray]] = []
        for variable, place in smooth.places.items():
            own = [t for t in problem.terms if not t.is_smooth and t.linear.variable is variable]
            if own:
                kinks = np.array([term.lower for term in own])
                slopes = np.array([term.weight * term.row_weights for term in own])
                order = kinks.argsort(axis=0)
                kinks, slopes = (np.take_along_axis(part, order, 0) for part in (kinks, slopes))
                self._lassos.append((place, kinks, slopes))

    def __call__(self, point: HostArray, step: float) -> HostArray:
        result = point.copy()
        for place, kinks, slopes in self._lassos:
            # Start left of every kink. Passing one turns its pull around.
            pull = step * slopes.sum(axis=0)
            best = point[place] + pull
            for kink, slope in zip(kinks, slopes, strict=True):
                pull = pull - 2 * step * slope
                best = np.maximum(np.minimum(best, kink), point[place] + pull)
            result[place] = best
        return np.asarray(np.clip(result, self._lower, self._upper))


def proximal(smooth: Smooth, problem: Problem, goal: float, start: HostArray) -> HostArray:
    nearest = Proximity(smooth, problem)
    point = ahead = nearest(start, 0.0)
    entries = entries_ahead = smooth.forward(point)
    step, momentum = 1.0, 1.0
    while True:
        here = smooth.local(entries_ahead)
        gradient = smooth.backward(here.slopes)
        while True:
            new = nearest(ahead - step * gradient, step)
            move, new_entries = new - ahead, smooth.forward(new)
            if np.linalg.norm(move) <= step * goal:
                return new
            turned = moved(smooth.local(new_entries).slopes, here.slopes, -1)
            if step * inner(turned, moved(new_entries, entries_ahead, -1)) <= move @ move:
                break
            step /= 2
        if move @ (new - point) < 0:
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        push = (momentum - 1) / following
        ahead = new + push * (new - point)
        entries_ahead = moved(new_entries, moved(new_entries, entries, -1), push)
        point, entries, momentum = new, new_entries, following
