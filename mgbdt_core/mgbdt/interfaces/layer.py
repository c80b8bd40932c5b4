"""`Layer`: maps inputs to outputs, and takes one step toward a target."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeVar, get_args

from mgbdt.data.features import Features
from mgbdt.data.grids import Grid
from mgbdt.graph import Graph, Value
from mgbdt.interfaces.booster import Booster
from mgbdt.interfaces.column_groups import ColumnGroups
from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.loss import Objective
from mgbdt.registry import default
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.specs import Interactions, LayerSpec, LossSpec
from mgbdt.types import Array, HostArray, State

SpecType = TypeVar("SpecType", bound=LayerSpec)
LayerTrait = Literal[
    "differentiable", "skip", "shards", "features", "monotone", "interactions", "linear", "tables"
]


@dataclass(frozen=True)
class Site:
    """A layer's widths, and its place among the layers that train together."""

    n_inputs: int
    n_outputs: int
    is_first: bool = False
    """All its inputs are the table's columns."""
    is_top: bool = False
    device: Device = HOST
    n_skipped: int = 0
    """Its last inputs are this many columns of the table."""
    features: Features = ()
    """What each of those columns stands for. Empty if that isn't known."""
    signs: tuple[int, ...] = ()
    """For each input: every output must rise with it (1), fall (-1), or is free (0). Empty in a
    model without constraints."""
    interactions: Interactions | None = None
    """Which of the user's columns may act together. A feature's `sources` are such columns."""

    @property
    def column_groups(self) -> ColumnGroups | None:
        """The sets of inputs that may act together, for a first layer. None if all may."""
        return ColumnGroups(self.interactions, self.features) if self.interactions else None

    @property
    def n_raw(self) -> int:
        """The last inputs that come from the table. They have any scale, and may be NaN or ±inf."""
        return self.n_inputs if self.is_first else self.n_skipped

    def join(self, below: Array, table: Array) -> Array:
        """The inputs of an upper layer, given the outputs of the one below."""
        if not self.n_skipped:
            return below
        return self.device.xp.concatenate([below, table[:, -self.n_skipped :]], axis=1)

    def below(self, inputs: Array) -> Array:
        """The part of the inputs that isn't the table's."""
        return inputs[:, : self.n_inputs - self.n_raw] if self.n_raw else inputs


@dataclass(frozen=True)
class Target:
    """Asks a layer to move its outputs on `inputs` by `step`, toward its pseudo-labels."""

    inputs: Array
    step: Array
    rows: Rows
    curvature: Array | None = None
    """How much each row's step matters, beyond its sample weight."""
    objective: Objective | None = None
    """Given to the top layer, which may minimise it directly."""
    groups: HostArray | None = None
    """Given to a feature layer: rows with one number must stay on one side of any split."""

    @property
    def weights(self) -> Array | None:
        """Each row's sample weight times its curvature. None if all are 1."""
        return self.rows.weights if self.curvature is None else self.rows.weigh(self.curvature)

    def as_objective(self, layer: "Layer[Any]") -> Objective:
        """The model's own objective at the top; below it, the distance to the pseudo-labels."""
        if self.objective is not None:
            return self.objective
        squared = LossSpec.parse(default("loss of hidden layers")).build(self.rows.device)
        labels = layer.forward(self.inputs) + self.step
        return Objective(squared, labels, replace(self.rows, weights=self.weights))


class Layer(Learner[SpecType]):
    """Maps inputs to outputs, and learns by steps toward a target.

    Traits:

    - `"differentiable"`: `backward` is the exact gradient.
    - `"skip"`: outputs are the inputs plus a correction, and `backward` follows that path.
    - `"shards"`: it combines rows only through `Rows`. A feature layer runs on Dask without it.
    - `"features"`: it is a `FeatureLayer`.
    - `"monotone"`: it keeps `site.signs` for every input. A feature layer does so by adding
      nothing that depends on a column with a sign.
    - `"interactions"`: as the first layer, each output is a sum of terms that `site.interactions`
      allows. A feature layer adds only features whose `sources` it allows.
    - `"linear"`: each output is linear in the layer below, plus a function of each table column
      that it reads. Under interaction constraints, only such layers stand above the first.
    - `"tables"`: its one output is a constant plus its `grids`, which its `booster` holds as trees.

    Arrays are float32 and live on `site.device`. Never change one that you are given.
    """

    known_traits = get_args(LayerTrait)
    traits: ClassVar[frozenset[LayerTrait]] = frozenset()
    booster: Booster | None = None
    """Its trees, if their leaves add straight to its outputs."""

    def __init__(self, spec: SpecType, site: Site) -> None:
        """Raise `SpecError` if the spec doesn't suit the site."""
        super().__init__(spec)
        self.site = site

    @abstractmethod
    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        """Set the starting point."""

    @abstractmethod
    def forward(self, inputs: Array) -> Array:
        """The outputs. A row's outputs depend on that row alone."""

    @abstractmethod
    def step(self, target: Target, key: Key) -> None:
        """Learn for one epoch."""

    def refresh(self, inputs: Array, outputs: Array) -> Array:
        """`forward(inputs)`, given what that was just before the latest step."""
        return self.forward(inputs)

    def lean_state(self) -> State:
        """A `state` that predicts the same, without what only steers further training.

        A model's file holds this for a layer that stopped early.
        """
        return self.state()

    def backward(self, inputs: Array, gradient: Array) -> Array:
        """Carry a gradient from the outputs to what `read` gives."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer passes no gradient.")

    def read(self, inputs: Array) -> Array:
        """The inputs, with the table's columns made finite and of a usual size."""
        return inputs

    def read_signs(self) -> tuple[int, ...]:
        """`site.signs`, for the columns that `read` gives."""
        return self.site.signs

    def linear_map(self) -> HostArray | None:
        """The matrix M, if the outputs are exactly `inputs @ M` plus a constant."""
        return None

    def grids(self) -> list[Grid]:
        """The tables that `terms_` shows."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer has no tables.")

    def backward_below(self, inputs: Array, gradient: Array) -> Array:
        """Carry a gradient from the outputs to those of the layer below."""
        return self.site.below(self.backward(inputs, gradient))

    def export(self, graph: Graph, inputs: Value) -> Value:
        """Write `forward` into an ONNX graph. Without this, `to_onnx` refuses the layer."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer can't be exported to ONNX.")

    def export_read(self, graph: Graph, inputs: Value) -> Value:
        """Write `read` into an ONNX graph."""
        return inputs

    @classmethod
    def passes_gradients(cls) -> bool:
        """Whether `backward` may be called."""
        return cls.supports("differentiable") or cls.supports("skip")


class FeatureLayer(Layer[SpecType]):
    """Adds columns to the table, for the layers above to read as they read the table's own.

    It stands at the bottom of a branch and takes one step, before they start. Its outputs begin
    with its inputs, and how many follow is known only after that step.
    """

    traits: ClassVar[frozenset[LayerTrait]] = frozenset({"features"})

    @property
    @abstractmethod
    def features(self) -> Features:
        """What each output stands for."""

    @abstractmethod
    def cross_fit(self, target: Target, key: Key) -> HostArray:
        """Learn, and give the rows' outputs. None may depend on its own row's or group's target.

        `target.step` is the loss's descent at the best constant scores.
        """

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        """It starts by adding nothing."""

    def step(self, target: Target, key: Key) -> None:
        self.cross_fit(target, key)
