"""`Finisher`: a step after training, such as an intercept or a calibration."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar, get_args

from mgbdt.graph import Graph, Value
from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.loss import Loss, Objective
from mgbdt.interfaces.task import Task
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec, ModelSpec
from mgbdt.types import HostArray

SpecType = TypeVar("SpecType", bound=FinisherSpec)
FinisherTrait = Literal[
    "monotone", "interactions", "shards", "table", "codes", "totals", "quantiles", "future"
]


@dataclass(frozen=True)
class Scored:
    """Some rows, the loss on them, and the model's scores for them."""

    inputs: HostArray
    """The encoded table."""
    objective: Objective
    """It has the `loss` and the encoded `targets`, and `mean(scores)` gives the weighted loss."""
    scores: HostArray
    """After the finishers that come earlier in the list."""
    weights: HostArray | None = None
    """The sample weights, all above 0. On Dask, only `objective.rows` has those of training."""
    exposure: HostArray | None = None
    """If there is one, the targets are rates."""
    groups: HostArray | None = None
    """Rows with the same number are of one subject or group, and so may share their errors."""


@dataclass(frozen=True)
class TrainedModel:
    """What a finisher may learn from."""

    spec: ModelSpec
    forward: Callable[[HostArray], HostArray]
    """The scores of any encoded rows, after the finishers that come earlier in the list."""
    training: Callable[[], Scored]
    """Scores all training rows, which takes time. On Dask they are this worker's share."""
    held_out: Scored | None
    """Rows that didn't train the scores that they have here. None if no row was held out."""
    n_rows: int
    """The number of training rows."""
    baseline: HostArray
    """The best constant scores."""
    n_members: int = 1
    is_out_of_fold: bool = False
    """Each held-out score came only from the ensemble member that didn't train on its row."""
    is_cross_validated: bool = False
    """The held-out scores come from all folds, each predicted from all the other rows."""
    sample: Callable[[], Scored] | None = None
    """Gives the training rows with the baseline as their scores. On Dask, they are a sample that
    is the same for all workers."""
    quantiles: Callable[[Scored, HostArray], HostArray] | None = None
    """In an update: given scored rows and levels, it gives the model's quantiles around those
    scores' predictions, or raises `SpecError` if the model has none."""
    is_new: HostArray | None = None
    """In an update: which of the `held_out` rows the model can't have learned from. With `time=`,
    they are those past the end of training."""


class Finisher(Learner[SpecType]):
    """A step after training. It may change the model's scores, or learn something beside them.

    A model's spec lists its finishers, and they are fitted and applied in that order.

    Traits:

    - `"monotone"`: `apply` keeps `monotone_constraints`, as a rising function of the scores does.
    - `"interactions"`: `apply` keeps `interaction_constraints`. It is linear in the scores, and
      whatever it adds is a sum of terms that they allow, such as terms of one column each.
    - `"shards"`: it combines training rows only through `objective.rows`, so it runs on Dask.
    - `"table"`: `apply` reads the inputs, as well as the scores.
    - `"codes"`: in an updated model, its `n_inputs` inputs are followed by the category codes of
      the columns in `task.one_hot.coded`, which tell new categories apart.
    - `"totals"`: it adds a constant that makes totals match. It is fitted once more where the
      scores are then mixed with another model's, or get an offset.
    - `"quantiles"`: it has `quantiles`, which `predict_interval` uses.
    - `"future"`: it has `widening`, for rows that lie past the end of training.
    """

    known_traits = get_args(FinisherTrait)
    traits: ClassVar[frozenset[FinisherTrait]] = frozenset()

    def __init__(
        self, spec: SpecType, task: Task[Any], loss: Loss[Any], n_inputs: int, n_scores: int
    ) -> None:
        super().__init__(spec)
        self.task, self.loss, self.n_inputs, self.n_scores = task, loss, n_inputs, n_scores

    @abstractmethod
    def fit(self, model: TrainedModel, key: Key) -> None:
        """Learn from the trained model. If it is of a kind that needs nothing, learn nothing."""

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        """New float32 scores of the same shape. A row's depend on that row alone."""
        return scores

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        """Write `apply` into an ONNX graph. `to_onnx` refuses an `apply` that has no export."""
        return scores

    def slope(self) -> float | None:
        """s, if `apply` gives s times the scores plus a term without them, for `regularize`."""
        return 1.0 if type(self).apply is Finisher.apply else None

    def quantiles(
        self,
        inputs: HostArray,
        predictions: HostArray,
        levels: HostArray,
        exposure: HostArray | None = None,
    ) -> HostArray:
        """The encoded target's quantiles, of shape (rows, targets, levels), given its mean."""
        raise NotImplementedError(f"The {self.spec.kind!r} finisher gives no quantiles.")

    def widening(self, inputs: HostArray) -> HostArray:
        """How many times further from their median the quantiles lie, of shape (rows, targets)."""
        raise NotImplementedError(f"The {self.spec.kind!r} finisher widens no intervals.")

    def error_scale(self) -> HostArray | float:
        """How many times larger each target's errors now are than the earlier finishers expect."""
        return 1.0

    def moved_on(self, recent: Scored) -> Self:
        """A copy for a model that is about to learn from later rows, which it scores like this."""
        return self

    def describe(self) -> list[str]:
        """Sentences for `summary()` on what it decided."""
        return []
