"""`RegularizedModel`: what `regularize` returns."""

from typing import Any, Self

from sklearn.metrics import r2_score

from mgbdt.convex.solution import Solution
from mgbdt.convex.views import restore_view
from mgbdt.importing import ImportedForest
from mgbdt.interfaces.convex import ForestLeaves, HasLeaves, LeafView
from mgbdt.runtime import thread_budget
from mgbdt.storage import Saveable
from mgbdt.types import HostArray, State


class RegularizedModel(Saveable, HasLeaves):
    """A fitted model with corrections folded into its leaves. It needs no other library."""

    saved_as = "regularized"

    def __init__(self, view: LeafView, solution: Solution) -> None:
        self._view, self.solution_ = view, solution

    def leaf_view(self) -> LeafView:
        return self._view

    @property
    def model_(self) -> Any:
        """The corrected `Forest`, or the corrected `MGBDTRegressor`."""
        if isinstance(self._view, ForestLeaves):
            return ImportedForest(self._view.forest, self._view.reader)
        return self._view.estimator

    @property
    def suspects_(self) -> HostArray:
        """After `"label_noise"`: the positions of the rows it changed, the worst first."""
        if "suspects" not in self.solution_.findings:
            raise AttributeError("Only the regularizer 'label_noise' reports suspects_.")
        return self.solution_.findings["suspects"]

    def predict(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        with thread_budget(n_jobs):
            return self._view.predict(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def _state(self) -> State:
        return {"model": self._view.state(), "solution": self.solution_.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(restore_view(state["model"]), Solution.from_state(state["solution"]))
