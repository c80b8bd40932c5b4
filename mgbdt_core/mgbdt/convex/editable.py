"""Fitted models, seen as linear in their leaf values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.errors import SpecError
from mgbdt.estimators import MGBDTRegressor
from mgbdt.forest import Forest
from mgbdt.importing import ImportedForest, Reader, import_ensemble
from mgbdt.runtime import available_threads
from mgbdt.specs import Spec
from mgbdt.storage.saveable import dump_model, restore_model
from mgbdt.types import HostArray, State


class Averaging(Spec):
    """Each leaf is the mean label of its rows, over the number of trees."""

    kind: Literal["averaged"] = "averaged"


class Boosted(Spec):
    kind: Literal["boosted"] = "boosted"
    learning_rate: PositiveFloat
    l2: NonNegativeFloat


@dataclass(frozen=True)
class Block:
    forest: Forest
    inputs: HostArray
    gain: HostArray
    """Shape (outputs, targets): the change in the prediction per unit of the forest's outputs."""


class Editable(ABC):
    rule: Averaging | Boosted | None = None
    """How labels became leaves, by the model's settings."""
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None
    is_complete = True
    """Nothing but its leaves, and a constant, reaches the prediction."""

    @abstractmethod
    def predict(self, X: Any) -> HostArray:
        """float64, of shape (rows, targets)."""

    @abstractmethod
    def representation(self, X: Any) -> HostArray:
        """The rows as the model sees them, for finding neighbours."""

    @abstractmethod
    def blocks(self, X: Any) -> Sequence[Block]: ...

    @abstractmethod
    def with_values(self, values: Sequence[HostArray]) -> "Editable": ...

    @abstractmethod
    def state(self) -> State: ...


@dataclass(frozen=True, eq=False)
class EditableForest(Editable):
    forest: Forest
    reader: Reader
    rule: Averaging | Boosted | None = None
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None

    def predict(self, X: Any) -> HostArray:
        return self.forest.predict(self.reader.read(X), available_threads()).astype(np.float64)

    def representation(self, X: Any) -> HostArray:
        return self.reader.read(X)

    def blocks(self, X: Any) -> Sequence[Block]:
        return [Block(self.forest, self.reader.read(X), np.eye(self.forest.n_outputs))]

    def with_values(self, values: Sequence[HostArray]) -> Editable:
        """Corrected leaves no longer follow from the labels, so there is no rule."""
        return EditableForest(self.forest.with_values(values[0]), self.reader)

    def state(self) -> State:
        return {"forest": self.forest, "reader": self.reader.state()}


@dataclass(frozen=True, eq=False)
class EditableLayers(Editable):
    """The tree layers that reach a multi-layered model's prediction linearly."""

    estimator: Any

    @cached_property
    def _view(self) -> Any:
        return self.estimator.leaf_view()

    @property
    def is_complete(self) -> bool:  # type: ignore[override]
        return bool(self._view.is_complete)

    def predict(self, X: Any) -> HostArray:
        predictions = np.asarray(self.estimator.predict(X), np.float64)
        return predictions.reshape(len(predictions), -1)

    def representation(self, X: Any) -> HostArray:
        return np.asarray(self.estimator.transform(X))

    def blocks(self, X: Any) -> Sequence[Block]:
        return [Block(part.forest, part.inputs, part.gain) for part in self._view.blocks(X)]

    def with_values(self, values: Sequence[HostArray]) -> Editable:
        return EditableLayers(self._view.with_values(list(values)))

    def state(self) -> State:
        return {"layers": dump_model(self.estimator)}


def editable(model: Any, approximate: bool = False) -> Editable:
    """Any fitted regressor that can be corrected, or a `SpecError` that says why not.

    With `approximate`, leaves are treated as plain squared-loss ones whatever the settings say.
    """
    if isinstance(model, Editable):
        return model
    if isinstance(corrected := getattr(model, "editable_", None), Editable):
        return corrected
    if isinstance(model, MGBDTRegressor):
        return EditableLayers(model)
    if isinstance(model, ImportedForest):
        return EditableForest(model.plain, model.reader)
    if isinstance(model, Forest):
        return EditableForest(model, Reader(model.n_inputs))
    ensemble = import_ensemble(model)
    if not (ensemble.is_regressor and ensemble.has_identity_link):
        raise SpecError(
            f"This {type(model).__name__} doesn't predict the plain sum of its leaves. Only a "
            "regressor without a link function can be corrected."
        )
    if not (ensemble.is_least_squares or approximate):
        return EditableForest(ensemble.forest, ensemble.reader)
    rule: Averaging | Boosted = Averaging()
    if ensemble.kind == "boosted":
        rule = Boosted(learning_rate=ensemble.learning_rate, l2=ensemble.l2)
    return EditableForest(ensemble.forest, ensemble.reader, rule, ensemble.bootstrap_counts)


def restore_editable(state: State) -> Editable:
    if "layers" in state:
        if not isinstance(estimator := restore_model(state["layers"]), MGBDTRegressor):
            raise ValueError("the corrected model is not a regressor")
        return EditableLayers(estimator)
    forest, reader = state["forest"], Reader.from_state(state["reader"])
    if not isinstance(forest, Forest) or forest.n_inputs != reader.n_inputs:
        raise ValueError("the forest doesn't match its table reader")
    return EditableForest(forest, reader)
