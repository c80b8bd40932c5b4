"""`Importer`: turns another library's fitted ensemble into a `Forest`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from mgbdt.data.reader import Reader
from mgbdt.errors import SpecError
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
    link: Literal["log", "logit", "softmax"] | None = None
    """What the raw scores are, times `score_scale`. None for the identity, or any other link."""
    score_scale: float = 1.0
    offset_replaces_base: bool = False
    """An offset takes the place of the forest's base, as XGBoost's `base_margin` does."""
    variance_power: float = 1.0
    """Of the deviance under a log link: 1 for Poisson, 2 for Gamma, and between for Tweedie."""
    classes: HostArray | None = None
    """A classifier's labels, in the order of its probabilities."""
    threshold: float = 0.5
    """The probability above which the second of two classes is predicted."""
    monotone: Mapping[int, int] | None = field(default_factory=dict)
    """1 or -1 for each input that the model was constrained in. None if it has no record."""

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.reader.names

    def read(self, X: Any) -> HostArray:
        """A table as the forest's float32 inputs."""
        return self.reader.read(X)


class Importer(Component[SpecType]):
    """Reads another library's fitted ensembles, and may write corrected leaves back."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    """How the names of the files that `load` and `save` take end."""

    @classmethod
    def accepts(cls, model: object) -> bool:
        """Whether `model` is one for this importer: by default, any class from its `library`.

        Every importer is asked about every model, so import nothing optional here.
        """
        return any(base.__module__.split(".")[0] == cls.library for base in type(model).__mro__)

    @abstractmethod
    def convert(self, model: Any) -> Ensemble:
        """Reproduce the model's raw scores, or raise a `SpecError` that says why not."""

    def with_leaves(self, model: Any, forest: Forest) -> Any:
        """A copy of `model` with the leaves of `forest`, which is `convert`'s but for those."""
        raise SpecError(f"The importer {self.spec.kind!r} can't write leaves back.")

    def load(self, path: Path) -> Any:
        """The model in a file of the library's own format."""
        raise NotImplementedError

    def save(self, model: Any, path: Path) -> None:
        """Write a model that `load` gave. By default, its own `save_model` does."""
        model.save_model(str(path))


def signs(constraints: Any) -> dict[int, int]:
    """`Ensemble.monotone`, from one sign for each input."""
    return {at: int(sign) for at, sign in enumerate(constraints) if int(sign)}
