"""`TableLayer`: derives features from the user's own columns, once for the whole model."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar, get_args

from mgbdt.data.features import Features
from mgbdt.data.tables import Cells, Column, Table
from mgbdt.data.tables.history import History
from mgbdt.data.tables.relation import Relation
from mgbdt.errors import SpecError
from mgbdt.graph import Graph, Value
from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.loss import Objective
from mgbdt.specs import Interactions, TableLayerSpec
from mgbdt.types import HostArray

SpecType = TypeVar("SpecType", bound=TableLayerSpec)
TableLayerTrait = Literal["cells", "text", "related"]


@dataclass(frozen=True)
class TrainingColumns:
    """The training table's columns, and the positions of those that the user gave a role."""

    columns: Sequence[Column]
    """How each is read. They may spell out rare values, so a layer must not keep them."""
    cells: Callable[[int], Cells]
    """Gives a column's values as the user wrote them."""
    text: Collection[int] | None = None
    """None if the user left it to the layers to find the free text."""
    categorical: Collection[int] = ()
    excluded: Collection[int] = ()
    """No feature may depend on these: the monotone columns, the exposure and the query."""
    interactions: Interactions | None = None
    """A feature of several columns is refused unless this allows them."""
    histories: Sequence[History] = ()
    """For each related table, the events that each row may see."""


@dataclass(frozen=True)
class LabelledRows:
    """The training rows, with their target."""

    matrix: HostArray
    """The table as float32: numbers, category codes, and NaN for missing values."""
    added: Sequence[HostArray]
    """The features of each earlier layer."""
    target: HostArray
    """Class numbers if `is_class`, and otherwise one or several columns of numbers."""
    is_class: bool
    weights: HostArray
    """A row of weight 0 has no target to learn from."""
    find_groups: Callable[[], HostArray]
    """Gives a number for each row. Rows with the same number must stay in one fold."""
    find_splits: Callable[[], Sequence[tuple[HostArray, HostArray]]]
    """Gives the training and validation rows of the user's own `cv`, or nothing. A validation
    row's features should be learned from its split's training rows alone."""
    find_objective: Callable[[], Objective] | None = None
    """Gives the model's own loss on these rows, whose offset is the best constant. Only a fit with
    related tables has it."""


class TableLayer(Learner[SpecType]):
    """Derives features from the user's own columns. `ModelSpec.features` lists these layers.

    Each is fitted once, before any other layer, and all branches of the model read its features.
    A row's features depend on that row alone.

    Traits:

    - `"cells"`: it defines `read`, and `fit` returns the training rows' features. Such a layer sees
      the values as the user wrote them, and may put the target into its features. Any other layer
      defines `forward`, and uses the target only to choose which features to add.
    - `"text"`: it learns from the columns in the estimator's `text` parameter.
    - `"related"`: with `"cells"`, it reads the `histories` of the tables that `fit` and `read` get.
    """

    known_traits = get_args(TableLayerTrait)
    traits: ClassVar[frozenset[TableLayerTrait]] = frozenset()

    @property
    @abstractmethod
    def features(self) -> Features:
        """The name and the source columns of each feature. A layer with none is dropped."""

    @abstractmethod
    def fit(self, table: TrainingColumns, rows: LabelledRows) -> HostArray | None:
        """Learn which features to add. The same rows must always give the same result.

        With the trait `"cells"`, return the training rows' features. None of them may depend on
        its own row's or group's target: see `CrossFitting`.
        """

    def fit_sample(self, table: TrainingColumns) -> None:
        """Learn on Dask, where there is no target and `cells` gives a sample of each column."""
        raise SpecError(
            f"The {self.spec.kind!r} layer can't be fitted on a Dask collection. Take it out of "
            "the spec's features, or fit on one machine."
        )

    def read(self, table: Table) -> HostArray:
        """With the trait `"cells"`: the features of a table that has the training columns."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer must define read.")

    def forward(self, matrix: HostArray) -> HostArray:
        """Without that trait: the features of rows that are given as `LabelledRows.matrix` is."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer must define forward.")

    def export(self, graph: Graph, matrix: Value) -> Value:
        """Write the features of such a matrix into an ONNX graph, or raise `SpecError`."""
        raise SpecError(f"The {self.spec.kind!r} layer can't be exported to ONNX.")

    def check_relations(self, relations: Sequence[Relation]) -> None:
        """After `restore`: raise `ValueError` if it needs related columns that these lack."""

    def describe(self) -> list[str]:
        """Its lines in the estimator's `summary()`."""
        return [feature.name for feature in self.features]
