"""`Importer`: turns another library's fitted ensemble into a `Forest`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from mgbdt.data.reader import Reader
from mgbdt.forest import Forest
from mgbdt.interfaces.component import Component
from mgbdt.specs import ImporterSpec
from mgbdt.types import HostArray

SpecType = TypeVar("SpecType", bound=ImporterSpec)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A user's model: `forest.predict(read(X))` gives its raw scores."""

    forest: Forest
    """An averaged forest's leaves are already divided by the number of trees."""
    reader: Reader
    kind: Literal["averaged", "boosted"]
    is_regressor: bool = False
    has_identity_link: bool = False
    """The raw scores are what the model predicts: numbers, or class probabilities."""
    is_least_squares: bool = False
    """The model's settings say that each leaf is the plain squared-loss one.

    Boosted: `learning_rate * Σ w·r / (Σ w + l2)` over all its training rows, with residuals from
    the base and the trees before it. Averaged: the mean label, weighted by `bootstrap_counts` too.
    Settings may have changed since the fit, and XGBoost's files don't keep them, so check the
    leaves against the training rows before relying on this.
    """
    learning_rate: float = 1.0
    l2: float = 0.0
    bootstrap_counts: Callable[[], Iterator[HostArray]] | None = None
    """Yields, for each tree, how often it drew each training row. None without a bootstrap.

    Recent scikit-learn draws rows by their sample weight, and then weighs them by these alone.
    """

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.reader.names

    def read(self, X: Any) -> HostArray:
        """A table as the forest's float32 inputs."""
        return self.reader.read(X)


class Importer(Component[SpecType]):
    @classmethod
    def accepts(cls, model: object) -> bool:
        """Whether `model` is one for this importer: by default, any class from its `library`.

        Every importer is asked about every model, so import nothing optional here.
        """
        return any(base.__module__.split(".")[0] == cls.library for base in type(model).__mro__)

    @abstractmethod
    def convert(self, model: Any) -> Ensemble:
        """Reproduce the model's raw scores, or raise a `SpecError` that says why not."""
