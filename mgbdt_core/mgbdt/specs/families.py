"""One base spec for each family of plugins, and the settings that all tree growers share."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field, PositiveInt

from mgbdt.registry.manager import registry
from mgbdt.specs.base import ComponentSpec, Spec

MAX_DEPTH = 12
MAX_BINS = 255

Fraction = Annotated[float, Field(gt=0, le=1)]


class BackendSpec(ComponentSpec):
    """The base of the spec of a `TreeBackend`."""

    family: ClassVar[str] = "backends"

    @classmethod
    def _spec_type(cls, kind: str, context: Mapping[str, bool]) -> type[ComponentSpec]:
        if context.get("saved") and not (
            context["trains"] and kind in registry().family(cls.family)
        ):
            return AbsentBackendSpec
        return super()._spec_type(kind, context)


class AbsentBackendSpec(BackendSpec):
    """Keeps a saved model's settings for a backend that isn't at hand: prediction needs none."""

    model_config = ConfigDict(extra="allow")


class TableLayerSpec(ComponentSpec):
    """The base of the spec of a `TableLayer`."""

    family: ClassVar[str] = "features"


class ImporterSpec(ComponentSpec):
    """The base of the spec of an `Importer`."""

    family: ClassVar[str] = "importers"


class InverseSpec(ComponentSpec):
    """The base of the spec of an `InverseMap`."""

    family: ClassVar[str] = "inverses"


class LayerSpec(ComponentSpec):
    """The base of the spec of a `Layer`."""

    family: ClassVar[str] = "layers"

    width: PositiveInt | None = None
    """How many outputs the layer has. The top layer's default is what the task needs."""
    inverse: InverseSpec | None = None
    """This layer's inverse map, in place of the strategy's."""
    skip: bool = False
    """Also read the table, through a skip connection from the input."""

    def count_parameters(self, n_inputs: int, n_outputs: int) -> int:
        """Roughly, for refusing a model that can't fit in memory."""
        return n_inputs * n_outputs


class StrategySpec(ComponentSpec):
    """The base of the spec of a `PseudoLabelStrategy`."""

    family: ClassVar[str] = "strategies"


class LossSpec(ComponentSpec):
    """The base of the spec of a `Loss`."""

    family: ClassVar[str] = "losses"


class TaskSpec(ComponentSpec):
    """The base of the spec of a `Task`."""

    family: ClassVar[str] = "tasks"


class FinisherSpec(ComponentSpec):
    """The base of the spec of a `Finisher`."""

    family: ClassVar[str] = "finishers"


class PresetSpec(ComponentSpec):
    """The base of the spec of a `Preset`."""

    family: ClassVar[str] = "presets"


class RegularizerSpec(ComponentSpec):
    """The base of the spec of a `Regularizer`."""

    family: ClassVar[str] = "regularizers"


class SolverSpec(ComponentSpec):
    """The base of the spec of a `Solver`."""

    family: ClassVar[str] = "solvers"


class Growth(Spec):
    """How to grow boosted trees. Tree layers and tree inverses have these settings.

    A leaf's value is `learning_rate * Σ w·r / (Σ w + l2)` over its rows' weights and residuals.
    The defaults are the paper's.
    """

    backend: BackendSpec | None = None
    """In place of the model's backend."""
    rounds: PositiveInt = 5
    """Boosting rounds in one step. A round grows trees that cover every output once."""
    learning_rate: Annotated[float, Field(gt=0, le=2)] = 0.1
    """The share of each tree's step that is taken."""
    max_depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 5
    """The maximum depth of a tree, up to 12."""
    max_bins: Annotated[int, Field(ge=2, le=MAX_BINS)] = MAX_BINS
    """The most bins that a column is cut into, up to 255."""
    l2: Annotated[float, Field(ge=0)] = 1.0
    """The L2 penalty on leaf values. It is added to each leaf's weight."""
    min_leaf_weight: Annotated[float, Field(ge=0)] = 1.0
    """The least total weight of a leaf's rows."""
    outputs_per_tree: PositiveInt | Literal["all"] = 1
    """How many outputs share a tree, through vector leaves, or `"all"`."""
    row_fraction: Fraction = 1.0
    """The share of rows that each round sees."""
    column_fraction: Fraction = 1.0
    """The share of columns that each tree may split on."""
    split_noise: Annotated[float, Field(ge=0, le=1)] = 0.0
    """At each node, every column's best gain is multiplied by a draw from 1 ± this."""

    def tree_width(self, n_outputs: int) -> int:
        """The outputs in each tree; the last tree of a round takes what is left."""
        wanted = self.outputs_per_tree
        return n_outputs if wanted == "all" else min(wanted, n_outputs)
