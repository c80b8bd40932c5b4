"""`Loss`: value, gradient and curvature."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeVar, get_args

import numpy as np

from mgbdt.data.links import LinkName, apply_link, write_link
from mgbdt.errors import SpecError
from mgbdt.graph import Graph, Value
from mgbdt.interfaces.component import Component
from mgbdt.runtime import HOST, Device, Rows
from mgbdt.runtime.device import to_host
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray

SpecType = TypeVar("SpecType", bound=LossSpec)
LossTrait = Literal[
    "classes",
    "labels",
    "numbers",
    "non_negative",
    "positive",
    "robust",
    "gaps",
    "offset",
    "hazards",
    "queries",
]
Outputs = Literal["mean", "quantile", "probabilities", "other"]

_WILD = 50
"""In typical distances of the target from its median."""


class Loss(Component[SpecType]):
    """Measures how far scores are from their targets.

    Scores and targets are float32, of shape (rows, columns), in the namespace `xp`.

    Traits:

    - `"classes"`: targets are one-hot, and `link` gives probabilities.
    - `"labels"`: each column is 0 or 1, and `link` gives its probability.
    - `"numbers"`: targets are numbers, centred and scaled unless the next trait holds.
    - `"non_negative"`: targets are scaled but not centred, and none may be negative.
    - `"positive"`: nor may any be 0.
    - `"robust"`: targets are centred and scaled by medians, which a few wild ones don't move.
    - `"gaps"`: targets may be NaN, as an autoencoder's are.
    - `"offset"`: it depends only on scores less targets, so it takes `offset=`, as a loss with a
      `variance_power` does.
    - `"hazards"`: targets are times to an event, as `mgbdt.data.hazards` lays them out, and
      `link` gives a hazard for each cause and interval.
    - `"queries"`: the targets' last column numbers each row's query, and a row's loss may depend
      on the others of its query. `gradient` is then that of the sum of all rows' losses.
    """

    known_traits = get_args(LossTrait)
    traits: ClassVar[frozenset[LossTrait]] = frozenset()
    link_name: ClassVar[LinkName] = "identity"
    """What a score is, which gives `link` and `export_link`.

    - `"identity"`: the prediction itself.
    - `"log"`: its logarithm.
    - `"logit"`: the log odds of one column's probability.
    - `"softmax"`: a class's logit. Two classes may share one score, the second's log odds.
    - `"custom"`: anything else. Overriding `link` sets this, unless the class declares another.
    """
    outputs: ClassVar[Outputs] = "other"
    """What `link` gives at the best scores: the target's `"mean"`, a `"quantile"` of it, or
    `"probabilities"`. Overriding `gradient` sets `"other"`, unless the class declares another."""
    _standard_link: ClassVar[LinkName] = "identity"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._require_among(get_args(LinkName), cls.link_name, "link_name")
        cls._require_among(get_args(Outputs), cls.outputs, "outputs")
        if cls.link_name != "custom":  # A custom link may still call the one that it overrides.
            cls._standard_link = cls.link_name
        if not cls.keeps_in_step("link", "link_name"):
            cls.link_name = "custom"
        if not cls.keeps_in_step("gradient", "outputs"):
            cls.outputs = "other"

    def __init__(self, spec: SpecType, device: Device = HOST) -> None:
        super().__init__(spec)
        self.device = device

    @property
    def xp(self) -> Any:
        """NumPy, or CuPy on a GPU."""
        return self.device.xp

    @property
    def is_likelihood(self) -> bool:
        """Whether `value` is a negative log-likelihood, in nats, and not just a multiple of one."""
        return self.outputs == "probabilities"

    @property
    def variance_power(self) -> float | None:
        """p, if this is a Tweedie deviance under a log link: 1 for Poisson, and 2 for Gamma."""
        return None

    @abstractmethod
    def value(self, scores: Array, targets: Array) -> Array:
        """Each row's loss, of shape (rows,)."""

    @abstractmethod
    def gradient(self, scores: Array, targets: Array) -> Array:
        """The derivative of each row's own loss by its scores."""

    def curvature(self, scores: Array, targets: Array) -> Array:
        """One positive number for each row: about the largest second derivative of its loss."""
        return self.xp.ones(scores.shape[0], dtype=self.xp.float32)

    def link(self, scores: Array, n_targets: int) -> Array:
        """Predictions, in the targets' terms."""
        return apply_link(self._standard_link, self.xp, scores, n_targets)

    def export_link(self, graph: Graph, scores: Value, n_targets: int) -> Value:
        """Write `link` into an ONNX graph. Only a custom link needs to override this."""
        linked: Value = write_link(self._standard_link, graph, scores, n_targets)
        return linked

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        """Good constant scores. Numbers come centred, so 0 is a fair start."""
        return np.zeros(n_scores, np.float32)

    def score_widths(self, n_targets: int) -> tuple[int, ...]:
        """How many scores a row may have; the first is the default."""
        return (n_targets,)


@dataclass(frozen=True)
class Objective:
    """A loss together with the rows that it is measured on."""

    loss: Loss[Any]
    targets: Array
    rows: Rows
    offset: Array | None = None
    """Fixed scores that the top layer's outputs are added to."""

    def mean(self, scores: Array) -> float:
        """The weighted mean loss over all rows."""
        return float(self.rows.mean(self.values(scores)))

    def wild_part(self, n_scores: int) -> float:
        """The part of the mean that extreme outliers add under a robust loss, whatever the scores.

        Gains must be judged beside the rest, or three such targets would dwarf them all.
        """
        if not self.loss.supports("robust"):
            return 0.0
        xp = self.rows.xp
        values = self.loss.value(xp.zeros((len(self.targets), n_scores), xp.float32), self.targets)
        return float(self.rows.mean(xp.where(values > _WILD, values, 0)))

    def values(self, scores: Array) -> Array:
        """Each row's loss."""
        return self.loss.value(self._whole(scores), self.targets)

    def gradient(self, scores: Array) -> Array:
        """Each row's own gradient, without its weight."""
        return self.loss.gradient(self._whole(scores), self.targets)

    def curvature(self, scores: Array) -> Array:
        """Each row's curvature, without its weight."""
        return self.loss.curvature(self._whole(scores), self.targets)

    def gradient_of_rows(self, scores: Array, numbers: Array) -> Array:
        """The gradient for a minibatch, times its rows' weights."""
        if self.loss.supports("queries"):
            raise SpecError(
                f"The {self.loss.spec.kind!r} loss compares the rows of whole queries, so it can't "
                "train a top layer that learns from small batches, as a dense layer does."
            )
        whole = scores if self.offset is None else scores + self.offset[numbers]
        gradient = self.loss.gradient(whole, self.targets.take(numbers, axis=0))
        weights = self.rows.weights
        return gradient if weights is None else gradient * weights[numbers, None]

    def take(self, numbers: Array) -> "Objective":
        """The same loss on some of this process's rows, whose `numbers` rise."""
        if len(numbers) == len(self.targets):
            return self
        weights, offset = (x if x is None else x[numbers] for x in (self.rows.weights, self.offset))
        weights = weights if weights is None else weights / weights.mean()
        rows = Rows(len(numbers), weights, self.rows.device)
        return Objective(self.loss, self.targets[numbers], rows, offset)

    def on_host(self) -> "Objective":
        """The same objective, with NumPy arrays."""
        if self.rows.device is HOST:
            return self
        weights, offset = (x if x is None else to_host(x) for x in (self.rows.weights, self.offset))
        rows = replace(self.rows, weights=weights, device=HOST)
        return Objective(self.loss.spec.build(HOST), to_host(self.targets), rows, offset)

    def _whole(self, scores: Array) -> Array:
        return scores if self.offset is None else scores + self.offset
