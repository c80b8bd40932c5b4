"""`RegularizedModel`: what `regularize` returns."""

from typing import Any, Self

from sklearn.metrics import r2_score

from mgbdt.convex.editable import Editable, EditableForest, EditableLayers, restore_editable
from mgbdt.convex.statement import Solution
from mgbdt.importing import ImportedForest
from mgbdt.runtime import thread_budget
from mgbdt.storage import Saveable
from mgbdt.types import HostArray, State


class RegularizedModel(Saveable):
    """A fitted model with corrections folded into its leaves. It needs no other library."""

    saved_as = "regularized"

    def __init__(self, editable: Editable, solution: Solution) -> None:
        self.editable_, self.solution_ = editable, solution

    @property
    def model_(self) -> Any:
        """The corrected `Forest`, or the corrected `MGBDTRegressor`."""
        if isinstance(self.editable_, EditableLayers):
            return self.editable_.estimator
        assert isinstance(self.editable_, EditableForest)
        return ImportedForest(self.editable_.forest, self.editable_.reader)

    @property
    def suspects_(self) -> HostArray:
        """After `"label_noise"`: the positions of the rows it changed, the worst first."""
        if "suspects" not in self.solution_.findings:
            raise AttributeError("Only the regularizer 'label_noise' reports suspects_.")
        return self.solution_.findings["suspects"]

    def predict(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        with thread_budget(n_jobs):
            return self.editable_.predict(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def _state(self) -> State:
        return {"model": self.editable_.state(), "solution": self.solution_.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(restore_editable(state["model"]), Solution.from_state(state["solution"]))
